"""Published models for `bench/parity --real`, each with its tokenizer's or processor's output as the example."""

import copy
import json
import re
import shutil
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import numpy as np
import onnx
import torch
import transformers
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from transformers.integrations.executorch import register_dynamic_cache_export_support

from upscale_audit.resources import resource

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TOKENS = {0: "batch", 1: "sequence"}
IMAGE = {0: "batch", 2: "height", 3: "width"}
CACHE = {0: "batch", 2: "past"}
SENTENCES = ["The export agrees with the module on every input.", "A shorter one."]
SUBJECTS = ["The film", "This book", "Her new album", "The food we ordered", "That long second act"]
OPINIONS = [
    "is wonderful.", "was a waste of time.", "is fine, I suppose.", "is not bad at all.", "could have been better.",
    "made me cry.", "is neither good nor bad.", "starts well, ends badly.", "was as expected.", "is hardly a triumph.",
    "surprised us.", "is slow but rewarding.", "arrived on Tuesday.", "is cheap.", "never quite works.",
    "is hard to forget.", "has its moments.", "tries too hard.", "is strange.", "deserves a prize.",
]  # fmt: skip


@dataclass
class Model:
    module: torch.nn.Module
    example: dict
    axes: dict  # the dynamic axes of each keyword
    outputs: list = field(default_factory=lambda: ["logits"])

    @property
    def inputs(self):
        """What is exported. A tokenizer may return more than its model reads."""
        return {name: self.example[name] for name in self.axes}


def load(kind, name, **options):
    return kind.from_pretrained(name, use_kernels=False, **options).eval()


def photographs():
    files = [resource(f"fixtures/images/photographs/{name}.png") for name in ("chelsea", "coffee")]
    return [Image.open(file).convert("RGB") for file in files]


def distilbert():
    tokenizer = transformers.AutoTokenizer.from_pretrained(DISTILBERT)
    example = tokenizer(SENTENCES, padding=True, return_tensors="pt")
    module = load(transformers.AutoModelForSequenceClassification, DISTILBERT)
    return Model(module, example, {"input_ids": TOKENS, "attention_mask": TOKENS})


def reviews():
    """Make 25 batches of 4 short reviews, many of them neither good nor bad."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(DISTILBERT)
    texts = [f"{subject} {opinion}" for subject in SUBJECTS for opinion in OPINIONS]
    return [tokenizer(texts[start : start + 4], padding=True, return_tensors="pt") for start in range(0, len(texts), 4)]


def distilgpt2():
    """Three new tokens, after a cache of the earlier ones."""
    name = "distilbert/distilgpt2"
    register_dynamic_cache_export_support()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, pad_token="<|endoftext|>", padding_side="left")
    text = tokenizer(SENTENCES, padding=True, return_tensors="pt")
    module = load(transformers.AutoModelForCausalLM, name)
    with torch.no_grad():
        cache = module(text.input_ids[:, :-3], attention_mask=text.attention_mask[:, :-3]).cache
    example = {"input_ids": text.input_ids[:, -3:], "cache": cache, "attention_mask": text.attention_mask}
    axes = {"input_ids": TOKENS, "cache": CACHE, "attention_mask": {0: "batch", 1: "total"}}
    return Model(module, example, axes, ["logits", "cache"])


def dinov2(count=2):
    name = "facebook/dinov2-small"
    example = transformers.AutoImageProcessor.from_pretrained(name)(photographs()[:count], return_tensors="pt")
    module = load(transformers.AutoModel, name)
    return Model(module, example, {"pixel_values": {0: "batch"}}, ["last_hidden_state", "pooler_output"])


def whisper(count=2):
    name = "openai/whisper-tiny"
    processor = transformers.AutoProcessor.from_pretrained(name)
    seconds = np.arange(3 * 16000) / 16000
    sweeps = [0.3 * np.sin(2 * np.pi * pitch * seconds * (1 + seconds)) for pitch in (110, 220)]
    example = processor(sweeps[:count], sampling_rate=16000, return_tensors="pt")
    text = processor.tokenizer(SENTENCES[:count], padding=True, return_tensors="pt")
    example |= {"decoder_input_ids": text.input_ids, "decoder_attention_mask": text.attention_mask}
    module = load(transformers.WhisperForConditionalGeneration, name, use_cache=False)
    axes = {"input_features": {0: "batch"}, "decoder_input_ids": TOKENS, "decoder_attention_mask": TOKENS}
    return Model(module, example, axes, ["logits", "encoder_last_hidden_state"])


def minilm():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    example = transformers.AutoTokenizer.from_pretrained(name)(SENTENCES, padding=True, return_tensors="pt")
    return Model(load(transformers.AutoModel, name), example, {})


def from_timm(key):
    """Turn the name of a ResNet's weight in timm into its name in transformers."""
    key = key.partition("conv_encoder.model.")[2]
    key = re.sub(r"^(conv|bn)1", r"embedder.embedder.\1", key)
    key = re.sub(r"^layer(\d)", lambda match: f"encoder.stages.{int(match[1]) - 1}.layers", key)
    key = re.sub(r"(conv|bn)(\d)", lambda match: f"layer.{int(match[2]) - 1}.{match[1]}", key)
    key = key.replace("downsample.0", "shortcut.conv").replace("downsample.1", "shortcut.bn")
    return key.replace(".conv.", ".convolution.").replace(".bn.", ".normalization.")


