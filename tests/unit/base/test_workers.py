import subprocess
import sys

import pytest

CTRL_C_AT_THE_FORK = """
import os, signal
from upscale_audit.base import workers
signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background starts with it ignored.
workers.cores = lambda: 2
os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGINT))
try:
    with workers.worker_processes():
        print("carried on")
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")
def test_ctrl_c_at_the_instant_of_a_fork_is_not_lost():
    done = subprocess.run([sys.executable, "-c", CTRL_C_AT_THE_FORK], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("stopped\n", "")
