"""A channel over a range of time. The samples stay on disk; a series is a way to query them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from typing import Any

from stepwell.language.times.instants import DAY, SECOND, changes, from_micros, instant_of, show_time, to_micros
from stepwell.results.formatting import plural, show_duration
from stepwell.timeseries.database import query, stream
from stepwell.timeseries.problems import NoSamples, RecordingError
from stepwell.timeseries.sources.cache import digest, remembered
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.files.clock_times import instant_sql, wall_between
from stepwell.timeseries.sources.files.doubts import ask
from stepwell.timeseries.sources.files.keys import several_series
from stepwell.timeseries.sources.files.loading import found_in, notes_on, rows_of, texts_in, unread_parts
from stepwell.timeseries.sources.files.segments import segments_of
from stepwell.timeseries.sources.files.tables import Part
from stepwell.timeseries.sources.files.zones import zone_named
from stepwell.timeseries.sources.on_change import (
    Evidence,
    evidence_of_change_only,
    first_values,
    is_mostly_empty,
    marks_changes,
)
from stepwell.timeseries.sources.text import Texts, within_limit
from stepwell.timeseries.sources.timing import Timing, is_sparse, timing_of

_MOST_NAMED = 24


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
        if not self.channel.parts:
            where = "Open it with `Recordings.series`" if self.channel.source else "No file or source has its samples"
            raise RecordingError(f"{self.channel.name} is in no file. {where}.")
        spans = [_extent(part, self.zone) for part in self.channel.parts]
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
        return f"SELECT t, v0 AS v, n FROM ({read_together([self], *self.bounds)})"

    @property
    def sql(self) -> str:
        """As `rows`, less those with no value."""
        return f"SELECT * FROM ({self.rows}) WHERE v IS NOT NULL"

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        """Run DuckDB SQL over the table `samples`, whose columns are `t` (microseconds since 1970 UTC) and `v`."""
        return query(f"WITH samples AS NOT MATERIALIZED ({self.sql}) SELECT * FROM ({sql})")

    def samples(self) -> Iterator[tuple[datetime, float]]:
        """Each time and value, oldest first. Of text, the value is a key of `texts`."""
        for instant, value in stream(f"SELECT t, v FROM ({self.sql}) ORDER BY t, n"):
            yield from_micros(instant, self.zone), value

    def between(self, low: int, high: int, others: Sequence["Series"] = ()) -> str:
        """SQL for the rows from `low` up to `high`: `t`, `n`, and `v0`. `others` of the same clock are v1, v2, …"""
        rows = _read([self, *others], low, high, once=bool(self._exact_repeats))
        return f"SELECT * FROM ({rows}) WHERE v0 IS NOT NULL" if self.is_sparse else rows

    def sample_before(self, instant: int) -> int | None:
        return self._nearest("max", self.extent[0], instant)

    def sample_from(self, instant: int) -> int | None:
        return self._nearest("min", instant, self.extent[1] + 1)

    def _nearest(self, side: str, low: int, high: int) -> int | None:
        """It looks close by first, which spares a long recording a whole pass."""
        reach = 100 * self.timing.gap_limit
        close = (max(low, high - reach), high) if side == "max" else (low, min(high, low + reach))
        for span in dict.fromkeys([close, (low, high)] if low < high else []):
            found = query(f"SELECT {side}(t) FROM ({read_together([self], *span)}) WHERE v0 IS NOT NULL")[0][0]
            if found is not None:
                return int(found)
        return None

    @property
    def glance(self) -> "Series":
        """For asking only about the whole channel's span and spacing."""
        return self

    @property
    def baseline(self) -> "Series":
        """The samples that show what is usual for the channel."""
        return Series(self.channel, self.zone)

    @property
    def texts(self) -> Texts:
        """What its samples stand for; empty if they are plain numbers."""
        found = {float(at): name for at, name in enumerate(self.channel.states) if name}
        for part in self.channel.parts if self.channel.is_text else ():
            found |= {code: text for code, text in texts_in(part).items() if code not in found}
            within_limit(found, self.channel.name)
        return found

    @property
    def knows_all_texts(self) -> bool:
        """False if `texts` has only those near the range."""
        return True

    # Spacing

    @property
    def is_log(self) -> bool:
        """Whether each row is an event."""
        return any(part.table.layout.log for part in self.channel.parts[:1])

    @property
    def can_overlap(self) -> bool:
        """Whether a row may last beyond the start of the next."""
        return any(part.table.layout.log and part.table.layout.log.ended_by for part in self.channel.parts[:1])

    @cached_property
    def clock(self) -> object:
        """Equal for series whose rows have the same times, one for one."""
        return self.channel if self.is_sparse else tuple((id(part.table), part.key) for part in self.channel.parts)

    @cached_property
    def is_sparse(self) -> bool:
        def find() -> bool:
            return is_sparse(f"SELECT t, v0 AS v FROM ({_read([self], self.extent[0], self.extent[1] + 1)})")

        parts = self.channel.parts
        if self.is_log or not any(found_in(part).has_empty_cells for part in parts):
            return False
        if self.channel.is_text:  # an empty cell is no value, unless the text is written only when it changes
            return bool(self._stated_change_only and (self.channel.change_only or self._marks_changes))
        return bool(self._remembered(["sparse", [part.column.index for part in parts]], find))

    @cached_property
    def is_mostly_empty(self) -> bool:
        """As the reason for a stop is. An empty cell then says that there is none, and not that data is missing."""
        parts = self.channel.parts
        if not any(found_in(part).has_empty_cells for part in parts):
            return False
        rows = _read([self], self.extent[0], self.extent[1] + 1)
        return bool(self._remembered(["empty", [part.column.index for part in parts]], lambda: is_mostly_empty(rows)))

    @cached_property
    def _marks_changes(self) -> bool:
        parts, rows = self.channel.parts, _read([self], self.extent[0], self.extent[1] + 1)
        if not (self.channel.is_text and any(found_in(part).has_empty_cells for part in parts)):
            return False
        return bool(self._remembered(["changes", [part.column.index for part in parts]], lambda: marks_changes(rows)))

    @cached_property
    def timing(self) -> Timing:
        """That of the whole channel, so that a sample holds equally long in every range."""
        found = self._table_timing
        if self.is_sparse or self._exact_repeats:
            whole = replace(self, start=None, end=None)
            own = [part.column.index for part in self.channel.parts] if self.is_sparse else []
            found = Timing.from_json(self._remembered(["own spacing", own], lambda: asdict(timing_of(whole.rows))))
        return replace(found, ordered=False) if len(self.channel.parts) > 1 else found

    @cached_property
    def _table_timing(self) -> Timing:
        """Of every row, with a value or not."""
        first, last = self.extent
        return Timing.from_json(self._remembered("spacing", lambda: asdict(timing_of(_read([self], first, last + 1)))))

    @cached_property
    def _stated_change_only(self) -> bool | None:
        if self.channel.change_only is None and self.channel.parts:
            return self.channel.parts[0].table.options.change_only
        return bool(self.channel.change_only)

    @cached_property
    def change_evidence(self) -> Evidence:
        """What the file shows of being logged on change, where nobody has said."""
        if self._stated_change_only is not None or self.is_log:
            return "none"
        if self.channel.kind in ("counter", "state"):
            return "likely" if self._marks_changes else "none"
        layout, whole = self.channel.parts[0].table.layout, replace(self, start=None, end=None)
        clock = " ".join(layout.columns[at].name for at in layout.time.columns)
        return evidence_of_change_only(
            self.timing, self.extent, clock, lambda: self.fact("first values", lambda: first_values(whole.sql))
        )

    @property
    def change_only(self) -> bool:
        """Whether a row is written only when the value changes, so that it has no gaps."""
        return self._stated_change_only or self.change_evidence == "shown"

    @property
    def holds(self) -> bool:
        """Whether a value holds until the next row, however far off that is."""
        return self.change_only or self.channel.kind == "state" or self.is_log

    @property
    def until(self) -> int:
        """The end of the last sample's hold. Nothing says how long the last of a file's changes lasted."""
        timing = self._table_timing if self.channel.parts and self.channel.is_text and self.is_sparse else self.timing
        is_open = self.channel.parts and self.holds and not timing.regular
        until = self.extent[1] + (1 if is_open else max(timing.at(self.extent[1]).step, 1))
        ends = [_last_end(part, self.zone) for part in self.channel.parts] if self.is_log else []
        return max(self.extent[1] + 1, *filter(None, ends)) if any(ends) else until

    @cached_property
    def two_values(self) -> tuple[float, float] | None:
        """Off and on, if the channel never has another value."""
        rows = (replace(self, start=None, end=None) if self.channel.parts else self).sql
        low, high = query(f"SELECT min(v), max(v) FROM ({rows})")[0]
        between = f"v > '{low!r}'::DOUBLE AND v < '{high!r}'::DOUBLE"
        return None if low == high or query(f"SELECT 1 FROM ({rows}) WHERE {between} LIMIT 1") else (low, high)

    @cached_property
    def _exact_repeats(self) -> int:
        """The rows that say just what an earlier one does. With a clock too coarse for its rows, such rows are real."""
        if self.is_log or not (timing := self._table_timing).repeats:
            return 0
        different = f"SELECT count(*) FROM ({_read([self], self.extent[0], self.extent[1] + 1, once=True)})"
        count: int = timing.rows - self._remembered("different", lambda: query(different)[0][0])
        return count if 4 * (timing.repeats - count) <= timing.rows - count else 0

    def fact(self, what: str, find: Callable[[], Any]) -> Any:
        """JSON that takes a pass over the values of a channel in files. It is found once for each version of them."""
        return self._remembered([what, self.between(self.extent[0], self.extent[1] + 1)], find)

    def _remembered(self, what: object, find: Callable[[], Any]) -> Any:
        table = self.channel.parts[0].table
        folder = segments_of(table).folder
        key = digest(what, [(part.table.version, part.key) for part in self.channel.parts], self.zone)
        if key not in table.memo:
            table.memo[key] = remembered(folder / f"{key}.json", find)
        return table.memo[key]

    @property
    def cadence(self) -> tuple[int, bool]:
        """The usual interval between samples in microseconds, and whether the recording keeps to it."""
        return self.timing.step, self.timing.regular

    @property
    def fresh_for(self) -> timedelta:
        """How old its newest sample may be. Many loggers write in bursts."""
        return max(timedelta(minutes=15), 3 * timedelta(microseconds=self.timing.step))

    def overdue_since(self, now: datetime) -> datetime | None:
        """The time of its last value, if that is old. Silence is no fault where only changes or events are logged."""
        if self.change_only or self.is_log:
            return None
        last = self.sample_before(self.extent[1] + 1) or self.extent[0]
        return from_micros(last, self.zone) if to_micros(now) - last > self.fresh_for.total_seconds() * SECOND else None

    @property
    def is_daily(self) -> bool:
        """Whether it has a sample a day, or fewer."""
        return not self.is_log and self._shortest_step >= 0.95 * DAY

    @cached_property
    def _shortest_step(self) -> int:
        return min(one.step for one in self.timing.between(*self.bounds))

    # What the user should know

    def show(self, instant: int) -> str:
        return show_time(from_micros(instant, self.zone), in_days=self.is_daily)

    @property
    def coverage(self) -> str:
        return f"{self.show(self.extent[0])} to {self.show(self.extent[1])}"

    @property
    def files(self) -> list[str]:
        tables = [part.table for part in self.channel.parts]
        if (count := sum(len(table.pieces) for table in tables)) > _MOST_NAMED:
            return [f"{tables[0].subject.pattern} ({count:,} files)"]
        return [piece.file.name for table in tables for piece in table.pieces]

    def nothing_found(self, found: str = "no samples") -> RecordingError:
        unread = "".join(f" Note: {note}" for note in unread_parts(self.channel.parts))
        return NoSamples(f"{self.channel.name} has {found} in {self.label}. Its data covers {self.coverage}.{unread}")

    def census(self) -> Census:
        """Count what is there and what is not. Raises `RecordingError`, saying what is covered, if nothing is."""
        rows, samples, first, last = query(f"SELECT count(*), count(v), min(t), max(t) FROM ({self.rows})")[0]
        if not samples:
            raise self.nothing_found(f"only {plural(rows, 'row')} with no value" if rows else "no samples")
        absent, (low, high), due = 0, self.bounds, self.timing.due
        if self.timing.regular and not self.change_only:
            edges = math.floor(due(low, first) + 0.05) + max(0, math.ceil(due(last, high) - 0.05) - 1)
            absent = max(0, round(due(first, last)) + 1 + edges - (rows - self._repeats))
        return Census(samples, rows - samples + absent, tuple(self.notes()))

    @cached_property
    def _repeats(self) -> int:
        return query(f"SELECT count(*) - count(DISTINCT t) FROM ({self.rows})")[0][0] if self.timing.repeats else 0

    def notes(self) -> list[str]:
        """What was odd in the files. Raises `RecordingError` if one seems to pool several series."""
        notes = list(dict.fromkeys(note for part in self.channel.parts[:50] for note in notes_on(part)))[:6]
        table, timing, name = self.channel.parts[0].table, self.timing, self.channel.name
        if self.is_log:
            return notes + self._skipped_hours()
        if 4 * timing.repeats > timing.rows > 20 and table.layout.texts and table.options.name_column is None:
            ask(table.subject, several_series(table.layout.texts[0].name, f"{timing.repeats} of the times repeat"))
        if self._exact_repeats:
            notes.append(f"{table.name} has {plural(self._exact_repeats, 'row')} twice or more; each is counted once")
        if self._repeats:
            notes.append(f"{name} repeats an earlier time in {plural(self._repeats, 'row')}; all count as samples")
        if self.change_evidence == "shown":
            hint = table.subject.hint("change_only = false")
            notes.append(f"{name} has a row only when it changes, so each value holds until the next. Not so? {hint}")
        if self.channel.is_text and timing.regular and not self.change_only and timing.longest > timing.gap_limit:
            longest = show_duration(timing.longest / SECOND)
            notes.append(f"{table.name} has gaps of up to {longest}; a text is taken to hold through them")
        first_step, last_step = (timing.at(instant).step for instant in self.extent)
        early = self.start and to_micros(self.start) < self.extent[0] - 0.95 * first_step
        if early or (self.end and to_micros(self.end) > self.extent[1] + 1.05 * last_step):
            notes.append(f"{name} covers only part of {self.label}: its data runs from {self.coverage}")
        return notes + self._skipped_hours()

    def _skipped_hours(self) -> list[str]:
        for part in self.channel.parts:
            zone, file = zone_of(part, self.zone), part.table.name
            for change in changes(zone, *self.bounds):
                skipped = wall_between(change.at + change.before, change.at + change.after)
                if change.after <= change.before or change.at > self.bounds[1] or self.is_daily:
                    continue
                if query(f"SELECT 1 FROM ({rows_of([part])}) WHERE {skipped} LIMIT 1"):
                    return [f"{file} has times that clocks in {zone} skipped. {part.table.subject.hint('zone')}"]
        return []


