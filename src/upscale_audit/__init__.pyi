from .base.errors import InputError
from .blocks.build import build
from .blocks.calibration import calibrate
from .blocks.masking import mask
from .blocks.report import report
from .blocks.terms import block_terms
from .cards.search import parity
from .compare.run import compare
from .detection.api import detect

__all__ = ["InputError", "block_terms", "build", "calibrate", "compare", "detect", "mask", "parity", "report"]
