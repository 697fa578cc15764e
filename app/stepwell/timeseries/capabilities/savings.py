"""Savings against a baseline, and the change from before to after."""

from typing import TYPE_CHECKING

from pydantic import Field

from stepwell.capability.node import capability_node
from stepwell.language.times.instants import DAY, HOUR, SECOND, to_micros
from stepwell.language.times.intervals import Interval
from stepwell.results.figures import Figure
from stepwell.results.formatting import brief_number, show_number
from stepwell.timeseries import units
from stepwell.timeseries.analysis.findings import described
from stepwell.timeseries.capabilities.studies import Study, StudyFindings, StudyParameters
from stepwell.timeseries.output.panels import Panel
from stepwell.timeseries.problems import QueryError, RecordingError, in_field
from stepwell.timeseries.query.curves import Curve
from stepwell.timeseries.query.model import Formula, Query
from stepwell.timeseries.query.result import split
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.selection import Prepared

if TYPE_CHECKING:
    from stepwell.timeseries.analysis.baseline import BaselineChange, Period

_MOST_CV, _LEAST_R2 = 0.25, 0.5
_MOST_OUTSIDE = 0.01
_PERIODS = {"minute": 60 * SECOND, "10min": 600 * SECOND, "hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 31 * DAY}


@capability_node
class CompareToBaseline(Study):
    name = "compare_to_baseline"
    description = "The change or saving since a baseline, against the usual variation"
    examples = ["did the retrofit pay off"]

    class Parameters(StudyParameters):
        of: Formula
        against: Formula = Field("", description="To allow for, such as weather")
        baseline: str = Field(description="A time range")
        during: str = Field("", description="By default all after it")

    def run(self, scope: Scope) -> StudyFindings:
        from stepwell.timeseries.analysis.baseline import change_from
        from stepwell.timeseries.analysis.samples import one_curve

        given = self.given(self.Parameters)
        with in_field("of"):
            curves = [one_curve(scope, given.of, as_rate=True)]
        with in_field("against"):
            curves += [one_curve(scope, given.against, as_rate=True)] if given.against else []
        if any(one.kind == "angle" for one in curves):
            raise QueryError("An angle has no change in percent. Compare its `mean` in two ranges with `analyze`.")
        before, after = _ranges(scope, given.of, given.baseline, given.during)
        per = _period(curves, before)
        base, later = (_means(scope, curves, span, per) for span in (before, after))
        change, curve = change_from(base, later), curves[0]
        expected, difference, reach = float(change.expected.mean()), change.difference, change.reach
        # A percentage of a level that is about zero, or of degrees on a scale, says little by itself.
        percent = 100 / abs(expected) if abs(expected) > max(reach, 1e-12) else None
        amount = "+" * (difference > 0) + show_number(difference, curve.unit)
        size = f"{amount} (interval: {show_number(difference - reach)} to {show_number(difference + reach)})"
        said, figures = size, [Figure(difference, curve.unit, "change in the mean", note=f"± {brief_number(reach)}")]
        if percent:
            low, high = ((difference + side * reach) * percent for side in (-1, 1))
            digits = 1 if reach * percent >= 0.1 else 2
            ratio, interval = (
                f"{difference * percent:+.{digits}f}%",
                f"interval: {low:+.{digits}f}% to {high:+.{digits}f}%",
            )
            said = f"{ratio} ({interval})"
            figures.insert(0, Figure(difference * percent, "%", "against the baseline", note=interval, text=ratio))
            said += f", or {amount}," * (units.quantity_of(curve.unit) == "temperature")
        allowed = " and ".join(filter(None, [given.against, change.cycle and f"the {change.cycle}"]))
        cv = change.rmse / (abs(float(base.values.mean())) or 1)
        verdict = "larger than" if abs(difference) > reach + 1e-9 * abs(expected) else "within"
        first = f"{given.of} changed by {said} against its baseline{f', allowing for {allowed}' * bool(allowed)}"
        found = StudyFindings(answer=f"{first}: {verdict} the usual variation", value=percent and difference * percent)
        found.headline, found.figures = f"The change in {given.of} is {verdict} the usual variation", figures
        found.about = described(scope, [given.of])
        found.method = {
            "change in the mean": f"{size}, from an expected {show_number(expected, curve.unit)}",
            "plain comparison": f"a mean of {show_number(base.values.mean(), curve.unit)} in {before.label}, and "
            f"{show_number(later.values.mean(), curve.unit)} in {after.label}"
            + (
                f" ({(later.values.mean() - mean) / abs(mean):+.1%})"
                if percent and (mean := base.values.mean())
                else ""
            ),
            "fit": f"CV(RMSE) {cv:.1%} and R² {change.r2:.3f}, on {len(base.values)} means per {per}" * bool(allowed),
            "method": "what was measured, less what a least-squares model of the baseline expects. The interval is "
            "of 95%, and allows for days that resemble their neighbours",
        }
        if change.drifts:
            found.note(
                "it was drifting within the baseline, so some of the change may be that drift", "caution", "warning"
            )
        if units.quantity_of(curve.unit) == "power" and verdict != "within":
            energy, label = (
                abs(difference) * len(later.values) * _PERIODS[per] / HOUR,
                "energy saved" if difference < 0 else "extra energy",
            )
            found.figures.append(total := Figure(energy, f"{curve.unit}h", label, note="over the time with data"))
            found.method[label] = f"{total}, {total.note}"
        if base.driver is not None and later.driver is not None:
            if cv > _MOST_CV or change.r2 < _LEAST_R2:
                found.answer += ". The baseline's fit is poor, so do not rely on it"
                found.note("The baseline's fit is poor, so do not rely on it", "caution", "warning")
            least, most = base.driver.min(), base.driver.max()
            if (outside := ((later.driver < least) | (later.driver > most)).mean()) > _MOST_OUTSIDE:
                found.answer += f". {given.against} went outside the baseline's range"
                found.note(
                    f"for {outside:.0%} of the time, {given.against} was outside the baseline's {show_number(least)} "
                    f"to {show_number(most, curves[1].unit)}. The interval holds only if the model does there",
                    "extrapolated",
                    "warning",
                )
        found.panels = _panels(curves, base, later, change)
        return found


def _ranges(scope: Scope, of: str, baseline: str, during: str) -> tuple[Interval, Interval]:
    channels = Prepared(Query(of=[of]), scope).channels
    with in_field("baseline"):
        (before,) = scope.ranges([baseline], channels)
    with in_field("during"):
        after = scope.ranges([baseline, during], channels)[1] if during else Interval(before.end)
        if before.overlaps(after):
            raise QueryError(f"The baseline ({before.label}) overlaps {after.label}. Give two separate ranges.")
    return before, after


def _period(curves: list[Curve], baseline: Interval) -> str:
    """Hours, unless the samples lie further apart or the baseline is short."""
    low, high = curves[0].series.extent
    length = (to_micros(baseline.end) if baseline.end else high) - (
        to_micros(baseline.start) if baseline.start else low
    )
    step = max(0 if one.series.holds else one.series.timing.step for one in curves)
    least = max(0.95 * step, min(HOUR, length / 48))
    return next((name for name, size in _PERIODS.items() if size >= least), "month")


def _means(scope: Scope, curves: list[Curve], span: Interval, per: str) -> "Period":
    import numpy as np

    from stepwell.timeseries.analysis.baseline import FEWEST, Period

    query = Query(measure=["mean"], during=[span.phrase], per=per)
    rows = [row for one in curves for row in answer(query.as_query(of=[one.name]), scope).rows if row.value is not None]
    whole = [own for own in split(rows, lambda row: row.during) if len(own) == len(curves)]
    if len(whole) < FEWEST * len(curves):
        raise RecordingError(f"{span.label} has too little data: {len(whole)} means per {per}. Give a longer range.")
    columns = np.array([[row.value for row in own] for own in whole]).T
    return Period([own[0].start for own in whole if own[0].start], *columns)


def _panels(curves: list[Curve], base: "Period", later: "Period", change: "BaselineChange") -> list[Panel]:
    import numpy as np

    from stepwell.timeseries.analysis.regression import block_means

    name, unit, zone = curves[0].name, curves[0].unit, curves[0].series.zone
    times = np.array([to_micros(one) for one in [*base.starts, *later.starts]], dtype=np.float64)
    by_day = len(times) > 14 * 24
    blocks = np.array([one.toordinal() for one in [*base.starts, *later.starts]]) if by_day else times
    sides = {"measured": (base.values, later.values), "baseline's model": (change.fitted, change.expected)}
    lines = {
        label: list(zip(*(block_means(one, blocks).tolist() for one in (times, np.concatenate(parts))), strict=True))
        for label, parts in sides.items()
    }
    shaded = [(to_micros(base.starts[0]), to_micros(base.starts[-1]))]
    panels = [
        Panel(
            f"{'daily mean ' * by_day}{name}, and its model",
            lines,
            zone,
            shaded=shaded,
            shading="the baseline",
            unit=unit,
        )
    ]
    if base.driver is not None and later.driver is not None:
        dots = {
            "baseline": zip(base.driver, base.values, strict=True),
            "later": zip(later.driver, later.values, strict=True),
        }
        lines = {label: list(pairs)[:: len(times) // 5000 + 1] for label, pairs in dots.items()}
        panels.append(
            Panel(f"{name} against {curves[1].name}", lines, zone, "number", "dots", curves[1].name, unit=unit)
        )
    return panels
