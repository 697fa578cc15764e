"""Read every request of requests.txt, and count those that are read as their labels say, and each production's uses.

python benchmarks/requests_corpus.py DATA

DATA has the folders `tables` and `plants`. It fails if a reading has changed, or if a production serves fewer than
three different requests. It also puts each different query into words, and reads those back.
"""

import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import UTC
from itertools import starmap
from pathlib import Path

import pytest

from stepwell.errors import CapabilityError
from stepwell.timeseries import open_recordings
from stepwell.timeseries.capabilities.saying import in_words
from stepwell.timeseries.english.grammar import GRAMMAR
from stepwell.timeseries.english.reader import read
from stepwell.timeseries.query.earlier import Earlier
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

from support.corpus import conversations, query_in, read_in_turn  # noqa: E402
from support.random_requests import meaning  # noqa: E402


def read_back(query, scope):
    found = read(in_words("analyze", query.given(), scope), scope, Earlier())
    if not found or found.question:
        return "asked"
    if meaning(query_in(found), scope) == meaning(query, scope):
        return "the same query"
    with suppress(CapabilityError):
        ours, theirs = ([row.value for row in answer(one, scope).rows] for one in (query, query_in(found)))
        if ours == pytest.approx(theirs):
            return "the same values"
    print(f"{query.given()} is read back as {found.parameters}")
    return "another query"


def main(data):
    tally, served, slowest, titles = Counter(), defaultdict(set), 0.0, {}
    for name, own in conversations().items():
        scope = Scope(open_recordings(ROOT / "data" if name == "bundled" else data / name), UTC)
        for turns in own:
            start = time.process_time()
            for line in read_in_turn(turns, scope):
                slowest, is_known = max(slowest, time.process_time() - start), line.label.startswith("~")
                outcome = "as labelled" if line.reading == line.label else "changed"
                outcome = ("asked" if line.reading == "?" else "read otherwise") if is_known else outcome
                tally[outcome] += 1
                if outcome == "changed":
                    print(f"{name}: {line.request}\n  label:   {line.label}\n  reading: {line.reading}")
                uses = line.found.readings[0].uses if line.found and line.found.readings and not is_known else 0
                for production in (one for at, one in enumerate(GRAMMAR.productions) if uses >> at & 1):
                    served[production.pattern, production.build].add(line.request.casefold())
                if outcome == "as labelled" and line.reading != "?" and line.found.task == "analyze":
                    titles[name, line.reading] = query_in(line.found), scope
                start = time.process_time()
    rules = {(one.pattern, one.build): one.kind for one in GRAMMAR.productions}
    rare = [rule for rule in rules if len(served[rule]) < 3]
    for rule in rare:
        print(f"{rules[rule]} ← {rule[0]} serves only {sorted(served[rule])}")
    print(f"{tally.total()} requests: {', '.join(f'{count} {name}' for name, count in tally.most_common())}")
    print(f"{len(rules)} productions, {len(rare)} of them rare; the slowest line took {slowest:.2f} s")
    back = Counter(starmap(read_back, titles.values()))
    print(f"{back.total()} queries read back: {', '.join(f'{count} {name}' for name, count in back.most_common())}")
    return bool(rare or tally["changed"])


if __name__ == "__main__":
    raise SystemExit(main(Path(sys.argv[1])))
