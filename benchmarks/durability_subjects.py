"""What the durability benchmarks share: their command line, forked workers, and stock LangGraph to compare with."""

import argparse
import asyncio
import multiprocessing
import operator
import os
import secrets
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import StateGraph

from stepwell import Assistant, Registry

THREAD = f"benchmark-{secrets.token_hex(4)}"
STOCK_THREAD: Any = {"configurable": {"thread_id": THREAD}}


class StockState(TypedDict, total=False):
    number: int
    context: Annotated[dict[str, Any], operator.or_]
    turns: Annotated[list[int], operator.add]


def command_line(description: str | None, **defaults: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--db", help="a postgresql:// URL to spare; by default a temporary SQLite file")
    parser.add_argument("--no-stock", dest="stock", action="store_false", help="leave out stock LangGraph")
    for name, default in defaults.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, default=default)
    return parser.parse_args()


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="stepwell-benchmark-") as folder:
        yield Path(folder)
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def open_stepwell(registry: Registry, db: str | Path, model: Any = "none") -> AbstractAsyncContextManager[Assistant]:
    return Assistant.open(registry, db=db, model=model, embeddings="none")


@asynccontextmanager
async def open_stock(graph: StateGraph[StockState], db: str | Path) -> AsyncIterator[Any]:
    async with AsyncSqliteSaver.from_conn_string(str(db)) as saver:
        yield graph.compile(checkpointer=saver)


def forked(work: Callable[..., Coroutine[Any, Any, Any]], *arguments: Any) -> BaseProcess:
    """A copy of this warm process, so that no worker spends its short life on imports."""
    process = multiprocessing.get_context("fork").Process(target=lambda: asyncio.run(work(*arguments)), daemon=True)
    process.start()
    return process
