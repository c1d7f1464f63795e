"""Worker processes, for a command whose work holds Python's global lock too long for threads.

Each has a pipe of its own, so that either end notices when the other dies. ProcessPoolExecutor shares one, and
waits for ever if a worker is killed while it answers.
"""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import TypeVar

from upscale_audit.base.errors import InputError
from upscale_audit.base.parallel import cores, stream

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WORKERS = 8  # One process stores what they make, and keeps up with no more.

_IDLE = ContextVar[SimpleQueue[Connection] | None]("idle workers", default=None)


class WorkerKilledError(InputError):
    """A worker process died before it answered."""


@contextmanager
def worker_processes(most: int = MAX_WORKERS) -> Iterator[None]:
    """Start the workers that `in_a_worker` uses.

    For commands only, since a library must not fork its host. Enter it before any lock or database is open.
    """
    # Elsewhere a process starts afresh, and importing costs it about what it would save.
    if sys.platform != "linux" or cores() == 1:
        yield
        return
    with _pool(min(cores(), most)) as idle:
        token = _IDLE.set(idle)
        try:
            yield
        finally:
            _IDLE.reset(token)


def in_a_worker(work: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """Wrap `work` so that threads can call it, and a worker process does it if there are any. It must be picklable."""
    idle = _IDLE.get()
    if idle is None:
        return work
    return partial(_ask, idle, work)


def map_in_workers(
    work: Callable[[Item], Result], items: Sequence[Item], *, if_killed: Callable[[Item], Result]
) -> Iterator[Result]:
    """Map in order, in worker processes on every platform, for work that is not thread-safe or may crash.

    An item that kills its worker gets its result from `if_killed`, and new workers take the items after it.
    """
    done = 0
    while done < len(items):
        waiting = items[done:]
        try:
            with (
                _pool(min(cores(), len(waiting))) as idle,
                closing(stream(partial(_ask, idle, work), waiting)) as results,
            ):
                for result in results:
                    done += 1
                    yield result
        except WorkerKilledError:
            yield if_killed(items[done])
            done += 1


@contextmanager
def _pool(size: int) -> Iterator[SimpleQueue[Connection]]:
    """Start workers, and yield a queue of the pipes to the idle ones."""
    pipes: list[Connection] = []
    idle: SimpleQueue[Connection] = SimpleQueue()
    for _ in range(size):
        ours, theirs = multiprocessing.Pipe()
        pipes.append(ours)
        if sys.platform == "linux":
            process = multiprocessing.get_context("fork").Process(target=_serve, args=(theirs, pipes), daemon=True)
        else:
            process = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs, []), daemon=True)
        with _interrupts_deferred():
            process.start()
        theirs.close()
        idle.put(ours)
    try:
        yield idle
    finally:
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


def _ask(idle: SimpleQueue[Connection], work: Callable[[Item], Result], item: Item) -> Result:
    pipe = idle.get()
    try:
        pipe.send((work, item))
        answer: Result | Exception = pipe.recv()
    except (EOFError, OSError):
        message = "a worker was killed, perhaps for lack of memory; the same command carries on"
        raise WorkerKilledError(message) from None
    finally:
        idle.put(pipe)
    if isinstance(answer, Exception):
        raise answer
    return answer


def _serve(pipe: Connection, parents_ends: list[Connection]) -> None:
    """Answer requests until the parent closes the pipe. A forked worker first closes the ends that it inherited."""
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
