"""A range of time for someone who was not there: first what needs attention, then each channel's range."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from stepwell.language.times.intervals import Interval
from stepwell.language.times.ranges import range_named
from stepwell.results.figures import Figure, Level, Table
from stepwell.results.formatting import plural, show_number
from stepwell.results.rendering import page, render
from stepwell.results.result import Finding, Remark, Result
from stepwell.timeseries.analysis.findings import (
    ENOUGH_DATA,
    Findings,
    dated,
    described,
    judged,
    listed,
    noted_table,
    share,
    so_far,
)
from stepwell.timeseries.analysis.limits import beyond_limits, chosen_channels
from stepwell.timeseries.output import plots
from stepwell.timeseries.output.panels import Panel, panels_of
from stepwell.timeseries.output.query_results import result_for
from stepwell.timeseries.problems import NoSamples, QueryError, RecordingError, in_field
from stepwell.timeseries.query.curves import curves_in
from stepwell.timeseries.query.formulas import Name, Number, call, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.selection import Prepared
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.files.doubts import AmbiguousFile

_MOST_PLOTS = 12
_MOST_EVENTS = 8
"""Of each kind. A table has them all."""
_THIRD_COLUMN = {"state": ("last", "ended at "), "counter": ("sum", "rose by ")}


class _Survey:
    """What each channel did in the range."""

    def __init__(self, scope: Scope, span: Interval) -> None:
        self._scope, self._span = scope, so_far(span, scope.now)
        self._goes_on = self._span != span
        self.rows, self.coverage = list[dict[str, object]](), dict[str, float]()
        self.excursions, self.panels, self.notes = list[Finding](), list[Panel](), list[str]()
        self.gaps = dict[tuple[str, str], tuple[Figure, Figure, list[str]]]()
        """The channels that have each."""

    def add(self, channel: Channel) -> None:
        scope, name = self._scope, channel.name
        whole, limits = Query(of=[name], during=[self._span.phrase]), scope.limits_of(name)
        sides = [side for side in (("<", "from", limits.low), (">", "up to", limits.high)) if side[2] in limits.levels]
        row: dict[str, object] = {"channel": name, "lowest": None, "highest": None, "mean": None}
        row["limits"] = " ".join(f"{word} {show_number(level, channel.unit)}" for _, word, level in sides)
        self.rows.append(row)
        try:
            measure, words = _THIRD_COLUMN.get(curves_in(Prepared(whole, scope))[0].kind, ("mean", ""))
            result = answer(whole.as_query(measure=["min", "max", measure]), scope)
            self.panels += panels_of(whole.as_query(where=beyond_limits(scope, channel)), scope)
        except AmbiguousFile:
            raise
        except RecordingError as error:
            self.notes.append(str(error))
            self._covers(row, None if self._goes_on and isinstance(error, NoSamples) and self._is_fresh(name) else 0)
            return
        low, high, third = result.rows
        row |= {
            "lowest": judged(scope, name, low.value, low.unit),
            "highest": judged(scope, name, high.value, high.unit),
        }
        row["mean"] = Figure(third.value, third.unit, text=words and words + show_number(third.value or 0, third.unit))
        self._covers(row, low.coverage)
        self.notes += result.notes
        for sign, _, level in sides:
            way, label = ("below", "lowest") if sign == "<" else ("above", "highest")
            text = f"{way} its limit of {show_number(level, channel.unit)}"
            for start, end, peak in self._episodes(written(call(sign, Name(name), Number(level)))):
                self.excursions.append(
                    Finding(name, text, start, end, "alarm", replace(peak, label=label, level="alarm"))
                )
        for start, end, _ in self._episodes(written(call("gap", Name(name)))):
            self.gaps.setdefault((str(start), str(end)), (start, end, []))[2].append(name)

    def _is_fresh(self, name: str) -> bool:
        """Whether its next sample is not yet overdue, as that of a daily test early in the day."""
        scope = self._scope
        behind = scope.channels_in([scope.expanded(Name(name))])
        return not any(scope.series(one).glance.overdue_since(scope.now) for one in behind)

    def _covers(self, row: dict[str, object], part: float | None) -> None:
        """A log of events has no share of time with data."""
        row["had data"] = replace(share(part, 0), level="warning" if part is not None and part < ENOUGH_DATA else "")
        self.coverage |= {} if part is None else {str(row["channel"]): part}

    def _episodes(self, where: str) -> list[tuple[Figure, Figure, Figure]]:
        found = answer(Query(measure=["episodes"], where=where, during=[self._span.phrase]), self._scope)
        days = found.in_days
        return [(dated(one.start, days), dated(one.end, days), Figure(one.peak, one.unit)) for one in found.episodes]


def report(
    query: Query, scope: Scope, title: str, more: Result | None = None, sections: Sequence[tuple[str, Result]] = ()
) -> tuple[Findings, bytes]:
    """The result, with the headline, events and notes of `more`, and the same as an HTML page.

    The page also has `sections`, and the query's own answer if it asks for one.
    """
    channels, span, stale = _subject(query, scope)
    survey = _Survey(scope, span)
    for channel in channels:
        survey.add(channel)
    if not survey.panels:
        raise RecordingError(" ".join(survey.notes[:2]))
    gaps = [
        Finding("" if len(own) > 1 else own[0], _lacking(own, len(channels)), start, end, "warning")
        for start, end, own in survey.gaps.values()
    ]
    result = Findings(title=f"{title} for {span.label}", zone=str(scope.zone), found=[span.phrase])
    result.about = described(scope, (channel.name for channel in channels))
    result.level, result.headline = _verdict(survey, len(gaps))
    beyond = ", ".join(dict.fromkeys(one.subject for one in survey.excursions))
    result.answer = f"{stale}{result.title}: {result.headline.replace(' beyond limits', f' (in {beyond})')}"
    if stale:
        result.level, result.headline = "warning", f"{stale}In the last that was recorded, {result.headline}"
    for name, events in (("excursions", survey.excursions), ("gaps", gaps)):
        longest = sorted(events, key=_length, reverse=True)[:_MOST_EVENTS]
        result.events += sorted(longest, key=lambda one: one.start.moment)  # type: ignore[union-attr]
        if len(events) > _MOST_EVENTS:
            result.note(f"The {_MOST_EVENTS} longest of the {len(events):,} {name} are listed first.")
            result.tables.append(Table.of(name, map(_as_row, events)))
    noted = noted_table(scope.noted(span, [channel.name for channel in channels]))
    result.tables = [*[noted] * bool(noted.rows), Table.of("channels", survey.rows), *result.tables]
    result.notes += map(Remark, list(dict.fromkeys(survey.notes))[:12])
    if more:
        result.events, result.notes = result.events + more.events, more.notes + result.notes
        result.headline, result.answer = (
            "; ".join(filter(None, [one, more.headline])) for one in (result.headline, result.answer)
        )
        levels = {result.level, *(one.level for one in more.events), *(one.level for one in more.notes)}
        result.level = "alarm" if "alarm" in levels else "warning" if "warning" in levels else result.level
    return result, _page(result, query.as_query(during=[span.phrase]), scope, survey.panels, sections)


def _lacking(names: Sequence[str], of: int) -> str:
    return "has no data" if len(names) == 1 else f"no data of {'any channel' if len(names) == of else listed(names, 4)}"


def _have(names: Sequence[str]) -> str:
    return f"{names[0]} has" if len(names) == 1 else f"{len(names)} channels have"


def _verdict(survey: _Survey, gaps: int) -> tuple[Level, str]:
    """Where data is missing, nothing says that all was well."""
    short = [name for name, part in survey.coverage.items() if 0 < part < ENOUGH_DATA]
    empty = [name for name, part in survey.coverage.items() if not part]
    parts = [f"{plural(gaps, 'gap')} in the data"] * bool(gaps) + ([f"{_have(empty)} no data"] if empty else [])
    if short and not gaps:
        parts.append(f"{_have(short)} data for as little as {min(survey.coverage[n] for n in short):.0%} of the time")
    missing = "; ".join(parts)
    if survey.excursions:
        return "alarm", "; ".join([f"{plural(len(survey.excursions), 'excursion')} beyond limits", *parts])
    if not any(row["limits"] for row in survey.rows):
        return "warning" if missing else "", f"{missing}, and " * bool(missing) + "no limits are set to judge it by"
    if missing:
        return "warning", f"{missing}; what was recorded stayed within limits"
    return "fine", "every channel stayed within its limits"


def _length(event: Finding) -> timedelta:
    assert event.start and event.end
    return timedelta(seconds=event.end.moment.timestamp() - event.start.moment.timestamp())


def _as_row(event: Finding) -> dict[str, object]:
    row = {"channel": event.subject, "what": event.text, "start": event.start, "end": event.end}
    return row | {"length": _length(event)} | ({"peak": event.figure} if event.figure else {})


def _subject(query: Query, scope: Scope) -> tuple[list[Channel], Interval, str]:
    """Where "last night" lies after the end of the data, it is the last night that was recorded, with a warning."""
    named = scope.recordings.by_name.keys() | scope.recordings.site.calculated.keys()
    own = [text for text in query.of if text in named]
    behind = scope.channels_in(scope.expanded(scope.read(text)) for text in query.of if text not in named)
    channels = chosen_channels(scope, list(dict.fromkeys([*own, *(one.name for one in behind if not one.is_text)])))
    recorded = [channel for channel in channels if channel.is_recorded] or list(scope.recordings.channels)
    with in_field("during"):
        span, *others = scope.ranges(query.during, recorded)
        if others:
            raise QueryError("A report is about one range.")
    covered = scope.coverage(recorded)
    if span.relative and covered and covered.end and not span.overlaps(covered):
        latest = range_named(query.during[0], replace(scope.surroundings(recorded), now=covered.end))
        return (
            channels,
            latest,
            f"There is no data for {query.during[0]}, since it ends on {covered.end:%Y-%m-%d %H:%M}. ",
        )
    return channels, span, ""


def _page(result: Result, query: Query, scope: Scope, panels: list[Panel], own: Sequence[tuple[str, Result]]) -> bytes:
    """The plots of the channels with excursions follow the events, and the others close the page."""
    shown = sorted(panels, key=lambda panel: not panel.shaded)[:_MOST_PLOTS]
    first, rest = ([panel for panel in shown if bool(panel.shaded) == is_first] for is_first in (True, False))

    def html(part: Result, drawn: Sequence[Panel]) -> str:
        pictures = [(panel.title, png) for panel in drawn if (png := plots.as_png([panel]))]
        return render(part.model_copy(update={"title": "", "drawing": plots.as_text(drawn)}), "html", pictures)

    sections = [("", html(result, first)), *((heading, render(one, "html")) for heading, one in own)]
    if query.measure or query.where or query.per:
        sections.append(("Result", render(result_for(answer(query, scope), scope), "html")))
    more = f"{_MOST_PLOTS} of the {len(panels)} channels are plotted." * (len(panels) > _MOST_PLOTS)
    if rest or more:
        sections.append(("Other channels" if first else "Plots", html(Result(notes=[Remark(more)] * bool(more)), rest)))
    return page(result.title, f"Written {scope.now:%Y-%m-%d %H:%M}. Times are in {scope.zone}.", sections)
