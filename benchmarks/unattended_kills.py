"""Kills workers at random moments while they check alerts, run schedules and send messages, on a clock that runs fast.

The targets: no excursion is missed, no scheduled run is lost or doubled, and a message repeats only if its sender was
killed while it sent it. Run it with `python benchmarks/unattended_kills.py [--db postgresql://...]`, on an empty
database: it has three workers on PostgreSQL, and else one on SQLite. It needs the extra `dev`, and no Windows.
"""

import argparse
import asyncio
import multiprocessing
import os
import random
import re
import sys
import threading
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlglot
from apprise import Apprise

from stepwell import Assistant, Registry
from stepwell.assistant.assistant import driver_of
from stepwell.capability import BaseCapability, capability_node
from stepwell.context import origin
from stepwell.context.state import StateManager
from stepwell.timeseries.capabilities import AddAlert
from stepwell.timeseries.query.formulas import parse
from stepwell.unattended import running
from stepwell.unattended.worker import UnattendedWorker

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.inboxes import Webhook

SPEED = 15
SCHEDULES = 3
LEVELS = (1000, 1500, 1800)
running.MOST_KEPT = 10**6  # or runs would be pruned before they are counted
# Workers are forked from a process that has done this slow work, so that most kills find them busy.
Apprise().add("json://127.0.0.1")
parse("dp > 1")
sqlglot.parse_one("SELECT 1", "duckdb")


def run_the_clock_fast(since: float) -> None:
    class Clock(datetime):
        @classmethod
        def now(cls, tz=UTC):
            return datetime.fromtimestamp(since + (time.time() - since) * SPEED, tz)

    origin.datetime = Clock


@capability_node
class Rounds(BaseCapability):
    name = "rounds"
    description = "Note that it ran"

    async def execute(self):
        with (self.settings.data / "ran.log").open("a") as log:
            log.write(f"{self.thread} {self.idempotency_key} {os.getpid()}\n")
        await asyncio.sleep(0.7)
        return StateManager.create_response_update("Done.")


def opened(folder: Path, db: str):
    settings = {"data": folder / "data", "tz": "UTC", "embeddings": "none", "check_interval": 0.3}
    return Assistant.open(Registry([AddAlert, Rounds]), db=db, **settings)


def work(folder: Path, db: str, url: str, since: float, ready) -> None:
    async def main() -> None:
        async with opened(folder, db) as assistant:
            ready.send(True)
            await UnattendedWorker(assistant, driver_of(assistant)).keep_working()

    os.environ["STEPWELL_NOTIFY_OPS"] = f"{url}?:sender={os.getpid()}"
    run_the_clock_fast(since)
    asyncio.run(main())


class Logger(threading.Thread):
    """A row every five seconds. Each excursion has a peak of its own."""

    def __init__(self, file: Path) -> None:
        super().__init__(daemon=True)
        self.file, self.time, self.peaks, self.is_done = file, origin.now().replace(microsecond=0), [], False
        file.parent.mkdir()
        file.write_text(
            "time,dp\n" + "".join(f"{self.time - timedelta(seconds=5 * n)},{n % 7}\n" for n in range(50, -1, -1))
        )

    def run(self) -> None:
        chance = random.Random(1)
        for number in count():
            peak = chance.randrange(1001, 2000) + number / 1000
            for value in [1000.5] * chance.randrange(3) + [peak] + [n % 7 for n in range(chance.randrange(1, 30))]:
                self.time += timedelta(seconds=5)
                time.sleep(max(0, (self.time - origin.now()).total_seconds() / SPEED))
                with self.file.open("a") as file:
                    file.write(f"{self.time},{value}\n")
            self.peaks.append(peak)
            if self.is_done:
                return


async def measure(folder: Path, db: str, kills: int, hook: Webhook) -> bool:
    run_the_clock_fast(since := time.time())
    os.environ |= {"STEPWELL_NOTIFY_OPS": f"{hook.url}?:sender=0", "XDG_CACHE_HOME": str(folder)}
    hook.on_post = lambda message: time.sleep(0.15)
    logger, processes = Logger(folder / "data" / "plant.csv"), multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["__main__", "duckdb", "numpy", "psycopg"])

    def start():
        mine, theirs = processes.Pipe()
        (worker := processes.Process(target=work, args=(folder, db, hook.url, since, theirs), daemon=True)).start()
        theirs.close()
        mine.recv()
        return worker

    async with opened(folder, db) as assistant:
        for level in LEVELS:
            await assistant.alerts.add(f"over{level}", f"dp > {level}", notify="ops")
        for number in range(SCHEDULES):
            await assistant.schedules.add(f"s{number}", "rounds", cron="*/3 * * * *", notify="ops")
        logger.start()
        workers, chance = [start() for _ in range(3 if "://" in db else 1)], random.Random(2)
        for _ in range(kills):
            time.sleep(chance.uniform(0, 3 / len(workers)))
            workers[at := chance.randrange(len(workers))].kill()
            workers[at].join()
            workers[at] = start()
        logger.is_done = True
        logger.join()
        for worker in workers:
            worker.kill()
            worker.join()
        await assistant.tick()
        return await judged(assistant, logger.peaks, hook.received, folder / "data" / "ran.log")


async def judged(assistant: Assistant, peaks: list[float], received: list[dict], log: Path) -> bool:
    faults, texts, runs = Counter(), "\n".join(one["message"] for one in received), 0
    for level in LEVELS:
        expected = [peak for peak in peaks if peak > level]
        found = [one.size for one in await assistant.alerts.history(f"over{level}", 10**6) if one.kind == "episode"]
        faults["excursions missed, doubled or wrong"] += sum(
            ((Counter(expected) - Counter(found)) + (Counter(found) - Counter(expected))).values()
        )
        told = {float(peak) for peak in re.findall(rf"dp\D+{level},.*?highest ([\d.]*\d)", texts)}
        faults["excursions in no message"] += sum(round(peak, 3) not in told for peak in expected)
    starts = [line.split() for line in log.read_text().splitlines()]
    for schedule in await assistant.schedules.list():
        own = await assistant.schedules.history(schedule.name, 10**6)
        due = (schedule.next_run - schedule.created) // timedelta(minutes=3)
        faults["runs lost or doubled"] += abs(due - sum(1 + run.missed for run in own))
        for run in own:
            keys = {key for thread, key, _ in starts if thread == run.thread}
            is_once = run.status == "answered" and len(keys) == len(await assistant.threads.turns(run.thread)) == 1
            faults["runs lost or doubled"] += not is_once
        runs += len(own)
    messages, last_of = await assistant.messages.list(10**6), {one["sender"]: at for at, one in enumerate(received)}
    repeats = 0
    for message in messages:
        copies = [at for at, one in enumerate(received) if message.id in one["message"]]
        faults["messages not delivered"] += not copies
        faults["repeats with another id"] += len({received[at]["message"].split()[-1] for at in copies}) > 1
        faults["repeats with no kill"] += sum(last_of[received[at]["sender"]] != at for at in copies[:-1])
        repeats += len(copies) > 1
    excursions = sum(peak > level for peak in peaks for level in LEVELS)
    print(f"{excursions} excursions; {runs} runs, with {len(starts) - runs} steps cut off and resumed under their key")
    print(f"{len(messages)} messages in {len(received)} sendings, of which {repeats} came again after a kill")
    print(dict(faults))
    return not any(faults.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", default="")
    parser.add_argument("--kills", type=int, default=200)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch, Webhook() as webhook:
        sys.exit(not asyncio.run(measure(Path(scratch), given.db or f"{scratch}/threads.db", given.kills, webhook)))
