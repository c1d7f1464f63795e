"""Checks of a model card: parity with PyTorch, parameters, size, checksum and accuracy."""

from upscale_audit.cards.checks import (
    accuracy,
    check_accuracy,
    check_checksum,
    check_parameters,
    check_parity,
    check_size,
)
from upscale_audit.cards.onnx_file import model_files, open_session
from upscale_audit.cards.parameters import count_parameters
from upscale_audit.cards.search import Parity, parity

__all__ = [
    "Parity",
    "accuracy",
    "check_accuracy",
    "check_checksum",
    "check_parameters",
    "check_parity",
    "check_size",
    "count_parameters",
    "model_files",
    "open_session",
    "parity",
]
