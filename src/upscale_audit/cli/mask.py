"""`mask`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from upscale_audit.base.console import progress, warn
from upscale_audit.base.errors import InputError
from upscale_audit.cli.blocks import SigmaStat
from upscale_audit.cli.common import Json, MaxValue, WindowText, finish, say_json, say_table


def mask(
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Reconstructions, or folders of them.")],
    sigma_stat: SigmaStat,
    output: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="Write overlays here.")] = None,
    as_json: Json = False,
    max_value: MaxValue = None,
    window: WindowText = None,
) -> None:
    """Give each image's share of blocks too flat for SSIM to judge. It marks flatness, not damage."""
    from upscale_audit import mask
    from upscale_audit.base.parallel import stream
    from upscale_audit.blocks.masking import MEANING, caveat, resolve_sigma_stat
    from upscale_audit.images.data_range import Ranges, parse_window
    from upscale_audit.images.folders import expand
    from upscale_audit.images.formats import header_pixels
    from upscale_audit.images.write import picture_paths, save_picture

    threshold = resolve_sigma_stat(sigma_stat)
    limits = parse_window(window)
    Ranges.checked(max_value, limits)
    if remark := caveat(sigma_stat):
        warn(remark)
    files = picture_paths(expand(images), output, kind="mask")

    def one(path: Path) -> dict[str, object]:
        try:
            found = mask(path, threshold, max_value=max_value, window=limits)
            if overlay := files[path]:
                save_picture(found.overlay(), overlay, kind="mask", source=path)
        except InputError as error:
            return {"path": str(path), "error": str(error)}
        return {
            "path": str(path),
            "sigma_stat": threshold,
            "masking_pct": round(100 * found.share, 4),
            "n_masking": int(found.at_risk.sum()),
            "n_blocks": found.at_risk.size,
            "dropped_pixels": found.dropped_pixels,
            "clipped_pixels": found.image.clipped,
            "from_colour": found.image.from_colour,
            "overlay": overlay and str(overlay),
            "blind_pct": round(100 * found.blind_share, 4),
            "note": MEANING,
        }

    results = []
    with progress("Masking", len(files)) as advance:
        for result in stream(one, files, pixels=header_pixels):
            results.append(result)
            advance(1)
    if as_json:
        for result in results:
            say_json(result)
    elif good := [result for result in results if "error" not in result]:
        columns = ["masking_pct", "blind_pct", "n_blocks", "dropped_pixels", "path"]
        if any(result["clipped_pixels"] for result in good):
            columns.insert(-1, "clipped_pixels")
        if output:
            columns.append("overlay")
        say_table([columns, *([result[name] for name in columns] for result in good)])
        warn(MEANING)
    finish([str(result["error"]) for result in results if "error" in result], "the result is partial")
