import gc
import os

# Importing and collecting make many objects that last, and each garbage collection would walk them all again.
gc.set_threshold(100_000)
# The matrices here are small. Threads would only spin, and they are very slow when the cores are busy.
os.environ.setdefault("OMP_NUM_THREADS", "1")

pytest_plugins = ["upscale_audit.claims.plugin", "tests.support.plugin"]


def pytest_collection_finish():
    gc.freeze()
