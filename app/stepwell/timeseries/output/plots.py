"""Draws panels for the terminal, in Braille dots, and as a PNG."""

import io
import math
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

from stepwell.capability.calling import tile_run
from stepwell.language.times.instants import DAY, HOUR, from_micros, show_time
from stepwell.results.formatting import show_duration, show_number
from stepwell.timeseries.output.panels import Panel
from stepwell.timeseries.output.strips import draw_strip, strip_as_text

COLUMNS, ROWS = 64, 8
_NOTE = "▲"
_MOST_LABELLED = 12
_LONGEST_LABEL = 36
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))


def as_text(panels: Sequence[Panel]) -> str:
    notes = sorted({note for panel in panels for note in panel.notes})
    key = [f"{_NOTE} {show_time(from_micros(time, panels[0].zone))}: {text}" for time, text in notes[:_MOST_LABELLED]]
    key += [f"{_NOTE} and {len(notes) - _MOST_LABELLED:,} later notes"] * (len(notes) > _MOST_LABELLED)
    curves, strips = ([one for one in panels if bool(one.states) == is_strip] for is_strip in (False, True))
    rows = ROWS if len(curves) < 3 else ROWS // 2
    drawn = [_text(panel, rows, strips if panel is curves[-1] else ()) for panel in curves]
    return "\n".join([*(drawn or [_text(one, 0, strips) for one in strips[:1]]), *key])


