"""Worker processes, for a command whose work holds Python's global lock too long for threads.

Each has a pipe of its own, so that either end notices when the other dies. ProcessPoolExecutor shares one, and
waits for ever if a worker is killed while it answers.
"""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import TypeVar

from upscale_audit.base.errors import InputError
from upscale_audit.base.parallel import cores

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WORKERS = 8  # One process stores what they make, and keeps up with no more.

_IDLE = ContextVar[SimpleQueue[Connection] | None]("idle workers", default=None)


@contextmanager
def worker_processes(most: int = MAX_WORKERS) -> Iterator[None]:
    """For commands only, since a library must not fork its host. Enter it before any lock or database is open."""
    # Elsewhere a process starts afresh, and importing costs it about what it would save.
    if sys.platform != "linux" or cores() == 1:
        yield
        return
    context = multiprocessing.get_context("fork")
    pipes: list[Connection] = []
    idle: SimpleQueue[Connection] = SimpleQueue()
    for _ in range(min(cores(), most)):
        ours, theirs = context.Pipe()
        pipes.append(ours)
        with _interrupts_deferred():
            context.Process(target=_serve, args=(theirs, pipes), daemon=True).start()
        theirs.close()
        idle.put(ours)
    token = _IDLE.set(idle)
    try:
        yield
    finally:
        _IDLE.reset(token)
        for pipe in pipes:
            pipe.close()


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Python swallows a KeyboardInterrupt that is raised inside one of its hooks round a fork."""
    interrupts: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if interrupts:
        signal.raise_signal(signal.SIGINT)


def in_a_worker(work: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """`work` as threads can call it, done by a worker process if there are any. It must be picklable."""
    idle = _IDLE.get()
    if idle is None:
        return work

    def ask(item: Item) -> Result:
        pipe = idle.get()
        try:
            pipe.send((work, item))
            answer: Result | Exception = pipe.recv()
        except (EOFError, OSError):
            raise InputError("a worker was killed, perhaps for lack of memory; the same command carries on") from None
        finally:
            idle.put(pipe)
        if isinstance(answer, Exception):
            raise answer
        return answer

    return ask


def _serve(pipe: Connection, parents_ends: list[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    for end in parents_ends:
        end.close()
    with suppress(EOFError, OSError):  # The parent has finished, or died.
        while True:
            work, item = pipe.recv()
            try:
                answer = work(item)
            except Exception as error:
                answer = error
            pipe.send(answer)
