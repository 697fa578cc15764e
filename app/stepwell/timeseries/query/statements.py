"""Builds the SQL statements of a query, runs them, and makes rows of what they give."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter

from stepwell.language.times.instants import HOUR, from_micros, show_time
from stepwell.language.times.intervals import Interval
from stepwell.results.formatting import plural
from stepwell.timeseries import database
from stepwell.timeseries.problems import QueryError, in_field
from stepwell.timeseries.query.asked import Asked
from stepwell.timeseries.query.columns import Columns
from stepwell.timeseries.query.episodes import episodes_of
from stepwell.timeseries.query.formulas import Operation
from stepwell.timeseries.query.groups import MOST_GROUPS, Grouping
from stepwell.timeseries.query.kinds import method_of
from stepwell.timeseries.query.measures import Measured, Measurer
from stepwell.timeseries.query.result import Episode, QueryResult, Row, RowKind
from stepwell.timeseries.query.selection import Prepared, Selection, is_condition, signals_in
from stepwell.timeseries.query.sql import NULL, TRUE, Sql, column, named, select, sql
from stepwell.timeseries.query.values import Value
from stepwell.timeseries.query.vocabulary import CONDITION_MEASURES
from stepwell.timeseries.sources.cache import without_collection
from stepwell.timeseries.sources.events import has_overlaps
from stepwell.timeseries.units import quantity_of

_MEANS_DIFFER = 0.01
_LEADING = 4
"""The columns that each line starts with: its two keys, the end of its episode, and when it first occurs."""
_EPISODES = TypeAdapter(list[Episode])


class Statements:
    """For some of what a query asks, over one range. Episodes and assumed units are added to `result`."""

    def __init__(
        self, prepared: Prepared, asked: list[Asked], interval: Interval, result: QueryResult, most_listed: int | None
    ) -> None:
        self._prepared, self._query, self._asked, self._result = prepared, prepared.query, asked, result
        self._interval, self._zone, self._most_listed = interval, prepared.scope.zone, most_listed
        self.counts: dict[str, tuple[int, int]] = {}

    def rows(self) -> dict[Asked, list[Row]]:
        listed = [
            one
            for one in self._asked
            if one.measure == "samples" or (one.measure == "episodes" and not self._query.per)
        ]
        found = self._aggregated([one for one in self._asked if one not in listed])
        return found | {one: self._samples(one) if one.measure == "samples" else self._episodes(one) for one in listed}

    def _aggregated(self, asked: list[Asked]) -> dict[Asked, list[Row]]:
        # With nothing else to measure, the statement only counts the samples, and needs no condition.
        prepared = self._prepared if asked else self._prepared.without_condition()
        of_values = prepared.period != "episode" and all(
            one.nodes and one.measure not in CONDITION_MEASURES for one in asked
        )
        selection = Selection(
            prepared, [node for one in self._asked for node in one.nodes], self._interval, of_values=of_values
        )
        frame = selection.frame
        maker = Columns(selection, asked, self._result.assumed)
        self._check_overlaps(selection)
        groupings = selection.groupings(maker.conditions(asked[0])[1]) if asked and self._query.per else []
        states = [at for at, one in enumerate(groupings) if one.is_state]
        self._result.by_state |= bool(states)
        columns = [maker.column(one, groupings) for one in asked]
        channels = {signal.text: selection.value(signal) for signal in selection.series if not signal.delay}
        every, keys = Measurer(frame, TRUE), [*(one.key for one in groupings), sql("0"), sql("0")][:2]
        end = next((sql("max($end)", end=one.end) for one in groupings if one.end), NULL)
        wanted = [*keys, end, sql("min(t)") if states else NULL]
        wanted += [sql("count($x)", x=every.samples_of(value)) for value in channels.values()]
        wanted += [frame.time_with(value.sql) for value in channels.values()]
        for own in columns:
            asides = [part or NULL for part in (own.measured.time, own.measured.by_time, own.measured.fit)]
            wanted += [own.measured.value.sql, *asides, own.samples, own.is_there, own.covered]
        if states:  # the rows that were chosen, to say how many have no state
            clocks = next((value.clocks for value in channels.values()), selection.where.clocks)
            chosen = Measurer(frame, selection.where.sql).samples_of(Value(TRUE, clocks=clocks))
            wanted.append(sql("count($x)", x=chosen))
        statement = select(wanted, frame.top).where(TRUE if frame.length else sql("inside OR dt > 0"), copy=False)
        if groupings:
            places = [sql("$at", at=at + 1) for at in range(len(groupings))]
            statement = statement.group_by(*places, copy=False).limit(sql("$n", n=MOST_GROUPS + 2), copy=False)
        table = database.query(frame.text(statement))
        if len(table) > MOST_GROUPS + 1:
            raise QueryError(
                f"In `per`: that is more than {MOST_GROUPS:,} groups. Name a shorter range or wider groups."
            )
        self._count(selection, list(channels), table)
        self._refuse_readings_across_resets(selection, asked)
        for at in states:
            if rows := sum(line[-1] for line in table if line[at] is None):
                self._result.notes.append(
                    f"the groups leave out {plural(rows, 'row')} with no {prepared.pers[at].text}"
                )
        table = _in_order(table, groupings)
        first, is_share = _LEADING + 2 * len(channels), self._query.then == "share"  # which is of all groups with data
        found = {}
        for at, one, compiled in zip(range(first, first + 7 * len(asked), 7), asked, columns, strict=True):
            lines = [line for line in table if not groupings or line[at + 5] or (is_share and line[at + 6])]
            value = compiled.measured.value
            found[one] = [self._row(selection, one, value, groupings, line[:3], line[at : at + 7]) for line in lines]
            if self._is_of_the_data(one) and states:
                _as_parts_of_a_whole(found[one], [(line[1 - states[-1]], line[at + 6]) for line in lines])
        return found

    def _is_of_the_data(self, one: Asked) -> bool:
        """Whether it is a share with no condition, which is that of the time with data."""
        return one.measure == "share" and not self._prepared.where and not is_condition(one.nodes[0])

    def _check_overlaps(self, selection: Selection) -> None:
        """Beside another recording a log has one value at each instant, and events that overlap would be lost."""
        logs = [signal for signal, series in selection.series.items() if series.can_overlap]
        if not logs or selection.frame.has_lanes:
            return
        log = selection.series[logs[0]]
        own = [signals_in(one.nodes or [self._prepared.where or logs[0]]) for one in self._asked]
        are_counted = all(one.measure in ("count", "distinct") for one in self._asked)
        if not (are_counted and all(set(signals) <= set(logs) for signals in own)) and has_overlaps(log):
            raise QueryError(
                f"The events of {log.files[0]} overlap, so beside another recording they can only be counted. "
                "List their episodes first, and give those as `during`."
            )

    def _refuse_readings_across_resets(self, selection: Selection, asked: list[Asked]) -> None:
        """`then` and `compare` see only the readings, and would take a reset between two of them for a fall."""
        query = self._query
        if not (query.then in ("change", "spread", "slope") or (query.compare and len(query.of) == 1)):
            return
        nodes = [node for one in asked if one.measure in ("first", "last", "min", "max") for node in one.nodes]
        for meter in selection.compiler.meters * any(selection.value(node).kind == "counter" for node in nodes):
            if any(one.offset for one in (meter.breaks if len(query.during) > 1 else meter.breaks_within)):
                name = meter.series.channel.name
                raise QueryError(
                    f"{name} was reset or swapped. For what it counted, ask for its `sum`, not its readings."
                )

    def _count(self, selection: Selection, names: list[str], table: list[tuple[Any, ...]]) -> None:
        series = {signal.text: one for signal, one in selection.series.items()}
        held = 0
        for at, name in enumerate(names):
            samples, covered = (
                sum(line[place] or 0 for line in table) for place in (_LEADING + at, _LEADING + len(names) + at)
            )
            timing, first = series[name].timing, series[name].extent[0]
            span = max(selection.low, first), min(selection.high, series[name].until)
            is_due, missing = (
                timing.regular and not (series[name].change_only or series[name].texts or series[name].is_log),
                0,
            )
            if is_due and (timing.changes or series[name].holds):
                missing = math.floor(timing.due(*span) + 0.05) - samples
            elif is_due:
                missing = round((span[1] - span[0] - covered) / timing.step)
            self.counts[name] = samples, max(0, missing)
            held += samples + covered
        self._result.notes += selection.compiler.notes
        self._result.notes += [note for meter in selection.compiler.meters for note in meter.notes()]
        is_log = any(one.is_log or one.channel.is_text for one in series.values())  # where nothing may have happened
        if names and not (held or is_log or self._prepared.asks_for_gaps or selection.is_counted):
            raise series[names[0]].nothing_found()

    def _row(
        self,
        selection: Selection,
        one: Asked,
        measured: Value,
        groupings: list[Grouping],
        group: tuple[Any, ...],
        cells: tuple[Any, ...],
    ) -> Row:
        (*keys, end), (value, time, by_time, fit, samples, _, covered) = group, cells
        span, labels = None if groupings else selection.span, _labels(groupings, keys)
        for grouping, key in zip(groupings, keys, strict=False):
            if grouping.end:
                span = key, end
            elif grouping.span:
                start, end = grouping.span(key)
                span = (
                    max(start, selection.span[0]) if self._interval.start else start,
                    min(end, selection.span[1]) if self._interval.end else end,
                )
        own = Interval(self._moment(span[0]), self._moment(span[1])) if groupings and span else self._interval
        span = span if len(groupings) < 2 else None  # the other grouping takes a part of it
        value, by_time = _finite(value), _finite(by_time)
        differs = value is not None and by_time is not None and _differ(value, by_time, measured)
        coverage = min(1, covered / (span[1] - span[0])) if span and span[1] - span[0] > 1 else None
        coverage = None if all(series.is_log for series in selection.series.values()) else coverage
        if groupings and coverage is not None and self._is_of_the_data(one):
            value = 100 * coverage
        counted = signals_in(one.nodes or self._prepared.shared[:1]) if one.measure == "count" else []
        return Row(
            of=one.label,
            measure=one.measure,
            counts_events=bool(counted) and all(selection.series[signal].is_log for signal in counted),
            **_value_or_text(value, measured),
            member=self._prepared.members.get(one.label, ""),
            unit=measured.unit or "",
            kind=_kind_of(measured),
            time=None if time is None else self._moment(time),
            range=self._interval.label,
            **labels,
            start=own.start,
            end=own.end,
            during=own.phrase,
            samples=samples,
            coverage=coverage,
            by_time=by_time if differs else None,
            fit=_finite(fit),
        )

    def _moment(self, instant: int) -> datetime:
        return from_micros(instant, self._zone)

    # Measures that give a list

    def _listed(
        self, selection: Selection, table: str, names: list[str], size: Sql, start: str
    ) -> list[tuple[Any, ...]]:
        """The first rows, or the `top` ones by `size`, each with the number of all."""
        top = self._query.top or 0
        order = [sql("-$size" if top > 0 else "$size", size=size)] * bool(top) + [column(start)]
        statement = select([*map(column, names), sql("count(*) OVER ()")], table).order_by(*order, copy=False)
        if abs(top) > MOST_GROUPS:
            raise QueryError(f"In `top`: it may be {MOST_GROUPS:,} at most.")
        if most := abs(top) or self._most_listed:
            statement = statement.limit(sql("$n", n=most), copy=False)
        return database.query(selection.frame.text(statement))

    def _episodes(self, one: Asked) -> list[Row]:
        # To drop the short ones here, and not row by row, spares a long recording a sort.
        whole = (
            one.nodes[0]
            if one.nodes and is_condition(one.nodes[0]) and not self._prepared.where
            else self._prepared.where
        )
        lasting = (
            whole
            if isinstance(whole, Operation) and whole.function in ("lasting", "longer") and len(whole.arguments) == 2
            else None
        )
        lasting = lasting if whole is self._prepared.where and not any(map(is_condition, one.nodes)) else None
        prepared = self._prepared.with_condition(lasting.arguments[0]) if lasting else self._prepared
        selection = Selection(prepared, one.nodes, self._interval)
        self._check_overlaps(selection)
        _, condition = Columns(selection, [one], self._result.assumed).conditions(one)
        table = episodes_of(selection.frame, condition, is_last_use=True)
        self._result.notes += selection.compiler.notes
        if lasting:
            with in_field("where"):
                is_long = sql("closes - opens >= $least", least=selection.compiler.least_length(lasting))
            table = selection.frame.table(select([sql("*")], table).where(is_long, copy=False))
        found = self._listed(selection, table, ["opens", "closes", "samples", "peak"], sql("closes - opens"), "opens")
        unit = (condition.watched and condition.watched.unit) or ""
        with without_collection():  # there may be very many
            self._result.episodes += _EPISODES.validate_python(
                {
                    "start": from_micros(start, self._zone),
                    "end": from_micros(end, self._zone),
                    "hours": (end - start) / HOUR,
                    "samples": samples,
                    "peak": _finite(peak),
                    "unit": unit,
                    "of": one.label,
                    "is_low": condition.is_low,
                }
                for start, end, samples, peak, _ in found
            )
        count = found[0][-1] if found else 0
        self._result.left_out += 0 if self._query.top else count - len(found)
        span = self._interval
        return [
            Row(
                of=one.label,
                measure="episodes",
                member=self._prepared.members.get(one.label, ""),
                value=count,
                range=span.label,
                start=span.start,
                end=span.end,
                during=span.phrase,
            )
        ]

    def _samples(self, one: Asked) -> list[Row]:
        selection = Selection(self._prepared, one.nodes, self._interval)
        keep = selection.where.sql
        if self._query.top:
            method_of(selection.value(one.nodes[0]).kind, "max")
        value = (
            Columns(selection, [one], self._result.assumed).in_unit(Measured(selection.value(one.nodes[0])), one).value
        )
        groupings = selection.groupings(selection.where)
        keys = [*(one.key for one in groupings), sql("0"), sql("0")]
        own = [
            column("t"),
            named(Measurer(selection.frame, keep).samples_of(value), "x"),
            named(keys[0], "key"),
            named(keys[1], "other"),
        ]
        every = selection.frame.table(select(own, selection.frame.top))
        table = selection.frame.table(
            select([sql("*")], every).where(sql("x IS NOT NULL AND key IS NOT NULL AND other IS NOT NULL"), copy=False)
        )
        self._result.notes += selection.compiler.notes
        found = self._listed(selection, table, ["t", "x", "key", "other"], column("x"), "t")
        self._result.left_out += found[0][-1] - len(found) if found and not self._query.top else 0
        known = {
            "of": one.label,
            "measure": "samples",
            "unit": value.unit or "",
            "kind": _kind_of(value),
            "range": self._interval.label,
            "samples": 1,
        }
        return [
            Row(
                **_value_or_text(_finite(x), value),
                time=self._moment(t),
                during=show_time(self._moment(t)),
                **_labels([] if any(one.end for one in groupings) else groupings, keys),
                **known,
            )
            for t, x, *keys, _ in found
        ]


def _in_order(table: list[tuple[Any, ...]], groupings: list[Grouping]) -> list[tuple[Any, ...]]:
    """The lines that are in a group. A state's values come as they first occur, and other groups by their keys."""
    lines = [line for line in table if None not in line[:2]]
    firsts: list[dict[float, int]] = [{}, {}]
    for at in (at for at, one in enumerate(groupings) if one.is_state):
        for line in sorted(lines, key=lambda line: line[3]):
            firsts[at].setdefault(line[at], len(firsts[at]))
    return sorted(lines, key=lambda line: [firsts[at].get(line[at], line[at]) for at in (0, 1)])


