"""`compare`: pairs the images, scores them on every core, and gathers the table."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from upscale_audit.base.parallel import stream
from upscale_audit.compare.pair import Settings, compare_pair, read_pictures
from upscale_audit.compare.result import Comparison, ImageResult, Method
from upscale_audit.images.pairing import pair


def compare_files(reference: Path, upscaled: Sequence[Path], settings: Settings) -> Comparison:
    pairing = pair(reference, *upscaled)

    def one(image: str) -> list[ImageResult]:
        first, *others = read_pictures(pairing.paired[image], settings)
        return [compare_pair(image, first, other, settings) for other in others]

    columns = zip(*stream(one, pairing.paired), strict=True)
    methods = [
        Method({key: fmean(one.scores[key] for one in images) for key in images[0].scores}, path.name, list(images))
        for path, images in zip(upscaled, columns, strict=True)
    ]
    return Comparison(settings.protocol, methods, [], pairing.paired)
