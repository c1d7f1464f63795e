"""`compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from upscale_audit.base.console import warn
from upscale_audit.base.extras import require_extra
from upscale_audit.cli.common import Json, MaxValuePair, WindowText, finish, say, say_json, say_table

if TYPE_CHECKING:
    from upscale_audit.imaging.compare.result import Comparison

PAGE_REGIONS = 6  # for each image, if --html comes without --regions


def compare(
    reference: Annotated[
        Path, Argument(metavar="REFERENCE", help="The originals: a folder, a quoted pattern or one file.")
    ],
    upscaled: Annotated[list[Path], Argument(metavar="UPSCALED", help="Each method's outputs, in the same form.")],
    from_inputs: Annotated[
        bool, Option("--from-inputs", help="REFERENCE is the low-resolution inputs. Scores consistency, not quality.")
    ] = False,
    shave: Annotated[int, Option(min=0, metavar="N", help="Leave N pixels at each edge out of the scores.")] = 0,
    channel: Annotated[
        Literal["luma", "luma-unrounded", "pyiqa", "rgb"], Option(help="What is scored in colour images.")
    ] = "luma",
    grey_rgb: Annotated[
        Literal["auto", "grey", "colour"],
        Option(help="How to score a grey original that was saved as RGB. auto follows most of its folder."),
    ] = "auto",
    regions: Annotated[
        int | None, Option(min=0, metavar="N", help="Find each image's N worst regions: erased, invented or changed.")
    ] = None,
    names: Annotated[
        list[str] | None, Option("--name", metavar="NAME", help="Each method's name, in order. Default: its folder's.")
    ] = None,
    as_json: Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write each image's scores as CSV.")] = None,
    latex: Annotated[Path | None, Option(metavar="FILE", help="Write LaTeX tables for a paper.")] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write a self-contained HTML page.")] = None,
    max_value: MaxValuePair = None,
    window: WindowText = None,
    allow_mismatch: Annotated[
        bool, Option("--allow-mismatch", help="Accept outputs that do not look like their originals.")
    ] = False,
    partial: Annotated[
        bool, Option("--partial", help="Exit with 0 although some images have no output or cannot be used.")
    ] = False,
) -> None:
    """Compare upscalers by PSNR and SSIM. Tests which scores higher, and shows where each changed the image."""
    require_extra("images", "compare")
    import cv2

    from upscale_audit.base.output import COMPARE_PAGE, check_outputs, write_text
    from upscale_audit.base.workers import worker_processes
    from upscale_audit.imaging.compare import tables
    from upscale_audit.imaging.compare.latex import LATEX_TABLE, as_latex
    from upscale_audit.imaging.compare.protocol import CompareOptions, Protocol
    from upscale_audit.imaging.compare.run import compare_files
    from upscale_audit.imaging.images.data_range import Ranges, parse_max_values, parse_window

    cv2.setNumThreads(1)  # The images already share the cores.
    check_outputs([(csv, tables.CSV_TABLE), (latex, LATEX_TABLE), (html, COMPARE_PAGE)])
    if regions is None:
        regions = PAGE_REGIONS if html else 0
    ranges = Ranges.checked(parse_max_values(max_value), parse_window(window))
    options = CompareOptions(Protocol(channel, shave, from_inputs, grey_rgb), regions, ranges, allow_mismatch)
    with worker_processes():
        comparison = compare_files(reference, upscaled, options, names=names, show_progress=True)
    if csv:
        write_text(csv, tables.CSV_TABLE, tables.as_csv(comparison))
    if latex:
        write_text(latex, LATEX_TABLE, as_latex(comparison))
    if html:
        from upscale_audit.imaging.compare.page import render_page

        write_text(html, COMPARE_PAGE, render_page(comparison, options, show_progress=True))
    # After the files, since a reader such as `head` may close the pipe.
    if as_json:
        say_json(tables.as_json(comparison))
    else:
        _say_scores(comparison)
        if regions:
            _say_regions(comparison)
    if partial:
        for problem in comparison.problems:
            warn(f"Left out: {problem}")
    else:
        finish(comparison.problems, "the result is partial; pass --partial to accept it")


def _say_scores(comparison: "Comparison") -> None:
    from upscale_audit.imaging.compare.differences import describe, describe_within_folders
    from upscale_audit.imaging.compare.tables import difference_rows, score_rows

    say_table(score_rows(comparison))
    say()
    for text in (comparison.protocol.text, *comparison.remarks):
        say(text)
    if comparison.differences:
        say()
        say_table(difference_rows(comparison))
        say()
        say(describe(comparison))
    if comparison.folder_differences:
        say()
        say_table(difference_rows(comparison, within_folders=True))
        say()
        say(describe_within_folders(comparison))


def _say_regions(comparison: "Comparison") -> None:
    from upscale_audit.imaging.compare.regions import LEGEND, region_heading, region_rows

    for method in comparison.methods:
        say(f"\n{region_heading(method)}")
        say_table(region_rows(method), "  ")
    say(f"\n{LEGEND}")
