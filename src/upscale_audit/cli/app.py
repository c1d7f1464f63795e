"""Registers the commands, and turns errors into messages and exit statuses."""

import ctypes
import logging
import os
import platform
import sys
import warnings

import typer

from upscale_audit.base.console import warn
from upscale_audit.base.errors import InputError, command_line_wording, is_out_of_memory
from upscale_audit.cli import audit, blocks, check, compare, detect, init, measure, models

app = typer.Typer(
    help="Verify published claims about image upscaling, check papers and model cards, and measure your own images.",
    epilog="Exit status: 0 done, 1 a check or a gate failed, 2 bad input or usage.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# `verify` shares its options with pytest, so argparse reads them.
PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}
app.command()(check.check)
app.command(context_settings=PASS_ON, add_help_option=False)(audit.verify)
for command in (
    *(measure.measure, audit.claims, init.init),
    *(compare.compare, blocks.build, blocks.report, blocks.calibrate, blocks.mask),
    *(models.reconstruct, models.download, models.train),
    *(detect.detect, detect.train_detector),
):
    app.command()(command)


@app.callback()
def _before_each_command(context: typer.Context) -> None:
    context.with_resource(command_line_wording())


def _keep_freed_memory() -> None:
    """Stop glibc returning large arrays to the kernel, since faulting them in again costs a sixth of our time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)
        ctypes.CDLL(None).mallopt(trim_threshold, 128 << 20)


def _quieten_decoders() -> None:
    """Silence the decoders. Our reader reports what matters, and pydicom's warnings could quote private fields."""
    for library in ("PIL", "imagecodecs", "tifffile", "pydicom", "pillow_heif"):
        warnings.filterwarnings("ignore", module=library)
        logging.getLogger(library).addHandler(logging.NullHandler())


def _explain(error: Exception) -> str | None:
    """Return a message for the user, or None for a bug, which should show its traceback."""
    if is_out_of_memory(error):
        return "out of memory; close other programs, or use smaller images"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) if isinstance(error, InputError | OSError) else None


def main() -> None:
    _keep_freed_memory()
    # Our arrays are small and our own threads already fill the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _quieten_decoders()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="upscale-audit")
    except Exception as error:
        message = _explain(error)
        if message is None:
            raise
        warn(f"error: {message}")
        sys.exit(2)
