"""Loads an upscaling network from an ncnn, ONNX or PyTorch file."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from upscale_audit.errors import InputError
from upscale_audit.extras import require_extra
from upscale_audit.files import sha256
from upscale_audit.parallel import cores

Planes: TypeAlias = NDArray[np.float32]  # channels × rows × columns, on [0, 1]

PROBE_SIDE = 32
VULKAN_SOFTWARE_DEVICE = 3


@dataclass(frozen=True)
class Network:
    forward: Callable[[Planes], Planes]
    architecture: str
    device: str
    files: tuple[Path, ...]
    channels: int = 3
    fixed_side: int | None = None  # for a file that takes one input size only

    @property
    def checksums(self) -> list[str]:
        return [sha256(path) for path in self.files]

    def __call__(self, grey: NDArray[np.float32]) -> Planes:
        return self.forward(np.repeat(grey[None], self.channels, axis=0))


def load_network(path: Path) -> tuple[Network, int]:
    """The network and its scale, found by running it once."""
    if (loader := LOADERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: a model file ends in {', '.join(LOADERS)}")
    try:
        network = loader(path)
        side = network.fixed_side or PROBE_SIDE
        shape = network(np.zeros((side, side), np.float32)).shape
    except InputError:
        raise
    except Exception as error:  # Each runtime has its own exceptions for a file that it cannot run.
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise InputError(f"{path}: is not an upscaler that we can run ({cause})") from None
    if len(shape) != 3 or shape[0] not in (1, 3) or shape[1] != shape[2] or shape[1] % side:
        raise InputError(f"{path}: is not an upscaler: a {side}×{side} picture came back with the shape {shape}")
    return network, shape[1] // side


def _ncnn(path: Path) -> Network:
    require_extra("ncnn", "An Upscayl model")
    import ncnn

    param, weights = path.with_suffix(".param"), path.with_suffix(".bin")
    if not (param.is_file() and weights.is_file()):
        raise InputError(f"{path}: an ncnn model needs both {param.name} and {weights.name}")
    with _no_native_stderr():  # ncnn complains where there is no Vulkan driver.
        gpu = (
            ncnn.get_gpu_count() > 0 and ncnn.get_gpu_info(ncnn.get_default_gpu_index()).type() < VULKAN_SOFTWARE_DEVICE
        )
    net = ncnn.Net()
    net.opt.use_vulkan_compute, net.opt.num_threads = gpu, cores()
    # Half precision would make the result depend on the processor.
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    if net.load_param(str(param)) or net.load_model(str(weights)):
        raise InputError(f"{path}: ncnn cannot load it; one of its two files is damaged")

    def forward(planes: Planes) -> Planes:
        extractor = net.create_extractor()
        extractor.input(net.input_names()[0], ncnn.Mat(planes).clone())
        failed, output = extractor.extract(net.output_names()[0])
        if failed:
            raise InputError(f"{path}: ncnn failed with code {failed}")
        return np.array(output)

    return Network(forward, "ncnn", "Vulkan GPU" if gpu else "CPU", (weights, param))


def _onnx(path: Path) -> Network:
    import onnxruntime

    local = ("CUDAExecutionProvider", "ROCMExecutionProvider", "DmlExecutionProvider", "CPUExecutionProvider")
    providers = [name for name in local if name in onnxruntime.get_available_providers()]
    session = onnxruntime.InferenceSession(path, providers=providers)
    (port,) = session.get_inputs()
    _, channels, height, _ = port.shape
    kind = np.float16 if port.type == "tensor(float16)" else np.float32

    def forward(planes: Planes) -> Planes:
        return np.asarray(session.run(None, {port.name: planes[None].astype(kind)})[0][0], np.float32)

    device = session.get_providers()[0].removesuffix("ExecutionProvider")
    return Network(forward, "ONNX", device, (path,), 1 if channels == 1 else 3, height if type(height) is int else None)


def _checkpoint(path: Path) -> Network:
    require_extra("torch", "A PyTorch checkpoint")
    import pickle

    import torch

    # spandrel's own loader would run a TorchScript file, so only tensors are read, and they are read here.
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError):
        raise InputError(f"{path}: is damaged or holds more than weights, and we run no code from a file") from None
    require_extra("spandrel", "A PyTorch checkpoint")
    import spandrel

    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    model = spandrel.ModelLoader(device).load_from_state_dict(spandrel.canonicalize_state_dict(state)).eval()

    def forward(planes: Planes) -> Planes:
        with torch.inference_mode():
            return np.asarray(model(torch.from_numpy(planes)[None].to(device))[0].cpu(), np.float32)

    return Network(forward, model.architecture.name, device.type.upper(), (path,), model.input_channels)


@contextmanager
def _no_native_stderr() -> Iterator[None]:
    saved = os.dup(2)
    with Path(os.devnull).open("w") as nothing:
        os.dup2(nothing.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


LOADERS = {
    ".param": _ncnn,
    ".bin": _ncnn,
    ".onnx": _onnx,
    ".pth": _checkpoint,
    ".pt": _checkpoint,
    ".ckpt": _checkpoint,
    ".safetensors": _checkpoint,
}
