"""Fits the simple rivals of the card's network, and writes rivals.json and rivals-fresh.json beside its weights."""

import argparse
import json
from pathlib import Path

from tests.support.model_card.model import WEIGHTS
from tests.support.model_card.photos import MAX_PHOTOS, files_in, unit, unseen
from tests.support.model_card.rivals import fit_in_sample, fit_on_training
from tests.support.model_card.studies import FRESH, RIVALS
from upscale_audit.base.files import replacing, sha256
from upscale_audit.imaging.training.split import load_photo, read_split

FRESH_PHOTOS = 128


def photos(data, side):
    """One side of the split that our weights were trained with, in its order."""
    at_hand = {sha256(path): path for path in files_in(data / "coco")}
    wanted = [marks["sha256"] for marks in read_split(WEIGHTS, side)][:MAX_PHOTOS]
    if missing := set(wanted) - at_hand.keys():
        raise SystemExit(f"{data}: lacks {len(missing)} {side} photographs; run `upscale-audit download coco-sample`")
    return [load_photo(at_hand[checksum]) for checksum in wanted]


def fresh_photos(data):
    paths = files_in(data / "coco-fresh")
    fresh = unseen(paths)
    if len(paths) != FRESH_PHOTOS or len(fresh) != FRESH_PHOTOS:
        raise SystemExit(f"{data}: needs just the {FRESH_PHOTOS} photographs of `upscale-audit download coco-fresh`")
    return fresh


def in_sample(scored):
    return {"held_out": sorted(unit(photo.path) for photo in scored), "in_sample": fit_in_sample(scored)}


def write(path, fitted):
    with replacing(path) as draft:
        draft.write_text(json.dumps(fitted, indent=1) + "\n", "utf-8", newline="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    training, test, fresh = photos(data, "training"), photos(data, "test"), fresh_photos(data)
    write(RIVALS, fit_on_training(training) | in_sample(test))
    write(FRESH, in_sample(fresh))


if __name__ == "__main__":
    main()
