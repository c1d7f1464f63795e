"""`build`, `report`, `calibrate` and `mask`."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from upscale_audit.base.console import progress, warn
from upscale_audit.base.errors import InputError
from upscale_audit.base.extras import require_extra
from upscale_audit.cli.common import Json, MaxValue, MaxValuePair, WindowText, finish, say, say_json, say_table

DatabaseFile = Annotated[Path, Argument(metavar="FILE.duckdb", help="A block database, such as one from `build`.")]
UseTta = Annotated[bool, Option("--tta", help="Use the reconstructions stored by `build --tta`.")]
Partial = Annotated[bool, Option("--partial", help="Accept an unfinished database.")]
SigmaStat = Annotated[
    str,
    Option(
        metavar="X",
        help="The masking threshold: a number, or standard, swinir, high-fidelity or digital-art.",
    ),
]


def build(
    gt: Annotated[Path, Argument(metavar="ORIGINALS", help="A folder, or a quoted pattern such as 'Set5/*_HR.png'.")],
    notta: Annotated[Path, Argument(metavar="UPSCALED", help="Their reconstructions, as a folder or a pattern.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.duckdb", help="The database to create or extend.")],
    tta: Annotated[
        Path | None, Option(metavar="UPSCALED", help="A second set, made with test-time augmentation.")
    ] = None,
    max_value: MaxValuePair = None,
    window: WindowText = None,
    prune: Annotated[bool, Option("--prune", help="Remove stored images that the folders no longer have.")] = False,
    replace: Annotated[bool, Option("--replace", help="Replace stored images whose files have changed.")] = False,
    allow_mismatch: Annotated[
        bool, Option("--allow-mismatch", help="Accept outputs that do not look like their originals.")
    ] = False,
) -> None:
    """Store SSIM's terms for every 8×8 block. Run it again to resume, or to add images."""
    from upscale_audit.base.workers import worker_processes
    from upscale_audit.imaging.images.data_range import parse_max_values, parse_window

    import_module("upscale_audit.imaging.blocks.measure")  # once, for all the workers
    with worker_processes():
        from upscale_audit import build  # after the fork, since importing DuckDB starts a thread

        built = build(
            gt,
            notta,
            output,
            tta=tta,
            max_value=parse_max_values(max_value),
            window=parse_window(window),
            prune=prune,
            replace=replace,
            allow_mismatch=allow_mismatch,
            show_progress=True,
        )
    if not built.images:
        finish(built.problems, "nothing was stored")
    say(f"{output}: {built.blocks:,} blocks of {built.images:,} images ({built.added:,} stored in this run).")
    remarks = {
        "Files left out, since they have no counterpart": len(built.unpaired),
        "Files left out, since they are not images or are our own output": len(built.left_out),
        "Images replaced": len(built.changed),
        "Images removed": len(built.removed),
        "Images compared on their common top left part, since the reconstruction is a little smaller": len(
            built.cropped
        ),
        "Images accepted although their counterparts failed the pair check": len(built.mismatched),
        "Colour images, measured as BT.601 luma": built.from_colour,
        "Pixels of scans that this run clipped to their range": built.clipped_pixels,
        "Pixels dropped at the edges, outside whole blocks": built.dropped_pixels,
    }
    for remark, count in remarks.items():
        if count:
            say(f"{remark}: {count:,}.")
    finish(built.problems, "this run is partial and removed nothing; fix or remove them, and run it again")


