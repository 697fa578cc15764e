"""Batches side by side."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field

from stepwell.capability.node import capability_node
from stepwell.language.times.instants import SECOND, from_micros
from stepwell.results.figures import Figure, Table
from stepwell.timeseries.capabilities.studies import Study, StudyFindings, StudyParameters, as_list
from stepwell.timeseries.output.panels import overlay
from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.query.model import Formula, Query
from stepwell.timeseries.query.result import Row, split
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope

if TYPE_CHECKING:
    from stepwell.timeseries.analysis.regression import Numbers

_MOST_NAMED, _MOST_PHASES = 6, 30


@capability_node
class CompareBatches(Study):
    name = "compare_batches"
    description = "Tabulate, overlay and compare batches"
    examples = ["find the odd batch"]

    class Parameters(StudyParameters):
        of: Annotated[list[Formula], BeforeValidator(as_list)] = Field(
            min_length=1, max_length=20, description="Channels, then lab results"
        )
        per: Formula = Field(description="The batch's id")
        phase: Formula = ""
        during: str = ""

    def run(self, scope: Scope) -> StudyFindings:
        import numpy as np

        from stepwell.timeseries.analysis.batches import FEWEST, odd_ones, profiles, spans_of
        from stepwell.timeseries.analysis.samples import one_curve

        given = self.given(self.Parameters)
        curve, query = one_curve(scope, given.of[0], given.during), Query(per=given.per, during=[given.during])
        spans = spans_of(query.as_query(of=given.of[:1]), scope)
        if all(start == end for start, end in spans.values()):
            raise QueryError(f"In `of`: `{curve.name}` has one value for each batch. Put a recorded channel first.")
        names, step = list(spans), curve.series.timing.step
        columns = {
            ("length", "min"): {name: (end - start + step) / (60 * SECOND) for name, (start, end) in spans.items()}
        }
        if given.phase:
            phases = query.as_query(of=given.of[:1], measure=["duration"], per=[given.per, given.phase], unit="min")
            for own in split(answer(phases, scope).rows, lambda row: row.groups[1]):
                columns[own[0].groups[1], "min"] = {row.groups[0]: row.value or 0 for row in own}
        if (timed := len(columns)) > _MOST_PHASES:
            raise QueryError(f"In `phase`: it has {timed - 1} values, and this takes fewer than {_MOST_PHASES}.")
        for own in split(answer(query.as_query(of=given.of, measure=["max", "min"]), scope).rows, lambda row: row.of):
            highs, lows = (_by_group(own, measure) for measure in ("max", "min"))
            if highs:  # a laboratory's result has one value for a batch, and so no peak
                columns["peak " * (highs != lows) + own[0].of, own[0].unit] = highs
        along, paths = profiles(curve, spans)
        gaps = np.sqrt(np.nanmean((paths - np.nanmedian(paths, 0)) ** 2, 1))
        columns["RMS from the median profile", curve.unit] = dict(zip(names, gaps.tolist(), strict=True))
        values = np.array([[column.get(name, math.nan) for name in names] for column in columns.values()])
        # A batch that the data cuts short says nothing of its lengths or peaks.
        low, high = curve.series.bounds
        usual = np.median(values[0])
        is_cut = np.array([start - step < low or end + step >= high for start, end in spans.values()])
        is_cut &= values[0] < min(values[0][~is_cut], default=usual)
        least = [step / (60 * SECOND)] * timed + [_resolution(one) for one in values[timed:]]
        judged = np.where(is_cut, np.nan, values)
        judged[-1], least[-1] = np.log(judged[-1] + 1e-3 * np.nanstd(paths) + 1e-12), 0.2  # distances are skewed
        scores, is_odd = odd_ones(judged, least)
        is_odd[-1] &= scores[-1] > 0
        sizes = np.sqrt((scores**2 * is_odd).sum(0))
        odd = [at for at in np.argsort(-sizes) if sizes[at]]
        worst = [names[at] for at in odd if sizes[at] > sizes.max() / 3][:_MOST_NAMED]
        cells = {
            heading: [Figure(one, unit) for one in (*own, np.nanmedian(own))]
            for (heading, unit), own in zip(columns, values, strict=True)
        }
        why = [
            {given.per: names[at], "figure": heading, "value": replace(own[at], level="warning"), "median": own[-1]}
            for at in odd
            for (heading, own), flag in zip(cells.items(), is_odd[:, at], strict=True)
            if flag
        ]
        notes = ["stands out" if size else "incomplete" * bool(cut) for size, cut in zip(sizes, is_cut, strict=True)]
        table = [
            {
                given.per: Figure(name, level="warning" if sizes[at] else ""),
                "start": from_micros(spans[name][0], scope.zone),
                **{heading: own[at] for heading, own in cells.items()},
                "note": notes[at],
            }
            for at, name in enumerate(names)
        ]
        said = f"{', '.join(worst) or 'none'} {'stand' if len(worst) > 1 else 'stands'} out among {len(names)} batches"
        said += f", and {len(odd) - len(worst)} more by less" * (len(odd) > len(worst))
        said = said if (~is_cut).sum() >= FEWEST else f"it takes {FEWEST} whole batches to say which stand out"
        method = "a figure stands out by its distance from the median, in robust standard deviations"
        good = [name for name, note in zip(names, notes, strict=True) if not note]
        return StudyFindings(
            headline=said,
            level="warning" if odd else "fine" if (~is_cut).sum() >= FEWEST else "",
            value=len(odd),
            tables=[Table.of(name, rows) for name, rows in (("why", why), ("batches", table)) if rows],
            method={"method": method},
            panels=[overlay(curve, along, dict(zip(names, paths, strict=True)), worst, good)],
        )


def _by_group(rows: list[Row], measure: str) -> dict[str, float]:
    return {row.group: row.value for row in rows if row.measure == measure and row.value is not None}


def _resolution(values: "Numbers") -> float:
    """The smallest step between two of the values, if it is that of the instrument and not a real difference."""
    steps = [b - a for a, b in pairwise(sorted({value for value in values.tolist() if not math.isnan(value)}))]
    return float(min(min(steps, default=0), max((abs(one) for one in values if not math.isnan(one)), default=0) / 100))
