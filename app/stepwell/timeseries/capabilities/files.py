"""The capabilities that make a file: plots, exports and reports."""

import asyncio
import shlex
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time, tzinfo
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Literal

from pydantic import BaseModel, Field

from stepwell.capability.calling import tile_run
from stepwell.capability.node import capability_node
from stepwell.capability.page import Chart, Line
from stepwell.errors import CapabilityError
from stepwell.results.downloads import MEDIA_TYPES, Sheet, write_workbook
from stepwell.results.figures import Figure, Table
from stepwell.results.formatting import plural
from stepwell.results.result import MOST_KEPT, Remark, Result
from stepwell.timeseries.analysis.energy import Amount, EnergyTables, energy_tables
from stepwell.timeseries.analysis.findings import ENOUGH_DATA, described, share
from stepwell.timeseries.capabilities.base import RecordingsCapability
from stepwell.timeseries.capabilities.jobs import Channels, charts_of_events
from stepwell.timeseries.capabilities.queries import written_out
from stepwell.timeseries.capabilities.results import SavedFile
from stepwell.timeseries.output import plots
from stepwell.timeseries.output.answers import assuming
from stepwell.timeseries.output.charts import Window, charts_of
from stepwell.timeseries.output.exports import export
from stepwell.timeseries.output.panels import Kind, panels_of
from stepwell.timeseries.output.reports import report
from stepwell.timeseries.output.saving import new_file, save_bytes
from stepwell.timeseries.output.transcript import thread_report
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.scope import Scope

_MEDIA_TYPES = MEDIA_TYPES | {".png": "image/png", ".html": "text/html"}
_FRACTIONS = ("change %", "had data %")
_HALF_A_DAY = 43_200_000  # milliseconds


class Saving(RecordingsCapability):
    provides = ["SAVED_FILE"]

    def make(self, scope: Scope) -> SavedFile:
        raise NotImplementedError

    async def execute(self) -> SavedFile:
        def noted(scope: Scope) -> SavedFile:
            saved = self.make(scope)
            for note in (*scope.unmet, scope.unread):
                saved.result.note(note, level="warning")
            return saved

        return await self.kept(await self.work(noted))

    async def kept(self, saved: SavedFile) -> SavedFile:
        """A copy of the file stays with the thread, from where any worker can give it."""
        if saved.path:
            path = Path(saved.path)
            saved.artifact = await self.save_artifact(path, path.name, _MEDIA_TYPES[path.suffix])
        saved.result.repeat = self.command(self.given(self.Parameters))
        return saved


def _saved(result: Result, path: Path | None, found: Sequence[str] = ()) -> SavedFile:
    return SavedFile(description=result.lead, path=path and str(path), found=list(found), result=Result(**dict(result)))


def _name(given: str | None, parts: Sequence[str], suffix: str) -> str:
    return Path(given).stem + suffix if given else "-".join(parts).replace(".", "-").replace("/", "-") + suffix


@capability_node
class Plot(Saving):
    name = "plot"
    description = (
        "Plot recorded channels: over time with episodes shaded, as a scatter plot, a histogram, or periods overlaid"
    )
    examples = ["plot the pressure", "draw a chart of the daily mean level"]

    class Parameters(Query):
        kind: Kind | None = None
        file: str | None = Field(None, max_length=200)

    def make(self, scope: Scope) -> SavedFile:
        given = self.given(self.Parameters)
        panels = panels_of(written_out(given, scope), scope, given.kind)
        name, png = _name(given.file, [*given.of[:3], *given.during[:1]] or ["plot"], ".png"), plots.as_png(panels)
        what = "; ".join(panel.title for panel in panels[:3]) + " and more" * (len(panels) > 3)
        notes = list(map(Remark, dict.fromkeys(one for panel in panels for one in panel.remarks)))
        result = Result(answer=f"plot of {what}", title=what, drawing=plots.as_text(panels), notes=notes)
        result.about = described(scope, (panel.name for panel in panels))
        return _saved(result, save_bytes(self.settings, name, png) if png else None)

    def page_charts(self, made: datetime, window: Window) -> list[Chart]:
        given, scope = self.given(self.Parameters), replace(self.scope, asked=made)
        return charts_of(written_out(given, scope), scope, given.kind, window)


@capability_node
class Export(Saving):
    name = "export"
    description = "Export samples, episodes or a measure per period to a CSV file or an Excel workbook"
    examples = ["export the pressure to CSV"]

    class Parameters(Query):
        format: Literal["csv", "xlsx"] | None = None
        file: str | None = Field(None, max_length=200)

    def make(self, scope: Scope) -> SavedFile:
        if tile_run.get():
            raise CapabilityError("An export is a file, and a board keeps none. Pin a plot or a table.")
        given = self.given(self.Parameters)
        is_workbook = (given.file or "").lower().endswith(".xlsx") or (
            given.format == "xlsx" and not (given.file or "").lower().endswith(".csv")
        )
        name = _name(
            given.file, [*(given.of[:3] or ["episodes"]), *given.during[:1]], ".xlsx" if is_workbook else ".csv"
        )
        with new_file(self.settings, name) as (draft, saved):
            rows, what, notes = export(written_out(given, scope), scope, draft, as_workbook=is_workbook)
        headline = plural(rows, "episode") if what == "episodes" else f"{plural(rows, 'row')} of {what}"
        return _saved(Result(headline=headline, notes=list(map(Remark, notes[:12]))), saved[0])


