"""The CPU of a warm turn on the bundled application with no model, as a ratio to another checkout's.

    python benchmarks/warm_turn.py OTHER_CHECKOUT [ROUNDS]

The other checkout needs its own `.venv`. Each runs in a process of its own, and they take the same requests in turn.
No request is timed twice, so no reading comes from a cache.
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parents[1]
WARM_UP = 2


def requests(number: int) -> Iterator[str]:
    day = 1 + number % 28
    yield f"What was the mean flow on {day} June?"
    yield f"and on {day} May?"
    yield f"How long was the supply temperature above {6 + number / 100:g} in June?"
    yield f"maximum pump power per day from 1 May to {day} June"
    yield f"How many times was the flow below {190 + number} on weekdays?"


async def serve(project: str, db: str) -> None:
    from stepwell import Assistant

    async with Assistant.open(Path(project), db=db, model="none") as assistant:
        before = time.process_time()
        while line := await asyncio.to_thread(sys.stdin.readline):
            turn = await assistant.ask(*json.loads(line))
            now = time.process_time()
            print(json.dumps([turn.status, now - before]), flush=True)
            before = now


def main(other: Path, rounds: int) -> None:
    pythons = {HERE: Path(sys.executable), other: other / ".venv" / "bin" / "python"}
    costs: dict[Path, list[float]] = {checkout: [] for checkout in pythons}
    with ExitStack() as stack:
        folder, workers = stack.enter_context(TemporaryDirectory()), {}
        for at, (checkout, python) in enumerate(pythons.items()):
            env = os.environ | {"PYTHONPATH": str(checkout / "app")}
            command, pipe = [python, __file__, "--serve", checkout, f"{folder}/{at}.db"], subprocess.PIPE
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env, cwd=folder)
            workers[checkout] = stack.enter_context(process)
        for number in range(WARM_UP + rounds):
            for request in requests(number):
                for checkout, worker in workers.items():
                    print(json.dumps([request, f"thread-{number}"]), file=worker.stdin, flush=True)
                    status, seconds = json.loads(worker.stdout.readline())
                    if status != "answered":
                        raise SystemExit(f"{checkout} ended {request!r} as {status}.")
                    costs[checkout] += [seconds] * (number >= WARM_UP)
    ours, theirs = (1000 * statistics.fmean(one) for one in costs.values())
    print(f"{len(costs[HERE])} turns: {ours:.1f} ms here, {theirs:.1f} ms in {other}, a ratio of {ours / theirs:.2f}")


if __name__ == "__main__":
    if sys.argv[1] == "--serve":
        asyncio.run(serve(*sys.argv[2:]))
    else:
        main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 20)
