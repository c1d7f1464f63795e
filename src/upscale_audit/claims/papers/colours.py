"""Colours as CSS and xcolor write them, under the few names that a table's emphasis has."""

import re

from upscale_audit.claims.papers.blocks import colour_name

# Most names of either hold one of these words, as ForestGreen and darkred do.
SHADES = {
    "purple": "purple|violet|magenta|fuchsia|orchid|plum|indigo",
    "red": "red$|red\\d|maroon|crimson|brick|tomato|pink",
    "green": "green|lime|teal|emerald",
    "blue": "blue|navy|cyan|cerulean|aqua",
    "orange": "orange|brown|coral",
    "yellow": "yellow|gold|olive",
}
HEX = re.compile(r"#([0-9a-f]{6}|[0-9a-f]{3})(?:[0-9a-f]{2})?")
LEVEL = re.compile(r"\d*\.?\d+")


def css_colour(text: str) -> str | None:
    text = text.strip().lower()
    if found := HEX.fullmatch(text):
        digits = found[1] if len(found[1]) == 6 else "".join(2 * digit for digit in found[1])
        return colour_name(*(level / 255 for level in bytes.fromhex(digits)))
    if text.startswith("rgb"):
        return model_colour("RGB", text)
    return next((name for name, words in SHADES.items() if re.search(words, text)), None)


def model_colour(model: str, text: str) -> str | None:
    """In one of xcolor's models."""
    if model == "HTML":
        return css_colour(f"#{text.strip()}")
    levels = [min(float(level) / (255 if model == "RGB" else 1), 1) for level in LEVEL.findall(text)]
    if model == "cmyk" and len(levels) == 4:
        return colour_name(*((1 - level) * (1 - levels[3]) for level in levels[:3]))
    return colour_name(*levels[:3]) if model.lower() == "rgb" and len(levels) >= 3 else None
