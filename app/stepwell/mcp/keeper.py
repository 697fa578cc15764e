"""Run as `keeper.py PARENT COMMAND...`. Leads a process group, and ends it when the command or PARENT ends.

A server that hangs never reads the end of its input, so without this it would outlive a Stepwell that was killed.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress

_GRACE = 1.5


def keep(parent: int, command: list[str]) -> None:
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"{command[0]} cannot be run: {error.strerror}")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.close(0)  # the pipes must end when the server does
    os.close(1)
    while server.returncode is None and os.getppid() == parent:
        with suppress(subprocess.TimeoutExpired):
            server.wait(0.2)
    os.killpg(os.getpid(), signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        server.wait(_GRACE)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2:])