def report(
    database: DatabaseFile,
    sigma_stat: SigmaStat = "standard",
    as_json: Json = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write an HTML page.")] = None,
    images: Annotated[
        tuple[Path, Path] | None,
        Option(metavar="ORIGINALS UPSCALED", help="The folders given to `build`. Adds crops to the --html page."),
    ] = None,
    tta: UseTta = False,
    partial: Partial = False,
) -> None:
    """Run the two reports' queries on a block database."""
    from upscale_audit.base.output import REPORT_PAGE, check_output, write_text
    from upscale_audit.imaging.blocks.database import open_database
    from upscale_audit.imaging.blocks.masking import caveat, resolve_sigma_stat
    from upscale_audit.imaging.blocks.report import flatten, pair_remarks, sections, show

    threshold = resolve_sigma_stat(sigma_stat)
    if html:
        require_extra("images", "--html")
        check_output(html, REPORT_PAGE)
    elif images:
        raise InputError("--images adds crops to the HTML page, so it needs --html")
    with open_database(database, tta=tta, partial=partial) as opened:
        found = sections(opened, threshold)
        remarks = [caveat(sigma_stat) or f"σ_stat = {threshold:g}."]
        if opened.unfinished:
            remarks.append(f"PARTIAL: the blocks of {len(opened.unfinished):,} images are missing or outdated.")
        remarks += pair_remarks(opened.pairs)
        if opened.has_tta:
            remarks.append(
                "These are the TTA columns." if tta else "The file also has TTA columns: add --tta for them."
            )
        if html:
            from upscale_audit.imaging.blocks.report_page import render_page

            write_text(html, REPORT_PAGE, render_page(opened, found, threshold, remarks, images=images, tta=tta))
    for remark in remarks:
        (warn if as_json else say)(remark)
    if as_json:
        say_json(flatten(opened, found, threshold, tta=tta))
        return
    for title, figures in found.items():
        say(f"\n{title}")
        say_table(((f"{name:<34}", show(value)) for name, value in figures.items()), "  ")


def calibrate(database: DatabaseFile, as_json: Json = False, tta: UseTta = False, partial: Partial = False) -> None:
    """Choose the masking threshold, σ_stat. Half of the images choose it, and the other half score it."""
    from upscale_audit.imaging.blocks.calibration import RULE, calibrate
    from upscale_audit.imaging.blocks.report import pair_remarks, show

    found = calibrate(database, tta=tta, partial=partial)
    chosen, held_out = found.calibration.scores(), found.held_out.scores()
    if as_json:
        images = {"calibration_images": found.calibration_images, "held_out_images": found.held_out_images}
        about = {"sigma_stat": found.sigma_stat, "rule": RULE, "partial": found.partial} | found.pairs
        say_json(about | {"held_out": held_out, "calibration": chosen} | images)
        return
    say(f"σ_stat = {found.sigma_stat}{' (from a PARTIAL database)' if found.partial else ''}")
    for remark in pair_remarks(found.pairs):
        say(remark)
    say(f"\nOur rule: {RULE}\n")
    header = ("", f"held out ({len(found.held_out_images)} images)", f"chosen on ({len(found.calibration_images)})")
    say_table([header, *((name, show(held_out[name]), show(chosen[name])) for name in chosen)])


def mask(
    images: Annotated[list[Path], Argument(metavar="IMAGE", help="Reconstructions, or folders of them.")],
    sigma_stat: SigmaStat,
    output: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="Write overlays here.")] = None,
    as_json: Json = False,
    max_value: MaxValue = None,
    window: WindowText = None,
) -> None:
    """Find the blocks that are too flat for SSIM to judge. This marks flatness, not damage."""
    from upscale_audit.base.parallel import stream
    from upscale_audit.imaging.blocks.masking import MEANING, caveat, mask_in_set, resolve_sigma_stat
    from upscale_audit.imaging.images.data_range import Ranges, parse_window
    from upscale_audit.imaging.images.folders import expand
    from upscale_audit.imaging.images.formats import header_pixels
    from upscale_audit.imaging.images.range_check import RangeCheck
    from upscale_audit.imaging.images.write import picture_paths, save_picture

    threshold = resolve_sigma_stat(sigma_stat)
    ranges = Ranges.checked(max_value, parse_window(window))
    if remark := caveat(sigma_stat):
        warn(remark)
    files = picture_paths(expand(images), output, kind="mask")
    range_check = RangeCheck(files, ranges)

    def one(path: Path) -> dict[str, object]:
        try:
            found = mask_in_set(path, threshold, ranges, range_check)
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
    else:
        _say_masks([result for result in results if "error" not in result])
    finish([str(result["error"]) for result in results if "error" in result], "the result is partial")


def _say_masks(results: list[dict[str, object]]) -> None:
    from upscale_audit.imaging.blocks.masking import MEANING

    if not results:
        return
    columns = ["masking_pct", "blind_pct", "n_blocks", "dropped_pixels", "path"]
    if any(result["clipped_pixels"] for result in results):
        columns.insert(-1, "clipped_pixels")
    if results[0]["overlay"]:
        columns.append("overlay")
    say_table([columns, *([result[name] for name in columns] for result in results)])
    warn(MEANING)
