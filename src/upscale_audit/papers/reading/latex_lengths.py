"""The lengths that TeX reads without printing them. None is a number of the paper."""

import re

UNIT = r"(?:true)?(?:pt|em|ex|mm|cm|in|bp|mu|sp|fil+)\b"
DIMENSION = rf"-?[\d.]+ ?(?:{UNIT}|\\[A-Za-z@]+)"
LAYOUT = re.compile(rf"-?[\d.]+{UNIT}|[\d.]*\\(?:\w+width|\w+height|baselineskip)")
ASSIGNMENT = re.compile(rf" ?(?:= ?-?[\d.]+ ?(?:{UNIT})?|-?[\d.]+{UNIT})")  # as in \tabcolsep=3pt
GLUE = re.compile(rf" ?=? ?(?:{DIMENSION}|-?\d+)(?: ?(?:plus|minus) ?{DIMENSION})*")
TAKES_GLUE = re.compile(r"\\(?:[vhm]skip|m?kern|penalty|raise|lower|@height|tabcolsep|baselineskip|setbox)")
RULE_SIZE = re.compile(rf"(?: ?(?:width|height|depth|to|spread) ?(?:{DIMENSION}|\\[A-Za-z@]+))+")
