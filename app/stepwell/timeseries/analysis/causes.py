"""The search for a cause: what moved around a time, and what goes with a channel."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from stepwell.language.times.instants import HOUR, SECOND, from_micros, to_micros
from stepwell.language.times.intervals import Interval
from stepwell.results.figures import Figure, Table
from stepwell.results.formatting import plural, show_duration
from stepwell.results.result import Finding
from stepwell.results.views import brief
from stepwell.timeseries import database
from stepwell.timeseries.analysis.findings import Findings, dated, described, judged, listed, noted_table
from stepwell.timeseries.analysis.grid import Grid, Values, curve_of, if_recorded, read_grid, sliced
from stepwell.timeseries.analysis.limits import chosen_channels
from stepwell.timeseries.analysis.normal import Normal, departures, learn
from stepwell.timeseries.problems import QueryError, RecordingError, in_field
from stepwell.timeseries.query.curves import Curve, curves_in
from stepwell.timeseries.query.formulas import Name, call, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.selection import Prepared
from stepwell.timeseries.sources.channel import Channel

NO_PROOF = (
    "This is no proof of cause: a third thing may drive both, and the first to move may only be the quickest sensor."
)
_UNDER_WAY = 4  # robust standard deviations from which a move is timed, or half its size if that is less
_FAR = 10  # robust standard deviations, beyond twice a slice's usual extreme, that are a move however often they come
_LARGEST = 1000.0  # a move of a channel that had never moved counts as so many
_REACH = 12  # usual intervals on each side of an instant, and at least three hours
_PAST = 28  # times the window
_SLICES = 96
_MOST_EVENTS = 6
_MOST_LAGS = 48
_LONGEST_LAG = 6 * HOUR  # for samples within a day: further off, the daily cycle meets itself
_MOST_POINTS = 50_000


@dataclass(frozen=True)
class _Move:
    name: str
    unit: str
    size: float
    """In robust standard deviations."""
    onset: int | None
    end: int | None
    """None if it lasts to the end of the window."""
    usual: float
    extreme: float
    has_risen: bool
    repeats: int
    """How often it has moved like this before the window. 0 if the move is anomalous."""
    is_out: bool = False
    """It has no data at the very time that was asked about."""


def what_changed(scope: Scope, at: str, names: Sequence[str] = (), about: str = "") -> Findings:
    """Ranks the channels by how far and how early they moved from their own past. The answer starts with `about`."""
    channels = chosen_channels(scope, names)
    recorded = [one for one in channels if one.is_recorded] or scope.recordings.channels[:1]
    with in_field("at"):
        (asked,) = scope.ranges([at], list(recorded))
        if not (asked.start and asked.end):
            raise QueryError("Give a time, or a range with two ends.")
    low, high = to_micros(asked.start), to_micros(asked.end)
    there = [
        series
        for series in (scope.series(one).glance for one in recorded)
        if series.extent[0] < high and low <= series.extent[1]
    ]
    if not there:
        raise scope.series(recorded[0], asked).nothing_found()
    step = max(min(series.timing.at(low).step for series in there), SECOND)
    if high - low < (reach := max(_REACH * step, 3 * HOUR)):
        low, high = low - reach, (low if high - low <= 60 * SECOND else high) + reach
    size = step * max(1, (high - low) // _SLICES // step)
    start = low - _PAST * (high - low)
    grid = read_grid(scope, [one.name for one in channels], [(start, high)], step, size)
    is_past = grid.times < low
    normal = learn(grid, is_past, is_trusted=False)
    blamed = {at for one in departures(grid, normal, ~is_past) for at in one.channels}
    before, then = int(is_past.sum()), int(np.searchsorted(grid.times, to_micros(asked.start)))
    moves, skipped, outages = list[_Move](), list[str](), defaultdict[tuple[datetime, datetime], list[str]](list)
    for column, channel in enumerate(channels):
        move = _move(channel.name, grid, normal, column, before, then, is_blamed=column in blamed)
        outage = None
        with if_recorded():
            outage = _outage(scope, channel, asked, Interval.between(start, 2 * high - start, scope.zone))
        if outage:
            outages[outage].append(channel.name)
        if move:
            moves.append(replace(move, is_out=bool(outage)))
        elif not outage:
            skipped.append(channel.name)
    window = Interval.between(low, high, scope.zone)
    in_days = all(series.is_daily for series in there)
    found = _ranked(scope, moves, window, len(channels), about, in_days=in_days)
    if sum(map(len, outages.values())) == len(channels) and not any(move.onset for move in moves):
        found.answer = found.headline = "what happened then cannot be told"
    for edges, own in outages.items():
        (since, until), named = (dated(edge, in_days) for edge in edges), listed(own, 4)
        text = f"there is no data of {'any channel' if 1 < len(own) == len(channels) else named}"
        found.answer, found.level = f"{text} between {since} and {until}; {found.answer}", "warning"
        found.events.insert(0, Finding("", text, since, until, "warning"))
    found.note(listed(skipped, 12), "too little data")
    found.note(NO_PROOF)
    if (noted := noted_table(scope.noted(window, names))).rows:
        found.tables.append(noted)
    return found


def _outage(scope: Scope, channel: Channel, asked: Interval, around: Interval) -> tuple[datetime, datetime] | None:
    """The gap that takes up most of the time that was asked about."""
    assert asked.start and asked.end
    query = Query(measure=["episodes"], where=written(call("gap", Name(channel.name))), during=[around.phrase])
    for gap in answer(query, scope).episodes:
        if min(gap.end, asked.end) - max(gap.start, asked.start) > (asked.end - asked.start) / 2:
            return gap.start, gap.end
    return None


def _move(
    name: str, grid: Grid, normal: Normal, column: int, before: int, then: int, *, is_blamed: bool
) -> _Move | None:
    """None if it has too little past, or no data in the window. Its times and values are those of samples.

    The window starts at the row `before`, and the row `then` was asked about.
    """
    curve, expected, spread = grid.curves[column], normal.expected[:, column], normal.spread[column]
    rises, falls = (grid.highs[:, column] - expected) / spread, (expected - grid.lows[:, column]) / spread
    if not curve or not np.isfinite(rises[before:]).any():
        return None
    way, extremes, scores = (
        (1, grid.highs, rises) if np.nanmax(rises[before:]) >= np.nanmax(falls[before:]) else (-1, grid.lows, falls)
    )
    peak = onset = before + int(np.nanargmax(scores[before:]))
    past = scores[:before][np.isfinite(scores[:before])]
    # Scores are those of each slice's extreme, which noise alone takes far from 0 where a slice has many samples.
    noise = max(float(np.median(past)), 0) if len(past) else 0
    far, half = 2 * noise + _FAR, min((noise + scores[peak]) / 2, scores[peak])
    high = np.quantile(past[past < max(far, half)], 0.84) if len(past) else 0
    under_way, since, until = float(min(noise + _UNDER_WAY * max(high - noise, 1), half)), None, None
    is_anomalous, is_far = is_blamed or normal.level[before:, column].max() > 1, bool(scores[peak] > far)
    repeats = int((np.diff(past >= half, prepend=False) & (past >= half)).sum()) * is_far
    if repeats:  # the window may hold several too, and the one that is meant is the nearest
        onset = int(min(before + np.flatnonzero(scores[before:] >= half), key=lambda row: abs(row - then)))
        scores[onset:][np.cumsum(scores[onset:] < under_way) > 0] = 0
    if is_anomalous or is_far:
        while onset > 0 and scores[onset - 1] >= under_way:
            onset -= 1
        first_row = max(onset, before) if repeats else before
        level, start = float(way * expected[onset] + under_way * spread), grid.starts[onset]
        # An angle's curve is on the turn of the grid's values, since both are of one stretch.
        first = f"SELECT min(t) FROM ({curve.on_a_line}) WHERE t >= {start} AND t < {start + grid.size}"
        since = database.query(f"{first} AND {way} * v >= {level!r}")[0][0] or int(grid.times[onset])
        peak = first_row + int(np.argmax(np.where(scores >= under_way, way * extremes[:, column], -np.inf)[first_row:]))
        until = next(map(int, grid.times[peak:][scores[peak:] < under_way]), None)
    usual, extreme = (curve.shown(float(one)) for one in (expected[peak], extremes[peak, column]))
    size = min(float(np.nanmax(scores[before:])), _LARGEST)
    return _Move(name, curve.unit, size, since, until, usual, extreme, way > 0, repeats * (not is_anomalous))


def _ranked(
    scope: Scope, moves: list[_Move], window: Interval, channels: int, about: str, *, in_days: bool
) -> Findings:
    assert window.start and window.end
    length = to_micros(window.end) - to_micros(window.start)
    earliest = to_micros(window.start) - length
    onsets = [(bool(move.repeats), move.onset) for move in moves if move.onset is not None and move.onset >= earliest]
    first = min(onsets, default=(False, 0))[1]

    def rank(move: _Move) -> tuple[bool, bool, bool, float]:
        """Size counts by its logarithm. A move that starts a quarter of the window after the first counts half.

        One that began long before the window is no news, nor is one that has often come, so they come after the rest.
        """
        late = max((move.onset or first) - first, 0) / length
        is_old = (move.onset or earliest) < earliest
        return move.onset is None, is_old, bool(move.repeats), -np.log1p(move.size) / (1 + 4 * late)

    found, rows, said = Findings(title="what changed", range=window.label, found=[window.phrase]), [], []
    found.zone, past = str(scope.zone), show_duration(_PAST * length / 1e6, in_days=True)
    breaches = list[str]()
    for move in sorted(moves, key=rank):
        start, end = (
            dated(from_micros(edge, scope.zone), in_days) if edge else None for edge in (move.onset, move.end)
        )
        way = ("rose" if move.has_risen else "fell") if start else "no data then" if move.is_out else "as usual"
        usual, furthest = Figure(move.usual, move.unit), judged(scope, move.name, move.extreme, move.unit)
        row = {"channel": move.name, "moved": way, "start": start, "end": end, "usual": usual, "furthest": furthest}
        rows.append(row | {"size": Figure(round(move.size, 1), "σ")})
        breaches += [f"{move.name} reached {furthest} ({furthest.note})"] * (furthest.level in ("warning", "alarm"))
        if start:
            again = f", as it did {plural(move.repeats, 'time')} in the {past} before" * bool(move.repeats)
            when = f"from {start}" + f" to {end}" * bool(end)
            said.append(f"{move.name} {way} to {furthest} (usually {usual}) {when}{again}")
            text = ", ".join(
                filter(None, [f"{way} from its usual {brief(usual)}", furthest.note, "and stayed so" * (not end)])
            )
            peak = replace(furthest, label="highest" if move.has_risen else "lowest", note="")
            found.events.append(Finding(move.name, text + again, start, end, furthest.level or "warning", peak))
    moved = [event.subject for event in found.events]
    if moved:
        found.headline = f"{len(moved)} of {plural(channels, 'channel')} moved"
        at = moved.index(about) if about in moved else 0
        others = moved[:at] + moved[at + 1 :]
        found.answer = said[at] + f"; also moved: {listed(others, 6)}" * bool(others)
        is_steady = any(move.name == about and not (move.onset or move.is_out) for move in moves)
        found.answer = f"{about} was as usual; " * is_steady + found.answer
    else:
        found.headline = (
            "no channel moved far from its own past" if rows else "no channel has enough past to compare with"
        )
        found.answer = found.headline + f", but {listed(breaches, 4)}" * bool(breaches)
        found.level = "fine" if rows and not breaches else "warning"
    found.events, found.tables = found.events[:_MOST_EVENTS], [Table.of("channels", rows)] * bool(rows)
    found.about = described(scope, (move.name for move in moves))
    found.method = {
        "compared with": f"the {past} before",
        "method": "a channel has moved if it went far beyond its noise, or if `list_anomalies` would say so; "
        "σ is its robust standard deviation",
    }
    return found


def find_related(scope: Scope, query: Query) -> Findings:
    """Ranks the other channels by their correlation with a formula, each at the lag at which it is strongest."""
    if len(query.of) != 1 or len(query.during) > 1:
        raise QueryError("In `of`: name one channel or formula, and at most one range.")
    prepared = Prepared(query, scope)
    (own,), (span,) = curves_in(prepared), prepared.ranges
    name = own.name
    if own.kind == "counter":
        (own,) = curves_in(Prepared(query.as_query(of=[written(call("rate", scope.read(name)))]), scope))
    low, high = own.series.bounds
    found: list[tuple[float, float | None, int, str]] = []
    for channel in (one for one in chosen_channels(scope, ()) if one.name != name):
        try:
            curve = curve_of(scope, channel.name, Interval.between(low, high, scope.zone))
        except RecordingError:  # it was not recorded then
            continue
        step = max(own.series.timing.step, curve.series.timing.step, 1)
        size = step * max(1, (high - low) // step // _MOST_POINTS)
        x, y = (sliced(one, low - size // 20, size, (high - low) // size + 2)[0] for one in (own, curve))
        if by_lag := _lagged(x, y, min(_MOST_LAGS, _LONGEST_LAG // size) if size < _LONGEST_LAG else 7):
            # A lag is named only if it fits clearly better than none, and the shortest among those that fit alike.
            best = max(map(abs, by_lag.values()))
            lag = min((lag for lag, r in by_lag.items() if abs(r) >= best - 0.01), key=abs)
            found.append((by_lag[lag], by_lag.get(0), lag * size, channel.name))
    found.sort(key=lambda one: -abs(one[0]))
    rows = [
        {
            "channel": other,
            "correlation": round(r, 3),
            "lag": _lag(lag, own),
            "with no lag": at_once and round(at_once, 3),
        }
        for r, at_once, lag, other in found
    ]
    result = Findings(title=f"what goes with {own.name}", range=span.label, zone=str(scope.zone))
    result.figures = [Figure(round(r, 3), label=other, note=str(_lag(lag, own))) for r, _, lag, other in found[:3]]
    result.headline = "" if found else "no other channel varies at the same times"
    first = ", ".join(f"{one.label} ({one.value}, {one.note})" for one in result.figures)
    result.answer, result.tables = (
        f"{result.title}: {first or result.headline}",
        [Table.of("channels", rows)] * bool(rows),
    )
    result.about = described(scope, (other for *_, other in found))
    result.method["method"] = "Pearson's r, at the lag at which it is strongest"
    result.note(NO_PROOF)
    return result


def _lagged(x: Values, y: Values, most: int) -> dict[int, float]:
    """The correlation of x with the y of so many steps before."""
    found, most = {}, min(most, len(x) // 4)
    for lag in range(-most, most + 1):
        a, b = (x[lag:], y[: len(y) - lag]) if lag >= 0 else (x[:lag], y[-lag:])
        both = np.isfinite(a) & np.isfinite(b)
        if both.sum() > 4 and np.ptp(a[both]) and np.ptp(b[both]):
            found[lag] = float(np.corrcoef(a[both], b[both])[0, 1])
    return found


def _lag(lag: int, own: Curve) -> Figure:
    length = show_duration(abs(lag) / 1e6, in_days=own.series.is_daily)
    text = f"{length} {'earlier' if lag > 0 else 'later'}" if lag else "no lag"
    return Figure(timedelta(microseconds=-lag), text=text)
