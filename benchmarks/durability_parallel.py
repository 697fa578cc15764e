"""Wall time of an uneven four-step plan over its critical path of 1.2 s, best of three. The target is 1.10 at most.

Run it with `python benchmarks/durability_parallel.py`.
"""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar

from durability_subjects import STOCK_THREAD, THREAD, StockState, command_line, open_stepwell, open_stock, scratch
from langgraph.graph import START, StateGraph

from stepwell import BaseCapability, CapabilityContext, Registry, capability_node

TARGET = 1.10
CRITICAL_PATH = 1.2
STEPS = {"a": (0.2, None), "b": (1.0, None), "c": (1.0, "a"), "d": (0.2, "b")}
"""Seconds, and the step that each needs."""


class Waited(CapabilityContext):
    CONTEXT_TYPE: ClassVar[str] = "WAITED"


@capability_node
class Wait(BaseCapability):
    name = "wait"
    description = "Wait for some seconds"
    requires = [("WAITED", "optional")]
    provides = ["WAITED"]

    async def execute(self) -> Any:
        await asyncio.sleep(float(self.get_task_objective()))
        return self.store_output_context(Waited())


@capability_node
class Begin(Wait):
    name = "begin"
    description = "Wait, with no input"
    requires = []


def stock_graph() -> StateGraph[StockState]:
    def node(seconds: float) -> Any:
        async def wait(state: StockState) -> None:
            await asyncio.sleep(seconds)

        return wait

    graph = StateGraph(StockState)
    for name, (seconds, need) in STEPS.items():
        graph.add_node(name, node(seconds)).add_edge(need or START, name)
    return graph


async def best_ratio(name: str, turn: Callable[[], Awaitable[Any]]) -> float:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        await turn()
        times.append(time.perf_counter() - began)
    print(f"{name}: {min(times):.3f} s, {min(times) / CRITICAL_PATH:.2f} times the critical path")
    return min(times) / CRITICAL_PATH


async def main() -> int:
    given = command_line(__doc__)
    steps = [
        {"capability": "wait" if need else "begin", "context_key": name, "task_objective": str(seconds)}
        | {"inputs": [{"WAITED": need}] if need else []}
        for name, (seconds, need) in STEPS.items()
    ]
    with scratch() as folder:
        async with open_stepwell(Registry([Wait, Begin], [Waited]), given.db or folder / "ours.db") as assistant:

            async def turn() -> None:
                if (outcome := await assistant.ask("wait", THREAD, {"steps": steps})).status != "answered":
                    raise RuntimeError(outcome.answer)

            ratio = await best_ratio("stepwell", turn)
        if given.stock:
            async with open_stock(stock_graph(), folder / "stock.db") as graph:
                await best_ratio("stock", lambda: graph.ainvoke({"number": 1}, STOCK_THREAD, durability="sync"))
    return 0 if ratio <= TARGET else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
