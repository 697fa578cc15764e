"""Answer a question about one or more series."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, median

from stepwell.timeseries.findings import MOST_ROWS, Figure, Findings, table, whose
from stepwell.timeseries.measuring import Group, Selection, measure_name
from stepwell.timeseries.numerals import ordinal, plural, show_number
from stepwell.timeseries.problems import RecordingError, Unclear
from stepwell.timeseries.questions import COUNTING, Measure, Question, Threshold
from stepwell.timeseries.series import Series
from stepwell.timeseries.settling import recorded_unit, settle, with_earlier_measures
from stepwell.timeseries.vocabulary import concepts

MOST_IN_A_LINE = 12


def compute(question: Question, series: Sequence[Series], earlier: Sequence[Figure] = ()) -> Findings:
    """The measures of each series. Raises `Unclear` if the question has several readings for this data.

    `earlier` are the figures of the last turn, whose measure a follow-up may mean to keep.
    """
    question = with_earlier_measures(question, series, earlier)
    findings = Findings()
    condition = question.threshold.channel if question.threshold else ""
    measured = [one for one in series if one.channel.name != condition] or series
    plain: dict[str, list[tuple[Series, Figure, str]]] = defaultdict(list)
    for one in measured:
        asked, selection = settle(question, one, series)
        suffix = whose(one, measured)
        _describe_selection(asked, selection, findings, suffix)
        if asked.period:
            _per_period(asked, selection, findings, suffix, findings.which_range(one, measured))
            continue
        for measure, value in zip(asked.measures, selection.measure(asked.measures), strict=True):
            figure = Figure(one.channel.name, one.label, measure_name(measure), value, selection.unit(measure))
            findings.figures.append(figure)
            time = _time_of(measure, value, selection, findings, suffix, asked.when)
            plain[_title(measure, selection)].append((one, figure, time))
    _state(plain, question, measured, findings)
    return findings


def _show(value: float | None, unit: str = "") -> str:
    return "none" if value is None else show_number(value, unit)


def _title(measure: Measure, selection: Selection) -> str:
    """What a value is, with no digits but those of the channel's name."""
    name, threshold = selection.series.channel.name, selection.threshold
    name = f"daily {measure_name(selection.daily)} {name}" if selection.daily else name
    past = f" {threshold.direction} the threshold" if threshold else ""
    past = f" with {threshold.channel}{past}" if threshold and threshold.channel else past
    match measure.kind:
        case "count":
            return f"samples of {name}{past}"
        case "time" | "days":
            return f"{measure.kind} with {name}{past}"
        case "share":
            return f"share of {measure.unit or 'samples'} with {name}{past}"
        case "percentile":
            rank = f"{ordinal(int(measure.rank))} " if measure.rank in range(1, 100) else ""
            return f"{rank}percentile of {name}{past}"
        case "value":
            return name
    return f"{measure_name(measure)} {name}{past}"


def _describe_selection(asked: Question, selection: Selection, findings: Findings, suffix: str) -> None:
    series, threshold = selection.series, selection.threshold
    subject = (selection.condition or series).channel
    if threshold:
        _check_direction(threshold, selection.condition or series)
        findings.details["threshold"] = f"{threshold.channel} {threshold}".strip()
        first, last, count = selection.times_of()
        if selection.condition and selection.measure((Measure("share"),))[0] is None:
            raise RecordingError(f"{series.channel.name} and {subject.name} have no sample times in common.")
        span = f", first at {series.show(first)}, last at {series.show(last)}" if count else ""
        findings.details[f"selected{suffix}"] = plural(count, "day" if selection.daily else "sample") + span
        if asked.when and count and all(measure.kind in COUNTING for measure in asked.measures):
            findings.answers.append(span.removeprefix(", "))
        if threshold.unit and not recorded_unit(subject) and not count and not threshold.unit.lower().startswith("deg"):
            raise Unclear(
                f"No sample is {threshold}, but {subject.name} has no stated unit. Can you ask without the unit?"
            )
    if threshold and threshold.unit and not recorded_unit(subject):
        findings.details["caution"] = (
            f"{subject.name} has no stated unit; its values were taken to be in {threshold.unit}"
        )
    words = set(concepts(series.channel.label))
    angle = words & {"direction", "heading", "azimuth", "bearing", "yaw"} or {"nacelle", "position"} <= words
    if angle and Measure("mean") in asked.measures and not threshold and not asked.period:
        circular = "(degrees(atan2(avg(sin(radians(v))), avg(cos(radians(v))))) + 360) % 360"
        value = series.query(f"SELECT {circular} FROM samples")[0][0]
        findings.details[f"circular mean{suffix}"] = f"{show_number(value)}, if these are compass degrees"


