"""What bench/build and bench/compare share: repeated pairs, a stopwatch and the two peers."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from upscale_audit.base.parallel import cores
from upscale_audit.imaging.images.pairing import pair_folders

OURS = [sys.executable, "-m", "upscale_audit"]
SMALL, FULL = 500, 5004
SCIKIT_PAIRS = 64  # Its time is scaled up from these, and leaves out its start.
SCIKIT_IMAGE = """
import sys, time
from multiprocessing import get_context
from pathlib import Path
import numpy as np
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

def one(number):
    x, y = (np.asarray(Image.open(Path(folder, f"{{number}}.png")).convert("L")) for folder in sys.argv[1:3])
    return {work}

def timed(number):
    started = time.process_time()
    one(number)
    return time.process_time() - started

with get_context("fork").Pool({cores}) as pool:
    pool.map(one, range({cores}), chunksize=1)
    started = time.perf_counter()
    processor = sum(pool.map(timed, range({count}), chunksize=1))
    print(time.perf_counter() - started, processor)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    processor: float  # seconds, over all cores
    memory: float = 0  # GB, at its peak

    def __str__(self):
        return f"{self.seconds:.1f} s ({self.processor:.1f} s of CPU)"


def parse_options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--pairs", type=int, default=640)
    parser.add_argument("--rounds", type=int, default=3, help="0 skips the peers.")
    parser.add_argument("--full", action="store_true", help=f"Also run {SMALL} and {FULL:,} pairs, for their memory.")
    return parser.parse_args()


def measure(*command):
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9)


def repeat(data, count, work):
    """Two folders of `count` links to the sample X-ray pairs."""
    pairs = pair_folders(data / "nih/gt", data / "nih/standard").paired.values()
    folders = [Path(tempfile.mkdtemp(dir=work)) for _ in range(2)]
    for folder, paths in zip(folders, zip(*pairs, strict=True), strict=True):
        for number, path in zip(range(count), cycle(paths)):
            (folder / f"{number}.png").symlink_to(path.resolve())
    return folders


def ffmpeg(folders):
    first, second = (folder / "%d.png" for folder in folders)
    return measure("ffmpeg", "-nostdin", "-i", first, "-i", second, "-lavfi", "ssim", "-f", "null", "-")


def scikit_image(work, folders, pairs):
    """`work` is an expression in the images x and y. It runs in one process a core."""
    count = min(pairs, SCIKIT_PAIRS)
    program = SCIKIT_IMAGE.format(work=work, cores=cores(), count=count)
    printed = subprocess.check_output([sys.executable, "-c", program, *folders])
    return Cost(*(float(seconds) * pairs / count for seconds in printed.split()))


def race(ours, scikit_work, options, work):
    """Prints the median of rounds that take turns, since a machine's speed drifts. `ours` takes the two folders."""
    if not options.rounds:
        return
    folders = repeat(options.data, options.pairs, work)
    rounds = []
    for _ in range(options.rounds):
        rounds.append((ours(folders), ffmpeg(folders), scikit_image(scikit_work, folders, options.pairs)))
        print("{:,} pairs on {} cores: ours {}, ffmpeg {}, scikit-image {}".format(options.pairs, cores(), *rounds[-1]))
    for clock, title in (("seconds", "By the clock"), ("processor", "By CPU time")):
        times = [[getattr(cost, clock) for cost in costs] for costs in rounds]
        share = statistics.median(our / theirs for our, theirs, _ in times)
        speed = statistics.median(theirs / our for our, _, theirs in times)
        print(f"{title}: {share:.2f}× ffmpeg's time, and {speed:.1f}× as fast as scikit-image", flush=True)


def scale(ours, options, work):
    for count in (SMALL, FULL):
        cost = ours(repeat(options.data, count, work))
        print(f"{count:,} pairs: {cost}, {cost.memory:.2f} GB", flush=True)
