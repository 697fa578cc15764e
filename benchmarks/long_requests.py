"""Whether a turn's time grows no faster than its request, and whether it holds up other threads.

python benchmarks/long_requests.py [PROJECT]

Each request repeats one piece, to the limit of 100,000 characters and to a quarter of that. Linear work takes
at most four times as long. The stall is the longest that the event loop stood still during a turn. The grammar
alone then reads each piece repeated to its own limit, of 1,000 characters.
"""

import asyncio
import sys
import time
from datetime import UTC
from itertools import cycle, product
from pathlib import Path

from stepwell import Assistant, ConfigurationError
from stepwell.timeseries import open_recordings
from stepwell.timeseries.english.reader import read
from stepwell.timeseries.naming.tagging import LONGEST_REQUEST
from stepwell.timeseries.query.earlier import Earlier
from stepwell.timeseries.query.scope import Scope

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

from support.long_input import OPENINGS, WORDS, repeated  # noqa: E402


async def timed(assistant: Assistant, text: str) -> tuple[float, float]:
    start, stall, turn = time.perf_counter(), 0.0, asyncio.ensure_future(assistant.ask(text))
    while not turn.done():
        before = time.perf_counter()
        await asyncio.sleep(0.002)
        stall = max(stall, time.perf_counter() - before)
    if not isinstance(turn.exception(), ConfigurationError):  # which a blank request gets
        turn.result()
    return time.perf_counter() - start, stall


async def main(project: Path, length: int = 100_000) -> None:
    rows = []
    async with Assistant.open(project, db=":memory:", model="none", tz="UTC") as assistant:
        await assistant.ask("mean flow")
        for piece, opening in zip(WORDS * 2, cycle([*OPENINGS, ""])):
            quarter, _ = await timed(assistant, repeated(piece, length // 4, opening))
            whole, stall = await timed(assistant, repeated(piece, length, opening))
            rows.append((whole, whole / quarter, stall, (opening + piece)[:40]))
    for column, title in enumerate(
        ("slowest turn, in seconds", "largest ratio to a quarter", "longest stall, in seconds")
    ):
        worst = sorted(rows, key=lambda row: -row[column])[:5]
        print(f"{title}: {', '.join(f'{row[column]:.2f} for {row[3]!r}' for row in worst)}")


def slowest_reading() -> tuple[float, str]:
    scope, found = Scope(open_recordings(ROOT / "data"), UTC), []
    for piece, opening, length in product(WORDS, OPENINGS[:2], (60, 250, LONGEST_REQUEST)):
        start = time.process_time()
        read(text := repeated(piece, length, opening), scope, Earlier())
        found.append((time.process_time() - start, text[:40]))
    return max(found[1:])  # the first also opens the data


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]) if sys.argv[1:] else ROOT))
    print("slowest reading by the grammar: {:.2f} s for {!r}".format(*slowest_reading()))
