"""Puts PyTorch and a module into a state fit for comparison, and restores both afterwards."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from typing import Any

import torch


@contextmanager
def evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Run the module in eval mode, at full precision and without gradients."""
    with ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng(devices=[]))
        stack.enter_context(torch.no_grad())
        stack.enter_context(_restoring(module))
        stack.enter_context(_without_tf32())
        for device in ("cpu", "cuda", "mps", "xpu"):
            if torch.is_autocast_enabled(device):
                stack.enter_context(torch.autocast(device, enabled=False))
        # The attention fast path writes zeros at padded positions, and exporters never take it.
        stack.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
        torch.backends.mha.set_fastpath_enabled(False)
        yield


@contextmanager
def _restoring(module: torch.nn.Module) -> Iterator[None]:
    """Switch to eval mode. Afterwards, restore each layer's mode, parameters and buffers."""
    layers = [layer for layer in module.modules() if hasattr(layer, "training")]  # A frozen module has no mode.
    modes = [layer.training for layer in layers]
    saved = [
        (layer, name, tensor, tensor.detach().clone())
        for layer in layers
        for name, tensor in chain(layer.named_buffers(recurse=False), layer.named_parameters(recurse=False))
        if not tensor.is_sparse
    ]
    try:
        if layers:
            with suppress(NotImplementedError):  # `torch.export` has fixed its module's mode.
                module.eval()
        yield
    finally:
        for layer, training in zip(layers, modes, strict=True):
            if layer.training != training:
                layer.train(training)
        for layer, name, tensor, values in saved:
            setattr(layer, name, tensor)
            if not tensor.equal(values):
                tensor.copy_(values)


@contextmanager
def _without_tf32() -> Iterator[None]:
    """Compute float32 in full. By default cuDNN convolves in TF32, which keeps 10 bits of the mantissa."""
    backends: Any = torch.backends
    cudnn, mkldnn = backends.cudnn, backends.mkldnn
    operations = (backends.cuda.matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul, mkldnn.conv, mkldnn.rnn)
    with ExitStack() as stack:
        for operation in operations:
            stack.callback(setattr, operation, "fp32_precision", operation.fp32_precision)
        # PyTorch has an older setting too, and raises an error wherever it finds that the two disagree.
        with suppress(RuntimeError):
            stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            torch.set_float32_matmul_precision("highest")
        for operation in operations:
            operation.fp32_precision = "ieee"
        yield
