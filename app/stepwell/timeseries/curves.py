"""A series as a request wants it drawn, exported or fitted: as recorded, or reduced to a measure per period."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stepwell.timeseries.measuring import measure_name
from stepwell.timeseries.problems import Unclear
from stepwell.timeseries.questions import Question
from stepwell.timeseries.series import Series
from stepwell.timeseries.settling import settle


@dataclass(frozen=True)
class Curve:
    series: Series
    name: str
    unit: str
    sql: str  # with the columns t, v and n of `Series.sql`
    reduced: bool = False


def curves_of(question: Question, series: Sequence[Series]) -> list[Curve]:
    if question.outer or " of " in question.period:
        raise Unclear("That is not a series over time. Can you ask for a measure per hour, day or month?")
    if not question.period and not question.threshold:
        return [Curve(one, one.channel.name, one.channel.unit, one.sql) for one in series]
    curves = []
    for one in series:
        asked, selection = settle(replace(question, loosely=False, adjective=False), one, series)
        name = one.channel.name + (
            f" where {asked.threshold.channel or 'it'} is {asked.threshold}" if asked.threshold else ""
        )
        if not asked.period:
            curves.append(Curve(one, name, one.channel.unit, selection.selected))
            continue
        for measure in asked.measures:
            title = f"{measure_name(measure)} of {name} per {asked.period}"
            curves.append(
                Curve(one, title, selection.unit(measure), selection.reduced(asked.period, measure), reduced=True)
            )
    return curves
