"""Loads an upscaling network from an ncnn, ONNX or PyTorch file, and finds the sizes that it takes."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from upscale_audit.base.errors import InputError
from upscale_audit.base.extras import require_extra
from upscale_audit.base.files import sha256
from upscale_audit.base.parallel import cores

Size: TypeAlias = tuple[int, int]  # rows, columns
Fixed: TypeAlias = tuple[int | None, int | None]  # None for a side that may vary
Trial: TypeAlias = Callable[[Size], Size]  # returns the network's output size; it raises if it cannot run

# Multiples of the usual strides and attention windows, the quickest to try first.
TRIAL_SIDES = (32, 48, 56, 60, 64, 96, 128, 256)
SMALLEST_PIECE = 21  # one pixel and its margins


@dataclass(frozen=True)
class Sizes:
    fixed: Fixed = (None, None)
    multiple: int = 1
    smallest: int = 1
    trim: int = 0  # pixels missing at each edge of the output, from convolutions without padding

    def holding(self, size: Size) -> Size:
        """Return the smallest input size that the network accepts and that is at least `size`."""
        rows, columns = (math.ceil(max(side, self.smallest) / self.multiple) * self.multiple for side in size)
        return self.fixed[0] or rows, self.fixed[1] or columns


def find_sizes(trial: Trial, fixed: Fixed) -> tuple[Sizes, int]:
    """Find by trial the input sizes that a network accepts, and its scale."""
    sizes = Sizes(fixed)
    side, answer = _first_that_runs(trial, sizes)
    first, second = sizes.holding((side, side)), sizes.holding((2 * side, 2 * side))
    larger = None if first == second else _attempt(trial, second)
    if larger is None:  # An export can declare dynamic sides, and yet have one size built in.
        return Sizes(first), whole_scale(first, answer)

    scale = (sum(larger) - sum(answer)) // (sum(second) - sum(first))
    trim = (scale * first[0] - answer[0]) // 2

    def takes(rows: int, columns: int) -> bool:
        size = sizes.holding((rows, columns))
        return _attempt(trial, size) == _enlarged(size, scale, trim)

    if scale < 1 or trim < 0 or (answer, larger) != (_enlarged(first, scale, trim), _enlarged(second, scale, trim)):
        raise _no_upscaler(first, answer)
    steps = (step for step in range(1, side) if side % step == 0)
    multiple = next((n for n in steps if takes(side + n, side + 2 * n) and takes(side + 3 * n, side + n)), side)
    sizes = replace(sizes, multiple=multiple, trim=trim)
    return sizes if takes(SMALLEST_PIECE, SMALLEST_PIECE) else replace(sizes, smallest=side), scale


def whole_scale(size: Size, answer: Size) -> int:
    scale = answer[0] // size[0]
    if scale < 1 or answer != _enlarged(size, scale, 0):
        raise _no_upscaler(size, answer)
    return scale


def _first_that_runs(trial: Trial, sizes: Sizes) -> tuple[int, Size]:
    for side in TRIAL_SIDES[:-1]:
        if answer := _attempt(trial, sizes.holding((side, side))):
            return side, answer
    side = TRIAL_SIDES[-1]
    return side, trial(sizes.holding((side, side)))  # Its error is the one to show.


def _attempt(trial: Trial, size: Size) -> Size | None:
    try:
        return trial(size)
    except Exception:  # ONNX Runtime's exceptions share no base class.
        return None


def _enlarged(size: Size, scale: int, trim: int) -> Size:
    return size[0] * scale - 2 * trim, size[1] * scale - 2 * trim


def _no_upscaler(size: Size, answer: Size) -> ValueError:
    return ValueError(
        f"a {size[1]}×{size[0]} image came back as {answer[1]}×{answer[0]}, which is not an integer scale"
    )


Planes: TypeAlias = NDArray[np.float32]  # channels × rows × columns, on [0, 1]

PROBE_SIDE = 32
FAR_ABOVE_WHITE = 16  # A network on [0, 1] overshoots a little, and one on [0, 255] gives about 128 for mid-grey.
VULKAN_SOFTWARE_DEVICE = 3
ONNX_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}
ONNX_FATAL_ONLY = 4  # Otherwise it logs each size that we try and it cannot run.


@dataclass(frozen=True)
class Network:
    forward: Callable[[Planes], Planes]
    architecture: str
    device: str
    files: tuple[Path, ...]
    channels: int = 3
    sizes: Sizes = field(default_factory=Sizes)

    @property
    def checksums(self) -> list[str]:
        return [sha256(path) for path in self.files]

    def __call__(self, grey: NDArray[np.float32]) -> Planes:
        """Upscale an image to an exact multiple of its size, padding and cropping as the network requires."""
        height, width = grey.shape
        rows, columns = self.sizes.holding((height, width))
        padded = np.pad(grey, ((0, rows - height), (0, columns - width)), "reflect")
        edges = (self.sizes.trim, self.sizes.trim)
        planes = np.pad(self.forward(np.repeat(padded[None], self.channels, axis=0)), ((0, 0), edges, edges))
        scale = whole_scale((rows, columns), (planes.shape[1], planes.shape[2]))
        return planes[:, : height * scale, : width * scale]

    def trial(self, size: Size) -> Size:
        """Run the network on a grey image, and return the output's size."""
        planes = self.forward(np.full((self.channels, *size), 0.5, np.float32))
        if planes.ndim != 3 or len(planes) not in (1, 3) or not planes.size:
            raise ValueError(f"its output has the shape {planes.shape}, which is not an image")
        if planes.mean() > FAR_ABOVE_WHITE:
            raise ValueError(f"grey at 0.5 came back as {planes.mean():.0f}; export it to work on [0, 1]")
        return planes.shape[1], planes.shape[2]


