"""The time to a limit."""

from dataclasses import replace
from datetime import timedelta

from pydantic import Field

from stepwell.capability.node import capability_node
from stepwell.language.times.instants import DAY, SECOND, from_micros
from stepwell.results.figures import Figure
from stepwell.results.formatting import show_duration, show_number
from stepwell.timeseries.analysis.findings import described
from stepwell.timeseries.capabilities.studies import Study, StudyFindings, StudyParameters
from stepwell.timeseries.output.panels import panel_of
from stepwell.timeseries.query.model import Formula
from stepwell.timeseries.query.scope import Scope

_SLICES = 4000


@capability_node
class Forecast(Study):
    name = "forecast"
    description = "Forecast when a trend reaches a level"
    examples = ["when will it reach the limit"]

    class Parameters(StudyParameters):
        of: Formula
        level: float = Field(description="In the channel's unit")

    def run(self, scope: Scope) -> StudyFindings:
        from stepwell.timeseries.analysis.samples import one_curve, samples_of
        from stepwell.timeseries.analysis.trend import HORIZON, trend_to

        given = self.given(self.Parameters)
        curve = one_curve(scope, given.of)
        trend = trend_to(*samples_of(curve, _SLICES), given.level)
        start, end, level = trend.times[0], trend.times[-1], show_number(given.level, curve.unit)

        def date(instant: float) -> Figure:
            moment = from_micros(int(instant) // (60 * SECOND) * 60 * SECOND, scope.zone)
            return Figure(moment.date() if max(end, trend.crossing or end) - start > 7 * DAY else moment)

        found = StudyFindings(value=trend.crossing and (trend.crossing - end) / DAY, about=described(scope, [given.of]))
        if trend.crossing and trend.earliest:
            between = f"{date(trend.earliest)} {f'to {date(trend.latest)}' if trend.latest else 'or any time later'}"
            said = f"{trend.outlook} {level} on {date(trend.crossing)} (interval: {between})"
            label = f"{curve.name} {trend.outlook} {level}"
            found.figures = [replace(date(trend.crossing), label=label, note=f"interval: {between}")]
            if (left := trend.crossing - end) > 0:
                wait = f"{left / DAY:.0f} days" if left > 7 * DAY else show_duration(left // (60 * SECOND) * 60)
                said += f", {wait} after the last sample"
                found.figures.append(Figure(timedelta(microseconds=left), label="after the last sample", text=wait))
        else:
            said = {
                "too few": "has too few samples in its present cycle to show a trend",
                "no trend": "has no trend in its present cycle",
                "away": f"is {'above' if trend.slope > 0 else 'below'} {level} and moving away from it",
                "too far": f"does not reach {level} within {HORIZON} times the length of its present cycle",
            }[trend.outlook] + ", so there is no date"
        panel = panel_of(curve, 300)
        panel.levels = [given.level]
        if trend.path is not None:
            path = trend.path[
                :, trend.path[0] <= max(end, min(trend.latest or 1e300, 2 * (trend.crossing or 0) - start))
            ]
            path = path[:, :: path.shape[1] // 200 + 1]
            panel.lines["trend"] = [(t, y) for t, y, _, _ in path.T.tolist()]
            panel.band = [(t, low, high) for t, _, low, high in path.T.tolist()]
        pace = f"{show_number(trend.slope * DAY, curve.unit)} per day" + " at present; it bends" * trend.is_bent
        found.answer, found.panels = f"{curve.name} {said}", [panel]
        found.method = {
            "trend": pace if trend.slope else "",
            "present cycle": f"{date(start)} to {date(end)}, when it read {show_number(trend.values[-1], curve.unit)}",
            "method": "least squares on the samples since the last lasting jump, without stops and spikes. "
            "The interval is where the 95% prediction band meets the level, if the trend goes on",
        }
        return found