def _text(panel: Panel, rows: int, strips: Sequence[Panel] = ()) -> str:
    """With no rows, there are only the strips over the axis."""
    points = [point for line in panel.lines.values() for point in line if not math.isnan(point[1])]
    points = points or [(x, 0) for line in panel.lines.values() for x, _ in line] or [(0, 0)]
    heights = [*(y for _, y in points), *panel.levels, *[0] * (panel.style == "bars")]
    first, last, low, high = min(x for x, _ in points), max(x for x, _ in points), min(heights), max(heights)

    def across(x: float) -> int:
        return round(min(max((x - first) / (last - first or 1), 0), 1) * (2 * COLUMNS - 1))

    def down(y: float) -> int:
        return round((high - y) / (high - low or 1) * (4 * rows - 1))

    cells = [[0] * COLUMNS for _ in range(rows)]
    dots = [(x, down(level)) for level in panel.levels for x in range(0, 2 * COLUMNS, 4)]
    for line in panel.lines.values():
        placed = [None if math.isnan(y) else (across(x), down(y)) for x, y in line]
        for start, following in pairwise([*placed, None]):
            if start:
                end = (start[0], down(0)) if panel.style == "bars" else (panel.style == "line" and following) or start
                dots += _between(start, end)
    for x, y in dots if rows else ():
        cells[y // 4][x // 2] |= _DOTS[y % 4][x % 2]
    labels = [show_number(high), *[""] * (rows - 2), show_number(low)][:rows]
    margin = max(map(len, labels), default=0)
    lines = [
        f"{label:>{margin}} {'┤' if label else '│'}" + "".join(chr(0x2800 + c) if c else " " for c in row).rstrip()
        for label, row in zip(labels, cells, strict=True)
    ]
    bands = [(one.name, *strip_as_text(one, first, last, COLUMNS)) for one in strips]
    lines += [f"{'':{margin}} │{strip}" for _, strip, _ in bands]
    shaded = {column for start, end in panel.shaded for column in range(across(start) // 2, across(end) // 2 + 1)}
    noted = {across(time) // 2 for time, _ in panel.notes}
    axis = "".join(_NOTE if column in noted else "█" if column in shaded else "─" for column in range(COLUMNS))
    left, right = _place(panel, first), _place(panel, last)
    key = [f"dotted: {', '.join(map(show_number, dict.fromkeys(panel.levels)))}"] * bool(panel.levels)
    key += [f"█: {panel.shading}"] * bool(shaded) + [" and ".join(panel.lines)] * (len(panel.lines) > 1)
    title = panel.title + f" ({'; '.join(key)})" * bool(key)
    lines += [f"{'':{margin}} └{axis}", f"{'':{margin + 2}}{left}{right:>{max(COLUMNS - len(left), 1)}}"]
    return "\n".join([title, *lines, *(f"{name}: {meanings}" for name, _, meanings in bands)])


def _between(start: tuple[int, int], end: tuple[int, int]) -> list[tuple[int, int]]:
    (x0, y0), (x1, y1) = start, end
    steps = max(abs(x1 - x0), abs(y1 - y0), 1)
    return [(round(x0 + (x1 - x0) * at / steps), round(y0 + (y1 - y0) * at / steps)) for at in range(steps + 1)]


def _place(panel: Panel, x: float) -> str:
    if panel.axis == "time":
        return show_time(from_micros(int(x), panel.zone), in_days=panel.in_days)
    if panel.axis == "elapsed":
        return show_duration(x / 1e6, in_days=x > 3 * DAY) if x else "start"
    return panel.names[int(x)] if panel.axis == "names" else show_number(x)


def as_png(panels: Sequence[Panel]) -> bytes | None:
    """None if matplotlib is not installed, and on a board, which draws its own."""
    if tile_run.get() or not find_spec("matplotlib"):
        return None
    from matplotlib.figure import Figure

    heights = [5 if panel.style == "dots" else 0.6 if panel.states else 2.6 for panel in panels]
    size = (10, 0.6 + sum(max(one, 1.3) for one in heights))
    figure = Figure(figsize=size, dpi=110, layout="constrained")
    grid = figure.add_gridspec(len(panels), 1, height_ratios=heights)
    for at, panel in enumerate(panels):
        above = figure.axes[-1] if at and panel.states and panels[at - 1].axis == "time" else None
        _draw(figure.add_subplot(grid[at], sharex=above), panel)
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        figure.savefig(picture, format="png")
    return picture.getvalue()


def _draw(axes: Any, panel: Panel) -> None:
    from matplotlib import dates

    is_short = max(x for line in panel.lines.values() for x, _ in line) < 3 * DAY
    size = {"time": DAY, "elapsed": HOUR if is_short else DAY}.get(panel.axis, 1)  # matplotlib's dates are days
    if panel.states:
        draw_strip(axes, panel)
    for name, line in () if panel.states else panel.lines.items():
        xs, ys = [x / size for x, _ in line], [y for _, y in line]
        if panel.style == "bars":
            axes.bar(xs, ys, 0.9 * min((b - a for a, b in pairwise(xs)), default=1))
        elif panel.style == "dots":
            axes.scatter(xs, ys, s=6, alpha=0.45, linewidths=0, label=name)
        else:
            axes.plot(xs, ys, linewidth=0.9, marker="." if len(line) < 120 else "", label=name)
    for line in panel.behind:
        axes.plot([x / size for x, _ in line], [y for _, y in line], color="#667085", linewidth=0.5, zorder=1)
    if panel.band:
        across_band, lows, highs = zip(*panel.band, strict=True)
        axes.fill_between([x / size for x in across_band], lows, highs, color="#12b76a", alpha=0.25, linewidth=0)
    if panel.marks:
        axes.scatter([x / size for x, _ in panel.marks], [y for _, y in panel.marks], s=9, color="#b42318", zorder=3)
    for level in panel.levels:
        axes.axhline(level, color="#b42318", linestyle="--", linewidth=1)
    for start, end in () if panel.states else panel.shaded:
        axes.axvspan(start / DAY, end / DAY, color="#f79009", alpha=0.25, linewidth=0.5)
    for number, (time, text) in enumerate(panel.notes):
        axes.axvline(time / DAY, color="#475467", linestyle=":", linewidth=1)
        if number < _MOST_LABELLED:
            label = text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"
            place = {"transform": axes.get_xaxis_transform(), "rotation": 90, "ha": "right", "va": "top"}
            axes.text(time / DAY, 0.98, label, fontsize=7.5, parse_math=False, **place)
    across = {"time": f"time ({panel.zone})", "elapsed": f"{'hours' if is_short else 'days'} from the start"}
    axes.set_title(panel.name if panel.states else panel.title, loc="left", fontsize=11, parse_math=False)
    axes.set_xlabel(across.get(panel.axis, panel.across), fontsize=9, parse_math=False)
    if panel.axis == "time":
        locator = dates.AutoDateLocator(tz=panel.zone)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=panel.zone, show_offset=False))  # type: ignore[no-untyped-call]
    elif panel.axis == "names":
        places = range(0, len(panel.names), len(panel.names) // 30 + 1)
        labels = [panel.names[at] for at in places]
        slanted = {"rotation": 35, "ha": "right"} if len(labels) * max(map(len, labels), default=0) > 130 else {}
        axes.set_xticks(places, labels, fontsize=8, parse_math=False, **slanted)
    if len(panel.lines) > 1:
        for label in axes.legend(fontsize=9).get_texts():
            label.set_parse_math(False)
    if not panel.states:
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.grid(alpha=0.3)
