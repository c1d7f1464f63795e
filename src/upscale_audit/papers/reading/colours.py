"""Colours as PDF, CSS and xcolor write them, under the few names that a table's emphasis has."""

import colorsys
import re

# Most names of either hold one of these words, as ForestGreen and darkred do.
SHADES = {
    "purple": "purple|violet|magenta|fuchsia|orchid|plum|indigo",
    "red": "red$|red\\d|maroon|crimson|brick|tomato|pink",
    "green": "green|lime|teal|emerald",
    "blue": "blue|navy|cyan|cerulean|aqua",
    "orange": "orange|brown|coral",
    "yellow": "yellow|gold|olive",
}
HUES = ((15, "red"), (45, "orange"), (70, "yellow"), (170, "green"), (260, "blue"), (335, "purple"), (360, "red"))
HEX = re.compile(r"#([0-9a-f]{6}|[0-9a-f]{3})(?:[0-9a-f]{2})?")
LEVEL = re.compile(r"\d*\.?\d+")


def colour_name(red: float, green: float, blue: float) -> str | None:
    """Name a colour whose levels run from 0 to 1. Black, grey and white have no name, since they mark nothing."""
    hue, saturation, brightness = colorsys.rgb_to_hsv(red, green, blue)
    if saturation < 0.3 or brightness < 0.3:
        return None
    return next(name for limit, name in HUES if 360 * hue <= limit)


def css_colour(text: str) -> str | None:
    text = text.strip().lower()
    if found := HEX.fullmatch(text):
        digits = found[1] if len(found[1]) == 6 else "".join(2 * digit for digit in found[1])
        return colour_name(*(level / 255 for level in bytes.fromhex(digits)))
    if text.startswith("rgb"):
        return model_colour("RGB", text)
    return next((name for name, words in SHADES.items() if re.search(words, text)), None)


def model_colour(model: str, text: str) -> str | None:
    """Name a colour that is given in one of xcolor's models."""
    if model == "HTML":
        return css_colour(f"#{text.strip()}")
    levels = [min(float(level) / (255 if model == "RGB" else 1), 1) for level in LEVEL.findall(text)]
    if model == "cmyk" and len(levels) == 4:
        return colour_name(*((1 - level) * (1 - levels[3]) for level in levels[:3]))
    return colour_name(*levels[:3]) if model.lower() == "rgb" and len(levels) >= 3 else None