def detr():
    name = "facebook/detr-resnet-50"
    processor = transformers.AutoImageProcessor.from_pretrained(name, size={"shortest_edge": 160, "longest_edge": 256})
    example = processor(photographs(), return_tensors="pt")
    # The published backbone is timm's ResNet-50, which needs torchvision. This is the same network, renamed.
    settings = json.loads(Path(hf_hub_download(name, "config.json")).read_text())
    settings = {key: value for key, value in settings.items() if "backbone" not in key}
    config = transformers.DetrConfig(**settings, backbone_config=transformers.ResNetConfig(out_features=["stage4"]))
    module = load(transformers.AutoModelForObjectDetection, name, config=config)
    weights = load_file(hf_hub_download(name, "model.safetensors"))
    backbone = {from_timm(key): value for key, value in weights.items() if ".conv_encoder." in key}
    next(one for one in module.modules() if isinstance(one, transformers.ResNetBackbone)).load_state_dict(backbone)
    axes = {"pixel_values": IMAGE, "pixel_mask": {0: "batch", 1: "height", 2: "width"}}
    return Model(module, example, axes, ["logits", "pred_boxes"])


def t5(**options):
    name = "google-t5/t5-small"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    example = tokenizer([f"translate English to German: {one}" for one in SENTENCES], padding=True, return_tensors="pt")
    example["decoder_input_ids"] = tokenizer(
        ["<pad> Der Export", "<pad> Ein"], padding=True, return_tensors="pt"
    ).input_ids
    module = load(transformers.AutoModelForSeq2SeqLM, name, use_cache=False, **options)
    axes = {"input_ids": TOKENS, "attention_mask": TOKENS, "decoder_input_ids": {0: "batch", 1: "target"}}
    return Model(module, example, axes, ["logits", "encoder_last_hidden_state"])


def t5_eager():
    """Dynamo fails to export T5 with its default attention."""
    return t5(attn_implementation="eager")


def flattened(values):
    """Name each tensor of a mapping, with a cache in the order that Optimum gives it."""
    flat = {}
    for name, value in values.items():
        if isinstance(value, torch.Tensor):
            flat[name] = value
            continue
        for number, layer in enumerate(value.layers):
            flat |= {f"{name}.{number}.key": layer.keys, f"{name}.{number}.value": layer.values}
    return flat


class Positional(torch.nn.Module):
    """The tracer takes only tensors. This is for the export alone: `parity` gets the model itself."""

    def __init__(self, model):
        super().__init__()
        self.module, self.names, self.outputs = model.module, list(flattened(model.inputs)), model.outputs

    def forward(self, *tensors):
        keywords = dict(zip(self.names, tensors, strict=True))
        if cache := [keywords.pop(name) for name in self.names if name.startswith("cache")]:
            keywords["cache"] = transformers.DynamicCache(zip(cache[::2], cache[1::2], strict=True))
        result = self.module(**keywords)
        return tuple(flattened({name: result[name] for name in self.outputs}).values())


def torchscript(model, path):
    inputs = flattened(model.inputs)
    with torch.no_grad():
        result = model.module(**copy.deepcopy(model.example))
    outputs = flattened({name: result[name] for name in model.outputs})
    torch.onnx.export(
        Positional(model).eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=[name.replace("cache", "present") for name in outputs],
        dynamic_axes={name: model.axes[name.partition(".")[0]] for name in inputs},
        dynamo=False,
    )


def dynamo(model, path):
    shapes = {}
    for name, value in model.inputs.items():
        axes = dict.fromkeys(model.axes[name], torch.export.Dim.DYNAMIC)
        shapes[name] = axes if isinstance(value, torch.Tensor) else [[axes] * len(value.layers)] * 2
    keywords = copy.deepcopy(model.inputs)
    with patch.object(transformers.DynamicLayer, "lazy_initialization", start_empty):
        torch.onnx.export(model.module, (), path, kwargs=keywords, dynamic_shapes=shapes, dynamo=True, verbose=False)


def start_empty(layer, keys, values):
    """Start a cache's layer without the constant `torch.tensor([])`, which the exporter fails on."""
    layer.device, layer.is_initialized = keys.device, True
    layer.keys, layer.values = keys[:, :, :0], values[:, :, :0]


def float16(model, path):
    from onnxruntime.transformers.onnx_model import OnnxModel

    torchscript(model, path)
    converted = OnnxModel(onnx.load(path))
    converted.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    converted.save_model_to_file(str(path))


def int8(model, path):
    from onnxruntime.quantization import quantize_dynamic

    torchscript(model, path)
    quantize_dynamic(onnx.load(path), path)


def published(model, path):
    """Copy someone else's export of MiniLM."""
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)


def exported(model, exporter, path):
    """Export the model, unless an earlier run has left the file."""
    if not path.exists():
        with warnings.catch_warnings(action="ignore"):
            exporter(model, path)
    return path
