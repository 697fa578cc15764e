"""Trend, correlation, gaps and anomalies."""

import re
from collections.abc import Sequence
from itertools import combinations

from stepwell.timeseries.curves import Curve
from stepwell.timeseries.engine import query
from stepwell.timeseries.findings import Figure, Findings, table, whose
from stepwell.timeseries.measuring import gap_limit
from stepwell.timeseries.numerals import plural, show_number
from stepwell.timeseries.problems import RecordingError, Unclear
from stepwell.timeseries.qualifiers import refuse_qualifiers
from stepwell.timeseries.series import Series
from stepwell.timeseries.terms import LEVELS
from stepwell.timeseries.wording import Wording
from stepwell.timeseries.zones import DAY, HOUR, show_duration

OUTLYING = 3.5  # robust standard deviations from the median: Iglewicz and Hoaglin's modified z-score
SUDDEN = 10  # robust standard deviations from the neighbouring samples
SAME_EPISODE = 12  # usual intervals
SHOWN = 10
_NOT_FOR_LISTS = (*LEVELS, "per", "periodic", "which", "share", "days", "min")


def fit_trends(curves: Sequence[Curve]) -> Findings:
    """The least-squares line through each curve."""
    findings, among = Findings(), [curve.series for curve in curves]
    for curve in curves:
        series = curve.series
        days = f"(t - {series.bounds[0]}) / {DAY}"
        count, slope, fit, length = query(
            f"SELECT count(*), regr_slope(v, {days}), regr_r2(v, {days}), (max(t) - min(t)) / {DAY} FROM ({curve.sql})"
        )[0]
        if count < 3 or not length:
            raise RecordingError(f"A trend needs three points, and {curve.name} has {count} in {series.label}.")
        per, size = ("hour", HOUR / DAY) if length < 2 else ("day", 1) if length < 730 else ("year", 365.25)
        unit, suffix = f"{curve.unit} per {per}".strip(), whose(series, among)
        direction = "rising" if slope > 0 else "falling" if slope < 0 else "level"
        findings.answers.append(
            f"trend of {curve.name}{findings.which_range(series, among)}: {show_number(slope * size, unit)} "
            f"({direction})"
        )
        findings.figures.append(Figure(curve.name, series.label, "trend", slope * size, unit))
        weak = ", so the line says little" if slope and fit < 0.1 else ""
        findings.details[f"fit{suffix}"] = (
            f"a least-squares line changes by {show_number(slope * length, curve.unit)} over the range, "
            f"and explains {fit if slope else 0:.0%} of the variance{weak}"
        )
    return findings


def correlate(curves: Sequence[Curve]) -> Findings:
    """Pearson's r for each pair of channels in each range, over the times at which both have a sample."""
    findings = Findings()
    pairs = [(a, b) for a, b in combinations(curves, 2) if a.series.label == b.series.label]
    if not pairs:
        raise Unclear("A correlation needs two channels. Can you ask again, naming both?")
    for a, b in pairs:
        count, r = query(f"SELECT count(x + y), corr(x, y) FROM {_paired(a, b)}")[0]
        names = f"{a.name} and {b.name}"
        if count < 3:
            raise RecordingError(
                f"{names} have {plural(count, 'sample time')} in common. Correlate their hourly means."
            )
        if r is None or r != r:
            raise RecordingError(f"{names} have no correlation in {a.series.label}: one of them never changes.")
        findings.answers.append(
            f"correlation of {names}{findings.which_range(a.series, [curve.series for curve in curves])}: "
            f"{show_number(r)}"
        )
        findings.figures.append(Figure(names, a.series.label, "correlation", r))
        findings.details[f"{names} in {a.series.label}"] = f"Pearson's r over {count} common times"
    return findings


def _paired(a: Curve, b: Curve) -> str:
    """SQL for x and y side by side: row by row within one table, else by time."""
    places = [[(part.table, part.key) for part in curve.series.channel.parts] for curve in (a, b)]
    if places[0] == places[1] and len(places[0]) == 1 and (a.sql, b.sql) == (a.series.sql, b.series.sql):
        return f"(SELECT v AS x FROM ({a.series.rows})) POSITIONAL JOIN (SELECT v AS y FROM ({b.series.rows}))"
    x, y = (f"(SELECT t, avg(v) AS {name} FROM ({curve.sql}) GROUP BY t)" for name, curve in (("x", a), ("y", b)))
    return f"{x} JOIN {y} USING (t)"


