"""Alerts against `analyze`: the same data, fed in random pieces, must give the same episodes.

Run it with `python benchmarks/unattended_episodes.py [SEEDS]`. The test suite runs one seed. It needs the extra `dev`.
"""

import asyncio
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.random_feed import alerts_and_queries

if __name__ == "__main__":
    episodes = differing = 0
    for seed in range(seeds := int(sys.argv[1]) if len(sys.argv) > 1 else 30):
        with TemporaryDirectory() as scratch:
            os.environ["XDG_CACHE_HOME"] = scratch
            for where, (found, expected) in asyncio.run(alerts_and_queries(Path(scratch), seed, pieces=15)).items():
                episodes += len(expected)
                if found != expected:
                    differing += 1
                    print(f"Seed {seed}, `{where}`:", *sorted(set(found) ^ set(expected))[:4], sep="\n  ")
    print(f"{seeds} seeds, {episodes:,} episodes, {differing} alerts that differ. Target 0")
    sys.exit(differing > 0)
