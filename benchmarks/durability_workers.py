"""Two `stepwell serve` workers on PostgreSQL take 2,000 turns over 100 threads. One is killed and restarted on the way.

Each turn goes to a worker chosen at random, and makes two calls to a scripted model that takes 1 s a call. The targets:
every acknowledged turn is stored exactly once, and memory stays level. Run it with
`python benchmarks/durability_workers.py --db postgresql://...`. It needs the extras `server` and `postgres`, and Linux.
"""

import asyncio
import json
import os
import random
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from durability_subjects import THREAD, command_line, scratch
from server_concurrency import ONE_STEP, REGISTRY, WORKLOADS, ModelServer, ScriptedModel, cpu_seconds

from stepwell import Assistant

LEVEL = 1.10
"""The most that the surviving worker's memory may be at the end, over what it was after a quarter of the turns."""
KILL_AT = 0.4
HEADERS = {"Content-Type": "application/json", "Authorization": "Bearer -"}


class Worker:
    def __init__(self, project: Path, db: str, model_port: int) -> None:
        self._project = project
        self._env = os.environ | {
            "STEPWELL_DB": db,
            "STEPWELL_MODEL": "scripted",
            "STEPWELL_EMBEDDINGS": "none",
            "STEPWELL_API_KEY": "-",
            "OPENAI_API_KEY": "-",
            "OPENAI_BASE_URL": f"http://127.0.0.1:{model_port}/v1",
        }
        self.port = 0

    def start(self) -> None:
        log = self._project / f"{id(self)}.log"
        with log.open("w") as out:
            command = [sys.executable, "-m", "stepwell", "serve", "--port", "0"]
            self.process = subprocess.Popen(command, cwd=self._project, env=self._env, stderr=out)
        while not (found := re.search(r"Serving on \S+:(\d+),", log.read_text())):
            if self.process.poll() is not None:
                raise RuntimeError(log.read_text())
            time.sleep(0.05)
        self.port = int(found[1])

    def kill(self) -> None:
        self.port = 0
        self.process.kill()
        self.process.wait()

    def megabytes(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().partition("VmRSS:")[2].split()[0]) * 1024 / 1e6


def converse(thread: str, turns: int, workers: list[Worker], acknowledged: list[str], cut_off: list[str]) -> None:
    """A request that gets no reply is sent again under a new number, as a person would ask again."""
    chance, attempt, answered = random.Random(thread.rpartition("-")[2]), 0, 0
    while answered < turns:
        attempt += 1
        text = f"{WORKLOADS['one-step'][1][0]} for {thread}, number {attempt}"
        port = chance.choice([port for worker in workers if (port := worker.port)])
        try:
            with closing(HTTPConnection("127.0.0.1", port, timeout=600)) as connection:
                connection.request("POST", f"/threads/{thread}/turns", json.dumps({"text": text}).encode(), HEADERS)
                reply = connection.getresponse().read()
        except (ConnectionError, HTTPException):
            cut_off.append(text)
            continue
        if json.loads(reply).get("status") != "answered":
            raise RuntimeError(f"This is not an answered turn: {reply[:2000]!r}")
        acknowledged.append(text)
        answered += 1


async def stored(project: Path, db: str, threads: list[str]) -> tuple[Counter[str], Counter[str]]:
    """How often each request has a record, and how often an answered one whose context is there too."""
    recorded: Counter[str] = Counter()
    whole: Counter[str] = Counter()
    async with Assistant.open(project, db=db, model="none", embeddings="none") as assistant:
        for thread in threads:
            readings = (await assistant.context(thread)).get_all_of_type("READING")
            for record in await assistant.threads.turns(thread):
                recorded[record.request] += 1
                whole[record.request] += record.status == "answered" and record.made[0]["READING"] in readings
    return recorded, whole


def drive(workers: list[Worker], threads: list[str], turns: int) -> tuple[list[str], list[str], list[float]]:
    """The acknowledged requests, those that were cut off, and the first worker's memory after each quarter."""
    acknowledged: list[str] = []
    cut_off: list[str] = []
    memory, began = [], time.monotonic()
    with ThreadPoolExecutor(len(threads)) as pool:
        clients = [pool.submit(converse, name, turns, workers, acknowledged, cut_off) for name in threads]
        for share in sorted((0.25, KILL_AT, 0.5, 0.75, 1)):
            while len(acknowledged) < share * turns * len(threads):
                for client in clients:
                    if client.done():
                        client.result()
                time.sleep(0.05)
            if share == KILL_AT:
                workers[1].kill()
                workers[1].start()
            else:
                memory.append(workers[0].megabytes())
    seconds = time.monotonic() - began
    print(f"{len(acknowledged):,} turns acknowledged in {seconds:.0f} s; {len(cut_off)} requests cut off by the kill")
    print(f"The surviving worker used {cpu_seconds(workers[0].process.pid):.0f} s of CPU")
    return acknowledged, cut_off, memory


def main() -> int:
    given = command_line(__doc__, threads=100, turns=20)
    if not given.db:
        sys.exit("Give --db postgresql://...")
    threads = [f"{THREAD}-{number}" for number in range(given.threads)]
    with scratch() as project, ModelServer(("127.0.0.1", 0), ScriptedModel) as model:
        model.handle_error = lambda *_: None  # type: ignore[method-assign]  # the killed worker's calls break off
        threading.Thread(target=model.serve_forever, daemon=True).start()
        (project / "capabilities").mkdir()
        (project / "capabilities" / "gauge.py").write_text(ONE_STEP)
        (project / "registry.py").write_text(REGISTRY)
        workers = [Worker(project, given.db, model.server_port) for _ in range(2)]
        try:
            with ThreadPoolExecutor() as pool:
                list(pool.map(Worker.start, workers))
            acknowledged, cut_off, memory = drive(workers, threads, given.turns)
        finally:
            for worker in workers:
                worker.kill()
            model.shutdown()
        recorded, whole = asyncio.run(stored(project, given.db, threads))
        once = sum(recorded[text] == whole[text] == 1 for text in acknowledged)
        twice = sum(times > 1 for times in recorded.values())
        print(f"Stored exactly once: {once:,} of {len(acknowledged):,}; requests of any kind stored twice: {twice}")
        print(f"Cut-off requests that have a record: {sum(text in recorded for text in cut_off)}")
        print(f"Its memory after each quarter: {', '.join(f'{megabytes:.0f}' for megabytes in memory)} MB")
    return 0 if once == len(acknowledged) and not twice and memory[-1] <= LEVEL * memory[0] else 1


if __name__ == "__main__":
    sys.exit(main())
