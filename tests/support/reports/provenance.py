"""What `reconstruct` recorded about a folder, so that a folder's name alone never earns a verdict against it."""

from pathlib import Path

from upscale_audit.upscalers.downloads.catalogue import load_catalogue
from upscale_audit.upscalers.reconstruct import read_record


def made_by(folder: Path) -> str:
    if (record := read_record(folder)) is None:
        return "has no record of how it was made, so we take its name on trust."
    weights = " ".join(checksum[:12] for checksum in record.get("weights_sha256", []))
    reduction = f"a {record.get('reduce')}× {record.get('filter')} reduction"
    return f"made with {record.get('model')} ({weights}) after {reduction}, resized back by {record['resize_back']}."


def wrong_maker(folder: Path, model: str) -> str | None:
    if (record := read_record(folder)) is None:
        return None
    if record.get("tta"):
        return "it was made with TTA, and the printed figures are without"
    known = [str(file.checksum) for file in load_catalogue()[model].files]
    if model == "swinir":  # The reports name no checkpoint, so the one that we pin is not the only right one.
        right = record.get("architecture") == "SwinIR"
    elif known[0].startswith("sha256:"):
        right = known == [f"sha256:{checksum}" for checksum in record.get("weights_sha256", [])]
    else:
        right = record.get("architecture") != "kernel" and model in str(record.get("model"))
    return None if right else f"it was made with {record.get('model')} ({record.get('architecture')})"
