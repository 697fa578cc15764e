"""Read every request of requests.txt, and count those that are read as their labels say, and each production's uses.

python benchmarks/requests_corpus.py DATA

DATA has the folders `tables` and `plants`. It fails if a reading has changed, or if a production serves fewer than
three different requests.
"""

import sys
import time
from collections import Counter, defaultdict
from datetime import UTC
from pathlib import Path

from stepwell.timeseries import open_recordings
from stepwell.timeseries.english.grammar import GRAMMAR
from stepwell.timeseries.query.scope import Scope

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

from support.corpus import conversations, read_in_turn  # noqa: E402


def main(data):
    tally, served, slowest = Counter(), defaultdict(set), 0.0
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
                start = time.process_time()
    rules = {(one.pattern, one.build): one.kind for one in GRAMMAR.productions}
    rare = [rule for rule in rules if len(served[rule]) < 3]
    for rule in rare:
        print(f"{rules[rule]} ← {rule[0]} serves only {sorted(served[rule])}")
    print(f"{tally.total()} requests: {', '.join(f'{count} {name}' for name, count in tally.most_common())}")
    print(f"{len(rules)} productions, {len(rare)} of them rare; the slowest line took {slowest:.2f} s")
    return bool(rare or tally["changed"])


if __name__ == "__main__":
    raise SystemExit(main(Path(sys.argv[1])))
