"""An ordered map over every core that holds only a few results, and only so many pixels, at a time."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

PIXELS_IN_FLIGHT = 200_000_000


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def stream(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    ahead: int = 4,
    pixels: Callable[[Item], int] | None = None,
) -> Generator[Result, None, None]:
    """Map `work` over the items in order, on a thread for each core. At most `ahead` results a core may wait.

    Threads suffice, since decoders and NumPy release the GIL.

    `pixels` gives an item's size, as `images.formats.header_pixels` does. The items that are started and not yet
    handed over then stay within PIXELS_IN_FLIGHT, however many cores there are. A larger item runs alone.
    """
    pool = ThreadPoolExecutor(cores())
    most = ahead * cores()
    waiting: deque[Future[Result]] = deque()
    sizes: deque[int] = deque()
    try:
        for item in items:
            size = pixels(item) if pixels else 0
            while waiting and (len(waiting) >= most or sum(sizes) + size > PIXELS_IN_FLIGHT):
                sizes.popleft()
                yield waiting.popleft().result()
            waiting.append(pool.submit(work, item))
            sizes.append(size)
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
