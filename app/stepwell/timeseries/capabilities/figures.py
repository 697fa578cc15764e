"""The named figures."""

import math
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints

from stepwell.capability.node import capability_node
from stepwell.errors import CapabilityError
from stepwell.results.figures import Figure, Table
from stepwell.timeseries.analysis.figures import Inputs, figure_named, figures_in, formulas_of, known_inputs
from stepwell.timeseries.capabilities.results import StudyResult
from stepwell.timeseries.capabilities.studies import Study, StudyFindings, StudyParameters, as_list
from stepwell.timeseries.output.answers import MOST_IN_A_LINE, assuming
from stepwell.timeseries.output.charts import as_charts
from stepwell.timeseries.output.panels import Panel
from stepwell.timeseries.output.query_results import with_sources
from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.query.model import Formula, Query
from stepwell.timeseries.query.result import Row, split
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.selection import Prepared

_REMEMBERED = "figure_inputs"


@capability_node
class NamedFigure(Study):
    name = "named_figure"
    description = "A named figure (KPI), such as OEE, MTBF, degree-days or cost"
    examples = ["what was the OEE"]

    class Parameters(StudyParameters):
        name: str
        inputs: Annotated[list[Annotated[Formula, StringConstraints(pattern=r"^\w+ *=")]], BeforeValidator(as_list)] = (
            Field([], description="name=formula; any missing is asked for")
        )
        where: Formula = ""
        during: str = ""
        per: Annotated[list[Formula], BeforeValidator(as_list)] = Field([], max_length=2)

    _inputs: Inputs | None = None

    def guidance(self, text: str) -> Iterator[Any]:
        with suppress(CapabilityError):  # the step reports what is wrong with channels.toml
            words = set(re.findall(r"[^\W_]{3,}", text.casefold()))
            listed = (  # to save room, only those that the request points to have their inputs
                f"{name}({','.join(one.inputs)})" if words & set(name.casefold().split("_")) else name
                for name, one in figures_in(self.scope).items()
            )
            yield {"named figures": " ".join(listed)}

    def _known(self, scope: Scope) -> Inputs:
        given = self.given(self.Parameters)
        stated = {name.strip(): text.strip() for name, _, text in (one.partition("=") for one in given.inputs)}
        return known_inputs(figure_named(given.name, scope), stated, self._earlier(), scope)

    def _earlier(self) -> list[Inputs]:
        """The thread's inputs, the latest first. Each set has its own variable, so that figures can run at once."""
        variables = self.context_variables
        return [variables[name] for name in sorted(variables.keys(), reverse=True) if name.startswith(_REMEMBERED)]

    async def execute(self) -> StudyResult:
        given, inputs = self.given(self.Parameters), await self.work(self._known)
        for name, wanted in figure_named(given.name, self.scope).inputs.items():
            if name not in inputs and not wanted.default:
                inputs[name] = await self.ask_user(
                    f"For {given.name}, what is `{name}`: {wanted.about}? I keep the reply for this thread."
                    + self.scope.recordings.advice(" To keep it for good, put it under [inputs] in channels.toml.")
                )
        self._inputs = inputs
        if (earlier := self._earlier())[:1] != [inputs]:
            self.context_variables.set(f"{_REMEMBERED}_{len(earlier):06}_{zlib.crc32(repr(inputs).encode())}", inputs)
        return await super().execute()

    def as_run(self) -> BaseModel:
        inputs = [f"{name}={text}" for name, text in (self._inputs or {}).items()]
        return self.given(self.Parameters).model_copy(update={"inputs": inputs})

    def page_charts(self, *_: Any) -> Any:
        return None  # its inputs may have been replies, so its result holds its chart

    def run(self, scope: Scope) -> StudyFindings:
        given, inputs = self.given(self.Parameters), self._inputs or {}
        entry = figure_named(given.name, scope)
        formulas = formulas_of(entry, inputs, scope)
        query = Query(of=list(formulas.values()), where=given.where, during=[given.during], weight=entry.weight)
        whole, lines = answer(query, scope), dict[tuple[str, ...], dict[str, Row]]()
        # A set of like equipment makes several formulas of each, in order.
        labels, headings = list(Prepared(query, scope).formulas), list(formulas)
        if len(labels) % len(headings):
            raise QueryError("In `inputs`: for a set of equipment, each input that names channels needs the pattern.")
        heading_of = {label: headings[at * len(headings) // len(labels)] for at, label in enumerate(labels)}
        rows = answer(query.as_query(per=given.per), scope).rows if given.per else whole.rows
        for row in rows:
            names = (*filter(None, [row.member]), *(row.groups or filter(None, [row.group])))
            lines.setdefault(names, {})[heading_of[row.of]] = row

        def shown(row: Row) -> Figure:
            text = "none" * (row.value is None)
            return Figure(row.value, entry.unit or row.unit, heading_of[row.of], note=row.member, text=text)

        parts = [
            f"{heading_of[own[0].of]}: "
            + ", ".join(f"{shown(row)}" + f" ({row.member})" * bool(row.member) for row in own[:MOST_IN_A_LINE])
            + ", …" * (len(own) > MOST_IN_A_LINE)
            for own in split(whole.rows, lambda row: heading_of[row.of])
        ]
        found = StudyFindings(answer="; ".join(parts) + assuming(whole.assumed))
        found.figures = list(map(shown, whole.rows)) if len(whole.rows) <= MOST_IN_A_LINE else []
        found.value = whole.rows[0].value if len(labels) == len(headings) else None
        columns = ["equipment"] * bool(whole.rows[0].member) + given.per
        table = [
            {**dict(zip(columns, names, strict=False)), **{heading: shown(row) for heading, row in own.items()}}
            for names, own in lines.items()
        ]
        found.tables = [Table.of("table", table)] * bool(columns)
        found.method["definition"] = entry.definition
        found.method["inputs"] = "; ".join(f"{name} is {text}" for name, text in inputs.items() if name != text)
        with_sources(found, whole)
        if len(lines) > 1:
            heights = [own[headings[0]].value if headings[0] in own else None for own in lines.values()]
            bars = {headings[0]: [(float(at), math.nan if y is None else y) for at, y in enumerate(heights)]}
            title = f"{headings[0]} ({entry.unit or rows[0].unit}) per {' and '.join(columns)}".replace(" ()", "")
            found.panels = [Panel(title, bars, scope.zone, "names", "bars", names=list(map(", ".join, lines)))]
            found.charts = as_charts(found.panels)
        return found
