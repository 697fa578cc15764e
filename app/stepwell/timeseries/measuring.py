"""Measures as SQL, over a whole series or per period."""

from dataclasses import dataclass

from stepwell.timeseries.engine import query
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.questions import Measure, Threshold
from stepwell.timeseries.series import Series
from stepwell.timeseries.zones import DAY, HOUR, SECOND

PERIOD_LENGTHS = {"minute": 60 * SECOND, "hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 28 * DAY}
MOST_PERIODS = 200_000
_AGGREGATES = {
    "mean": "avg(v)",
    "value": "avg(v)",  # of a range that holds one sample
    "median": "quantile_cont(v, 0.5)",
    "min": "min(v)",
    "max": "max(v)",
    "sum": "fsum(v)",
    "std": "stddev_samp(v)",
    "variance": "var_samp(v)",
    "iqr": "quantile_cont(v, [0.25, 0.75])[2] - quantile_cont(v, [0.25, 0.75])[1]",
    "first": "arg_min(v, t) FILTER (v IS NOT NULL)",
    "last": "arg_max(v, t) FILTER (v IS NOT NULL)",
    "count": "count(v)",
    "days": "count(DISTINCT clock::DATE) FILTER (v IS NOT NULL)",
}
_NAMES = {"min": "minimum", "max": "maximum", "sum": "total", "std": "standard deviation", "iqr": "interquartile range"}
_DURATIONS = {"seconds": SECOND, "minutes": 60 * SECOND, "hours": HOUR, "days": DAY}
_LABELS = {
    "minute": "%Y-%m-%d %H:%M",
    "hour": "%Y-%m-%d %H:00",
    "day": "%Y-%m-%d",
    "week": "week of %Y-%m-%d",
    "month": "%B %Y",
    "year": "%Y",
}


def measure_name(measure: Measure) -> str:
    if measure.kind == "percentile":
        return f"p{measure.rank:g}"
    return _NAMES.get(measure.kind, measure.kind)


def measure_named(name: str) -> Measure | None:
    """The measure that `measure_name` calls so."""
    if name.startswith("p") and name[1:2].isdigit():
        return Measure("percentile", float(name[1:]))
    return next(
        (Measure(kind) for kind in (*_AGGREGATES, "time", "share") if measure_name(Measure(kind)) == name), None
    )


@dataclass(frozen=True)
class Group:
    label: str
    start: int  # the instant of its first sample
    samples: int
    values: tuple[float | None, ...]


@dataclass(frozen=True)
class Selection:
    """A series, less the samples that miss a threshold on it or on `condition`."""

    series: Series
    threshold: Threshold | None = None
    condition: Series | None = None
    daily: Measure | None = None  # the threshold applies to this measure of each day

    def duration_unit(self, measure: Measure) -> str:
        return measure.unit or ("days" if self.series.cadence[0] >= DAY else "hours")

    def measure(self, measures: tuple[Measure, ...]) -> tuple[float | None, ...]:
        return query(f"SELECT {self._aggregates(measures)} FROM ({self._sql(measures)})")[0]

    def times_of(self, value: float | None = None) -> tuple[int, int, int]:
        """The first and last instant of the selected samples, or of those with this value, and their number."""
        wanted = "v IS NOT NULL" if value is None else f"v = '{value!r}'::DOUBLE"
        return query(f"SELECT min(t), max(t), count(*) FROM ({self._sql(())}) WHERE {wanted}")[0]

    def per(self, period: str, measures: tuple[Measure, ...]) -> list[Group]:
        """The measures for each period of the local calendar that has samples."""
        key, label = _grouping(period)
        rows = query(
            f"SELECT {label}, start, samples, COLUMNS('^m') FROM ("
            f"SELECT {key} AS key, min(clock) AS opening, min(t) AS start, count(*) AS samples, "
            f"{self._aggregates(measures)} "
            f"FROM ({self._sql(measures)}) GROUP BY 1) ORDER BY key LIMIT {MOST_PERIODS + 1}"
        )
        if len(rows) > MOST_PERIODS:
            raise RecordingError(
                f"That is more than {MOST_PERIODS:,} {period}s. Name a shorter range or a longer period."
            )
        return [Group(row[0], row[1], row[2], row[3:]) for row in rows]

    def unit(self, measure: Measure) -> str:
        unit = self.series.channel.unit
        if measure.kind == "time":
            return self.duration_unit(measure)
        return {"count": "", "days": "", "share": "%", "variance": unit and f"({unit})²"}.get(measure.kind, unit)

    @property
    def selected(self) -> str:
        """SQL for the samples that meet the threshold, with the columns of `Series.sql`."""
        return f"SELECT t, v, n FROM ({self._sql(())}) WHERE v IS NOT NULL"

    def reduced(self, period: str, measure: Measure) -> str:
        """SQL for one value per period, timed at the period's start."""
        start = f"min(t) - epoch_us(min(clock)) + epoch_us(date_trunc('{period}', min(clock)))"
        grouped = (
            f"SELECT {start} AS t, {self._aggregate(measure)} AS v, 0 AS n FROM ({self._sql((measure,))}) AS picked"
        )
        return f"SELECT * FROM ({grouped} GROUP BY {_grouping(period)[0]}) WHERE v IS NOT NULL"

    def _aggregates(self, measures: tuple[Measure, ...]) -> str:
        # Each quantile aggregate holds every value, so all the ranks share one.
        ranks = [0.5 if measure.kind == "median" else measure.rank / 100 for measure in measures]
        aggregates = (
            f"quantile_cont(v, {ranks})[{n}]" if measure.kind in ("median", "percentile") else self._aggregate(measure)
            for n, measure in enumerate(measures, 1)
        )
        return ", ".join(f"{aggregate} AS m{n}" for n, aggregate in enumerate(aggregates))

    def _aggregate(self, measure: Measure) -> str:
        held = "coalesce(sum(held) FILTER (v IS NOT NULL), 0)"
        if measure.kind == "percentile":
            return f"quantile_cont(v, {measure.rank / 100!r})"
        if measure.kind == "time":
            return f"{held} / {_DURATIONS[self.duration_unit(measure)]}"
        if measure.kind == "share" and measure.unit == "days":
            return f"100 * {_AGGREGATES['days']} / count(DISTINCT clock::DATE)"
        if measure.kind == "share":
            return (
                f"100 * {held} / nullif(sum(held), 0)"
                if measure.unit == "time"
                else "100 * count(v) / nullif(count(*), 0)"
            )
        return _AGGREGATES[measure.kind]

    def _sql(self, measures: tuple[Measure, ...]) -> str:
        """Every sample, with `v` NULL where it misses the threshold, its `clock` time and how long it is `held`."""
        series = self.series
        rows = series.sql
        if self.daily:
            rows = (
                f"SELECT min(t) AS t, {self._aggregate(self.daily)} AS v, 0 AS n FROM ({rows}) GROUP BY "
                f"({series.local})::DATE"
            )
        held = "0"
        if any(measure.kind == "time" or measure.unit == "time" for measure in measures):
            # A sample lasts until the next one; before a gap and at the end, for the usual interval.
            step, regular = series.cadence
            interval = f"lead(t) OVER ({'ORDER BY t' if self.daily else series.order}) - t"
            held = f"CASE WHEN {interval} <= {gap_limit(series)} THEN {interval} ELSE {step} END"
            held = str(step) if regular and step >= DAY else held
        rows = f"SELECT t, v, n, {series.local} AS clock, {held} AS held FROM ({rows})"
        if not self.threshold:
            return rows
        if not self.condition:
            return f"SELECT * REPLACE (CASE WHEN {self.threshold.sql} THEN v END AS v) FROM ({rows})"
        hits = f"SELECT t, bool_and({self.threshold.sql}) AS hit FROM ({self.condition.sql}) GROUP BY t"
        return f"SELECT t, CASE WHEN hit THEN v END AS v, n, clock, held FROM ({rows}) JOIN ({hits}) USING (t)"


def gap_limit(series: Series) -> int:
    """A longer interval is a gap: half as long again as usual, or ten times if the recording is irregular."""
    step, regular = series.cadence
    return step * 3 // 2 if regular else step * 10


def _grouping(period: str) -> tuple[str, str]:
    if period == "hour of day":
        return "hour(clock)", "strftime(opening, '%H:00')"
    if period == "day of week":
        return "isodow(clock)", "dayname(opening)"
    if period in ("minute", "hour"):  # by instant, so that the hour that the clocks repeat is two hours
        key = f"t - (epoch_us(clock) - epoch_us(date_trunc('{period}', clock)))"
        return key, f"strftime(opening, '{_LABELS[period]}')"
    label = "'Q' || quarter(key) || ' ' || year(key)" if period == "quarter" else f"strftime(key, '{_LABELS[period]}')"
    return f"date_trunc('{period}', clock)", label
