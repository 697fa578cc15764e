"""Programs that some tests need. Without one they are skipped, except in CI, which installs them all."""

import os
import shutil
import socket
import sys
import time
from pathlib import Path

import pytest

# As a user runs it, without what only improves its report and takes seconds.
PYTEST = [Path(sys.executable).with_name("pytest"), "-q", "--assert=plain", "-p", "no:unraisableexception"]


def require(is_there, reason):
    if not is_there:
        (pytest.fail if os.environ.get("STEPWELL_TEST_REQUIRE_PROGRAMS") else pytest.skip)(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(test, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := test()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)
    return found


def node_module(name):
    """The folder of a package that `npm install` brings."""
    folder = Path(__file__).parents[2] / "node_modules" / name
    require(folder.is_dir() and shutil.which("node"), f"needs Node and {name}: run `npm install`")
    return folder
