"""What the names and the time phrases of a query stand for."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, time, tzinfo
from functools import cached_property
from itertools import islice

from stepwell.capability.calling import tile_run
from stepwell.errors import did_you_mean
from stepwell.language.times.instants import SECOND, from_micros
from stepwell.language.times.intervals import Interval
from stepwell.language.times.points import MONTHS, WEEKDAYS
from stepwell.language.times.ranges import Surroundings, range_named
from stepwell.timeseries.problems import QueryError, RecordingError
from stepwell.timeseries.query.formulas import (
    DEEPEST,
    Name,
    Node,
    Number,
    Operation,
    Text,
    TimeOfDay,
    call,
    parse,
    walk,
)
from stepwell.timeseries.query.vocabulary import AGGREGATES, FUNCTIONS
from stepwell.timeseries.sources.archives.series import Fetches
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.channel_file import Limits
from stepwell.timeseries.sources.files.loading import unread_parts
from stepwell.timeseries.sources.patterns import is_pattern
from stepwell.timeseries.sources.recordings import Recordings
from stepwell.timeseries.sources.series import Series
from stepwell.timeseries.units import seconds_in

_ROWS_OF_AN_ID = 3
PERIODS = ("minute", "hour", "day", "week", "month", "quarter", "year")
CYCLES = ("hour_of_day", "day_of_week", "month_of_year")
CALENDAR: dict[str, Node] = {
    "weekday": call("days", *map(Number, range(1, 6))),
    "weekend": call("days", Number(6), Number(7)),
    **{name.lower(): call("days", Number(at)) for at, name in enumerate(WEEKDAYS, start=1)},
    **{name.lower(): call("months", Number(at)) for at, name in enumerate(MONTHS, start=1)},
}
_QUOTED_OR_STARRED = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|(?<![\w:.*])(?P<starred>[\w:.]*\*[\w:.*]*)""")
_MOST_PARTS = 2000
_MOST_SPANS = 50
_LONGEST_DURATION = 100 * 366 * 86400


@dataclass(frozen=True)
class ChannelName(Name):
    """A channel in a formula, read `delay` microseconds late."""

    delay: int = 0
    is_shared: bool = field(default=False, compare=False)
    """It was named by a heading that several recordings have, and stands for that of the one that is measured."""


