"""Optional dependencies, and what to say when one is absent."""

from importlib.util import find_spec

from upscale_audit.base.errors import InputError

# The modules that each extra in pyproject.toml installs.
MODULES = {
    "images": ("cv2", "imagecodecs", "kornia_rs", "matplotlib", "pydicom", "tifffile"),
    "video": ("av", "cv2"),
    "heic": ("pillow_heif",),
    "hub": ("huggingface_hub",),
    "ncnn": ("ncnn",),
    "torch": ("torch",),
    "spandrel": ("spandrel",),
}


def missing_extra(name: str) -> str | None:
    """Return advice on installing the extra, or None if it is installed."""
    if all(find_spec(module) for module in MODULES[name]):
        return None
    return f'needs the `{name}` extra: run `pip install ".[{name}]"` in a clone of upscale-audit'


def require_extra(name: str, purpose: str) -> None:
    if advice := missing_extra(name):
        raise InputError(f"{purpose} {advice}")
