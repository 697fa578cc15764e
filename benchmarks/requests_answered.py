"""Put labelled requests to the bundled application, and count the answers that are right, questions, and wrong.

python benchmarks/requests_answered.py TABLES CASES... [--show] [--project DIR] [--model NAME] [--every N]

CASES are in the format of work/requests.jsonl, and are scored by work_scoring.py.
"""

import argparse
import asyncio
import json
import tempfile
from collections import Counter
from pathlib import Path

import work_scoring

from stepwell import Assistant

ROOT = Path(__file__).parents[1]


def conversations(path):
    """Each is a table's name, and its requests with their labels."""
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [(row["table"], [(turn["ask"], turn["expected"]) for turn in row["turns"]]) for row in rows]


async def score(cases, arguments):
    chosen, tally = conversations(cases)[:: arguments.every], Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for table in dict.fromkeys(table for table, _ in chosen):
            data = {"all": arguments.tables, "bundled": ROOT / "data"}.get(table, arguments.tables / table)
            settings = {"db": Path(scratch, "db"), "data": data.resolve(), "tz": "UTC", "model": arguments.model}
            async with Assistant.open(arguments.project, **settings) as assistant:
                for number, (_, turns) in (pair for pair in enumerate(chosen) if pair[1][0] == table):
                    for request, label in turns:
                        turn = await assistant.ask(request, thread=f"t{number}")
                        outcome = work_scoring.verdict(turn.status, turn.answer, label)
                        tally[outcome] += 1
                        if outcome == "wrong" or (arguments.show and outcome != "right"):
                            print(f"{outcome}: {request}\n  wanted {label}\n  {turn.status}: {turn.answer[:300]!r}")
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder with the tables that the cases name")
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--show", action="store_true", help="also print each request that got a question")
    parser.add_argument("--project", type=Path, default=ROOT)
    parser.add_argument("--model", default="none")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth conversation")
    arguments, wrong = parser.parse_args(), 0
    for cases in arguments.cases:
        tally = asyncio.run(score(cases, arguments))
        right, total, wrong = tally["right"], tally.total(), wrong + tally["wrong"]
        others = f"{tally['asked']} asked, {tally['wrong']} wrong"
        print(f"{cases.name}: {right} of {total} right ({right / total:.1%}), {others}")
    raise SystemExit(bool(wrong))