@dataclass(frozen=True, eq=False)
class Scope:
    recordings: Recordings
    zone: tzinfo
    conditions: Mapping[str, str] = field(default_factory=dict)
    limits: Mapping[str, Limits] = field(default_factory=dict)
    """Those that a thread has defined, by name and by channel."""
    fetches: Fetches = field(default_factory=Fetches)
    asked: datetime | None = None
    """When the question was put, if that was not now: "yesterday" counts from it."""
    opened: dict[str, Channel] = field(default_factory=dict)
    """The channels whose series were asked for."""
    unmet: list[str] = field(default_factory=list)
    """A note for each text that was looked for in an archive, and is not there."""
    awaits_texts: bool = False
    """A text that has not occurred may yet do so, as it may for an alert. It gets a note, and is no error."""
    read_as: Mapping[str, Channel] = field(default_factory=dict)
    """By name, the channels that are to be read in another way, to see whether that changes an answer."""
    noted: Callable[[Interval, Collection[str]], list[tuple[datetime, str]]] = lambda span, channels: []
    """The users' notes in a range of time, but for those about other channels than these, if any are named."""

    named: tuple[Channel, ...] = ()
    """Those of a query. Of several columns of text with one heading, the query means the one beside them."""

    @cached_property
    def now(self) -> datetime:
        return self.asked.astimezone(self.zone) if self.asked else datetime.now(self.zone)

    @property
    def limits_advice(self) -> str:
        usual = "Give a channel `limits = [low, high]` in channels.toml."
        return self.recordings.advice(usual, "To set one, name the channel as in “remember that the flow limit is 10”.")

    @property
    def shifts(self) -> dict[str, tuple[time, time]]:
        return {name: (shift.start, shift.end) for name, shift in self.recordings.site.shifts.items()}

    def limits_of(self, name: str) -> Limits:
        own = self.recordings.by_name.get(name) or self.recordings.site.calculated.get(name)
        return self.limits.get(name) or (own.limits if own else Limits())

    def read(self, text: str) -> Node:
        """A formula as it is written. One that is just a channel's name needs no backticks."""
        recordings = self.recordings
        if text in recordings.by_name or text in recordings.site.calculated:
            return Name(text)
        try:
            return parse(_QUOTED_OR_STARRED.sub(self._with_backticks, text) if "*" in text else text)
        except QueryError:
            if recordings.like(text) or text.casefold() in recordings.by_alias or recordings.in_archives(text):
                return Name(text)
            raise

    def _with_backticks(self, found: re.Match[str]) -> str:
        """`AHU*_SAT` is a set of channels, and `a*b` a product."""
        pieces = [piece for piece in (found["starred"] or "").split("*") if piece]
        known = (*self.recordings.site.calculated, *AGGREGATES, *FUNCTIONS)
        is_product = all(
            one[0].isdigit() or one in known or one.casefold() in self.recordings.by_alias for one in pieces
        )
        return f"`{found[0]}`" if not is_product and self.recordings.like(found[0]) else found[0]

    def around(self, texts: Iterable[str]) -> "Scope":
        """For a query with these fields."""
        names: list[str] = []
        for text in texts if self.recordings.texts else ():
            with suppress(QueryError):  # it is reported with the name of its field
                names += [one.text for one in walk(self.read(text)) if isinstance(one, Name)]
        found = [self._candidates(name) for name in names]
        sure = [one for own in found if len(own) == 1 or not all(one.is_text for one in own) for one in own[:1]]
        return replace(self, named=tuple(sure), asked=self.now) if sure else self

    def _candidates(self, name: str) -> list[Channel]:
        recordings = self.recordings
        if name in recordings.by_name:
            return [recordings.by_name[name]]
        return recordings.by_alias.get(name.casefold()) or recordings.like(name)

    def expanded(self, node: Node) -> Node:
        """With a ChannelName for each channel, and each other name written out."""
        left = _MOST_PARTS

        def expand(node: Node, delay: int, within: tuple[str, ...], depth: int) -> Node:
            nonlocal left
            if (left := left - 1) < 0 or depth > DEEPEST:
                raise QueryError(
                    f"With its names written out, a formula may have {_MOST_PARTS:,} parts on {DEEPEST} levels."
                )
            match node:
                case Operation("shift", (inner, length)):
                    return expand(inner, delay + duration_of(length, "shift(x, 1h)", signed=True), within, depth + 1)
                case Operation(function, (inner, Name(period))) if (
                    is_aggregate(function) and period in PERIODS + CYCLES
                ):
                    return call(function, expand(inner, delay, within, depth + 1), Text(period))
                case Operation("lookup", (Name(name), by)) if isinstance(other := self.meaning(name), Channel):
                    own = tuple(one for one in self.named if not one.shares_rows_with(other))
                    return call("lookup", Text(other.name), replace(self, named=own or self.named).expanded(by))
                case Operation("==" | "!=" | "in" as sign, (Name(name) as state, *values)) if self._is_text(name):
                    values = [Text(one.text) if self._is_a_value(one) else one for one in values]  # type: ignore[union-attr]
                    return call(sign, *(expand(one, delay, within, depth + 1) for one in (state, *values)))
                case Operation(function, arguments):
                    return Operation(function, tuple(expand(one, delay, within, depth + 1) for one in arguments))
                case Name(text) if text in within:
                    raise QueryError(f"`{text}` is defined by itself: {' -> '.join([*within, text])}.")
                case Name(text):
                    meant = self.meaning(text)
                    if isinstance(meant, Channel):
                        return ChannelName(meant.name, delay, meant.is_text and len(self._candidates(text)) > 1)
                    return expand(meant, delay, (*within, text), depth + 1)
            return node

        return expand(node, 0, (), 0)

    def _is_text(self, name: str) -> bool:
        return any(one.is_text for one in self._candidates(name)[:1])

    def _is_a_value(self, node: Node) -> bool:
        """A shell takes the quotes off `state == "DOWN"` if it is given the chance."""
        return isinstance(node, Name) and not self._is_text(node.text)

    def meaning(self, name: str) -> Channel | Node:
        """Capitals matter only where they tell two names apart."""
        site = self.recordings.site
        if name in self.recordings.by_name:
            return self.recordings.described(self.recordings.by_name[name])
        for is_it in (name.__eq__, lambda other: other.casefold() == name.casefold()):
            for own, entry in site.calculated.items():
                if is_it(own):
                    node = self._defined(own, entry.formula)
                    return call("unit", node, Text(entry.unit)) if entry.unit else node
            for own, where in [*self.conditions.items(), *((own, one.where) for own, one in site.conditions.items())]:
                if is_it(own):
                    return self._defined(own, where)
            for own, hours in self.shifts.items():
                if is_it(own) or is_it(f"{own}_shift"):
                    return hours_between(*hours)
        found = self._candidates(name)
        beside = (one for own in self.named for one in found if one.is_text and one.shares_rows_with(own))
        found = found if is_pattern(name) else list(islice(beside, 1)) or self._followed(found)
        if len(found) == 1:
            return self.recordings.described(found[0])
        if not found and (calendar := CALENDAR.get(name.lower()) or CALENDAR.get(name.lower().removesuffix("s"))):
            return calendar
        if not found and (unlisted := self.recordings.in_archives(name)):
            return unlisted
        raise self._unknown(name, found)

    def _followed(self, alike: list[Channel]) -> list[Channel]:
        """Of one heading in several files, those that follow a state. A laboratory's file has a row for each id."""
        if not (1 < len(alike) <= 8 and all(one.is_text and one.parts for one in alike)):
            return alike
        every = [self.series(one).glance for one in alike]
        rows = [(one.extent[1] - one.extent[0]) / max(one.timing.step, 1) for one in every]
        return [
            one.channel for one, own in zip(every, rows, strict=True) if own > _ROWS_OF_AN_ID * len(one.texts)
        ] or alike

    def _defined(self, name: str, text: str) -> Node:
        try:
            return self.read(text)
        except QueryError as error:
            raise QueryError(f"The definition of `{name}` has a fault. {error}") from None

    def _unknown(self, name: str, alike: list[Channel]) -> QueryError:
        recordings, site = self.recordings, self.recordings.site
        recordings.require_channels()
        if len(alike) > 8:
            return QueryError(f"`{name[:80]}` is {len(alike):,} channels, and here just one is needed. Name one.")
        if alike:
            return QueryError(f"`{name}` could be {' or '.join(f'`{one.name}`' for one in alike[:8])}. Name one.")
        if any(name == channel.name for channel in recordings.only_live):
            return QueryError(f"`{name}` is live, but not recorded, so it has only its present value.")
        for one in (one for one in recordings.channels if one.parts and one.parts[0].key):
            keys = [column.name for column in one.parts[0].table.layout.keys]
            if name.casefold() in map(str.casefold, (one.heading, *keys)) and one.name.endswith(f" {one.heading}"):
                return QueryError(
                    f"There is no channel `{name}`: each {' and '.join(keys)} has its own channels, such as "
                    f"`{one.name}`. For a row for each, write `of='* {one.heading}'`, with no `per={keys[0]}`."
                )
        names = [channel.name for channel in (*recordings.channels, *recordings.texts)]
        names += [*site.calculated, *site.conditions, *site.shifts]
        hint = (
            did_you_mean(name, _nearest(name, names))
            or f" There are: {', '.join(names[:12])}{', …' * (len(names) > 12)}."
        )
        return QueryError(" ".join([f"There is no channel `{name}`.{hint}", *recordings.refused[:2]]))

    def channels_in(self, nodes: Iterable[Node]) -> list[Channel]:
        """Of expanded formulas."""
        names = dict.fromkeys(one.text for node in nodes for one in walk(node) if isinstance(one, ChannelName))
        return [self.recordings.by_name[name] for name in names]

    def series(self, channel: Channel, interval: Interval | None = None) -> Series:
        self.opened[channel.name] = channel
        series = self.recordings.series(self.read_as.get(channel.name, channel), self.zone, interval, self.fetches)
        if run := tile_run.get():
            run.sources[channel.name] = lambda: series.glance.overdue_since(self.now)
        return series

    def reading(self, channels: Iterable[Channel]) -> "Scope":
        return replace(self, read_as={**self.read_as, **{one.name: one for one in channels}})

    @property
    def unread(self) -> str:
        """The note on the parts of their recordings that could not be read; empty if there are none."""
        return "".join(unread_parts([part for channel in self.opened.values() for part in channel.parts]))

    def coverage(self, channels: Iterable[Channel]) -> Interval | None:
        """From the first sample of any of these channels to the end of the last one's usual interval."""
        spans = []
        for channel in islice(channels, _MOST_SPANS):
            with suppress(RecordingError):  # whatever reads this channel reports it
                series = self.series(channel).glance
                spans.append((series.extent[0], series.until))
        edges = (min(start for start, _ in spans), max(end for _, end in spans)) if spans else ()
        return Interval(*(from_micros(edge, self.zone) for edge in edges)) if edges else None  # type: ignore[arg-type]

    def surroundings(self, channels: Iterable[Channel], previous: Interval | None = None) -> Surroundings:
        return Surroundings(self.now, previous, lambda: self.coverage(channels), shifts=self.shifts)

    def ranges(self, phrases: Iterable[str], channels: list[Channel]) -> list[Interval]:
        """A later phrase may be placed by the one before it, as "the week before" is."""
        found: list[Interval] = []
        for phrase in phrases:
            found.append(range_named(phrase, self.surroundings(channels, found[-1] if found else None)))
        return found or [Interval()]


def _nearest(name: str, names: list[str]) -> list[str]:
    from rapidfuzz import fuzz, process

    return [found for found, _, _ in process.extract(name, names, scorer=fuzz.ratio, processor=str.casefold, limit=20)]


def is_aggregate(function: str) -> bool:
    return function in AGGREGATES or (function[:1] == "p" and function[1:].isdecimal() and int(function[1:]) <= 100)


def hours_between(start: time, end: time) -> Operation:
    return call("hours", *(TimeOfDay(3600 * one.hour + 60 * one.minute + one.second) for one in (start, end)))


def duration_of(node: Node, example: str, *, signed: bool = False) -> int:
    """In microseconds."""
    seconds = seconds_in(node.unit) if isinstance(node, Number) else None
    length = node.value * seconds if isinstance(node, Number) and seconds else None
    if length is None or abs(length) > _LONGEST_DURATION or (length < 1e-6 and not signed):
        raise QueryError(f"Give a length of time, of up to 100 years, as in `{example}`.")
    return round(length * SECOND)