def _labels(groupings: list[Grouping], keys: Sequence[Any]) -> dict[str, Any]:
    names = [one.label(key) for one, key in zip(groupings, keys, strict=False)]
    return {"group": ", ".join(names), "groups": names if len(names) > 1 else []}


def _as_parts_of_a_whole(rows: list[Row], times: list[tuple[Any, int]]) -> None:
    """Each state's share of the time. Each row has the key of its other grouping, and its own time."""
    wholes = Counter[Any]()
    for key, time in times:
        wholes[key] += time
    for row, (key, time) in zip(rows, times, strict=True):
        row.value = 100 * time / wholes[key] if wholes[key] else None


def _value_or_text(value: float | None, measured: Value) -> dict[str, Any]:
    return {
        "value": None if measured.kind == "text" else value,
        "text": None if value is None else measured.texts.get(value),
    }


def _differ(one: float, other: float, measured: Value) -> bool:
    if measured.kind:  # how far an angle is from zero says nothing of its size
        return abs(measured.circle.near(other, one) - one) > _MEANS_DIFFER * measured.circle.turn / 4
    return abs(other - one) > _MEANS_DIFFER * abs(one) + 1e-9


def _kind_of(value: Value) -> RowKind:
    if value.kind == "angle" or value.kind == "turn":
        return value.kind
    return "difference" if not value.zeros and quantity_of(value.unit or "") == "temperature" else ""


def _finite(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
