"""The channels in files whose kind the data leaves open, each with its other reading and the question to ask."""

from dataclasses import replace

from stepwell.results.formatting import show_number
from stepwell.timeseries.query.formulas import calls_in
from stepwell.timeseries.query.kinds import names_a_difference
from stepwell.timeseries.query.selection import Prepared
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.channel_file import Kind
from stepwell.timeseries.sources.files.doubts import Doubt
from stepwell.timeseries.sources.files.kinds import may_be_amounts, may_be_angle, may_be_counter
from stepwell.timeseries.sources.meters import Meter
from stepwell.timeseries.sources.on_change import first_values
from stepwell.timeseries.sources.series import Series
from stepwell.timeseries.units import quantity_of

_CHOICES = {
    "counter": ("a meter's running total", "the amount in each interval"),
    "angle": ("a direction that wraps at 360", "a plain number"),
    "difference": ("a difference of temperatures", "a temperature"),
}


def other_readings(prepared: Prepared) -> list[tuple[Channel, Doubt]]:
    nodes = [*prepared.formulas.values(), *prepared.shared]
    wants_total = "sum" in prepared.query.measure or any(calls_in(node, "sum", "rolling_sum") for node in nodes)
    in_files = [prepared.scope.series(channel) for channel in prepared.channels if channel.parts]
    return [found for series in in_files if (found := _of_kind(series, wants_total) or _of_jumps(series))]


def _of_kind(series: Series, wants_total: bool) -> tuple[Channel, Doubt] | None:
    channel, name = series.channel, series.channel.label
    if channel.is_kind_stated or not (kind := _open_kind(series, wants_total)):
        return None
    yes, no = _CHOICES[kind]
    doubt = Doubt("kind", f"is `{name}` {yes}, or {no}?", {yes: {f"{kind}s": [name]}, no: {"plain": [name]}})
    return replace(channel, kind="" if channel.kind else kind), doubt


def _open_kind(series: Series, wants_total: bool) -> Kind:
    """The kind that it may or may not have."""
    name, unit, kind = f"{series.channel.label} {series.channel.description}", series.channel.unit, series.channel.kind

    def values() -> list[float]:
        return list(series.fact("first but zeros", lambda: first_values(f"FROM ({series.sql}) WHERE v <> 0")))

    if kind:
        is_open = kind == "counter" and wants_total and may_be_amounts(name, values(), series.timing.step)
        return kind if is_open else ""
    if may_be_angle(name, unit):
        ((low, high),) = series.fact("limits", lambda: series.query("SELECT min(v), max(v) FROM samples"))
        return "angle" if low is not None and -180 <= low < high - 180 <= 180 else ""
    if quantity_of(unit) == "temperature":
        label = series.channel.label
        return "difference" if names_a_difference(label, perhaps=True) and not names_a_difference(label) else ""
    return "counter" if wants_total and may_be_counter(name, unit, values()) else ""


def _of_jumps(series: Series) -> tuple[Channel, Doubt] | None:
    if (channel := series.channel).kind != "counter" or channel.parts[0].table.options.jumps:
        return None
    meter = Meter(series, *series.bounds)
    for found, taken in zip(meter.found, meter.breaks, strict=True):
        if found.what == "jump":
            step = f"from {show_number(found.before)} to {show_number(found.after)} at {series.show(found.time)}"
            question = f"`{channel.label}` jumps {step}. Was that much used, or was the meter swapped?"
            choices = {"it was used": {"jumps": "use"}, "the meter was swapped": {"jumps": "swap"}}
            return replace(channel, jumps="swap" if taken == found else "use"), Doubt("jumps", question, choices)
    return None
