"""A project folder on disk, driven through the real command or through an Assistant."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time

from stepwell import Assistant
from support.forked import Forked, run_forked

REGISTRY = """
from pathlib import Path
from stepwell import Registry
registry = Registry.discover(Path(__file__).parent)
"""

# `note` leaves a trace outside the database, so that a test can count what really ran.
PRELUDE = """
import asyncio, os, time
from pathlib import Path
from typing import Any, ClassVar
from pydantic import BaseModel
from stepwell import *

HERE = Path(__file__).parents[1]

def note(line):
    with open(HERE / "trace.log", "a") as file:
        file.write(f"{line}\\n")

async def until(name):
    while not (HERE / name).exists():
        await asyncio.sleep(0.01)
"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.env = {}
        (folder / "capabilities").mkdir(parents=True)
        self.write("registry.py", REGISTRY)

    @property
    def db(self):
        return self.env.get("STEPWELL_DB") or self.folder / ".stepwell" / "threads.db"

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def add(self, name, source):
        """A module in capabilities/, with Stepwell's names, `note` and `until` in scope."""
        return self.write(f"capabilities/{name}.py", PRELUDE + textwrap.dedent(source))

    def plan_file(self, *steps):
        return self.write("plan.json", json.dumps(written(*steps)))

    def trace(self):
        log = self.folder / "trace.log"
        return log.read_text().splitlines() if log.exists() else []

    def wait_for(self, line, count=1):
        deadline = time.monotonic() + 90
        while self.trace().count(line) < count:
            assert time.monotonic() < deadline, f"{line!r} never came; the trace has {self.trace()}"
            time.sleep(0.01)

    def open(self, **options):
        return Assistant.open(self.folder, **{"db": self.db, **options})

    def start(self, *arguments, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [sys.executable, "-m", "stepwell", *map(str, arguments)],
            env=os.environ | self.env | (env or {}),
            **{"cwd": self.folder, "encoding": "utf-8", "preexec_fn": _heed_ctrl_c, **pipes, **options},
        )

    def fork(self, *arguments, env=None, **streams):
        """Quicker than `start`, for a command that needs no pipes and is ended by a kill."""
        return Forked(["-m", "stepwell", *arguments], os.environ | self.env | (env or {}), self.folder, **streams)

    def run(self, *arguments, stdin="", status=0, env=None, cwd=None, **options):
        """Run `stepwell`, and check its exit status unless `status` is None."""
        env, cwd = self.env | (env or {}), cwd or self.folder
        if options or any(name.startswith(("PYTHON", "LC_")) for name in env):  # these act as an interpreter starts
            process = self.start(*arguments, env=env, cwd=cwd, **options)
            out, err = process.communicate(stdin, timeout=120)
            code = process.returncode
        else:
            done = run_forked(["-m", "stepwell", *arguments], stdin, env=os.environ | env, cwd=cwd)
            code, out, err = done.returncode, done.stdout, done.stderr
        assert status in (None, code), f"exit {code}\n{out}\n{err}"
        assert "Traceback" not in err or "--verbose" in arguments, err
        return subprocess.CompletedProcess(arguments, code, out, err)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)


def _heed_ctrl_c():
    """A test run that was started in the background ignores SIGINT, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def written(*steps):
    """A written plan. A step is a capability's name or a dict."""
    return {"steps": [{"capability": step} if isinstance(step, str) else step for step in steps]}


def step(capability, key=None, objective=None, inputs=None, **parameters):
    """`inputs` is text such as "TYPE.key TYPE.other"."""
    listed = [dict([name.split(".")]) for name in (inputs or "").split()]
    fields = {"context_key": key, "task_objective": objective, "inputs": listed, "parameters": parameters}
    return {"capability": capability} | {name: value for name, value in fields.items() if value}


def statuses(turn):
    return {result["context_key"]: result["status"] for result in turn["results"]}
