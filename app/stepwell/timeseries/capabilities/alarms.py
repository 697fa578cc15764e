"""The review of an alarm log."""

from collections import Counter, defaultdict
from typing import Any

from pydantic import Field

from stepwell.capability.node import capability_node
from stepwell.language.times.instants import DAY, from_micros, to_micros
from stepwell.language.times.intervals import Interval
from stepwell.results.figures import Figure, Table
from stepwell.results.formatting import plural, show_number
from stepwell.results.result import Remark
from stepwell.timeseries import database
from stepwell.timeseries.analysis import alarms
from stepwell.timeseries.analysis.findings import share
from stepwell.timeseries.capabilities.studies import Study, StudyFindings, StudyParameters
from stepwell.timeseries.output.panels import Panel, pareto
from stepwell.timeseries.problems import QueryError, in_field
from stepwell.timeseries.query.curves import Curve, curves_in
from stepwell.timeseries.query.model import Formula, Query
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.selection import Prepared
from stepwell.timeseries.sources.events import events_in

_TOP, _MOST_LISTED = 10, 50
_MOST_FLOODED = 0.01
_DEFINITIONS = (
    "a flood starts with more than 10 alarms in a 10-minute period of the clock, and ends with fewer than 5. An alarm "
    "chatters if it is one of 3 within a minute, is fleeting if it clears within 10 s, and stale if it stands for more "
    "than 24 h. ISA-18.2 aims at 1 to 2 alarms in 10 minutes for an operator, and under 1% of the time in flood"
)


@capability_node
class ReviewAlarms(Study):
    name = "review_alarms"
    description = "From an event log: top alarms, floods, chattering, fleeting and stale ones"
    examples = ["nuisance alarms in the log"]

    class Parameters(StudyParameters):
        per: Formula = Field(description="The column of tags")
        raised: Formula = Field("", description='event == "ALARM"')
        cleared: Formula = ""
        during: str = ""

    def run(self, scope: Scope) -> StudyFindings:
        given = self.given(self.Parameters)
        curve = _tags(scope, given.per, given.raised, given.during)
        series, raised = curve.series, _times(curve)
        has_ends = all(one.table.layout.log and one.table.layout.log.end for one in series.channel.parts or ())
        has_ends = has_ends and bool(series.channel.parts)
        if not (given.raised or has_ends):
            raise QueryError('In `raised`: say which rows are alarms, as in event == "ALARM" or not missing(tag).')
        if not raised:
            return StudyFindings(headline=f"no alarms in {series.label}", level="fine", value=0)
        low = max(to_micros(series.start), series.extent[0]) if series.start else series.extent[0]
        high = min(to_micros(series.end), series.extent[1]) if series.end else series.extent[1]
        ends: dict[float, list[int | None]] = defaultdict(list)
        if given.cleared:  # which may be after the range
            cleared = _times(_tags(scope, given.per, given.cleared, Interval(series.start).phrase * bool(series.start)))
            ends = {tag: alarms.next_of(times, cleared.get(tag, [])) for tag, times in raised.items()}
        elif has_ends:
            rows = f"SELECT v, ends FROM ({curve.sql}) JOIN ({events_in([series])}) USING (t, n) ORDER BY t, n"
            for tag, end in database.query(rows):
                ends[tag].append(end)
        total = sum(map(len, raised.values()))
        table: list[dict[str, Any]] = [
            {
                given.per: curve.texts.get(tag, f"{tag:.15g}"),
                "alarms": len(times),
                "share": share(len(times) / total),
                "chattering": alarms.chattering(times),
                **(alarms.by_length(times, ends[tag], series.extent[1]) if ends else {}),
            }
            for tag, times in sorted(raised.items(), key=lambda pair: -len(pair[1]))
        ]
        counts = Counter(time - time % alarms.PERIOD for times in raised.values() for time in times)
        floods, periods = alarms.floods(counts), high // alarms.PERIOD - low // alarms.PERIOD + 1
        names, sizes = [str(row[given.per]) for row in table], sorted(map(len, raised.values()), reverse=True)
        found = StudyFindings(value=total, range=series.label, zone=str(scope.zone), level="warning" if floods else "")
        found.headline = (
            f"{names[0]} is the most frequent alarm, with {sizes[0]} of {total} ({sizes[0] / total:.1%}); "
            f"{plural(len(floods), 'flood')}"
        )
        found.answer, found.tables = found.headline, [Table.of("most frequent", table[:_TOP])]
        found.note(f"{sum(sizes[:_TOP]) / total:.1%} of all alarms", "their share")
        for kind in ("chattering", "fleeting", "stale"):
            worst = sorted((row for row in table if row.get(kind)), key=lambda row: -int(row[kind] or 0))
            listed = ", ".join(f"{row[given.per]} ({row[kind]})" for row in worst[:_TOP]) + ", …" * (len(worst) > _TOP)
            found.notes.append(Remark(listed or ("none" if kind in table[0] else "not known without `cleared`"), kind))
            found.answer += f"; most {kind}: {worst[0][given.per]}" if worst else ""
        flooded = sum(one.end - one.start for one in floods) / alarms.PERIOD / periods
        found.figures = [
            Figure(total, label="alarms"),
            Figure(float(f"{total / periods:.2g}"), label="in 10 minutes", note=f"at most {max(counts.values())}"),
            Figure(round(100 * flooded, 2), "%", "of the time in flood", "warning" if flooded > _MOST_FLOODED else ""),
        ]
        found.method["rate"] = (
            f"{show_number(total / periods)} in 10 minutes ({total / periods * DAY / alarms.PERIOD:.1f} a day), "
            f"and at most {max(counts.values())}; in flood for {flooded:.2%} of the time"
        )
        largest = (
            {"start": from_micros(one.start, scope.zone), "end": from_micros(one.end, scope.zone), "alarms": one.alarms}
            for one in sorted(floods, key=lambda one: -one.alarms)[:_MOST_LISTED]
        )
        found.tables += [Table.of("largest floods", largest)] * bool(floods)
        found.method["definitions"] = _DEFINITIONS
        heights = [*sizes[:_TOP], *filter(None, [sum(sizes[_TOP:])])]
        bars = Panel(f"alarms per {given.per}", {"alarms": list(enumerate(heights))}, scope.zone, "names", "bars")
        bars.names = [*names[:_TOP], "the others"]
        peaks = {
            (start - low) * 2000 // (high - low + 1): (start, n)
            for start, n in sorted(counts.items(), key=lambda pair: pair[1])
        }
        spikes = [(float(start), float(y)) for start, count in sorted(peaks.values()) for y in (0, count, 0)]
        rate = Panel("alarms in each 10 minutes", {"alarms": spikes}, scope.zone, levels=[alarms.FLOOD_STARTS_ABOVE])
        found.panels = [pareto(bars), rate]
        return found


def _tags(scope: Scope, tag: str, where: str, during: str) -> Curve:
    with in_field("per"):
        scope.expanded(scope.read(tag))
    curve, *others = curves_in(Prepared(Query(of=[tag], where=where, during=[during]), scope), with_text=True)
    if others or not curve.series.is_log:
        raise QueryError(f"In `per`: `{tag}` is not one column of an event log.")
    return curve


def _times(tags: Curve) -> dict[float, list[int]]:
    found = defaultdict[float, list[int]](list)
    for tag, time in database.stream(f"SELECT v, t FROM ({tags.sql}) ORDER BY t"):
        found[tag].append(time)
    return found
