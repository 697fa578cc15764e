"""Stepwell beside LangChain's `create_agent`, pydantic-ai and openai-agents, against one scripted server.

    uv venv /tmp/peers && uv pip install --python /tmp/peers/bin/python -r benchmarks/peers/requirements.txt
    python benchmarks/peers /tmp/peers/bin/python [--plot docs/performance.png]

It exits with 1 if a target is missed.
"""

import argparse
import os
import sys
from pathlib import Path
from statistics import fmean

import task
from arena import Cost, arena
from contenders import CONTENDERS

WARM_UP, TIMED = 3, 40
SIZES = (5, 500, 5000)
TIMED_SIZES = {5: 1.3, 500: 0.3}
"""With the most that Stepwell may take of the best peer's CPU."""
EARLY, PEERS_LAST, LAST = 20, 100, 1000

Costs = dict[str, list[Cost]]


def taking_turns(peers_python: Path, size: int | None, rounds: int, *, timed: bool = False) -> tuple[Costs, list[Cost]]:
    """Each contender's turns on new threads, interleaved; then, with `size` given, one longer thread of Stepwell's."""
    print(f"{size or 'A chain of'} capabilities, load average {os.getloadavg()[0]:.1f}", file=sys.stderr)
    with arena(peers_python, size) as ring:
        turns = [{name: ring.turn(name) for name in CONTENDERS} for _ in range(rounds + WARM_UP * timed)]
        thread = [ring.turn("Stepwell", "long") for _ in range(EARLY if size else 0)]
    return {name: [each[name] for each in turns[-rounds:]] for name in CONTENDERS}, thread


def one_thread(peers_python: Path) -> Costs:
    """The peers stop early: what they send, and what LangChain stores, grows with every turn."""
    print(f"One long thread, load average {os.getloadavg()[0]:.1f}", file=sys.stderr)
    with arena(peers_python, SIZES[0]) as ring:
        lengths = dict.fromkeys(CONTENDERS, PEERS_LAST) | {"Stepwell": LAST}
        return {name: [ring.turn(name, "long") for _ in range(length)] for name, length in lengths.items()}


def kilobytes(count: float) -> str:
    return f"{count / 1000:,.{1 if count < 100_000 else 0}f}"


def print_comparison(chain: Costs, by_size: dict[int, Costs], history: Costs) -> None:
    rows = {
        "Model calls, 2 steps": [max(turn.calls for turn in turns) for turns in by_size[SIZES[0]].values()],
        f"Model calls, {task.STAGES} steps": [max(turn.calls for turn in turns) for turns in chain.values()],
    }
    for size, costs in by_size.items():
        rows[f"Request KB, {size:,} capabilities"] = [kilobytes(turns[0].bytes) for turns in costs.values()]
    for number in (EARLY, PEERS_LAST, LAST):
        rows[f"Request KB, turn {number:,}"] = [
            kilobytes(turns[number - 1].bytes) if len(turns) >= number else "not run" for turns in history.values()
        ]
    for size in TIMED_SIZES:
        rows[f"CPU ms, {size} capabilities"] = [f"{1000 * cpu(turns):.0f}" for turns in by_size[size].values()]
    print(f"| One turn | {' | '.join(CONTENDERS)} |\n|---|{'---|' * len(CONTENDERS)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(map(str, cells))} |")


def cpu(turns: list[Cost]) -> float:
    return fmean(turn.cpu for turn in turns)


def print_targets(chain: Costs, by_size: dict[int, Costs], threads: dict[int, list[Cost]], own: list[Cost]) -> bool:
    """Gives whether all are met. `own` is Stepwell's long thread."""
    every = [*chain["Stepwell"], *own, *(turn for size in SIZES for turn in by_size[size]["Stepwell"] + threads[size])]
    rows = [(f"Most model calls in any of {len(every):,} turns", max(turn.calls for turn in every), 2.0)]
    for size in SIZES[1:]:
        largest = max(turn.bytes for turn in threads[size]) / 1000
        rows.append((f"Request KB at {size:,} capabilities, the largest of a thread's {EARLY} turns", largest, 40))
    rows.append((f"Request bytes at turn {LAST:,} over turn {EARLY}", own[-1].bytes / own[EARLY - 1].bytes, 1.2))
    for size, target in TIMED_SIZES.items():
        best = min(cpu(turns) for name, turns in by_size[size].items() if name != "Stepwell")
        rows.append((f"CPU over the best peer's, {size} capabilities", cpu(by_size[size]["Stepwell"]) / best, target))
    print("| Stepwell | Measured | At most |\n|---|---|---|")
    for name, measured, target in rows:
        print(f"| {name} | {measured:.3g} | {target:g}{', **missed**' if measured > target else ''} |")
    return all(measured <= target for _, measured, target in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", type=Path, help="the interpreter of the environment that has the peers")
    parser.add_argument("--plot", type=Path, help="write a picture here; needs matplotlib")
    arguments = parser.parse_args()
    if not (python := arguments.python.absolute()).is_file():
        parser.error(f"{python} is no interpreter. Install the peers first:\n{__doc__}")
    if arguments.plot:
        from plot import draw  # a missing library shows now, and not after the run

    chain, _ = taking_turns(python, None, 3)
    by_size, threads = {}, {}
    for size in SIZES:
        timed = size in TIMED_SIZES
        by_size[size], threads[size] = taking_turns(python, size, TIMED if timed else 1, timed=timed)
    history = one_thread(python)
    print_comparison(chain, by_size, history)
    print()
    met = print_targets(chain, by_size, threads, history["Stepwell"])
    early, late = (1000 * cpu(history["Stepwell"][end - 50 : end]) for end in (PEERS_LAST, LAST))
    print(f"\nStepwell's CPU in the 50 turns up to turn {PEERS_LAST}: {early:.0f} ms; up to {LAST:,}: {late:.0f} ms.")
    if arguments.plot:
        draw(arguments.plot, by_size, history, list(TIMED_SIZES))
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
