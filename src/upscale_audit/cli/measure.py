"""`measure`: restore X-rays or score the card's own model, and check or extend the records."""

from typing import Annotated

from typer import Exit, Option

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import data_folder
from upscale_audit.cli.common import Data
from upscale_audit.imaging.images.models import MODELS

DEFAULT_MODELS, DEFAULT_IMAGES = ("standard", "digital-art"), 32


def measure(
    data: Data = None,
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="NAME",
            help="standard, swinir, high-fidelity or digital-art; repeat it for more. "
            "Or card, for the model card's own network. "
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
        int | None, Option(min=1, metavar="N", help="Only restore N recorded X-rays, drawn at random, and check them.")
    ] = None,
    record: Annotated[bool, Option("--record", help="Add the results to this clone's records.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="State the size and the time, and stop.")] = False,
) -> None:
    """Restore X-rays and check them against the records, or score the card's own model. Run it again to resume."""
    from upscale_audit.cli import measuring
    from upscale_audit.imaging.upscalers.plan import CARD

    folder = data_folder(data)
    models = list(dict.fromkeys(models or DEFAULT_MODELS))
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is not a folder")
    _check_models(models, asks_for_xrays=bool(images or spot_check))
    if spot_check and (record or images):
        raise InputError("--spot-check draws its own X-rays and keeps none, so it takes neither --images nor --record")

    if CARD in models:
        raise Exit(measuring.measure_card(folder, record=record, dry_run=dry_run))
    if spot_check:
        raise Exit(measuring.spot_check(folder, models, spot_check, dry_run=dry_run))
    if record:
        raise Exit(measuring.add_to_records(folder, models, images, dry_run=dry_run))
    raise Exit(measuring.measure(folder, models, images or DEFAULT_IMAGES, dry_run=dry_run))


def _check_models(models: list[str], *, asks_for_xrays: bool) -> None:
    from upscale_audit.imaging.upscalers.plan import CARD

    for model in models:
        if model not in (*MODELS, CARD):
            raise InputError(f"--model {model}: is not one of {', '.join(MODELS)}, {CARD}")
    if CARD in models and (len(models) > 1 or asks_for_xrays):
        raise InputError("--model card restores no X-rays, so it takes no other --model, --images or --spot-check")
