"""Terminal output that shows users' text as text, and the progress bar."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SECONDS_BETWEEN_LOG_LINES = 10
CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """Escape control characters, so that a file name cannot drive the terminal."""
    return CONTROLS.sub(lambda match: repr(match[0])[1:-1], str(text))


def warn(text: object) -> None:
    print(plain(text), file=sys.stderr)


@contextmanager
def progress(label: str, total: float, *, show: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar on stderr. A log gets an occasional line instead."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    live = show and sys.stderr.isatty()
    with Progress(*columns, console=Console(stderr=True), disable=not live, redirect_stdout=False) as bar:
        task = bar.add_task(plain(label), total=total)
        started = logged = time.monotonic()

        def advance(amount: float) -> None:
            nonlocal logged
            bar.advance(task, amount)
            now, done = time.monotonic(), bar.tasks[0].completed
            if show and not live and done and now - logged > SECONDS_BETWEEN_LOG_LINES:
                logged = now
                warn(f"{label}: {done / total:.0%}, {(now - started) * (total - done) / done:.0f} s left")

        yield advance
