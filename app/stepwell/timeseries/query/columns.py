"""For each thing that is asked, the aggregates that give it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stepwell.language.times.instants import HOUR
from stepwell.timeseries import units
from stepwell.timeseries.problems import QueryError, in_field
from stepwell.timeseries.query.asked import Asked
from stepwell.timeseries.query.calculations import is_a_share
from stepwell.timeseries.query.formulas import Name, Operation, calls_in
from stepwell.timeseries.query.groups import Grouping
from stepwell.timeseries.query.measures import Measured, Measurer
from stepwell.timeseries.query.model import rank_of
from stepwell.timeseries.query.selection import Selection, is_condition, is_summary, signals_in
from stepwell.timeseries.query.sql import TRUE, Sql, all_of, any_of, only_where, sql
from stepwell.timeseries.query.values import Condition, Value
from stepwell.timeseries.query.vocabulary import CONDITION_MEASURES, LENGTHS_OF_TIME
from stepwell.timeseries.sources.channel_file import Limits

_PLAIN_NUMBERS = ("count", "distinct", "episodes", "first_time", "last_time", "correlation", "r2", "cpk", "ppk")


@dataclass
class ResultColumn:
    measured: Measured
    samples: Sql
    is_there: Sql
    """Whether a group has anything to measure."""
    covered: Sql
    """The time for which it had data."""


class Columns:
    def __init__(self, selection: Selection, asked: list[Asked], assumed: dict[str, str]) -> None:
        self._selection, self._asked, self._query = selection, asked, selection.prepared.query
        self._assumed = assumed

    def conditions(self, one: Asked) -> tuple[Sql, Condition]:
        """The rows that a share is of, and the condition that is measured among them."""
        where, node = self._selection.where, one.nodes[0] if one.nodes else None
        if node is None or is_summary(node):
            return TRUE, where
        with in_field("of"):
            own = self._selection.compiler.compile(node)
        if isinstance(own, Condition):
            return where.sql, replace(own, sql=all_of(own.sql, where.sql), marks=(*own.marks, *where.marks))
        if where.clocks:
            return TRUE, replace(where, watched=own, is_low=where.is_low and own == where.watched)
        is_there = sql("$x IS NOT NULL", x=own.sql)
        return TRUE, Condition(all_of(is_there, where.sql), own.clocks, (is_there,), watched=own)

    def column(self, one: Asked, groupings: Sequence[Grouping] = ()) -> ResultColumn:
        key = groupings[0].key if groupings else None
        key = sql("row($keys)", keys=[each.key for each in groupings]) if len(groupings) > 1 else key
        marks = [each.key for each in groupings if each.is_state]
        of_condition = one.measure == "count" and (not one.nodes or is_condition(one.nodes[0]))
        if one.measure in CONDITION_MEASURES or of_condition:
            return self._of_condition(one, marks)
        ranks = [rank for other in self._asked if (rank := rank_of(other.measure)) is not None]
        measurer = Measurer(
            self._selection.frame, self._selection.where.sql, self._query.weight, sorted(set(ranks)), key, marks
        )
        values = [self._selection.value(node) for node in (one.nodes if one.measure else signals_in(one.nodes))]
        with in_field("measure" if one.measure else "of"):
            if not one.measure:
                measured = Measured(self._selection.compiler.summary(one.nodes[0], measurer))
            elif not all(value.clocks for value in values):
                raise QueryError(f"`{one.label}` has no channel to measure.")
            elif len(values) == 2:
                measured = measurer.of_a_line(one.measure, *values)
            elif one.measure in ("cpk", "ppk"):
                measured = measurer.capability(one.measure, values[0], self._limits(one))
            else:
                measured = measurer.measure(one.measure, self._addend(values[0]) if one.measure == "sum" else values[0])
        is_known = all_of(*(sql("$x IS NOT NULL", x=value.sql) for value in values))
        samples = sql("count($x)", x=measurer.samples_of(values[0]))
        if one.measure == "count":  # a group in which no sample meets the condition counts zero
            is_there = sql("count($x) > 0", x=Measurer(self._selection.frame, TRUE).samples_of(values[0]))
        elif measured.is_there:
            is_there = measured.is_there
        elif not one.measure and calls_in(one.nodes[0], *CONDITION_MEASURES, "count"):  # which may come to zero
            is_there = sql("bool_or($test)", test=self._selection.where.sql)
        elif (
            one.measure == "integral"
            or self._query.weight == "time"
            or values[0].change_only
            or values[0].kind in ("state", "text")
        ):
            is_there = sql("bool_or($test)", test=all_of(is_known, self._selection.where.sql))
        else:
            is_there = sql("$samples > 0", samples=samples)
        covered = self._selection.frame.time_with(values[0].sql if len(values) == 1 else only_where(is_known, TRUE))
        return ResultColumn(self.in_unit(measured, one), samples, is_there, covered)

    def _addend(self, value: Value) -> Value:
        """A sum of temperatures cannot be converted, so they are converted first."""
        unit = self._query.unit or ""
        is_temperature = units.quantity_of(unit) == units.quantity_of(value.unit or "") == "temperature"
        return value.in_unit(units.symbol_of(unit) or unit) if is_temperature else value

    def _of_condition(self, one: Asked, marks: list[Sql]) -> ResultColumn:
        selection, (among, condition) = self._selection, self.conditions(one)
        measurer = Measurer(selection.frame, among, self._query.weight, marks=marks)
        measured = measurer.of_condition(one.measure, condition)
        is_coverage = not (selection.prepared.where or self._query.per or is_condition(one.nodes[0]))
        if one.measure == "share" and is_coverage and self._query.weight != "samples":
            hours, (low, high) = measurer.of_condition("duration", condition).value.sql, selection.span
            measured = Measured(Value(sql("100 * $hours / $all", hours=hours, all=(high - low) / HOUR), "%"))
        known = all_of(among, any_of(condition.sql, all_of(*condition.known)))
        covered = sql("coalesce(sum(dt) FILTER ($known), 0)", known=all_of(*condition.known))
        samples = measurer.of_condition("count", condition).value.sql
        return ResultColumn(self.in_unit(measured, one), samples, sql("bool_or($known)", known=known), covered)

    def _limits(self, one: Asked) -> Limits:
        node = one.nodes[0]
        node = node.arguments[0] if isinstance(node, Operation) and node.function == "only" else node
        limits = self._selection.prepared.scope.limits_of(node.text if isinstance(node, Name) else one.label)
        if not limits.levels:
            raise QueryError(f"`{one.label}` has no limits. {self._selection.prepared.scope.limits_advice}")
        return limits

    def in_unit(self, measured: Measured, one: Asked) -> Measured:
        """A count or a time has no unit, and a duration takes only a unit of time."""
        unit, value = self._query.unit, measured.value
        if not unit or one.measure in _PLAIN_NUMBERS or value.kind == "text":
            return measured
        unit = units.as_rate_like(value.unit or "", units.symbol_of(unit) or unit)
        is_time = one.measure in LENGTHS_OF_TIME or bool(not one.measure and units.seconds_in(value.unit or ""))
        is_one_of_several = len(self._query.measure if one.measure else self._query.of) > 1
        is_for_another = is_one_of_several and is_time != bool(units.seconds_in(unit))
        if is_for_another or (one.measure == "share" and len(self._query.measure) > 1):
            return measured
        if value.unit is None and unit == "%" and not one.measure and is_a_share(one.nodes[0]):
            value = replace(value, unit="")  # whatever the unit is, it cancels
        if value.unit is None:
            is_derived = one.measure in ("integral", "variance")
            self._assumed[f"the {one.measure} of {one.label}" if is_derived else one.label] = unit
        with in_field("unit"):
            by_time = measured.by_time and replace(value, sql=measured.by_time).in_unit(unit).sql
            return replace(measured, value=value.in_unit(unit), by_time=by_time)
