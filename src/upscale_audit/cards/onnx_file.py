"""Opens an ONNX model, and lists its files."""

from pathlib import Path
from typing import Any

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import require_file


def open_session(path: Path | str) -> Any:
    """Opens an `InferenceSession` on the CPU. ONNX Runtime is imported here, after its telemetry is turned off."""
    import onnxruntime

    require_file(Path(path))
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Errors arrive as exceptions.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # It takes turns with PyTorch.
    try:
        # That optimiser also removes dropout that was left in training mode, which other runtimes would apply.
        return onnxruntime.InferenceSession(
            path, options, providers=["CPUExecutionProvider"], disabled_optimizers=["EliminateDropout"]
        )
    except Exception as error:  # ONNX Runtime's exceptions share no base class.
        raise InputError(f"{path}: ONNX Runtime cannot load it ({error})") from None


def model_files(path: Path | str) -> list[Path]:
    """Lists the ONNX file, and then the external data files that hold its weights."""
    from upscale_audit.base.onnx_model import external_files

    path = Path(path)
    weights = sorted(path.parent / name for name in external_files(path))
    for file in weights:
        require_file(file)
    return [path, *weights]
