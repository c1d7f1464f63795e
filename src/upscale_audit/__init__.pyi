from .base.errors import InputError
from .cards.search import parity
from .imaging.blocks.build import build
from .imaging.blocks.calibration import calibrate
from .imaging.blocks.masking import mask
from .imaging.blocks.report import report
from .imaging.blocks.terms import block_terms
from .imaging.compare.run import compare
from .imaging.detection.api import detect

__all__ = ["InputError", "block_terms", "build", "calibrate", "compare", "detect", "mask", "parity", "report"]
