"""8 processes take 25 turns each on one thread. The target is that all 200 are kept.

Run it with `python benchmarks/durability_writers.py`.
"""

import asyncio
import sys
import time
from typing import Any, ClassVar

from durability_subjects import (
    STOCK_THREAD,
    THREAD,
    StockState,
    command_line,
    forked,
    open_stepwell,
    open_stock,
    scratch,
)
from langgraph.graph import StateGraph

from stepwell import BaseCapability, CapabilityContext, Registry, capability_node

STEP_SECONDS = 0.005


class Entry(CapabilityContext):
    CONTEXT_TYPE: ClassVar[str] = "ENTRY"
    number: int
    place: int


@capability_node
class Enter(BaseCapability):
    name = "enter"
    description = "Take the next place in a queue"
    provides = ["ENTRY"]

    async def execute(self) -> Any:
        place = self.context_variables.get("places", 0) + 1
        await asyncio.sleep(STEP_SECONDS)
        self.context_variables["places"] = place
        return self.store_output_context(Entry(number=int(self.get_task_objective()), place=place))


async def stepwell_writer(db: str, numbers: range) -> set[int]:
    """Take a turn for each number. Gives those whose record and context are in the thread, in the same place."""
    async with open_stepwell(Registry([Enter], [Entry]), db) as assistant:
        for number in numbers:
            await assistant.ask(
                str(number), THREAD, {"steps": [{"capability": "enter", "task_objective": str(number)}]}
            )
        records = {(int(record.request), record.number) for record in await assistant.threads.turns(THREAD)}
        entries = (await assistant.context(THREAD)).get_all_of_type("ENTRY").values()
        return {entry.number for entry in entries if (entry.number, entry.place) in records}


async def stock_writer(db: str, numbers: range) -> set[int]:
    async def enter(state: StockState) -> StockState:
        await asyncio.sleep(STEP_SECONDS)
        return {"turns": [state["number"]]}

    async with open_stock(StateGraph(StockState).add_node(enter).set_entry_point("enter"), db) as graph:
        for number in numbers:
            await graph.ainvoke({"number": number}, STOCK_THREAD, durability="sync")
        return set((await graph.aget_state(STOCK_THREAD)).values.get("turns", ()))


def compete(writer: Any, db: str, processes: int, turns: int) -> bool:
    began = time.monotonic()
    workers = [forked(writer, db, range(n * turns, (n + 1) * turns)) for n in range(processes)]
    for worker in workers:
        worker.join()
    seconds, failed = time.monotonic() - began, sum(worker.exitcode != 0 for worker in workers)
    kept = len(asyncio.run(writer(db, range(0))))
    name = writer.__name__.removesuffix("_writer")
    print(f"{name}: {kept} of {processes * turns} turns kept, {failed} processes failed, {seconds:.1f} s")
    return kept == processes * turns and not failed


def main() -> int:
    given = command_line(__doc__, processes=8, turns=25)
    with scratch() as folder:
        # Stepwell's writers also compete to create the database. Stock's get theirs ready made.
        whole = compete(stepwell_writer, given.db or str(folder / "ours.db"), given.processes, given.turns)
        if given.stock:
            asyncio.run(stock_writer(str(folder / "stock.db"), range(0)))
            compete(stock_writer, str(folder / "stock.db"), given.processes, given.turns)
    return 0 if whole else 1


if __name__ == "__main__":
    sys.exit(main())
