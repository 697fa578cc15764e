"""One thread that gains 10 KB of context a turn: CPU late over early, disk, and the cost of opening it anew.

Each turn is whole: retrieval, a planning prompt, one step and an answer, with a model that replies at once. Stock
LangGraph gets six nodes that do nothing but add the context, and fewer turns, since its file grows quadratically.
Run it with `python benchmarks/durability_growth.py`.
"""

import asyncio
import base64
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, ClassVar

from durability_subjects import THREAD, StockState, command_line, open_stepwell, open_stock, scratch
from langgraph.graph import StateGraph

from stepwell import BaseCapability, CapabilityContext, Registry, capability_node
from stepwell.testing import ScriptedModel, plan

TARGETS = {"CPU ratio": 1.5, "MB on disk": 20, "extra seconds to open": 0.2, "extra MB to open": 50}
WINDOW = 19
"""Turn 10 is the median of turns 1 to 19, and the last turn is that of the last 19."""
SHORT = "-short"
Turn = Callable[[str, int], Awaitable[Any]]


def payload() -> str:
    return base64.b64encode(os.urandom(7500)).decode()


class Sample(CapabilityContext):
    CONTEXT_TYPE: ClassVar[str] = "SAMPLE"
    data: str


@capability_node
class TakeSample(BaseCapability):
    name = "take_sample"
    description = "Take a sample"
    provides = ["SAMPLE"]

    async def execute(self) -> Any:
        return self.store_output_context(Sample(data=payload()))


def stock_graph() -> StateGraph[StockState]:
    async def passing(state: StockState) -> None: ...

    async def sampling(state: StockState) -> StockState:
        return {"context": {f"sample_{state['number']}": {"data": payload()}}}

    nodes: Any = [(f"node_{n}", sampling if n == 3 else passing) for n in range(6)]
    return StateGraph(StockState).add_sequence(nodes).set_entry_point("node_0")


async def grow(turn: Turn, turns: int) -> dict[str, float]:
    for number in range(3):  # so that no early turn pays for an import
        await turn(THREAD + SHORT, number)
    cpu, wall, beside = [], [], []
    for number in range(1, turns + 1):
        began = time.process_time(), time.perf_counter()
        await turn(THREAD, number)
        cpu.append((ended := time.process_time()) - began[0])
        wall.append(time.perf_counter() - began[1])
        if number > turns - WINDOW:  # a shared machine's speed drifts, which turns that alternate feel alike
            await turn(f"{THREAD}-new", number)
            beside.append(time.process_time() - ended)
    figures = {"CPU ratio to a new thread, alternating": statistics.median(cpu[-WINDOW:]) / statistics.median(beside)}
    for name, seconds in (("CPU", cpu), ("wall", wall)):
        early, late = statistics.median(seconds[:WINDOW]), statistics.median(seconds[-WINDOW:])
        figures |= {f"{name} ms early": early * 1000, f"{name} ms late": late * 1000, f"{name} ratio": late / early}
    return figures


async def grow_stepwell(db: str, turns: int) -> dict[str, float]:
    model = ScriptedModel()
    async with open_stepwell(Registry([TakeSample], [Sample]), db, model) as assistant:

        async def turn(thread: str, number: int) -> None:
            model.replies, model.calls = [plan(("take_sample", f"sample {number}")), f"Sample {number} is taken."], []
            outcome = await assistant.ask(f"Take sample {number}", thread)
            if outcome.status != "answered" or not outcome.contexts:
                raise RuntimeError(outcome.answer)

        return await grow(turn, turns) | {"MB on disk": megabytes_on_disk(db)}


async def grow_stock(db: str, turns: int) -> dict[str, float]:
    async with open_stock(stock_graph(), db) as graph:
        figures = await grow(lambda thread, number: graph.ainvoke({"number": number}, config(thread)), turns)
        return figures | {"MB on disk": megabytes_on_disk(db)}


def config(thread: str) -> dict[str, Any]:
    return {"configurable": {"thread_id": thread}}


def megabytes_on_disk(db: str) -> float:
    """While the database is open, so with SQLite's write-ahead log; on PostgreSQL, with the rows not yet vacuumed."""
    if "://" not in db:
        return sum(file.stat().st_size for file in Path(db).parent.glob(f"{Path(db).name}*") if file.is_file()) / 1e6
    import psycopg

    with psycopg.connect(db) as connection:
        sql = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE schemaname = 'stepwell'"
        return float(connection.execute(sql).fetchall()[0][0]) / 1e6


def peak_megabytes() -> float:
    status = Path("/proc/self/status").read_text()  # getrusage would give the parent's peak
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def load(name: str, db: str, thread: str) -> tuple[float, float, float]:
    """In a new process that has read a short thread: the wall time, CPU and peak memory that reading this one adds."""

    async def measured(read: Callable[[str], Awaitable[Any]]) -> tuple[float, float, float]:
        await read(thread + SHORT)
        memory, cpu, began = peak_megabytes(), time.process_time(), time.perf_counter()
        await read(thread)
        return time.perf_counter() - began, time.process_time() - cpu, peak_megabytes() - memory

    async def opened() -> tuple[float, float, float]:
        if name == "stock":
            async with open_stock(stock_graph(), db) as graph:
                return await measured(lambda thread: graph.aget_state(config(thread)))
        async with open_stepwell(Registry([TakeSample], [Sample]), db) as assistant:
            return await measured(assistant.state)

    return asyncio.run(opened())


def measure(name: str, grower: Any, db: str, turns: int) -> dict[str, float]:
    figures: dict[str, float] = asyncio.run(grower(db, turns))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        seconds, cpu, memory = min(fresh.submit(load, name, db, THREAD).result() for _ in range(3))
    figures |= {"extra seconds to open": seconds, "extra CPU seconds to open": cpu, "extra MB to open": memory}
    print(f"{name}: {turns:,} turns")
    for label, figure in figures.items():
        print(f"  {label}: {figure:.2f}")
    return figures


def main() -> int:
    given = command_line(__doc__, turns=1000, stock_turns=100)
    with scratch() as folder:
        figures = measure("stepwell", grow_stepwell, given.db or str(folder / "ours.db"), given.turns)
        if given.stock:
            measure("stock", grow_stock, str(folder / "stock.db"), given.stock_turns)
    targets = {"CPU ratio": TARGETS["CPU ratio"]} if given.db else TARGETS
    missed = [f"{label} (at most {most:g})" for label, most in targets.items() if figures[label] > most]
    print(f"Missed: {', '.join(missed)}" if missed else "Every target is met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
