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

WEIGHTS = Path(str(files("upscale_audit.detection") / "weights"))
RECORD, JUDGE, LOOK, TEMPLATES = "detector.json", "detector.onnx", "look.onnx", "fingerprints.npz"
# The sets of features. What a name stands for never changes: new features get a new name.
PEAKS, HISTORIES, FINGERPRINTS = "peaks", "histories", "fingerprints"
COLUMNS = {False: 85, True: 137}  # of a candidate, without and with the histories


@dataclass(frozen=True)
class Networks:
    judge: Any
    histories: bool  # whether the judge reads those features too
    look: Any  # None for weights that were trained without a learned upscaler
    templates: list[NDArray[Any]]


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
    needed = record.get("features", [PEAKS])  # 0.1.0 recorded none.
    if unknown := sorted(set(needed) - {PEAKS, HISTORIES, FINGERPRINTS}):
        raise InputError(f"{folder}: needs the features {', '.join(unknown)}, which only a later upscale-audit has")
    judge = _session(folder / JUDGE)
    if judge.get_inputs()[0].shape[-1] != COLUMNS[HISTORIES in needed]:
        raise InputError(f"{folder}: {JUDGE} reads other features than {RECORD} names; keep the two files together")
    templates = []
    if FINGERPRINTS in needed:
        with np.load(folder / TEMPLATES) as arrays:
            templates = list(arrays.values())
    look = _session(folder / LOOK) if (folder / LOOK).exists() else None
    return Networks(judge, HISTORIES in needed, look, templates)


def _session(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # The files already share the cores.
    return onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])
