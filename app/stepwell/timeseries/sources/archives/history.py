"""One channel of an archive, fetched in chunks as far as a query needs it."""

from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property

from stepwell.capability.calling import caller
from stepwell.language.times.instants import DAY, HOUR, SECOND, to_micros
from stepwell.timeseries.database import query
from stepwell.timeseries.problems import QueryError, RecordingError
from stepwell.timeseries.sources.archives.archive import FRESH_SECONDS, Archive, Row
from stepwell.timeseries.sources.archives.pieces import NO_ROWS, Pieces
from stepwell.timeseries.sources.archives.progress import FetchProgress
from stepwell.timeseries.sources.cache import age_of, cache_entry
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.source import TooManySamples
from stepwell.timeseries.sources.text import MOST_TEXTS, Texts, within_limit

EARLIEST = to_micros(datetime(1900, 1, 1, tzinfo=UTC))
MOST_SAMPLES = 50_000_000
"""Of one channel in one range."""
_CHUNK_SAMPLES = 100_000
_FIRST_CHUNK = DAY + 2 * HOUR
_FIRST_LOOK = 60 * SECOND
_GROWTH = 8
_ARRIVING = HOUR  # a younger sample may reach the archive between two requests
_CACHE_VERSION = 2  # the first took a reply with no earlier sample for proof that there is none
_LATE = 7 * DAY
"""Where a channel's samples have stopped, the missing ones may still come this late."""


