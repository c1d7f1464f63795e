"""Recovers the mathematical signs of publishers' symbol fonts, which give PDFium a wrong character or none."""

import ctypes
import re

import pypdfium2.raw as pdfium

TEX_SYMBOL_FONT = re.compile(r"CMB?SY")
TEX_SYMBOLS = str.maketrans("\x00\x01\x02\x06\x14\x15", "−·×±≤≥")  # where such a font gives only its codes
# The typesetting system 3B2 has copies of TeX's fonts, whose codes PDFium takes for Latin-1.
COPY_OF_TEX_ITALIC = "AdvP4C4E51"
COPIED_TEX_ITALIC = str.maketrans(":;", ".,")
COPIED_TEX_SYMBOLS = str.maketrans("¼þðÞ", "=+()")
COPIED_TEX_WIDTH = 0.77  # of an operator, in ems
# Mathematical Pi keeps its operators under the digits' codes, so "81.5 ± 0.2" would read as 81.560.2. It goes by many
# names, but every operator has one width, which no digit or comma of a text font has.
MATH_PI = {"1": "+", "2": "−", "3": "×", "4": "÷", "5": "=", "6": "±", ",": "<", ".": ">"}
MATH_PI_WIDTH = 0.833
# Where it gives no character at all, two signs are told by their ink: its width, bottom and top, in ems from the
# baseline, as measured in journals' files. The others, such as < and >, share a box, and stay unknown.
MATH_PI_INK = {"=": (0.59, 0.21, 0.44), "−": (0.59, 0.30, 0.35)}
WIDTH_TOLERANCE, INK_TOLERANCE = 0.002, 0.015


def signs_of_font(font: pdfium.FPDF_FONT, name: str) -> dict[int, int]:
    """Return the table that translates a font's characters into the signs that it draws. A text font's is empty."""
    if not name:  # A bitmap font states its widths in units of its own.
        return {}
    if TEX_SYMBOL_FONT.match(name):
        return TEX_SYMBOLS
    if name == COPY_OF_TEX_ITALIC:
        return COPIED_TEX_ITALIC
    if name.startswith("Adv") and _has_width(font, "¼", COPIED_TEX_WIDTH):
        return COPIED_TEX_SYMBOLS
    return {ord(code): ord(sign) for code, sign in MATH_PI.items() if _has_width(font, code, MATH_PI_WIDTH)}


def sign_by_shape(advance: float, ink: tuple[float, float, float]) -> str | None:
    """Name a glyph that has no character, from its advance and its ink's width, bottom and top, all in ems."""
    if abs(advance - MATH_PI_WIDTH) > WIDTH_TOLERANCE:
        return None
    for sign, known in MATH_PI_INK.items():
        if all(abs(one - other) < INK_TOLERANCE for one, other in zip(ink, known, strict=True)):
            return sign
    return None


def _has_width(font: pdfium.FPDF_FONT, character: str, ems: float) -> bool:
    width = ctypes.c_float()
    pdfium.FPDFFont_GetGlyphWidth(font, ord(character), 1, width)
    return abs(width.value - ems) < WIDTH_TOLERANCE