@capability_node
class Report(Saving):
    name = "report"
    description = (
        "Write one HTML page about a time range: each channel's range, excursions beyond its limits, gaps and plots"
    )
    examples = ["shift report for yesterday"]
    more: Result | None = None
    sections: Sequence[tuple[str, Result]] = ()

    class Parameters(Query):
        title: str = Field("Report", max_length=200)
        file: str | None = Field(None, max_length=200)

    def make(self, scope: Scope) -> SavedFile:
        given = self.given(self.Parameters)
        outcome, page = report(written_out(given, scope), scope, given.title, self.more, self.sections)
        path = save_bytes(self.settings, _name(given.file, [given.title.lower(), outcome.found[0][:10]], ".html"), page)
        return _saved(outcome, path, outcome.found)

    def page_charts(self, made: datetime, window: Window) -> list[Chart]:
        return charts_of_events(self, made, window)


@capability_node
class EnergyReport(Saving):
    name = "energy_report"
    description = "Write a workbook of energy per day, month and shift, against the period before"
    examples = ["energy report for last month"]

    class Parameters(Channels):
        unit: str = Field("kWh", max_length=40)
        file: str | None = Field(None, max_length=200)

    def make(self, scope: Scope) -> SavedFile:
        given = self.given(self.Parameters)
        found = energy_tables(scope, given.of, given.during, given.unit)
        span, amounts, path = found.span, found.amounts, None
        result = _energy_result(found, given.unit, scope.zone)
        result.about = described(scope, (one.channel for one in amounts["total"]))
        if find_spec("openpyxl"):
            sheets = {
                "Total" if per == "total" else f"Per {per}": _sheet(rows, per, given.unit)
                for per, rows in amounts.items()
            }
            with new_file(self.settings, _name(given.file, ["energy", span.label], ".xlsx")) as (draft, saved):
                write_workbook(sheets, draft, _FRACTIONS)
            path = saved[0]
        return _saved(result, path)


def _energy_result(found: EnergyTables, unit: str, zone: tzinfo) -> Result:
    totals = found.amounts["total"]
    result = Result(title=f"energy in {found.span.label}")
    for one in totals[:4]:
        change = f"{one.change:+.1%} against {found.before.label}" if one.change is not None else ""
        result.figures.append(Figure(one.energy or 0, unit, one.channel, note=change))
        days = [day for day in found.amounts["day"] if day.channel == one.channel]
        noons = [datetime.combine(day.period, time(12), zone) for day in days if isinstance(day.period, date)]
        bars = Line(name=one.channel, x=[1000 * at.timestamp() for at in noons], y=[d.energy for d in days], unit=unit)
        if 1 < len(days) <= MOST_KEPT and (known := [y for y in bars.y if y is not None]):
            bars.spread = min(known), fmean(known), max(known)
            span = bars.x[0] - _HALF_A_DAY, bars.x[-1] + _HALF_A_DAY
            result.charts.append(Chart(title="energy per day", lines=[bars], style="bars", span=span))
    said = (f"{one} from {one.label}" + f" ({one.note})" * bool(one.note) for one in result.figures)
    result.answer = f"{result.title}: {'; '.join(said)}{assuming(found.assumed)}"
    result.tables = [
        _table(f"per {per}", found.amounts[per], per, unit) for per in ("month", "shift") if per in found.amounts
    ]
    result.tables += [_table("totals", totals, "range", unit)] * (len(totals) > 4)
    for one in (one for one in totals[:12] if one.coverage is not None and one.coverage < ENOUGH_DATA):
        result.note(f"{one.channel} has data for only {one.coverage:.0%} of the time", "warning", "warning")
    result.note(assuming(found.assumed).strip(" ()"), "warning", "warning")
    result.notes += map(Remark, found.notes)
    return result


def _sheet(amounts: list[Amount], per: str, unit: str) -> Sheet:
    before = f"{per if per in ('day', 'month') else 'range'} before ({unit})"
    header = ["range" if per == "total" else per, "channel", f"energy ({unit})", before, *_FRACTIONS]
    return header, [
        [
            one.period,
            one.channel,
            one.energy,
            one.before,
            one.change,
            None if one.coverage is None else float(one.coverage),
        ]
        for one in amounts
    ]


def _table(name: str, amounts: list[Amount], per: str, unit: str) -> Table:
    rows = (
        {
            per: Figure(one.period, text=f"{one.period:%B %Y}" if isinstance(one.period, date) else ""),
            "channel": one.channel,
            "energy": Figure(one.energy, unit),
            "change": share(one.change, signed=True),
            "had data": share(one.coverage),
        }
        for one in amounts[:MOST_KEPT]
    )
    return Table.of(name, rows)


@capability_node
class WriteReport(Saving):
    name = "write_report"
    description = "Write this conversation as an HTML report, with its plots and where each number came from"
    examples = ["write a report of this thread"]

    class Parameters(BaseModel):
        file: str | None = Field(None, max_length=200)

    async def execute(self) -> SavedFile:
        page = await thread_report(self, f"Written {self.scope.now:%Y-%m-%d %H:%M %Z}")
        path = await asyncio.to_thread(
            save_bytes, self.settings, _name(self.given(self.Parameters).file, ["report"], ".html"), page
        )
        saved = await self.kept(_saved(Result(headline="report of this thread"), path))
        saved.result.repeat += f" --thread {shlex.quote(self.thread)}"
        return saved
