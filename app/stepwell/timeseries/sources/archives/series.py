"""A channel of an archive over a range of time.

Unlike a file, an archive is not read whole. What a query needs to know of the rest of the channel is taken from the
range itself and the samples on either side of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta, tzinfo
from functools import cached_property

from stepwell.language.times.instants import DAY, SECOND, to_micros
from stepwell.language.times.intervals import Interval
from stepwell.results.formatting import plural, show_duration
from stepwell.timeseries.database import query
from stepwell.timeseries.problems import NoSamples, RecordingError
from stepwell.timeseries.sources.archives.archive import Archive
from stepwell.timeseries.sources.archives.history import EARLIEST, ArchiveHistory
from stepwell.timeseries.sources.archives.progress import FetchProgress
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.series import Series
from stepwell.timeseries.sources.text import Texts
from stepwell.timeseries.sources.timing import Timing, timing_of

_WIDEST_MARGIN = 900 * SECOND
_ENOUGH_FOR_TIMING = 8
_AROUND = 14  # samples, which are enough to show another spacing
_LOOKED_AT = 50
_LONGEST_GAP = 400 * DAY  # how far back the sample before a range is looked for, unless it still holds


@dataclass(frozen=True)
class ArchiveSeries(Series):
    history: ArchiveHistory = field(kw_only=True, compare=False, repr=False)
    is_glance: bool = field(kw_only=True, default=False)
    """It is asked only about the channel's span and spacing, so just its last samples are fetched."""

    @cached_property
    def _range(self) -> tuple[int, int]:
        """With the channel's own ends where it is open. It is fetched, with a margin that saves further requests."""
        history, holds = self.history, self.channel.change_only
        low = to_micros(self.start) if self.start else history.span[0]
        high = to_micros(self.end) if self.end else history.now if holds and self.start else history.span[1] + 1
        margin = min(max((high - low) // 20, 60 * SECOND), _WIDEST_MARGIN)
        if not self.is_glance:
            history.fetch(low - (0 if holds else margin), high + margin)
        return low, max(low, high)

    @cached_property
    def _neighbours(self) -> tuple[int | None, int | None]:
        """The times of the samples before and after the range.

        The one after matters to a value that holds, too: an archive may tell of a disconnect only at its end.
        """
        low, high = self._range
        after = self.history.after(high, valid=self.change_only) if self.end else []
        if self.channel.change_only and not after and (self.start or self.end):
            self.history.ask_about_the_end()
        before = self._before(low) if self.start else []
        return next(iter(before), None), next(iter(after), None)

    @cached_property
    def _sampled(self) -> tuple[int, int]:
        """The first and last instants among the range's samples and its neighbours."""
        if self.is_glance:
            return self.history.span
        beside = self._neighbours
        inside = query(f"SELECT min(t), max(t) FROM ({self.history.rows(*self._range)})")[0]
        if not (times := [instant for instant in (*inside, *beside) if instant is not None]):
            raise self.nothing_found()
        return min(times), max(times)

    @property
    def _goes_on(self) -> bool:
        """Whether it has values beyond the samples that were fetched."""
        return self._neighbours[1] is not None or (self.change_only and bool(self.start or self.end))

    @cached_property
    def extent(self) -> tuple[int, int]:
        """Where the channel goes on beyond the range, its end is not looked for, and a far one stands for it."""
        first, last = self._sampled
        if self._goes_on:  # a query adds the usual interval to this end, and nothing holds beyond the present
            last = max(self._neighbours[1] or EARLIEST, self.history.now - self.timing.step)
        return first if self._neighbours[0] is None else EARLIEST, last

    @cached_property
    def bounds(self) -> tuple[int, int]:
        (low, high), (first, last) = self._range, self._sampled
        return max(low, first), min(high, max(last + 1, self.history.now) if self._goes_on else last + 1)

    @cached_property
    def rows(self) -> str:
        return f"SELECT * FROM ({self.history.rows(*self.bounds)}) ORDER BY t, n"

    def between(self, low: int, high: int, others: Sequence[Series] = ()) -> str:
        """As `read_together` gives the rows of a file."""
        values = ", ".join(f"v AS v{at}" for at in range(1 + len(others)))  # only a channel itself has its clock
        return f"SELECT t, n, {values} FROM ({self.history.rows(low, high)})"

    def sample_before(self, instant: int) -> int | None:
        return next(iter(self._before(instant, valid=True)), None)

    def sample_from(self, instant: int) -> int | None:
        return next(iter(self.history.after(instant, valid=True)), None)

    def _before(self, instant: int, count: int = 1, *, valid: bool = False) -> list[int]:
        limit = EARLIEST if self.channel.change_only else instant - _LONGEST_GAP
        return self.history.before(instant, count, valid=valid, limit=limit)

    @property
    def glance(self) -> Series:
        return replace(self, start=None, end=None, is_glance=True)

    @property
    def baseline(self) -> Series:
        """The range and the month before it, since a whole archive may be years long."""
        return replace(self, start=self.start and self.start - timedelta(days=30))

    @property
    def texts(self) -> Texts:
        if not self.channel.is_text:
            return super().texts
        self.history.fetch(min(self._sampled[0], self._range[0]), self._range[1])
        return self.history.texts()

    @property
    def knows_all_texts(self) -> bool:
        return not (self.channel.is_text and (self.start or self.end))

    # Spacing

    @cached_property
    def clock(self) -> object:
        return self.channel.source, self.channel.label

    @cached_property
    def is_sparse(self) -> bool:
        return False

    @cached_property
    def timing(self) -> Timing:
        """That of the range, with some samples around it if it has few, or if its spacing may change near its ends."""
        low, high = self._range
        if self.is_glance:
            low = min(self._before(high, _LOOKED_AT), default=low)
        found = self._timing_of(low, high)
        if self.channel.change_only:
            return replace(found, step=found.step or SECOND, usual_share=0, origin=None)
        before, after = self._neighbours
        if found.rows >= _ENOUGH_FOR_TIMING and (before is not None or after is not None):
            found = self._timing_of(low if before is None else before, high if after is None else after + 1)
        if found.rows < _ENOUGH_FOR_TIMING or (found.usual_share < 1 and (self.start or self.end)):
            around = [*self._before(low, _AROUND), *self.history.after(high, _AROUND)]
            found = self._timing_of(min([low, *around]), max([high - 1, *around]) + 1)
        if 4 * found.repeats > found.rows > 20:
            raise RecordingError(
                f"{self.channel.name} repeats {found.repeats} of its times, so it may hold several series. "
                f"If it is in a table, give [sources.{self.channel.source}] the `name_column` that tells them apart."
            )
        return found

    def _timing_of(self, low: int, high: int) -> Timing:
        return replace(timing_of(f"SELECT t FROM ({self.history.rows(low, high)}) ORDER BY t"), ordered=False)

    @property
    def is_daily(self) -> bool:
        return not self.channel.change_only and self.timing.step >= 0.95 * DAY

    # What the user should know

    @property
    def coverage(self) -> str:
        return " to ".join(map(self.show, self._sampled))

    @property
    def files(self) -> list[str]:
        return [self.channel.source]

    def nothing_found(self, found: str = "no samples") -> RecordingError:
        sides = zip(("The last before it", "The first after it"), self._neighbours, strict=True)
        nearest = "".join(f" {side} is at {self.show(at)}." for side, at in sides if at is not None)
        return NoSamples(f"{self.channel.name} has {found} in {self.label} in `{self.channel.source}`.{nearest}")

    def notes(self) -> list[str]:
        name, (low, high), (first, last), step = self.channel.name, self._range, self._sampled, self.timing.step
        notes = self._without_value()
        repeats = query(f"SELECT count(*) FROM ({self.rows}) WHERE n > 0")[0][0] if self.timing.repeats else 0
        if repeats:
            notes.append(f"{name} repeats an earlier time in {plural(repeats, 'row')}; all count as samples")
        edges = [f"starts at {self.show(first)}"] * (low < first - (0 if self.channel.change_only else 0.95 * step))
        edges += [f"ends at {self.show(last)}"] * (not self._goes_on and high > last + 1.05 * step + 1)
        if edges:
            notes.append(f"{name} covers only part of {self.label}: its data {' and '.join(edges)}")
        return notes + self._uncertain_end()

    def _uncertain_end(self) -> list[str]:
        """Every channel is silent for a moment after its last sample, so a small part of the range gets no note."""
        (low, high), last = self._range, self._sampled[1]
        is_open = self.channel.change_only and self._neighbours[1] is None and not self.history.is_end_known
        if not is_open or (end := min(high, self.history.now)) - last <= min((end - low) / 100, DAY):
            return []
        return [
            f"{self.channel.name} is certain only until its last sample, at {self.show(last)}. It is taken to hold "
            f"that state, but `{self.channel.source}` cannot tell whether it is still connected"
        ]

    def _without_value(self) -> list[str]:
        name, (low, high) = self.channel.name, self.bounds
        if not self.channel.change_only:
            count = query(f"SELECT count(*) FROM ({self.rows}) WHERE v IS NULL")[0][0]
            count = 0 if self.channel.is_text else count
            return [f"{name} has {plural(count, 'sample')} with a bad value or none, left out"] * bool(count)
        rows = self.history.rows(min(low, self._sampled[0]), high)
        length = f"lead(t, 1, {high}) OVER (ORDER BY t, n) - greatest(t, {low})"
        stretches = f"FROM (SELECT t, v, {length} AS length FROM ({rows})) WHERE v IS NULL AND length > 0"
        total, since, count = query(f"SELECT sum(length), min(t), count(*) {stretches}")[0]
        if not total:
            return []
        when = f"{'first ' * (count > 1)}after {self.show(since - since % SECOND)}, until when its value is certain"
        return [f"{name} was invalid or disconnected for {show_duration(total / 1e6)}, left out: {when}"]


class Fetches:
    """What one query or job has fetched."""

    def __init__(self, progress: FetchProgress | None = None) -> None:
        self._progress = progress or FetchProgress()
        self._histories: dict[tuple[str, str], ArchiveHistory] = {}
        self._series: dict[tuple[str, Interval], ArchiveSeries] = {}

    def series(self, archive: Archive, channel: Channel, zone: tzinfo, span: Interval) -> ArchiveSeries:
        if (key := (archive.name, channel.address)) not in self._histories:
            self._histories[key] = ArchiveHistory(archive, channel, zone, self._progress)
        found = ArchiveSeries(channel, zone, span.start, span.end, span.label, history=self._histories[key])
        return self._series.setdefault((channel.name, span), found)
