"""Makes the HEIC files beside it."""

from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image

HERE = Path(__file__).parent
RAMP = np.add.outer(np.arange(66), 2 * np.arange(90)).astype(np.uint8)

exif = Image.Exif()
exif[274] = 6
pillow_heif.from_pillow(Image.fromarray(RAMP).convert("RGB")).save(HERE / "plain.heic", quality=90)
pillow_heif.register_heif_opener()
Image.fromarray(RAMP).convert("RGB").save(HERE / "turned.heic", quality=90, exif=exif.tobytes())
deep = RAMP * np.uint16(257)
pillow_heif.from_bytes("I;16", (90, 66), deep.tobytes()).save(HERE / "deep-grey.heic", quality=90)
pillow_heif.from_bytes("RGB;16", (90, 66), deep.repeat(3).tobytes()).save(HERE / "deep-colour.heic", quality=90)
