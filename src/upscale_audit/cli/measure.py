"""`measure`: restore X-rays, and hold them against the records or add them to the records."""

from typing import Annotated

from typer import Exit, Option

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import data_folder
from upscale_audit.cli.common import Data
from upscale_audit.images.models import MODELS

DEFAULT_MODELS, DEFAULT_IMAGES = ("standard", "digital-art"), 32


def measure(
    data: Data = None,
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="NAME",
            help="standard, swinir, high-fidelity or digital-art; repeat it for more. "
            "Default: standard and digital-art.",
        ),
    ] = None,
    images: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help=f"Restore the first N X-rays. Default: {DEFAULT_IMAGES}; with --record, as many as the records hold.",
        ),
    ] = None,
    spot_check: Annotated[
        int | None, Option(min=1, metavar="N", help="Only restore N recorded X-rays, drawn afresh, and check them.")
    ] = None,
    record: Annotated[bool, Option("--record", help="Add the results to this clone's records.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="State the size and the time, and stop.")] = False,
) -> None:
    """Download X-rays, restore them, and hold them against the records. Run it again to carry on."""
    from upscale_audit.cli import measuring

    folder = data_folder(data)
    models = list(dict.fromkeys(models or DEFAULT_MODELS))
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is not a folder")
    if unknown := [model for model in models if model not in MODELS]:
        raise InputError(f"--model {unknown[0]}: is not one of {', '.join(MODELS)}")
    if spot_check and (record or images):
        raise InputError("--spot-check draws its own X-rays and keeps none, so it takes neither --images nor --record")

    if spot_check:
        raise Exit(measuring.spot_check(folder, models, spot_check, dry_run=dry_run))
    if record:
        raise Exit(measuring.add_to_records(folder, models, images, dry_run=dry_run))
    raise Exit(measuring.measure(folder, models, images or DEFAULT_IMAGES, dry_run=dry_run))
