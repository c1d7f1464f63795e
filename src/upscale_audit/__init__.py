"""Verdicts on published claims about image upscaling, and the tools that measure them."""

import os
import sys

import lazy_loader

# ONNX Runtime reports to its maker unless this is set before its import. Every way into the package passes here.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
if "onnxruntime" in sys.modules:  # The user's program imported it first. At least our sessions stay out of its log.
    sys.modules["onnxruntime"].disable_telemetry_events()

# The names are in __init__.pyi. Each is imported on first use, so that `--help` and one theorem start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