def read_together(series: Sequence[Series], low: int, high: int) -> str:
    """SQL for series of one clock, from `low` up to `high`: `t`, `n`, and their values as v0, v1, …"""
    return series[0].between(low, high, series[1:])


def _read(series: Sequence[Series], low: int, high: int, *, once: bool = False) -> str:
    """With `once`, a row that is an exact repeat is left out."""
    zone, values, selects = series[0].zone, [f"v{at}" for at in range(len(series))], []
    for parts in zip(*(one.channel.parts for one in series), strict=True):
        first, last = _extent(parts[0], zone)
        if first < high and last >= low:
            rows = rows_of(parts, with_hash=once)
            instant = instant_sql(rows, zone_of(parts[0], zone), max(low, first), min(high, last))
            select = f"SELECT {instant} AS t, n, {', '.join(values)}{', whole' * once} FROM ({rows})"
            if low <= first and last < high:
                selects.append(f"{select} WHERE wall IS NOT NULL")
            else:  # the test on the clock time lets DuckDB skip most of the file
                near = f"{select} WHERE {wall_between(low - DAY, high + DAY)}"
                selects.append(f"SELECT * FROM ({near}) WHERE t >= {low} AND t < {high}")
    nothing = f"SELECT 0::BIGINT AS t, 0 AS n, {', '.join(f'0::DOUBLE AS {name}' for name in values)} WHERE false"
    if once and selects:
        is_first = "row_number() OVER (PARTITION BY t, whole ORDER BY n) = 1"
        return f"SELECT * EXCLUDE (whole) FROM ({' UNION ALL '.join(selects)}) QUALIFY {is_first} ORDER BY n"
    return " UNION ALL ".join(selects) or nothing


def zone_of(part: Part, default: tzinfo) -> tzinfo:
    layout = part.table.layout
    return UTC if layout.time.absolute else zone_named(layout.zone) if layout.zone else default


def _last_end(part: Part, default: tzinfo) -> int | None:
    """Of a log whose rows have ends."""
    log = part.table.layout.log
    last = found_in(Part(part.table, log.ended_by)).highest if log and log.end and log.ended_by else None
    return None if last is None else instant_of(int(last), zone_of(part, default))


def _extent(part: Part, default: tzinfo) -> tuple[int, int]:
    found, zone = found_in(part), zone_of(part, default)
    return instant_of(found.first, zone), instant_of(found.last, zone, fold=1)
