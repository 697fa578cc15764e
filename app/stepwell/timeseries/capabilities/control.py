"""Process control: a control chart, and the search for oscillation in a loop."""

import math
from datetime import timedelta
from statistics import median
from typing import Any

from pydantic import Field

from stepwell.capability.node import capability_node
from stepwell.language.times.instants import SECOND, from_micros
from stepwell.results.figures import Figure, Table
from stepwell.results.formatting import plural, show_duration, show_number
from stepwell.timeseries.analysis.findings import described
from stepwell.timeseries.capabilities.studies import Study, StudyFindings, StudyParameters
from stepwell.timeseries.output.panels import panel_of
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.query.model import Formula, Query
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope

_FEWEST, _ADVISED = 5, 20


def _second(instant: float, scope: Scope) -> Figure:
    return Figure(from_micros(int(instant) // SECOND * SECOND, scope.zone))


@capability_node
class ControlChart(Study):
    name = "control_chart"
    description = "A control chart (SPC) with run rules and Cpk"
    examples = ["is it in statistical control"]

    class Parameters(StudyParameters):
        of: Formula
        baseline: str = Field("", description="A range for the limits")
        during: str = ""

    def run(self, scope: Scope) -> StudyFindings:
        from stepwell.timeseries.analysis.control import RULES, centre_and_sigma
        from stepwell.timeseries.analysis.regression import independent_share
        from stepwell.timeseries.analysis.samples import one_curve, samples_of

        given = self.given(self.Parameters)
        curve = one_curve(scope, given.of, given.during, as_rate=True)
        base = one_curve(scope, given.of, given.baseline, as_rate=True) if given.baseline else curve
        (times, values), (_, usual) = samples_of(curve), samples_of(base)
        if len(usual) < _FEWEST or usual.min() == usual.max():
            raise RecordingError(
                f"Limits need {_FEWEST} samples that vary, and {base.series.label} does not have them."
            )
        centre, sigma = centre_and_sigma(usual)
        levels, broken = [centre - 3 * sigma, centre, centre + 3 * sigma], {}
        table: list[dict[str, Any]] = []
        for rule in RULES:
            places = broken[rule] = rule.broken_at((values - centre) / sigma)
            ends = {side: _second(times[places[at]], scope) for side, at in (("first", 0), ("last", -1)) if len(places)}
            chance = round(rule.chance * len(values), 1)
            table.append({"rule": rule.name, "samples": len(places), "expected by chance": chance, **ends})
        beyond, *runs = broken.values()
        in_runs = {int(at) for places in runs for at in places}
        low, middle = map(show_number, levels[:2])
        found = StudyFindings(
            value=len(beyond), title=f"control chart of {curve.name}", about=described(scope, [given.of])
        )
        found.answer = (
            f"{curve.name}: {len(beyond)} of {plural(len(values), 'sample')} beyond the control limits of {low} and "
            f"{show_number(levels[2], curve.unit)}, and {len(in_runs)} that break a run rule"
        )
        among = f"of {plural(len(values), 'sample')}"
        found.figures = [
            Figure(len(beyond), "", "beyond the control limits", "alarm" if len(beyond) else "fine", among),
            Figure(len(in_runs), "", "break a run rule", "warning" if in_runs else "fine", among),
        ]
        if scope.limits_of(curve.name).levels:
            indices = answer(Query(of=[given.of], measure=["cpk", "ppk"], during=[given.during]), scope).rows
            found.answer += "; " + ", ".join(f"{row.measure.title()} {row.value or math.nan:.2f}" for row in indices)
            found.figures += [Figure(row.value and round(row.value, 2), label=row.measure.title()) for row in indices]
        found.tables = [Table.of("rules", table)]
        found.method = {
            "limits": f"{middle} ± 3 × {show_number(sigma, curve.unit)}, from {plural(len(usual), 'sample')} in "
            f"{base.series.label}. Sigma is the mean moving range divided by 1.128",
        }
        found.note(
            f"limits from fewer than {_ADVISED} samples are rough" * (len(usual) < _ADVISED), "caution", "warning"
        )
        if independent_share(usual) < 1 / 3:
            narrow = "in the baseline each sample follows the one before, so the limits are too narrow for it"
            found.note(narrow, "caution", "warning")
        panel = panel_of(curve, 300)
        marked = sorted(in_runs | set(beyond.tolist()))
        panel.levels, panel.marks = levels, [(times[at], values[at]) for at in marked[:: len(marked) // 5000 + 1]]
        found.panels = [panel]
        return found


@capability_node
class FindOscillation(Study):
    name = "find_oscillation"
    description = "Find when a control loop oscillates, and the period"
    examples = ["is the loop hunting"]

    class Parameters(StudyParameters):
        of: Formula = Field(description="Its error: pv - sp")
        per: Formula = Field("", description="A batch's id")
        during: str = ""

    def run(self, scope: Scope) -> StudyFindings:
        from stepwell.timeseries.analysis.oscillation import CYCLES, SHARE, WINDOW, oscillations
        from stepwell.timeseries.analysis.samples import one_curve, samples_of, states_at

        given = self.given(self.Parameters)
        curve = one_curve(scope, given.of, given.during, as_rate=True)
        times, values = samples_of(curve)
        if len(set(times)) < WINDOW:
            raise RecordingError(f"That needs {WINDOW} samples, and {curve.series.label} has {len(times)}.")
        spells, panel = oscillations(times, values), panel_of(curve, 300)
        method = f"a stretch oscillates if one sine explains {SHARE:.0%} of its variance over {CYCLES} cycles or more"
        found = StudyFindings(method={"method": method}, panels=[panel])
        if not spells:
            found.headline, found.level = f"{curve.name} has no steady oscillation", "fine"
            return found
        table: list[dict[str, Any]] = [
            {
                "start": _second(one.start, scope),
                "end": _second(one.end, scope),
                "period": _period(one.period),
                "amplitude": Figure(float(f"{one.amplitude:.2g}"), curve.unit),
            }
            for one in spells
        ]
        if given.per:  # by a cycle inside each edge, since the edges are rough
            inside = [time for one in spells for time in (one.start + one.period, one.end - one.period)]
            states = states_at(scope, given.per, given.of, inside)
            for row, edges in zip(table, zip(states[::2], states[1::2], strict=True), strict=True):
                row[given.per] = " to ".join(dict.fromkeys(filter(None, edges)))
        # Loops may swing at several periods. The first line is about the one that fills the most cycles.
        cycles = {one.period: (one.end - one.start) / one.period for one in spells}
        main = max(cycles, key=lambda own: sum(count for other, count in cycles.items() if 0.8 < other / own < 1.25))
        alike = [at for at, one in enumerate(spells) if 0.8 < one.period / main < 1.25]
        period, first, last = median(spells[at].period for at in alike), table[alike[0]], table[alike[-1]]
        names = [str(row.get(given.per, "")).split(" to ")[side] for row, side in ((first, 0), (last, -1))]
        start, end = (f"{n} ({t})" if n else t for n, t in zip(names, (first["start"], last["end"]), strict=True))
        said = f"{curve.name} oscillates with a period of {_period(period)}, from {start} to {end}"
        said += f", in {plural(len(alike), 'spell')}" + "; the table has other periods too" * (len(alike) < len(spells))
        panel.shaded = [(int(one.start), int(one.end)) for one in spells]
        panel.shading = "it oscillates"
        close = spells[alike[0]]
        detail = panel_of(curve, 300, (int(close.start - 3 * period), int(close.start + 12 * period)))
        detail.title = f"{curve.name}, as it begins"
        found.headline, found.level, found.value = said, "warning", period / SECOND
        found.tables, found.panels = [Table.of("spells", table)], [panel, detail]
        return found


def _period(micros: float) -> Figure:
    seconds = micros / SECOND
    text = (
        show_number(round(seconds / 60, 1), "min") if 120 <= seconds < 7200 else show_duration(float(f"{seconds:.3g}"))
    )
    return Figure(timedelta(seconds=seconds), text=text)