def load_network(path: Path) -> tuple[Network, int]:
    """Load a network, and run it to find its scale."""
    if (loader := LOADERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: a model file ends in {', '.join(LOADERS)}")
    try:
        network = loader(path)
        if loader is _onnx:
            sizes, scale = find_sizes(network.trial, network.sizes.fixed)
            return replace(network, sizes=sizes), scale
        size = (PROBE_SIDE, PROBE_SIDE)  # spandrel pads by itself, and Upscayl's models take any size.
        return network, whole_scale(size, network.trial(size))
    except InputError:
        raise
    except Exception as error:  # Each runtime has its own exceptions for a file that it cannot run.
        raise InputError(f"{path}: is not an upscaler that we can run ({first_line(error)})") from None


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__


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


def _onnx_session(path: Path) -> Any:
    """Open the file on a local GPU if there is one, in full float32 precision."""
    import onnxruntime

    local = ("CUDAExecutionProvider", "ROCMExecutionProvider", "DmlExecutionProvider", "CPUExecutionProvider")
    providers = [name for name in local if name in onnxruntime.get_available_providers()]
    options = onnxruntime.SessionOptions()
    options.log_severity_level = ONNX_FATAL_ONLY
    in_float32 = [{"use_tf32": 0} if name == "CUDAExecutionProvider" else {} for name in providers]
    return onnxruntime.InferenceSession(path, options, providers=providers, provider_options=in_float32)


def _image_input(session: Any) -> Any:
    """Return the model's only input, which must take a batch of images."""
    port, *others = session.get_inputs()
    if others or len(port.shape) != 4 or port.type not in ONNX_TYPES:
        takes = " and ".join(f"{one.name}, a {one.type} of shape {one.shape}" for one in session.get_inputs())
        raise ValueError(f"it takes {takes}, and we give it only a batch of images")
    return port


def _onnx(path: Path) -> Network:
    session = _onnx_session(path)
    port = _image_input(session)
    batch, *sides = (side if isinstance(side, int) and side > 0 else None for side in port.shape)
    channels_last = sides[2] in (1, 3) and sides[0] not in (1, 3)  # as TensorFlow exports them
    channels, rows, columns = (sides[2], sides[0], sides[1]) if channels_last else sides
    kind = ONNX_TYPES[port.type]

    def forward(planes: Planes) -> Planes:
        image = np.rint(planes * 255) if kind is np.uint8 else planes
        if channels_last:
            image = image.transpose(1, 2, 0)
        images = np.repeat(image[None].astype(kind), batch or 1, axis=0)
        outputs = session.run(None, {port.name: images})
        answer = outputs[0][0]
        if channels_last and answer.ndim == 3:
            answer = answer.transpose(2, 0, 1)
        return np.asarray(answer / 255 if answer.dtype == np.uint8 else answer, np.float32)

    device = session.get_providers()[0].removesuffix("ExecutionProvider")
    return Network(forward, "ONNX", device, (path,), 1 if channels == 1 else 3, Sizes((rows, columns)))


def _checkpoint(path: Path) -> Network:
    require_extra("torch", "A PyTorch checkpoint")
    if path.suffix.lower() == ".safetensors":  # PyTorch reads these through a library that spandrel brings.
        require_extra("spandrel", "A PyTorch checkpoint")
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
        # On NVIDIA cards, convolutions would otherwise keep only 10 bits of each mantissa.
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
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
