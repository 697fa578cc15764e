"""A plot for the terminal, in Braille dots, and as a PNG."""

import io
import math
import warnings
from collections.abc import Sequence
from itertools import pairwise

from stepwell.timeseries.curves import Curve
from stepwell.timeseries.engine import query
from stepwell.timeseries.measuring import gap_limit
from stepwell.timeseries.numerals import show_number
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.zones import DAY

Points = list[tuple[int, float]]
MOST_PANELS = 8
COLUMNS, ROWS = 64, 8
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))


def thinned(curve: Curve, buckets: int = 1000) -> Points:
    """The first, last, lowest and highest sample of each slice of time, so no peak is lost. NaN marks a gap."""
    low, high = curve.series.bounds
    width = (high - low) // buckets + 1
    slices = query(
        "SELECT min(t), arg_min(v, t), arg_min(t, v), min(v), arg_max(t, v), max(v), max(t), arg_max(v, t) "
        f"FROM ({curve.sql}) GROUP BY (t - {low}) // {width} ORDER BY 1"
    )
    points: Points = []
    for row in slices:
        if points and not curve.reduced and row[0] - points[-1][0] > gap_limit(curve.series):
            points.append((points[-1][0], math.nan))
        points += sorted(set(zip(row[::2], row[1::2], strict=True)))
    if not points:
        raise RecordingError(f"There is nothing to plot: no samples of {curve.name} in {curve.series.label}.")
    return points


def draw(curves: Sequence[Curve]) -> tuple[str, bytes | None]:
    """The plot as text, and as a PNG if matplotlib is installed."""
    if len(curves) > MOST_PANELS:
        raise RecordingError(f"That is {len(curves)} curves; one plot can take {MOST_PANELS}.")
    panels = [(curve, thinned(curve)) for curve in curves]
    rows = ROWS if len(panels) < 3 else ROWS // 2
    return "\n".join(_text(curve, points, rows) for curve, points in panels), _png(panels)


def _title(curve: Curve) -> str:
    series = curve.series
    span = series.label if series.start or series.end else series.coverage
    return f"{curve.name}{f' ({curve.unit})' if curve.unit else ''}, {span}"


def _text(curve: Curve, points: Points, rows: int) -> str:
    values = [value for _, value in points if not math.isnan(value)]
    first, last, low, high = points[0][0], points[-1][0], min(values), max(values)
    dots = [
        None
        if math.isnan(value)
        else (
            round((t - first) / (last - first or 1) * (2 * COLUMNS - 1)),
            round((high - value) / (high - low or 1) * (4 * rows - 1)),
        )
        for t, value in points
    ]
    cells = [[0] * COLUMNS for _ in range(rows)]
    for start, end in pairwise([*dots, None]):
        if start:
            (x0, y0), (x1, y1) = start, end or start
            steps = max(abs(x1 - x0), abs(y1 - y0), 1)
            for step in range(steps + 1):
                x, y = round(x0 + (x1 - x0) * step / steps), round(y0 + (y1 - y0) * step / steps)
                cells[y // 4][x // 2] |= _DOTS[y % 4][x % 2]
    labels = [show_number(high), *[""] * (rows - 2), show_number(low)]
    margin = max(map(len, labels))
    lines = [
        f"{label:>{margin}} {'┤' if label else '│'}"
        + "".join(chr(0x2800 + cell) if cell else " " for cell in row).rstrip()
        for label, row in zip(labels, cells, strict=True)
    ]
    start_text, end_text = curve.series.show(first), curve.series.show(last)
    axis = f"{'':{margin}} └{'─' * COLUMNS}\n{'':{margin + 2}}{start_text}{end_text:>{COLUMNS - len(start_text)}}"
    return "\n".join([_title(curve), *lines, axis])


def _png(panels: list[tuple[Curve, Points]]) -> bytes | None:
    try:
        from matplotlib import dates
        from matplotlib.figure import Figure
    except ImportError:
        return None
    figure = Figure(figsize=(10, 1 + 2.4 * len(panels)), dpi=110, layout="constrained")
    for number, (curve, points) in enumerate(panels, 1):
        zone = curve.series.zone
        axes = figure.add_subplot(len(panels), 1, number)
        times, values = [t / DAY for t, _ in points], [value for _, value in points]  # matplotlib's dates are days
        axes.plot(times, values, linewidth=0.9, marker="." if len(points) < 120 else "", color=f"C{number - 1}")
        axes.set_title(_title(curve), loc="left", fontsize=11, parse_math=False)
        locator = dates.AutoDateLocator(tz=zone)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=zone, show_offset=False))  # type: ignore[no-untyped-call]
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.grid(alpha=0.3)
    figure.supxlabel(f"time ({panels[0][0].series.zone})", fontsize=9)
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        figure.savefig(picture, format="png")
    return picture.getvalue()
