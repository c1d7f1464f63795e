"""Loads a weights folder. Its record names the features that it was trained on, so it is never fed others."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from upscale_audit.base.errors import InputError, is_out_of_memory

WEIGHTS = Path(str(files("upscale_audit.imaging.detection") / "weights"))
RECORD, CLASSIFIER, TEXTURE_CLASSIFIER = "detector.json", "detector.onnx", "look.onnx"
PHASES, TEMPLATES = "phases.onnx", "fingerprints.npz"
# The sets of features. What a name stands for never changes: new features get a new name.
FIRST_FEATURES, FEATURES = ["peaks"], ["peaks", "histories", "phases", "fingerprints"]
FIRST_COLUMNS, COLUMNS = 85, 153  # of a candidate


@dataclass(frozen=True)
class Networks:
    classifier: Any
    phases: Any  # None in the weights of 0.1.0, whose classifier reads only the peaks
    templates: list[NDArray[Any]]
    texture: Any  # None for weights that were trained without a learned upscaler


@cache
def load_networks(folder: Path) -> Networks:
    try:
        return _load(folder)
    except Exception as error:  # ONNX Runtime's exceptions share no base class.
        if isinstance(error, InputError) or is_out_of_memory(error):
            raise
        raise InputError(f"{folder}: is not a folder that `upscale-audit train-detector` made ({error})") from None


def _load(folder: Path) -> Networks:
    record = json.loads((folder / RECORD).read_bytes()) if (folder / RECORD).exists() else {}
    needed = record.get("features", FIRST_FEATURES)  # 0.1.0 recorded none.
    if unknown := sorted(set(needed) - set(FEATURES)):
        raise InputError(f"{folder}: needs the features {', '.join(unknown)}, which this upscale-audit does not have")
    classifier = open_session(folder / CLASSIFIER)
    columns = classifier.get_inputs()[0].shape[-1]
    texture = open_session(folder / TEXTURE_CLASSIFIER) if (folder / TEXTURE_CLASSIFIER).exists() else None
    if (needed, columns) == (FEATURES, COLUMNS):
        with np.load(folder / TEMPLATES) as arrays:
            return Networks(classifier, open_session(folder / PHASES), list(arrays.values()), texture)
    if (needed, columns) == (FIRST_FEATURES, FIRST_COLUMNS):
        return Networks(classifier, None, [], texture)
    raise InputError(f"{folder}: {CLASSIFIER} reads other features than {RECORD} names; keep the two files together")


def logistic(log_odds: Any) -> Any:
    return (1 + np.tanh(log_odds / 2)) / 2  # in a form that cannot overflow


def open_session(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # The files already share the cores.
    return onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])
