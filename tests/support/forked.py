"""Runs Python in a process of its own, which is forked from one that has done the slow imports.

Importing is most of a short command's time, and the tests run hundreds. A test of how the interpreter itself starts
or ends uses `subprocess`, or `Project.start`.
"""

import atexit
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
import threading
import time
import types
from functools import cache
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock


@cache
def _context():
    forkserver.set_forkserver_preload(["support.preloaded"])
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    with mock.patch.dict(os.environ, PYTHONPATH=path):
        forkserver.ensure_running()
    return multiprocessing.get_context("forkserver")


class Forked:
    """Like `Popen`, for `-m MODULE ...`, `-c TEXT ...` or `SCRIPT ...`. The three streams are paths."""

    def __init__(self, arguments, env=None, cwd=".", stdin=os.devnull, stdout=os.devnull, stderr=os.devnull):
        self.args = list(map(str, arguments))
        given = self.args, dict(os.environ if env is None else env), cwd, (stdin, stdout, stderr)
        self._process = _context().Process(target=_interpret, args=given)
        self._process.start()
        self.kill = self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.wait()


def run_forked(arguments, stdin="", **options):
    """Like `subprocess.run`, with the output captured as text."""
    with tempfile.TemporaryDirectory() as folder:
        streams = {name: Path(folder, name) for name in ("stdin", "stdout", "stderr")}
        streams["stdin"].write_text(stdin, "utf-8")
        with Forked(arguments, **streams, **options) as process:
            code = process.wait(120)
        out, err = (streams[name].read_text("utf-8") for name in ("stdout", "stderr"))
        return subprocess.CompletedProcess(arguments, code, out, err)


def _interpret(arguments, env, cwd, streams):
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT if number else os.O_RDONLY), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.stdin = os.fdopen(0, encoding="utf-8")
    checkout = Path(__file__).parents[2]  # a user has neither it nor its tests on the path
    sys.path[:] = [one for one in sys.path if Path(one) not in (checkout, checkout / "tests")]
    try:
        match arguments:
            case ["-m", module, *rest]:
                sys.argv = [module, *rest]
                runpy.run_module(module, run_name="__main__")
            case ["-c", text, *rest]:
                sys.argv, sys.path[:0] = ["-c", *rest], [""]
                main = sys.modules["__main__"] = types.ModuleType("__main__")
                exec(text, vars(main))
            case [script, *_]:
                sys.argv, sys.path[:0] = arguments, [str(Path(script).parent)]
                runpy.run_path(script, run_name="__main__")
    finally:  # as an interpreter ends, which a forked process does not
        threading._shutdown()
        atexit._run_exitfuncs()
