"""Verdicts on published claims about image upscaling, and the tools that measure them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from upscale_audit.base.errors import InputError

if TYPE_CHECKING:
    from upscale_audit.blocks.build import build
    from upscale_audit.blocks.terms import block_terms
    from upscale_audit.detection.detector import detect
    from upscale_audit.blocks.masking.calibration import calibrate
    from upscale_audit.blocks.masking.classifier import mask
    from upscale_audit.blocks.reporting.summary import report

__all__ = ["InputError", "block_terms", "build", "calibrate", "detect", "mask", "report"]

# Imported on first use, so that `--help` and one theorem start quickly.
_HOMES = {
    "block_terms": "blocks.terms",
    "build": "blocks.build",
    "calibrate": "masking.calibration",
    "detect": "detection.detector",
    "mask": "masking.classifier",
    "report": "reports.summary",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
