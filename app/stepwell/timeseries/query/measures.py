"""Each measure of a value, as an aggregate over the rows of a frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stepwell.language.times.instants import DAY, HOUR, SECOND
from stepwell.timeseries import units
from stepwell.timeseries.query.episodes import episode_of_each_row, episodes_of
from stepwell.timeseries.query.frame import Frame
from stepwell.timeseries.query.kinds import is_scatter, kind_of_measure, method_of
from stepwell.timeseries.query.model import rank_of
from stepwell.timeseries.query.sql import NULL, Sql, all_of, any_of, column, only_where, sql
from stepwell.timeseries.query.values import Condition, Value
from stepwell.timeseries.sources.channel_file import Limits

_PLAIN = {
    "min": "min($seen)",
    "max": "max($seen)",
    "min_time": "min($seen)",
    "max_time": "max($seen)",
    "spread": "max($seen) - min($seen)",
    "iqr": "quantile_cont($x, 0.75) - quantile_cont($x, 0.25)",
    "sum": "coalesce(fsum($x), 0)",
    "count": "count($x)",
    "distinct": "count(DISTINCT $seen)",
    "rms": "sqrt(avg($x * $x))",
    "std": "stddev_samp($x)",
    "variance": "var_samp($x)",
    # Where a range has no sample of its own, the one before it may still hold.
    "first": "coalesce(arg_min($seen, (t, n)), arg_min($held, t))",
    "last": "coalesce(arg_max($seen, (t, n)), arg_max($held, t))",
    "change": "arg_max($seen, (t, n)) - arg_min($seen, (t, n))",
}
_OF_A_LINE = {"slope": "regr_slope", "intercept": "regr_intercept", "r2": "regr_r2", "correlation": "corr"}
_OF_EPISODES = {
    "episodes": "count(*) FILTER ($opens)",
    "longest": "coalesce(max($end - $start) FILTER ($opens), 0) / $hour",
    "time_between": "(max($start) FILTER ($opens) - min($start) FILTER ($opens)) "
    "/ nullif(count(*) FILTER ($opens) - 1, 0) / $hour",
}
_RANGE_IN_SIGMAS = 1.128
"""The mean distance between two samples of a normal distribution."""
WEIGHTED = ("mean", "std", "variance", "iqr", "rms", *_OF_A_LINE)
"""These and the percentiles can count each value by how long it held."""
_TIMES = {
    "min": "arg_min(since, $seen)",
    "max": "arg_max(since, $seen)",
    "min_time": "arg_min(since, ($seen, t)) FILTER ($seen IS NOT NULL)",
    "max_time": "arg_min(since, (-$seen, t)) FILTER ($seen IS NOT NULL)",
    "first": "coalesce(min(since) FILTER ($seen IS NOT NULL), min(t) FILTER ($held IS NOT NULL))",
    "last": "coalesce(max(since) FILTER ($seen IS NOT NULL), max(t) FILTER ($held IS NOT NULL))",
}


@dataclass(frozen=True)
class Measured:
    value: Value
    time: Sql | None = None
    """Of the sample that has the value."""
    by_time: Sql | None = None
    """Beside a mean of samples, the mean that is weighted by time."""
    fit: Sql | None = None
    """Beside a slope, the share of the variance that the line explains."""
    is_there: Sql | None = None
    """Whether a group has such a value, where that does not follow from its samples."""


class Measurer:
    """Measures the rows in which `keep` is true, in the groups of `key`."""

    def __init__(
        self,
        frame: Frame,
        keep: Sql,
        weight: str | None = None,
        ranks: Sequence[float] = (),
        key: Sql | None = None,
        marks: Sequence[Sql] = (),
    ) -> None:
        """An episode ends where one of the `marks` changes."""
        self._marks = marks
        self._frame = frame
        self._keep = keep
        self._weight = weight
        self._ranks = list(ranks)
        self._key = key or sql("0")

    def samples_of(self, value: Value) -> Sql:
        return only_where(all_of(self._frame.inside, self._frame.sampled(value.clocks), self._keep), value.sql)

    def held(self, value: Value) -> Sql:
        return only_where(all_of(sql("dt > 0"), self._keep), value.sql)

    def _seen(self, value: Value) -> Sql:
        x = self.samples_of(value)
        holds = value.change_only or value.kind in ("state", "text")
        return sql("coalesce($x, $held)", x=x, held=self.held(value)) if holds else x

    def measure(self, name: str, value: Value) -> Measured:
        method = method_of(value.kind, name)
        result = Value(value.sql, value.unit, 0 if is_scatter(name) else value.zeros, kind_of_measure(value.kind, name))
        if name in ("first", "last"):
            result = replace(result, texts=value.texts)
        if name == "rms" and self._is_timed(value):
            square = self._mean(replace(value, sql=sql("$x * $x", x=value.sql)), result, is_circular=False).value.sql
            return Measured(replace(result, sql=sql("sqrt($x)", x=square)))
        if method == "increase":
            return self._increase(value)
        if name == "mean":
            return self._mean(value, result, is_circular=method == "circular")
        found = self._plain(name, self._on_a_line(name, value), result)
        if method == "plain" or not found.value.kind:
            return found
        wrapped = result.circle.wrapped_sql(found.value.sql, sql("min($x)", x=self._seen(value)))
        return replace(found, value=replace(result, sql=wrapped))

    def of_a_line(self, name: str, up: Value, along: Value) -> Measured:
        """Of the least-squares line through the pairs of two values."""
        clocks = up.clocks | along.clocks
        pair = [replace(self._on_a_line("correlation", v), clocks=clocks) for v in (up, along)]
        y, x = map(self.samples_of, pair)
        line = {key: sql(f"{function}($y, $x)", x=x, y=y) for key, function in _OF_A_LINE.items()}
        if any(map(self._is_timed, pair)):
            y, x = (sql("$own + 0 * $other", own=self.held(a), other=b.sql) for a, b in (pair, pair[::-1]))
            line = self._line_over_time(y, x, sql("0"))
        found = line[name]
        if name == "slope":
            unit = up.unit and f"{up.unit} per {along.unit or 'unit'}"
            return Measured(Value(found, unit, 0), fit=line["r2"])
        return Measured(Value(found, up.unit, up.zeros) if name == "intercept" else Value(found, ""))

    def capability(self, name: str, value: Value, limits: Limits) -> Measured:
        """`cpk` or `ppk`: from the mean to the nearer limit, in three sigmas."""
        method_of(value.kind, name)
        x = self.samples_of(value)
        sigma = sql("stddev_samp($x)", x=x)
        if name == "cpk":
            last = sql("lag($x IGNORE NULLS) OVER (PARTITION BY $key ORDER BY t, src, n)", x=x, key=self._key)
            sigma = sql("avg(abs($x - $last)) / $d2", x=x, last=self._frame.add(last, sorts=True), d2=_RANGE_IN_SIGMAS)
        room = sql("least($high - avg($x), avg($x) - $low)", x=x, low=float(limits.low), high=float(limits.high))
        return Measured(Value(sql("$room / nullif(3 * $sigma, 0)", room=room, sigma=sigma), ""))

    def of_condition(self, name: str, condition: Condition) -> Measured:
        """A share is of the rows that are kept and have data."""
        frame, hit = self._frame, all_of(condition.sql, self._keep)
        sampled = all_of(column("inside"), frame.sampled(condition.clocks))
        known = all_of(self._keep, any_of(hit, all_of(*condition.known)))
        # A log's last row is given a microsecond, only so that it is there.
        length = sql("coalesce(nullif(sum(dt) FILTER ($hit), 1), 0)", hit=hit)
        samples = sql("count(*) FILTER ($hit)", hit=all_of(hit, sampled))
        if condition.absent_every:
            absent = "coalesce(round(sum(dt / nullif($step, 0)) FILTER ($hit)), 0)::BIGINT"
            samples = sql(absent, hit=hit, step=condition.absent_every)
        match name:
            case "duration":
                return Measured(Value(sql("$length / $hour", length=length, hour=float(HOUR)), "h"))
            case "share":
                part, whole = length, sql("sum(dt) FILTER ($known)", known=known)
                if self._weight == "samples":
                    part, whole = samples, sql("count(*) FILTER ($known)", known=all_of(known, sampled))
                return Measured(Value(sql("100 * $part / nullif($whole, 0)", part=part, whole=whole), "%"))
            case "episodes" | "longest" | "time_between":
                own = replace(condition, sql=hit, marks=(*condition.marks, *self._marks))
                start, end = episode_of_each_row(frame, own, episodes_of(frame, own))
                parts = {"start": start, "end": end, "opens": sql("since = $start AND dt > 0", start=start)}
                return Measured(Value(sql(_OF_EPISODES[name], hour=float(HOUR), **parts), "h" * (name != "episodes")))
            case "first_time":  # an event from before the range is not in it
                hit = all_of(hit, sampled) if frame.is_log else hit
                return Measured(Value(NULL, ""), time=sql("min(since) FILTER ($hit)", hit=hit))
            case "last_time":
                last = "coalesce(max(since) FILTER ($hit AND $sampled), max(since) FILTER ($hit))"
                return Measured(Value(NULL, ""), time=sql(last, hit=hit, sampled=sampled))
        return Measured(Value(samples, ""))

    def _is_timed(self, value: Value) -> bool:
        return self._weight == "time" or (value.change_only and not self._weight)

    def _from_mean(self, held: Sql) -> Sql:
        """How far each value is from its group's mean over time."""
        mean = "sum($x * dt) OVER (PARTITION BY $key) / sum($x * 0 + dt) OVER (PARTITION BY $key)"
        return self._frame.add(sql(f"$x - {mean}", x=held, key=self._key), sorts=True)

    def _line_over_time(self, up: Sql, along: Sql, width: Sql) -> dict[str, Sql]:
        """Each pair counts for as long as it held, and lies evenly over a `width` around `along`."""
        y, x = self._from_mean(up), self._from_mean(along)
        xy, xx, yy = "sum($x * $y * dt)", "sum(($x * $x + pow($width, 2) / 12) * dt)", "sum($y * $y * dt)"
        templates = {
            "slope": f"{xy} / {xx}",
            "intercept": f"avg($up - $y) - {xy} / {xx} * avg($along - $x)",
            "r2": f"pow({xy}, 2) / {xx} / {yy}",
            "correlation": f"{xy} / sqrt({xx} * {yy})",
        }
        return {name: sql(one, x=x, y=y, up=up, along=along, width=width) for name, one in templates.items()}

    def _over_time(self, name: str, held: Sql) -> Sql:
        """A measure of the distribution, in which each value counts for as long as it held."""
        if name in ("std", "variance"):
            variance = sql("sum($x * $x * dt) / sum($x * 0 + dt)", x=self._from_mean(held))
            return sql("sqrt($x)", x=variance) if name == "std" else variance
        if name == "iqr":
            return sql("$high - $low", high=self._over_time("p75", held), low=self._over_time("p25", held))
        share = "sum($x * 0 + dt) OVER (PARTITION BY $key ORDER BY $x) / sum($x * 0 + dt) OVER (PARTITION BY $key)"
        up_to = self._frame.add(sql(share, x=held, key=self._key), sorts=True)
        template = "(min($x) FILTER ($up_to >= $rank) + coalesce(min($x) FILTER ($up_to > $rank), max($x))) / 2"
        return sql(template, x=held, up_to=up_to, rank=rank_of(name) or 0)

    def _on_a_line(self, name: str, value: Value) -> Value:
        """Values that the measure can take as plain numbers."""
        method = method_of(value.kind, name)
        if method == "centred":
            mean = value.circle.mean_sql(self._seen(value), over="OVER (PARTITION BY $key)", key=self._key)
            centre = self._frame.add(sql("coalesce($mean, 0)", mean=mean), sorts=True)
            return replace(value, sql=value.circle.near_sql(value.sql, centre))
        return replace(value, sql=continuous(self._frame, value)) if method == "continuous" else value

    def _plain(self, name: str, value: Value, result: Value) -> Measured:
        x, held = self.samples_of(value), self.held(value)
        if name == "integral":
            unit, seconds = units.integral_unit(value.unit or "")
            total = sql("coalesce(fsum($held * dt), 0) / $size", held=held, size=float(seconds * SECOND))
            return Measured(Value(total, None if value.unit in (None, "per hour") else unit, 0))
        if name == "slope":
            return self._slope(value)
        if name == "r2":
            return Measured(Value(self._slope(value).fit or NULL, ""))
        if self._is_timed(value) and (name in WEIGHTED or rank_of(name) is not None):
            result = replace(result, unit=value.unit and f"({value.unit})²") if name == "variance" else result
            return Measured(replace(result, sql=self._over_time(name, held)))
        if (rank := rank_of(name)) is not None:
            # Each quantile aggregate holds every value, so all the ranks share one.
            ranks = self._ranks if rank in self._ranks else [rank]
            every = sql("quantile_cont($x, [$ranks])", x=x, ranks=[sql("$rank", rank=one) for one in ranks])
            return Measured(replace(result, sql=sql("list_extract($all, $at)", all=every, at=ranks.index(rank) + 1)))
        parts = {"x": x, "held": held, "seen": self._seen(value)}
        result = replace(result, sql=sql(_PLAIN[name], **parts))
        if name in ("count", "distinct", "variance"):
            result = replace(result, unit="" if name != "variance" else value.unit and f"({value.unit})²")
        return Measured(result, time=sql(_TIMES[name], **parts) if name in _TIMES else None)

    def _mean(self, value: Value, result: Value, *, is_circular: bool) -> Measured:
        x, held = self.samples_of(value), self.held(value)
        if is_circular:
            plain, timed = value.circle.mean_sql(x), value.circle.mean_sql(held, column("dt"))
        else:
            plain = sql("avg($x)", x=x)
            timed = sql("sum($x * dt) / sum(dt) FILTER ($x IS NOT NULL)", x=held)
        if self._is_timed(value):
            return Measured(replace(result, sql=timed))
        return Measured(replace(result, sql=plain), by_time=None if self._weight or self._frame.length else timed)

    def _slope(self, value: Value) -> Measured:
        length = self._frame.high - self._frame.low
        per, size = slope_period(length)
        x, along = self.samples_of(value), sql("(t - $low) / $size", low=self._frame.low, size=float(size))
        slope = Value(sql("regr_slope($x, $along)", x=x, along=along), f"{value.unit or ''} per {per}".strip(), 0)
        if self._is_timed(value):  # each value lies along the whole of its row
            middle = sql("$x * 0 + since - $low + dt / 2", x=self.held(value), low=self._frame.low)
            line = self._line_over_time(self.held(value), middle, column("dt"))
            return Measured(replace(slope, sql=sql("$x * $size", x=line["slope"], size=float(size))), fit=line["r2"])
        return Measured(slope, fit=sql("regr_r2($x, $along)", x=x, along=along))

    def _increase(self, value: Value) -> Measured:
        pace = self.held(replace(value, sql=value.pace))
        template = "CASE WHEN bool_or(dt > 0 AND $any IS NOT NULL) THEN coalesce(fsum($pace * dt), 0) END"
        total = without_noise(sql(template, any=value.pace, pace=pace))
        return Measured(Value(total, value.unit, 0), is_there=sql("count($pace) > 0", pace=pace))


def without_noise(number: Sql) -> Sql:
    """To 12 digits, so that 24 hours at 10 an hour come to 240 exactly."""
    return sql("printf('%.12g', $x)::DOUBLE", x=number)


def continuous(frame: Frame, value: Value) -> Sql:
    """At each of its samples, a counter as if it had never been reset, or an angle with its whole turns."""
    if value.kind not in ("angle", "turn"):
        return only_where(sql("$x IS NOT NULL", x=value.sql), value.total) if value.kind == "counter" else value.sql
    own = frame.add(only_where(frame.sampled(value.clocks), value.sql))
    turns = frame.add(value.circle.turns_sql(own, frame.before(own)))
    return frame.add(sql("$own - coalesce(sum($turns) OVER (ORDER BY t, src, n), 0)", own=own, turns=turns))


def slope_period(length: float) -> tuple[str, float]:
    """The time per which a slope is given, for a range of this length."""
    return ("hour", HOUR) if length < 2 * DAY else ("day", DAY) if length < 730 * DAY else ("year", 365.25 * DAY)
