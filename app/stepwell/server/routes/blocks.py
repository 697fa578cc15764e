"""An answer as the parts that a page lays out: results, passages of documents, and the text around them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal
from urllib.parse import quote, urlencode

from pydantic import BaseModel, Field

from stepwell.capability.page import Chart
from stepwell.context.context_manager import ContextManager
from stepwell.context.origin import Ref, refs_in
from stepwell.context.records import TurnRecord
from stepwell.context.rows import is_rows, is_stored, members
from stepwell.context.store import PASSAGES
from stepwell.results.figures import Table
from stepwell.results.result import Result, typed
from stepwell.results.text import MOST_SHOWN, PLOT, as_lines, citation, quoted
from stepwell.results.views import ResultView, view_of
from stepwell.turn.answers.results import as_row, result_of, summarise, whole_summary

_MARKDOWN_TABLE = re.compile(
    r"^(\|.*\|\n\|[-: |]+\|(?:\n\|.*\|)*)(?:\n\nThese are the first \d+ of ([\d,]+) rows\.)?$", re.M
)


class Block(BaseModel):
    kind: Literal["text", "passage", "result"]
    text: str = ""
    source: str = Field("", description="For a passage, its file and its place there.")
    step: str = Field("", description="The step that it came from, if that is known.")
    result: ResultView | None = None
    tables: list[str | Table] = Field(
        [], description="For each of the result's tables: its address, or else the table itself, for `POST /table`."
    )


def block_of(result: Result | Mapping[str, Any]) -> Block:
    """Of a result, or of a summary, that is not stored."""
    result = result if isinstance(result, Result) else Result.of_summary(result)
    return Block(kind="result", result=view_of(result), tables=list(result.tables))


class StoredResults:
    """The contexts of one turn, as results. With no `thread` to ask later, a block has its tables whole."""

    def __init__(self, thread: str | None, record: TurnRecord, manager: ContextManager) -> None:
        self._record, self._manager, self._store = record, manager, manager.get_raw_data()
        self._address = thread and f"threads/{quote(thread, safe='')}/turns/{record.number}/table"

    def result(self, ref: Ref, most_rows: int | None = None) -> Result:
        """A list of contexts is one table, with the values that a loop gave each."""
        if not is_rows(self._store, ref):
            return self._typed(ref) or Result.of_summary(whole_summary(self._manager, ref))
        bound = {one.context_key: one.bound for step in self._record.results for one in step.elements or ()}
        rows = members(self._store, [ref])[:most_rows]
        return Result.of_summary({"": [bound.get(r.key, {}) | as_row(summarise(self._manager, r)) for r in rows]})

    def _typed(self, ref: Ref) -> Result | None:
        try:
            return typed(self._manager.get_context(*ref))
        except Exception:  # noqa: BLE001 - its summary then says what is wrong, and the rest of the turn still shows
            return None

    def charts(self, key: str) -> list[Chart]:
        """Those that a step's results hold themselves."""
        own = (ref for ref in refs_in(self._record.made) if ref.key == key and key in self._store.get(ref.type, ()))
        drawn = map(self._typed, own)
        return [chart for result in drawn if result for chart in result.charts]

    def block(self, ref: Ref, part: Result | None = None, first_table: int = 0) -> Block:
        if not self._address:
            return block_of(part or self.result(ref)).model_copy(update={"step": ref.key})
        view = view_of(part or self.result(ref, MOST_SHOWN))
        for table in view.tables if is_rows(self._store, ref) else ():
            table.count = len(members(self._store, [ref]))
        queries = (urlencode({"context": str(ref), "index": first_table + at}) for at in range(len(view.tables)))
        return Block(kind="result", step=ref.key, result=view, tables=[f"{self._address}?{one}" for one in queries])

    def blocks_of(self, answer: str) -> list[Block]:
        """Where the answer prints a part of a result, the result takes the place of that text."""
        known, lists = dict[str, Block](), dict[str, Ref]()
        for ref in (ref for ref in refs_in(self._record.made) if is_stored(self._store, ref)):
            if ref.type == PASSAGES:
                for row in (row for table in result_of(self._manager, ref).tables.values() for row in table.rows):
                    known[quoted(row)] = Block(kind="passage", text=row["text"], source=citation(row), step=ref.key)
            elif is_rows(self._store, ref):
                lists[f"{len(members(self._store, [ref])):,}"] = ref
            else:
                answer = self._find(ref, answer, known)
        return list(_split(answer, known, lambda count: self.block(lists[count]) if count in lists else None))

    def _find(self, ref: Ref, answer: str, known: dict[str, Block]) -> str:
        """Adds what the context prints to `known`. Gives the answer, with the context's first line on its own."""
        summary = result_of(self._manager, ref)
        if result := self._typed(ref):
            lead, parts = summary.lead or "", [one.strip("\n") for one in summary.lines()]
            place = lead and re.search(rf"(?:^|; |(?<=^\[\d\]) ){re.escape(lead)}(?:; |$| (?=\())", answer, re.M)
            # The first line of a step that only led to the goal may be left out, and then so is the rest.
            if place or any(f"\n{part}\n" in f"\n{answer}\n" for part in parts if "\n" in part or not lead):
                block = self.block(ref, result)
                known |= dict.fromkeys(filter(None, [lead, summary.closing]), block)
                known |= {part: block for part in parts if part not in known}
            return f"{answer[: place.start()]}\n{lead}\n{answer[place.end() :]}" if place else answer
        result = self.result(ref) if summary.tables else Result()
        for at, (printed, table) in enumerate(zip(summary.tables.values(), result.tables, strict=False)):
            known[str(printed)] = self.block(ref, Result(tables=[table.model_copy(update={"name": ""})]), at)
        if isinstance(drawing := summary.entries.get(PLOT), str):
            known[as_lines(PLOT, drawing)] = self.block(ref, Result(drawing=drawing))
        if summary.closing:
            known[summary.closing] = self.block(ref, Result(repeat=summary.closing))
        return answer


def _split(text: str, known: Mapping[str, Block], whole: Callable[[str], Block | None]) -> Iterator[Block]:
    rest, shown = f"\n{text}\n", list[int]()
    while places := [(at, -len(part), part) for part in known if (at := rest.find(f"\n{part}\n")) >= 0]:
        at, _, part = min(places)
        yield from _as_markdown(rest[:at], whole)
        if id(known[part]) not in shown:
            shown.append(id(known[part]))
            yield known[part]
        rest = rest[at + 1 + len(part) :]
    yield from _as_markdown(rest, whole)


def _as_markdown(text: str, whole: Callable[[str], Block | None]) -> Iterator[Block]:
    """Any other table, such as a model's, is read back from its text. `whole` finds a list that it has the start of."""
    done = 0
    for found in [*_MARKDOWN_TABLE.finditer(text), None]:
        if prose := text[done : found and found.start()].strip("\n"):
            yield Block(kind="text", text=prose)
        if found and (block := whole(found[2])):
            done = found.end()
            yield block
        elif found:
            head, _, *rows = map(_cells, found[1].splitlines())
            done = found.end(1)
            yield block_of({"": [dict(zip(head, row, strict=False)) for row in rows or [[""] * len(head)]]})


def _cells(line: str) -> Sequence[str]:
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
