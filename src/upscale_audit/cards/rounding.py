"""Runs a module with random rounding errors, to measure how far rounding can move each of its output values.

This is Monte Carlo arithmetic, applied to whole operators. Unlike noise on the inputs, it works for token ids, and
unlike a float64 run, it works for TorchScript and for a module that casts to float32.
"""

import re
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

# Relative. A runtime's sum of thousands of terms is off by a few units in the last place of a float32; this is 32.
NOISE = 2.0**-18

# The operators whose results depend on the order of a sum, or on an approximation. All others are left exact:
# noise in a copy, a maximum or a `round` would change later comparisons and casts, which real rounding does not.
INEXACT = re.compile(
    r"_?(convolution|conv\dd|mkldnn_(convolution|linear|rnn_layer)|linear|matmul|b?mm|addmm|baddbmm|mv|dot"
    r"|scaled_dot_product\w+|\w+_norm(_legit\w*)?|(log_|safe_)?softmax|upsample_(bi|tri)?(linear|cubic)\w+"
    r"|(adaptive_)?avg_pool\dd|grid_sampler\w*|cudnn_rnn|fft_\w+|gelu|silu|softplus|mish)"
)
# These are exact on whole numbers, which a module may go on to use as sizes or indices.
EXACT_ON_INTEGERS = re.compile(r"sum|cumsum|mean|var|std|var_mean|std_mean|pow|r?sqrt|exp|log(2|10|1p)?|sin|cos")
# ONNX Runtime approximates these with an error that is absolute, and so is large beside a result near 0.
SATURATING = re.compile(r"sigmoid|tanh|erf")
# Runtimes order equal values differently. `argmax` is not among these, since both take the first.
ORDERING = re.compile(r"topk|sort|argsort|kthvalue")
ATTENTION = re.compile(r"_?scaled_dot_product\w+|_safe_softmax")
BIAS_FIRST = ("addmm", "baddbmm")


class NoisyRounding(TorchDispatchMode):
    """Adds noise in each inexact operator. Two runs with one seed and opposite signs tip a tie both ways."""

    def __init__(self, seed: int, sign: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._generator = torch.Generator().manual_seed(seed)
        self._sign = sign

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        is_inexact = INEXACT.fullmatch(name)
        operands = list(args)
        position = int(name in BIAS_FIRST)
        if is_inexact and _is_float(operands[position]):
            # Noise in the operand is what reaches a result whose terms cancel.
            operands[position] = self._scaled(operands[position])
        elif ORDERING.fullmatch(name) and _is_float(operands[0]):
            # Scaling alone would leave zeros equal.
            offsets = self._noise(operands[0]) * (torch.finfo(operands[0].dtype).tiny / NOISE)
            operands[0] = self._scaled(operands[0]) + offsets
        result = func(*operands, **kwargs or {})
        first = result[0] if isinstance(result, tuple) and result else result
        if not _is_float(first):
            return result
        if is_inexact:
            first.mul_(self._noise(first).add_(1))
        elif EXACT_ON_INTEGERS.fullmatch(name):
            first.copy_(torch.where(first == first.round(), first, self._scaled(first)))
        elif SATURATING.fullmatch(name):
            first.add_(self._noise(first) / 8)
        return result

    def _scaled(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor * self._noise(tensor).add_(1)

    def _noise(self, like: torch.Tensor) -> torch.Tensor:
        size = max(NOISE, 2 * torch.finfo(like.dtype).eps)
        noise = torch.empty(like.shape).uniform_(-size, size, generator=self._generator)
        return (noise if self._sign > 0 else noise.neg_()).to(like)


class ArbitraryAttention(TorchDispatchMode):
    """Gives random values to a query that may attend to nothing, such as left padding under a causal mask.

    Its attention is undefined: PyTorch writes zeros, and the dynamo exporter a mean of all values.
    """

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._generator = torch.Generator().manual_seed(0)
        self.has_changed = False

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        if ATTENTION.fullmatch(func.overloadpacket.__name__):
            rows = result[0] if isinstance(result, tuple) else result
            is_empty = (rows == 0).all(-1, keepdim=True)
            self.has_changed |= bool(is_empty.any())
            rows.add_(is_empty * torch.rand(rows.shape, generator=self._generator).to(rows))
        return result


def _is_float(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point() and value.layout == torch.strided
