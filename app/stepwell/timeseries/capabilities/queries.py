"""`analyze`, and examples of what to ask it."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from stepwell.capability.node import capability_node
from stepwell.capability.page import Chart
from stepwell.capability.parts import TypingHelp
from stepwell.errors import CapabilityError
from stepwell.language.times.phrases import find_phrases
from stepwell.results.result import MOST_KEPT, Remark, Result
from stepwell.timeseries.capabilities.base import RecordingsCapability
from stepwell.timeseries.capabilities.guidance import guidance_for
from stepwell.timeseries.capabilities.results import Analysis, JobResult
from stepwell.timeseries.capabilities.saying import in_words, suggestions
from stepwell.timeseries.capabilities.thread import earlier_in
from stepwell.timeseries.capabilities.typing_help import continuations
from stepwell.timeseries.english.reader import read
from stepwell.timeseries.output.charts import Window, charts_of
from stepwell.timeseries.output.query_results import result_for
from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.query.formulas import Name, Node, mapped, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.result import QueryResult
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.files.doubts import unasked


@capability_node
class Analyze(RecordingsCapability):
    name = "analyze"
    description = (
        "Measure recorded channels: mean, extremes, totals, energy, trends, correlation, gaps, or how long and how "
        "often a condition held"
    )
    examples = ["what was the average pressure in March", "how many times was the flow above 40 on weekdays"]
    provides = ["QUERY_RESULT"]
    always_active = True  # its guidance serves all the capabilities about recordings
    Parameters = Query

    def guidance(self, text: str) -> list[Any]:
        with suppress(CapabilityError), unasked():  # the step that reads the data reports what is wrong with it
            return list(guidance_for(text, self.scope, earlier_in(self.context)))
        return []

    def typing_help(self, text: str) -> TypingHelp | None:
        scope, earlier = self.scope, earlier_in(self.context)
        with suppress(CapabilityError), unasked():
            found = read(text, scope, earlier)
            reading = in_words(found.task, found.parameters, scope) if found and found.parameters is not None else ""
            return TypingHelp(reading, continuations(text, scope, earlier))
        return None

    def _had(self, during: list[str]) -> bool:
        """Whether the thread's last query had these ranges."""
        return (earlier_in(self.context).query or Query()).during == during

    async def execute(self) -> Analysis:
        def run(scope: Scope) -> tuple[QueryResult, Result]:
            found = answer(written_out(self.given(Query), scope), scope)
            result = result_for(found, scope)
            if len(found.query.during) == 1 and not find_phrases(self.request) and self._had(found.query.during):
                result.answer += f" (still {found.ranges[0]})"
            return found, result

        found, result = await self.work(run)
        left_out = found.left_out + sum(max(len(rows) - MOST_KEPT, 0) for rows in (found.rows, found.episodes))
        kept = {"rows": found.rows[:MOST_KEPT], "episodes": found.episodes[:MOST_KEPT], "left_out": left_out}
        return Analysis(**dict(found) | kept, result=await result.shortened(self.save_artifact))

    def page_charts(self, made: datetime, window: Window) -> list[Chart]:
        query, scope = self.given(Query), replace(self.scope, asked=made)
        return charts_of(written_out(query, scope), scope, None, window)


def written_out(query: Query, scope: Scope) -> Query:
    """With the thread's own conditions in the place of their names, so that it gives the same answer anywhere."""

    def defined(node: Node) -> Node | None:
        return (
            scope.read(scope.conditions[node.text])
            if isinstance(node, Name) and node.text in scope.conditions
            else None
        )

    if query.where and any(name in query.where for name in scope.conditions):
        with suppress(QueryError):  # the run reports it, with the field's name
            return query.as_query(where=written(mapped(scope.read(query.where), defined)))
    return query


@capability_node
class SuggestRequests(RecordingsCapability):
    name = "suggest_requests"
    description = "Say what can be asked, with examples for this project's own channels"
    examples = ["what can you do", "help"]
    provides = ["JOB_RESULT"]

    class Parameters(BaseModel):
        pass

    def page_suggestions(self) -> list[str]:
        with unasked():
            return suggestions(self.scope)

    async def execute(self) -> JobResult:
        examples = await self.work(suggestions)
        more = "A follow-up changes one part: “and per day?”. `stepwell capabilities` lists all that this project has."
        notes = [Remark("\n".join(f"- {example}" for example in examples), "try"), Remark(more, "more")]
        said, repeat = "I measure, plot and report on recorded channels.", self.command(self.Parameters())
        return JobResult(answer=said, result=Result(headline=said, notes=notes, repeat=repeat))