def _check_direction(threshold: Threshold, series: Series) -> None:
    """Zero, or a level that most samples are above, may as well be hit from above."""
    above = f"SELECT coalesce(avg(({threshold.sql})::INT), 0) FROM samples"
    if threshold.presumed and (threshold.level <= 0 or series.query(above)[0][0] > 0.5):
        level = f"{threshold.level:.12g}"
        raise Unclear(f"Do you mean above or below {level}? Ask again with “above {level}” or “below {level}”.")


def _time_of(
    measure: Measure, value: float | None, selection: Selection, findings: Findings, suffix: str, asked: bool
) -> str:
    """When a value was recorded, if it is one sample's: for the first line if that was `asked`, else a detail."""
    if value is None or measure.kind not in ("min", "max", "first", "last"):
        return ""
    first, last, count = selection.times_of(value if measure.kind in ("min", "max") else None)
    time = selection.series.show(last if measure.kind == "last" else first)
    if count > 1 and measure.kind in ("min", "max"):
        findings.details[f"time of {measure_name(measure)}{suffix}"] = f"{time}, the first of {count} equal samples"
    elif not asked:
        findings.details[f"time of {measure_name(measure)}{suffix}"] = time
    return f" at {time}" if asked else ""


def _state(
    plain: dict[str, list[tuple[Series, Figure, str]]], question: Question, among: Sequence[Series], findings: Findings
) -> None:
    stated = [entry for entries in plain.values() for entry in entries]
    lines = [
        f"{title}: "
        + ", ".join(
            _show(figure.value, figure.unit) + time + findings.which_range(one, among) for one, figure, time in entries
        )
        for title, entries in plain.items()
    ]
    if ranks := [figure.measure[1:] for _, figure, _ in stated if re.fullmatch(r"p[\d.]+", figure.measure)]:
        findings.details["percentile"] = ", ".join(dict.fromkeys(ranks)) + " (interpolated linearly)"
    if len(stated) == 2 and (question.compare or len(among) == 2):
        (one, a, _), (other, b, _) = stated
        if (
            a.value is not None
            and b.value is not None
            and a.unit == b.unit
            and (question.compare or a.channel == b.channel)
        ):
            higher = (one, a) if a.value >= b.value else (other, b)
            who = f"{higher[1].measure} {higher[1].channel}{findings.which_range(higher[0], among)}"
            gap = _show(abs(a.value - b.value), a.unit) + (f" ({who} is higher)" if a.value != b.value else "")
            if question.difference:
                findings.figures.append(
                    Figure(a.channel, f"{a.range} less {b.range}", "difference", a.value - b.value, a.unit)
                )
                lines.insert(0, f"difference: {gap}")
            else:
                findings.details["difference"] = gap
    findings.answers += lines


def _per_period(asked: Question, selection: Selection, findings: Findings, suffix: str, qualifier: str) -> None:
    series, period = selection.series, asked.period
    groups = selection.per(period, asked.measures)
    for n, measure in enumerate(asked.measures):
        title, unit = f"{_title(measure, selection)} per {period}", selection.unit(measure)
        values = [(group, value) for group in groups if (value := group.values[n]) is not None]
        if asked.outer and values:
            name = measure_name(Measure(asked.outer))
            value, where = _over_periods(asked, values, findings, suffix)
            findings.answers.append(f"{name} of the {title}{qualifier}: {_show(value, unit)}{where}")
            findings.figures.append(Figure(series.channel.name, series.label, f"{name} of the {title}", value, unit))
            continue
        findings.figures += [
            Figure(series.channel.name, group.label, measure_name(measure), value, unit)
            for group, value in values[:MOST_ROWS]
        ]
        listed = ", ".join(_show(group.values[n]) for group in groups) + f" {unit}".rstrip()
        findings.answers.append(f"{title}{qualifier}: {listed if len(groups) <= MOST_IN_A_LINE else 'see the table'}")
    if not asked.outer:
        names = [measure_name(measure) for measure in asked.measures]
        rows = [[group.label, *map(_show, group.values), str(group.samples)] for group in groups]
        more = f"; “export the {names[0]} per {period}” gives them all" if len(rows) > MOST_ROWS else ""
        findings.details[f"per {period}{suffix}"] = table([[period, *names, "samples"], *rows]) + more


def _over_periods(
    asked: Question, values: list[tuple[Group, float]], findings: Findings, suffix: str
) -> tuple[float, str]:
    if asked.outer in ("mean", "median"):
        findings.details[f"periods{suffix}"] = plural(len(values), asked.period) + " with samples"
        numbers = [value for _, value in values]
        return fmean(numbers) if asked.outer == "mean" else median(numbers), ""
    group, value = (max if asked.outer == "max" else min)(values, key=lambda pair: pair[1])
    ties = sum(other == value for _, other in values)
    tied = f", the first of {ties} that are equal" if ties > 1 else ""
    findings.details[f"{asked.period}{suffix}"] = f"{group.label} ({plural(group.samples, 'sample')}){tied}"
    return value, f" in {group.label}" if asked.which or asked.when else ""
