"""How often the embedded planner runs, asks or declines, in a project with one capability and no examples.

    python benchmarks/declining.py DATA_FOLDER

Each tool of ToolE is that one capability in turn. It gets two of its own requests and two of other tools'.
"""

import asyncio
import json
import random
import sys
from collections import Counter, defaultdict
from pathlib import Path

from stepwell import Assistant, BaseCapability, Registry, capability_node

EACH = 2


async def do_nothing(self: BaseCapability) -> None:
    return None


async def main(folder: Path) -> None:
    tools, requests = (
        [json.loads(line) for line in (folder / "selection" / "toole" / name).read_text("utf-8").splitlines()]
        for name in ("catalog.jsonl", "dev.jsonl")
    )
    by_tool = defaultdict(list)
    for request in requests:
        if request["kind"] == "single":
            by_tool[request["expected"][0]].append(request["query"])
    print("retrieval   requests  count   runs   asks  declines")
    for embeddings in (None, "none"):
        chance = random.Random(0)
        counts: dict[str, Counter[str]] = {"its own": Counter(), "others'": Counter()}
        for tool in tools:
            declared = {"name": tool["name"], "description": tool["description"], "execute": do_nothing}
            registry = Registry([capability_node(type("Tool", (BaseCapability,), declared))])
            others = [query for name, queries in by_tool.items() if name != tool["name"] for query in queries]
            async with Assistant.open(registry, db=":memory:", model="none", embeddings=embeddings) as assistant:
                for kind, queries in zip(counts, (by_tool[tool["name"]], others), strict=True):
                    for query in chance.sample(queries, min(EACH, len(queries))):
                        turn = await assistant.ask(query)
                        declined = turn.answer.startswith("I cannot do that")
                        counts[kind]["runs" if turn.results else "declines" if declined else "asks"] += 1
        for kind, count in counts.items():
            shares = "".join(f"{count[outcome] / count.total():7.1%}" for outcome in ("runs", "asks", "declines"))
            print(f"{'BM25 alone' if embeddings else 'default':<12}{kind:<10}{count.total():>5}{shares}")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
