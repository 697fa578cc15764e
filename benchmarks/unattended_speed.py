"""What alerts cost: a check on a long recording, a pass over many alerts, and a person's turn during that pass.

Run it with `python benchmarks/unattended_speed.py`. It makes its own data, of about 300 MB, in a temporary folder.
"""

import argparse
import asyncio
import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb

from stepwell import Assistant

PROJECT = Path(__file__).parents[1]
NEW_ROWS = 60


class Recording:
    """A row a second. Each new minute has one excursion above 230."""

    def __init__(self, folder: Path, rows: int) -> None:
        folder.mkdir()
        self.file = folder / "plant.csv"
        self.time = datetime.now(UTC).replace(tzinfo=None, microsecond=0) - timedelta(hours=1)
        columns = (
            f"TIMESTAMP '{self.time}' - to_seconds({rows - 1} - n) AS time, 200 + n % 7 AS dp, n % 97 / 10 AS flow"
        )
        duckdb.sql(f"COPY (SELECT {columns} FROM range({rows}) AS numbers(n)) TO '{self.file}'")

    def grow(self, peak: int = 240) -> None:
        with self.file.open("a") as file:
            for row in range(NEW_ROWS):
                self.time += timedelta(seconds=1)
                file.write(f"{self.time},{peak if row == 30 else 200 + row % 7},{row / 10}\n")

    def open(self):
        db = self.file.parent.with_suffix(".db")
        return Assistant.open(
            PROJECT, db=db, data=self.file, tz="UTC", model="none", embeddings="none", max_alerts=9999
        )


async def timed(work) -> float:
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


async def long_recording(folder: Path, rows: int) -> None:
    recordings, times = [Recording(folder / f"rows{count}", count) for count in (100_000, rows)], ([], [])
    async with recordings[0].open() as short, recordings[1].open() as long:
        for assistant in (short, long):
            await assistant.alerts.add("high", "dp > 230")
        for _ in range(16):  # in turn, so that both meet the same load
            for assistant, recording, own in zip((short, long), recordings, times, strict=True):
                recording.grow()
                own.append(await timed(assistant.tick()))
        assert len(await short.alerts.history("high")) == len(await long.alerts.history("high")) == 16
    one, other = (median(own[1:]) for own in times)
    print(f"A check on {rows:,} rows over one on 100,000: {other / one:.2f} ({other:.3f} s, {one:.3f} s). Target 1.5")
    print(f"  The first check, and one a day, reads all of it: {times[1][0]:.2f} s and {times[0][0]:.2f} s")


async def many_alerts(folder: Path, most: int) -> None:
    recordings, times = [Recording(folder / f"alerts{count}", 100_000) for count in (most // 10, most)], ([], [])
    async with recordings[0].open() as few, recordings[1].open() as many:
        for assistant, count in ((few, most // 10), (many, most)):
            for number in range(count):  # each is another condition, and one in ten fires
                where = f"dp > {230 + 20 * bool(number % 10) + number / 10_000}"
                await assistant.alerts.add(f"a{number}", where, no_data_after="1d")
            await assistant.tick()
        for assistant, recording, own in [
            *zip((few, many), recordings, times, strict=True),
            (few, recordings[0], times[0]),
        ]:
            recording.grow()
            own.append(await timed(assistant.tick()))
        assert len(await many.messages.list(most)) == most // 10
        one, other = map(median, times)
        print(f"{most:,} alerts over {most // 10}: {other / one:.1f} ({other:.1f} s, {one:.1f} s a pass). Target 12")

        async def turns(count: int) -> list[float]:
            found = []
            for _ in range(count):
                await asyncio.sleep(0.3)
                found.append(await timed(many.ask("mean flow in the last 10 minutes of the data")))
            return found

        recordings[1].grow()
        assert (await many.ask("mean flow in the last 10 minutes of the data")).status == "answered"
        alone, passing = await turns(10), asyncio.create_task(many.tick())
        beside = await turns(20 if most >= 1000 else 3)
        assert not passing.done()
        await passing
        one, other = median(alone + await turns(10)), median(beside)
        print(f"A turn during that pass over one alone: {other / one:.2f} ({other:.3f} s, {one:.3f} s). Target 2")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--alerts", type=int, default=1000)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        asyncio.run(long_recording(Path(scratch), given.rows))
        asyncio.run(many_alerts(Path(scratch), given.alerts))