class ArchiveHistory:
    """It lasts for one query or job, which therefore fetches nothing twice and sees one state of the archive."""

    def __init__(self, archive: Archive, channel: Channel, zone: tzinfo, progress: FetchProgress) -> None:
        address, self._is_text = channel.address, channel.is_text
        self.archive, self.now = archive, to_micros(datetime.now(UTC))
        self._address, self._zone, self._progress = address, archive.source.zone or zone, progress
        is_cached = archive.source.cache_after is not None
        self._cache = cache_entry(archive.key, address, str(self._zone), _CACHE_VERSION) if is_cached else None
        self._pieces = Pieces(self._cache)
        self._chunk, self._look_ahead = _FIRST_CHUNK, _FIRST_LOOK
        self.is_end_known: bool | None = None
        self._latest = EARLIEST
        self._assumed_empty: list[tuple[int, int]] = []
        self._last_stored: list[Row] = []

    @cached_property
    def span(self) -> tuple[int, int]:
        """The first and last instants of the whole channel."""
        if found := self.archive.span(self._address, self._zone):
            return found
        if not (last := self.before(self.now)):
            raise RecordingError(f"The source `{self.archive.name}` has no samples of {self._address}.")
        first = last[0]
        # Halving the time that is left finds the start without fetching all that lies between.
        empty_until = EARLIEST
        while first - empty_until > DAY:
            middle = (empty_until + first) // 2
            earlier = self.before(middle, limit=empty_until)
            empty_until, first = (empty_until, earlier[0]) if earlier else (middle, first)
        return self.after(empty_until)[0], last[0]

    def ask_about_the_end(self) -> None:
        """Ask, once, how long the last value holds. A disconnect that has not ended is added to the rows."""
        if self.is_end_known is not None:
            return
        until = self.archive.connected_until(self._address, self._zone)
        self.is_end_known = until is not None
        if until is not None and until < self.now and (last := self.before(self.now)):
            lost = max(until, last[0] + 1)
            self._pieces.add(lost, lost + 1, [(lost, None)], is_proven=False)

    def rows(self, low: int, high: int) -> str:
        """SQL for `t`, `v` and `n`, in no order."""
        self.fetch(low, high)
        if self._cache and any(since < high <= until < self.now - _ARRIVING for since, until in self._assumed_empty):
            self.after(high)  # the next sample proves the end of the range, so that all of it is cached
        return self._pieces.sql(low, high)

    def texts(self) -> Texts:
        """Those that have been fetched."""
        return within_limit(self._pieces.texts(), self._address)

    def fetch(self, low: int, high: int) -> None:
        at, count = self._pieces.known_until(low), 0
        while at < high:
            end, found = self._fetch_chunk(at, self._pieces.next_known(at, min(high, at + self._chunk)))
            count += found
            if self._is_text and count > MOST_TEXTS >= count - found:  # before the rest is fetched in vain
                self.texts()
            if end < high:
                self._refuse_too_many(count, found / (end - at), end, high)
                share = (end - low) / (high - low)
                self._progress.tell(f"Reading {self._address} from {self.archive.name}: {share:.0%}, {count:,} samples")
            if end - at == self._chunk:
                self._chunk = max(SECOND, int(self._chunk * min(_GROWTH, _CHUNK_SAMPLES / max(found, 1))))
            at = self._pieces.known_until(end)

    def before(self, instant: int, count: int = 1, *, valid: bool = False, limit: int = EARLIEST) -> list[int]:
        """The times of the last samples before an instant, latest first. It looks further back step by step."""
        while True:
            edge = self._pieces.known_since(instant)
            found = self._times(edge, instant, "DESC", count, valid)
            if len(found) == count or edge <= limit:
                return found
            self._fetch_chunk(edge, max(limit, edge - max(_FIRST_LOOK, _GROWTH * (instant - edge))))

    def after(self, instant: int, count: int = 1, *, valid: bool = False) -> list[int]:
        """The times of the first samples from an instant on, up to the present."""
        # That a channel has been silent for a long time is remembered briefly, so that an old range needs no request.
        silent = self._cache / "silent" if self._cache and instant < self.now - _LATE - DAY else None
        limit = self.now - _LATE - DAY if silent and age_of(silent) < FRESH_SECONDS else self.now
        while True:
            edge = self._pieces.known_until(instant)
            found = self._times(instant, edge, "ASC", count, valid)
            if len(found) == count:
                return found
            if edge >= limit:
                if silent and limit == self.now and not self._times(self.now - _LATE - DAY, edge, "ASC", 1, False):
                    silent.touch()
                return found
            self._fetch_chunk(edge, min(self.now, edge + max(self._look_ahead, _GROWTH * (edge - instant))))

    def _times(self, low: int, high: int, order: str, count: int, valid: bool) -> list[int]:
        if low >= high or (stored := self._pieces.sql(low, high)) == NO_ROWS:
            return []
        rows = f"SELECT t FROM ({stored}) {'WHERE v IS NOT NULL' * valid}"
        return [row[0] for row in query(f"{rows} ORDER BY t {order} LIMIT {count}")]

    def _fetch_chunk(self, near: int, far: int) -> tuple[int, int]:
        """From `near` towards `far`, in either direction. Gives where it got to, and the number of samples."""
        while True:
            caller.get().raise_if_gone()
            low, high = sorted((near, far))
            high += self.archive.source.gives_sample_before  # a chunk often ends at a sample, which proves its end
            try:
                rows = self.archive.read(self._address, low, high, self._zone, is_text=self._is_text)
                break
            except TooManySamples:
                if high - low < SECOND:
                    raise
                far = near + (far - near) // _GROWTH
                self._chunk = min(self._chunk, abs(far - near))
        times = [instant for instant, _ in rows]
        self._latest = max([self._latest, *times])
        if len(times) > 1:  # far enough to meet the next sample, if they keep their spacing
            self._look_ahead = _FIRST_LOOK + min(HOUR, (max(times) - min(times)) // (len(times) - 1))
        if self.archive.source.gives_sample_before:
            self._add_between_samples(low, high, rows)
        else:
            self._pieces.add(min([low, *times]), high, rows)
        if (age := self.archive.source.cache_after) is not None:
            settled = self.now - age // timedelta(microseconds=1)
            self._pieces.cache_until(min(settled, max(self._latest + 1, self.now - _LATE)))
        return far, len(rows)

    def _add_between_samples(self, low: int, high: int, rows: list[Row]) -> None:
        """Such a reply proves only what lies between its samples: an archive that cannot read its storage sends fewer.

        That nothing lies before or after them is assumed for this query, until another reply shows otherwise.
        """
        times = [instant for instant, _ in rows]
        first, end = min(times, default=high), max(times, default=high - 1) + 1
        valid = [instant for instant, value in rows if value is not None and instant < self.now - _ARRIVING]
        is_unexpected = valid and any(
            since <= min(valid) < until or since <= max(valid) < until for since, until in self._assumed_empty
        )
        if is_unexpected or (first >= low and self._pieces.has_rows_before(first)):
            self._pieces.empty_cache()  # if the archive has deleted old samples, the next query agrees with it
            raise self.archive.failure(
                f"it gave samples of {self._address} in one reply, and left them out of another. Ask again"
            )
        if rows and rows != self._last_stored:  # each look into a silence brings the sample before it again
            self._pieces.add(first, end, rows)
            self._last_stored = rows[-1:]
        for since, until in [(EARLIEST, first)] * (first >= low) + [(end, high)] * (end < high):
            self._assumed_empty.append((since, until))
            self._pieces.add(since, until, [], is_proven=False)

    def _refuse_too_many(self, count: int, rate: float, at: int, high: int) -> None:
        """Early, from the rate so far."""
        if count < 5 * _CHUNK_SAMPLES or count + rate * (high - at) <= MOST_SAMPLES:
            return
        if (expected := count + rate * max(0, min(high, self.span[1]) - at)) > MOST_SAMPLES:
            raise QueryError(
                f"In `during`: {self._address} has about {expected / 1e6:,.0f} million samples in that range, and one "
                f"query takes {MOST_SAMPLES // 10**6} million of a channel. Name a shorter range."
            )