def list_gaps(wording: Wording, among: Sequence[Series]) -> Findings:
    """Intervals between samples that are longer than usual: their number, the longest, or the samples missing."""
    refuse_qualifiers(wording, *_NOT_FOR_LISTS)
    findings, longest = Findings(), any("longest" in term.groups for term in wording.terms)
    only_missing = all(term.text.lower() == "missing" for term in wording.terms if term.rule == "gaps")
    missing = only_missing and bool(re.search(r"how m|number|count|samples", wording.text, re.I))
    for series in among:
        name, suffix, limit = series.channel.name, whose(series, among), gap_limit(series)
        title = name + findings.which_range(series, among)
        intervals = f"SELECT t, lead(t) OVER ({series.order}) - t AS length FROM samples"
        gaps = series.query(
            f"SELECT t, length, count(*) OVER () FROM ({intervals}) WHERE length > {limit} ORDER BY length DESC, t "
            f"LIMIT {SHOWN}"
        )
        count, lost = gaps[0][2] if gaps else 0, series.census().missing
        findings.figures.append(Figure(name, series.label, "gaps", count))
        if longest and gaps:
            findings.answers.append(f"longest gap in {title}: {show_number(gaps[0][1] / HOUR, 'hours')}")
        elif missing:
            findings.answers.append(f"missing samples of {title}: {lost}")
        else:
            edges = " (but samples are missing at an end of the range)" if lost and not count else ""
            findings.answers.append(f"gaps in {title}: {count}{edges}")
        findings.details[f"gap{suffix}"] = (
            f"more than {show_duration(limit)} between samples; the usual interval is "
            f"{show_duration(series.cadence[0])}"
        )
        if gaps:
            rows = [[series.show(t), series.show(t + length), show_duration(length)] for t, length, _ in gaps]
            findings.details[f"longest gaps{suffix}"] = table([["last sample", "next sample", "apart"], *rows])
    return findings


def anomalous_episodes(series: Series) -> list[tuple[int, int, float, float]]:
    """The first and last instants, the most extreme value and its score, for each run of anomalies; strongest first.

    The baseline is the whole channel, so that a range which is unusual throughout is still found.
    """
    whole = Series(series.channel, series.zone)
    # The median of five, from lags that DuckDB can stream.
    a, b, c, d = (f"{side}(v, {n}) OVER ({series.order})" for side in ("lag", "lead") for n in (1, 2))
    neighbours = f"SELECT t, v, {a} AS a, {b} AS b, {c} AS c, {d} AS d FROM samples"
    low, high = "greatest(least(a, b), least(c, d))", "least(greatest(a, b), greatest(c, d))"
    around = f"greatest(least({low}, {high}), least(greatest({low}, {high}), v))"
    centre, spread = _robust(whole, "SELECT v AS x FROM samples")
    _, roughness = _robust(whole, f"SELECT v - lag(v) OVER ({whole.order}) AS x FROM samples")
    if not spread:
        return []
    level, jump = f"abs(v - ({centre!r})) / {spread!r}", f"abs(v - {around}) / {roughness or spread!r}"
    flagged = (
        f"SELECT t, v, greatest(level / {OUTLYING}, jump / {SUDDEN}) AS score "
        f"FROM (SELECT t, v, {level} AS level, {jump} AS jump FROM ({neighbours})) WHERE score > 1"
    )
    opens = (
        f"SELECT *, coalesce(t - lag(t) OVER (ORDER BY t) > {SAME_EPISODE * series.cadence[0]}, true) AS opens FROM "
        f"({flagged})"
    )
    numbered = f"SELECT *, sum(opens::INT) OVER (ORDER BY t) AS episode FROM ({opens})"
    return series.query(
        f"SELECT min(t), max(t), arg_max(v, score), max(score) FROM ({numbered}) GROUP BY episode ORDER BY 4 DESC, 1"
    )


def _robust(series: Series, values: str) -> tuple[float, float]:
    """The median, and a standard deviation that outliers do not inflate."""
    centre = series.query(f"SELECT coalesce(median(x), 0) FROM ({values})")[0][0]
    distance = f"abs(x - '{centre!r}'::DOUBLE)"
    typical, mean = series.query(f"SELECT median({distance}), coalesce(avg({distance}), 0) FROM ({values})")[0]
    return centre, 1.4826 * typical if typical else 1.2533 * mean  # the latter where most samples are one value


def list_anomalies(wording: Wording, among: Sequence[Series]) -> Findings:
    refuse_qualifiers(wording, *_NOT_FOR_LISTS)
    findings = Findings()
    for series in among:
        episodes = anomalous_episodes(series)
        findings.answers.append(
            f"anomalous episodes in {series.channel.name}{findings.which_range(series, among)}: {len(episodes)}"
        )
        findings.figures.append(Figure(series.channel.name, series.label, "anomalous episodes", len(episodes)))
        if episodes:
            rows = [
                [series.show(first), series.show(last), show_number(value), f"{score:.1f}"]
                for first, last, value, score in episodes[:SHOWN]
            ]
            findings.details[f"strongest{whose(series, among)}"] = table([["from", "to", "extreme", "score"], *rows])
    findings.details["method"] = (
        f"a sample scores above 1 if it is {OUTLYING} robust standard deviations from the channel's median, "
        f"or {SUDDEN} usual changes from its neighbours; unusual need not mean faulty"
    )
    return findings
