"""A channel over a range of time. The samples stay on disk; a series is a way to query them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from stepwell.timeseries import zones
from stepwell.timeseries.channel_file import setting_hint
from stepwell.timeseries.engine import literal, query, stream
from stepwell.timeseries.loading import cadence, load
from stepwell.timeseries.numerals import plural
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.recordings import Channel, Part
from stepwell.timeseries.zones import DAY, from_micros, show_time, to_micros


@dataclass(frozen=True)
class Census:
    samples: int
    missing: int  # rows with no value, and rows absent from a regular recording
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Series:
    """The samples of `channel` from `start` up to, but not including, `end`. None leaves that side open."""

    channel: Channel
    zone: tzinfo
    start: datetime | None = None
    end: datetime | None = None
    label: str = "the whole recording"

    @cached_property
    def extent(self) -> tuple[int, int]:
        """The first and last instants of the whole channel."""
        spans = [self._extent(part) for part in self.channel.parts]
        return min(first for first, _ in spans), max(last for _, last in spans)

    @cached_property
    def bounds(self) -> tuple[int, int]:
        """The part of the range that the channel covers, with the end left out."""
        first, last = self.extent
        return (
            max(first, to_micros(self.start)) if self.start else first,
            min(last + 1, to_micros(self.end)) if self.end else last + 1,
        )

    @cached_property
    def rows(self) -> str:
        """SQL for every row: `t` in microseconds since 1970 UTC, `v` (NULL if missing) and `n`, its row number."""
        low, high = self.bounds
        selects = []
        for part in self.channel.parts:
            first, last = self._extent(part)
            if first < high and last >= low:
                rows = self._rows(part)
                instant = zones.instant_sql(rows, self._zone(part), max(low, first), min(high, last))
                near = zones.wall_between(low - DAY, high + DAY)  # lets DuckDB skip most of the file
                selects.append(f"SELECT {instant} AS t, v, n FROM ({rows}) WHERE {near}")
        union = " UNION ALL ".join(selects) or "SELECT NULL::BIGINT AS t, NULL::DOUBLE AS v, 0 AS n"
        return f"SELECT * FROM ({union}) WHERE t >= {low} AND t < {high}"

    @property
    def sql(self) -> str:
        """As `rows`, less those with no value."""
        return f"SELECT * FROM ({self.rows}) WHERE v IS NOT NULL"

    @property
    def local(self) -> str:
        """SQL for the clock time of `t`."""
        return zones.local_sql(self.zone, *self.bounds)

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        """Run DuckDB SQL over the table `samples`, whose columns are `t` (microseconds since 1970 UTC) and `v`."""
        return query(f"WITH samples AS NOT MATERIALIZED ({self.sql}) SELECT * FROM ({sql})")

    def samples(self) -> Iterator[tuple[datetime, float]]:
        """Each time and value, oldest first."""
        for instant, value in stream(f"SELECT t, v FROM ({self.sql}) ORDER BY t, n"):
            yield from_micros(instant, self.zone), value

    @cached_property
    def cadence(self) -> tuple[int, bool]:
        """The usual interval between samples in microseconds, and whether the recording keeps to it."""
        times = query(f"SELECT t FROM ({self.rows}) LIMIT 2000")
        if len(times) < 50 and (self.start or self.end):
            return Series(self.channel, self.zone).cadence
        return cadence([row[0] for row in times])

    @property
    def order(self) -> str:
        """What a window over `sql` needs to run in time order: nothing, and so no sort, if the rows already do."""
        return "" if self._counts[4] > 0 else "ORDER BY t, n"

    @cached_property
    def _counts(self) -> tuple[int, int, int, int, int, int]:
        """Rows, values, the first and last instants, and the least and greatest step from one row to the next."""
        counts = "count(*), count(v), min(t), max(t), coalesce(min(step), 1), coalesce(max(step), 1)"
        return query(f"SELECT {counts} FROM (SELECT t, v, t - lag(t) OVER () AS step FROM ({self.rows}))")[0]

    def show(self, instant: int) -> str:
        moment = from_micros(instant, self.zone)
        return show_time(moment).removesuffix(" 00:00") if self.cadence[0] >= DAY else show_time(moment)

    @property
    def coverage(self) -> str:
        return f"{self.show(self.extent[0])} to {self.show(self.extent[1])}"

    def census(self) -> Census:
        """Count what is there and what is not. Raises `RecordingError`, saying what is covered, if nothing is."""
        rows, samples, first, last, least_step, greatest_step = self._counts
        unordered = least_step <= 0 <= greatest_step
        if not samples:
            found = f"only {plural(rows, 'row')} with no value" if rows else "no samples"
            raise RecordingError(f"{self.channel.name} has {found} in {self.label}. Its data covers {self.coverage}.")
        notes = [note for part in self.channel.parts for note in load(part.table, part.column).notes][:5]
        repeats = rows - query(f"SELECT count(DISTINCT t) FROM ({self.rows})")[0][0] if unordered else 0
        table = self.channel.parts[0].table
        if 4 * repeats > rows > 20 and table.layout.texts and table.options.name_column is None:
            hint = setting_hint(table.path.name, f'name_column = "{table.layout.texts[0]}"', 'name_column = ""')
            raise RecordingError(
                f"{table.path.name} repeats {repeats} of its times, so it may hold several series. {hint}"
            )
        if repeats:
            notes.append(f"{self.channel.name} repeats an earlier time in {plural(repeats, 'row')}; all are counted")
        step, regular = self.cadence
        slack = step / 20  # a day is an hour longer or shorter when the clocks change
        early = self.start and to_micros(self.start) < self.extent[0] - step + slack
        late = self.end and to_micros(self.end) > self.extent[1] + step + slack
        if early or late:
            notes.append(f"{self.channel.name} covers only part of {self.label}: its data runs from {self.coverage}")
        absent = 0
        if regular:
            low, high = self.bounds
            edges = (first - low + slack) // step + max(0, math.ceil((high - last - slack) / step) - 1)
            absent = max(0, round((last - first) / step) + 1 + int(edges) - (rows - repeats))
        return Census(samples, rows - samples + absent, (*notes, *self._skipped_hours()))

    def _skipped_hours(self) -> list[str]:
        for part in self.channel.parts:
            zone, file = self._zone(part), part.table.path.name
            for change in zones.changes(zone, *self.bounds):
                skipped = zones.wall_between(change.at + change.before, change.at + change.after)
                if change.after <= change.before or change.at > self.bounds[1] or self.cadence[0] >= DAY:
                    continue
                if query(f"SELECT 1 FROM ({self._rows(part)}) WHERE {skipped} LIMIT 1"):
                    return [f"{file} has times that clocks in {zone} skipped. {setting_hint(file, 'zone')}"]
        return []

    def _zone(self, part: Part) -> tzinfo:
        layout = part.table.layout
        return UTC if layout.time_format.absolute else ZoneInfo(layout.zone) if layout.zone else self.zone

    def _extent(self, part: Part) -> tuple[int, int]:
        first, last, _ = load(part.table, part.column).spans[part.key]
        return zones.instant_of(first, self._zone(part)), zones.instant_of(last, self._zone(part), fold=1)

    def _rows(self, part: Part) -> str:
        rows = load(part.table, part.column).rows
        return rows if part.table.layout.key is None else f"SELECT * FROM ({rows}) WHERE name = {literal(part.key)}"
