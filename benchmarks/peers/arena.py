"""The server and the contenders, each in a process of its own, and one checked turn."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import task
from contenders import CONTENDERS

HERE = Path(__file__).resolve().parent
_NOT_INHERITED = ("STEPWELL_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "LOGFIRE_", "OTEL_", "PYTHONDONTWRITEBYTECODE")
_NO_TELEMETRY = {"LANGSMITH_TRACING": "false", "OPENAI_AGENTS_DISABLE_TRACING": "1", "OTEL_SDK_DISABLED": "true"}


@dataclass(frozen=True)
class Cost:
    calls: int
    bytes: int
    cpu: float


class Arena:
    """All four contenders with one catalog: `size` capabilities or, with None, the chain."""

    def __init__(self, workers: dict[str, subprocess.Popen[str]], server: HTTPConnection, size: int | None) -> None:
        self._workers = workers
        self._server = server
        self._task = task.many_steps if size is None else task.two_steps
        self._steps = [tool.__name__ for tool in task.catalog(None if size is None else 2)]
        self._numbers = {name: count() for name in workers}

    def turn(self, name: str, thread: str | None = None) -> Cost:
        """A request that this contender has not seen, on `thread` or a new one. A wrong turn ends the benchmark."""
        number, worker = next(self._numbers[name]), self._workers[name]
        request, expected = self._task(number)
        print(json.dumps([request, thread or f"thread-{number}"]), file=worker.stdin, flush=True)
        if not (line := worker.stdout.readline()):
            raise SystemExit(f"{name} has stopped; its error is above.")
        reply = json.loads(line)
        if (reply["answer"], reply["ran"]) != (expected, self._steps):
            raise SystemExit(
                f"{name} ran {reply['ran']} for {request!r} and said {reply['answer']!r}, not {expected!r}"
            )
        self._server.request("GET", "/")
        return Cost(cpu=reply["cpu"], **json.load(self._server.getresponse()))


@contextmanager
def arena(peers_python: Path, size: int | None) -> Iterator[Arena]:
    env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)} | _NO_TELEMETRY
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory(prefix="stepwell-peers-"))

        def start(*command: str | Path) -> subprocess.Popen[str]:
            pipe = subprocess.PIPE
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env, cwd=folder)
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        port = int(start(sys.executable, HERE / "server.py").stdout.readline())
        workers = {
            name: start(
                sys.executable if name == "Stepwell" else peers_python,
                HERE / "contenders.py",
                json.dumps([name, size, f"http://127.0.0.1:{port}/v1", f"{name}.db"]),
            )
            for name in CONTENDERS
        }
        server = HTTPConnection("127.0.0.1", port)
        stack.callback(server.close)
        yield Arena(workers, server, size)
