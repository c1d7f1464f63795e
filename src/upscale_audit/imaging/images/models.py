"""The reports' four upscalers."""

TITLES = {"standard": "Standard", "swinir": "SwinIR", "high-fidelity": "High-Fidelity", "digital-art": "Digital-Art"}
MODELS = tuple(TITLES)

# Under the data folder's weights/. An ncnn model is a .param and a .bin file.
WEIGHT_FILES = {
    "standard": "upscayl-standard-4x.param",
    "swinir": "swinir.pth",
    "high-fidelity": "high-fidelity-4x.param",
    "digital-art": "digital-art-4x.param",
}
