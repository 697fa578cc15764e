"""Makes the times of a request its ranges, or conditions on the calendar."""

from contextlib import suppress
from dataclasses import replace
from datetime import time, timedelta
from functools import reduce
from itertools import pairwise
from operator import and_

from stepwell.errors import CapabilityError, Unclear
from stepwell.language.times.intervals import Interval, add
from stepwell.language.times.phrases import Phrase
from stepwell.language.times.ranges import PARTS_OF_DAY, range_named, resolve_phrase
from stepwell.timeseries.english.nodes import negated
from stepwell.timeseries.english.said import Said, need
from stepwell.timeseries.naming.calendars import hours_of, months_of, sort_of
from stepwell.timeseries.naming.lookup import MOST_CHOICES
from stepwell.timeseries.query.formulas import Name, Node, Operation, Text, call, joined, mapped, walk
from stepwell.timeseries.query.scope import hours_between

_HOURS = PARTS_OF_DAY | {"day": (time(6), time(18)), "working": (time(8), time(17))}
WHOLE_WEEK = {Name("weekday"), Name("weekend")}
_DAYS = {"week": 7, "month": 30, "quarter": 91, "year": 365}
_BY_THE_LAST = ("same", "enclosing", "later", "earlier")
Phrases = tuple[Phrase, ...]


class Dates:
    """`during` has the ranges, and `calendar` the days and hours within them."""

    def __init__(self, said: Said, nodes: list[Node], *, is_daily: bool = False) -> None:
        recordings, is_a_statistic = said.scope.recordings, said.peek("Measures") in (("median",), ("std",))
        is_a_statistic |= any(said.words(one) in ("typical", "usual") for one in said.all("Measures"))
        channels = said.channels_in(nodes) or list((recordings.channels or recordings.texts)[:MOST_CHOICES])
        self._is_climate = is_daily and (is_a_statistic or said.has("share share_of on_average"))
        """Over years of daily data, "the median high in April" is of every April."""
        self._said, self._last = said, list[Interval]()
        with suppress(CapabilityError):
            self._last = said.scope.ranges(said.before.during, channels) if said.before.during else []
        around = said.scope.surroundings(channels, next(reversed(self._last), None))
        self._around = replace(around, compared=len(self._last) > 1, range_only=said.is_only("Times"))
        is_bare = self._around.range_only and all(one.end - one.opens == 1 for one in said.parts)  # "I meant May"
        self.during, self.within = list[str](), list[Interval]()
        lists, days, unwanted = said.take("Times"), said.take("Days"), said.take("not_then")
        for hours in [one for own in lists for one in own if one.first and one.first.clock is not None][:1]:
            days = [one for one in days if sort_of(one) not in ("part", "hours") or self._is_apart(one, hours)]
        self.calendar: list[Node] = [mapped(one, self._shift) for one in days]
        is_yearly = said.has("each:year per:year periodic:year") or any(own[0].kind == "whole" for own in lists)
        for own in [own for own in lists if all(map(months_of, own)) and is_yearly]:
            self.calendar.append(joined("or", list(filter(None, map(months_of, own)))))
            lists.remove(own)
        clocks = [own for own in lists if own[0].is_hours]
        lists = self._by_the_last([own for own in lists if own not in clocks], is_bare)
        self._siblings = sorted({one for own in (*lists, said.beside) for one in own}, key=lambda one: one.start)
        if all(one.kind == "enclosing" for one in self._siblings):  # "without 5 May, that month"
            self._siblings[:0] = unwanted
        lists = self._with_remarks(lists)
        self.is_said, spans = bool(lists), self._ranges(lists) if lists else self._last
        said.take("together", when=self.calendar or spans == [Interval()])
        self._read_hours(clocks, spans)
        sizes = [(one.end - one.start).days for one in (*spans, around.coverage()) if one and one.start and one.end]
        for part in said.all("period periods"):  # "in the quarter" and "over both months" only name the range
            is_one = part.value in _DAYS and (part.role == "period" or part.follows("the"))
            if part.follows("both") or (is_one and any(abs(one / _DAYS[part.value] - 1) < 0.1 for one in sizes)):
                said.drop(part)
        # A count does not keep the last instant, and "for each month" does not keep one month.
        is_an_instant = [one.end - one.start for one in spans if one.start and one.end] == [timedelta(minutes=1)]
        self.is_said |= is_an_instant and said.has("count often share_of episodes")
        self.is_said |= len(sizes) == 2 and sizes[0] <= 1.1 * _DAYS.get(said.peek("each pick"), -1)
        self.calendar += [negated(self._as_condition(one, spans)) for one in unwanted]

    def _is_apart(self, part: Node, hours: Phrase) -> bool:
        """In "nights (22:00 to 06:00)" the hours only explain the word. A site's shift has hours of its own."""
        own = [hours_between(*times) for name, times in self._said.scope.shifts.items() if Name(name) in walk(part)]
        differs = own and hours.is_hours and hours.second and hours_of(hours) not in own
        return bool(differs and self._said.choose("The shift has other hours. Which do you mean?", [False, True]))

    def _shift(self, node: Node) -> Node | None:
        """A part of the day is the site's shift of that name, or else its usual hours."""
        part = node.arguments[0] if isinstance(node, Operation) and node.function == "part" else None
        if not isinstance(part, Name):
            return None
        if part.text in self._said.scope.shifts:
            return part
        if part.text not in _HOURS:
            raise Unclear("Which hours are those? Give them, as in “07:00 to 19:00”.")
        (start, end), days = _HOURS[part.text], [Name("weekday")] * (part.text == "working")
        self._said.doubt(f"I take those hours to be {start:%H:%M} to {end:%H:%M}.")
        return joined("and", [*days, hours_between(start, end)])

    def _by_the_last(self, lists: list[Phrases], is_bare: bool) -> list[Phrases]:
        """ "The same hours, the next day" moves the last range, and a month is of each year that was compared."""
        starts = [one.start for one in self._last if one.start]
        years = list(dict.fromkeys(one.year for one in starts if len({own.month for own in starts}) == 1))
        start = self._last[0].start if len(self._last) == 1 else None
        hours = (end - start) / timedelta(hours=1) if start and (end := self._last[0].end) else 0
        is_after_a_day, is_after_hours = is_bare and 22 < hours < 26, self._around.range_only and 0.1 < hours < 22
        match sorted((one for own in lists for one in own), key=lambda one: one.kind != "same"):
            case [Phrase("same"), Phrase("preceding" | "following" as side, None) as other]:
                return [(replace(other, kind="shift", count=other.count * (1 if side == "following" else -1)),)]
            case [Phrase("same") as same, Phrase("point", day) as other] if day and day.day and "hours" in same.text:
                return [(replace(other, kind="same hours"),)]
            case [Phrase("same"), Phrase("point", month) as other] if month and month.unit == "month" and start:
                count = 12 * ((month.year or start.year) - start.year) + (month.month or 0) - start.month
                return [(replace(other, kind="shift", first=None, count=count, unit="month"),)]
            case [Phrase("point", day) as only] if day and day.unit == "day" and is_after_hours:
                return [(replace(only, kind=self._said.choose("The same hours?", ["same hours", "point"])),)]
            case [Phrase("point", month) as only] if month and months_of(only) and start and is_after_a_day:
                day = self._said.choose("Is that the same day of that month, or all of it?", [start.day, None])
                return [(replace(only, first=replace(month, day=day, unit="day")) if day else only,)]
            case [Phrase("point", month) as only] if month and months_of(only) and len(years) > 1:
                return [tuple(replace(only, first=replace(month, year=year)) for year in years)]
        return [own for own in lists if own[0].kind not in ("same", "whole")] or lists[:1]

    def _with_remarks(self, lists: list[Phrases]) -> list[Phrases]:
        """A date in a remark serves where the request points to it, or has none."""
        said = self._said
        dates = [one for own in said.take("remark") for one in own if one.first]
        if dates and all(one.kind in _BY_THE_LAST for one in self._siblings):
            said.doubt(f"I take “{dates[-1].text}” to be the time.", when=dates[1:] or not (lists or said.points_back))
            self._around = replace(self._around, previous=self._span(dates[-1]), compared=False)
            return lists or [(dates[-1],)]
        return lists

    def _span(self, phrase: Phrase, previous: Interval | None = None) -> Interval:
        said, around = self._said, replace(self._around, siblings=self._siblings)
        is_found = len(said.earlier.found) == 1 and phrase.kind in _BY_THE_LAST and "same" not in phrase.text.lower()
        has_measure = said.has("Measures")
        if previous:
            around = replace(around, previous=previous, compared=False, range_only=False)
        elif is_found and (said.before.per if phrase.kind == "same" else phrase.unit != "minute" or not has_measure):
            with suppress(Unclear):  # "that day", after an answer that named one
                found = range_named(said.earlier.found[0], around)
                own = resolve_phrase(phrase, replace(around, previous=found, siblings=()))
                if phrase.kind != "enclosing" or all(one.holds(own) for one in self._last):
                    return own
        around = replace(around, previous=around.previous or (around.coverage() if "whole" in phrase.text else None))
        since = around.previous and around.previous.start
        if phrase.kind == "later" and phrase.text.lower().startswith("since") and since:
            return Interval(since, None)
        try:
            return resolve_phrase(phrase, around)
        except Unclear as doubt:
            if not (options := list(doubt.choices)):
                raise
            every = [*filter(None, [months_of(phrase)])]
            is_climate = self._is_climate and every and len(options) > 2
            chosen = said.choose(str(doubt), every if is_climate else [*every, *options])
        self.calendar += [] if isinstance(chosen, str) else [chosen]
        around = replace(around, siblings=(), range_only=False)
        return range_named(chosen.removeprefix("the time "), around) if isinstance(chosen, str) else Interval()

    def _ranges(self, lists: list[Phrases]) -> list[Interval]:
        """Those of one list are set side by side. Ranges that are said apart lie one within the other."""
        said, (listed, *others) = self._said, sorted(lists, key=len, reverse=True)
        if listed[0].kind == "same" and len(self._last) > 1:
            self.during = list(said.before.during)
            return self._last
        need(all(len(own) == 1 for own in others))
        listed = others.pop(0) if [own[0].text for own in others] == [f"since {listed[0].text}"] else listed
        own, outer = list(map(self._span, listed)), [self._span(own[0]) for own in others]
        self.within = [*outer, *own * (len(own) == 1)]
        self.within.sort(key=lambda one: one.start - one.end if one.start and one.end else timedelta.min)
        is_open = len(own) == len(self._last) == 1 and not (own[0].start and own[0].end)
        outer += self._last * (is_open and said.goes_on == "only")  # "only from the 16th on" narrows the last range
        need(all(one.overlaps(other) for at, other in enumerate(outer) for one in (*own, *outer[:at])))
        found = [reduce(and_, outer, one) for one in own]
        if len(found) > 1 and not said.take("separate") and said.take("together"):
            need(all(one.start and one.end for one in found))
            found.sort(key=lambda one: str(one.start))
            if any(one.end != other.start for one, other in pairwise(found)):
                self.calendar.append(joined("or", [call("during", Text(one.phrase)) for one in found]))
            found = [Interval(found[0].start, found[-1].end)]
        self.during = list(map(self._words, listed, found)) if found != [Interval()] else []
        return found

    def _words(self, phrase: Phrase, span: Interval) -> str:
        """A range that moves with the present keeps its words, so that a routine can."""
        with suppress(Unclear):
            if span.relative and range_named(phrase.text, replace(self._around, previous=None)) == span:
                return phrase.text
        return span.phrase

    def _read_hours(self, lists: list[Phrases], days: list[Interval]) -> None:
        """Of a range within one day, they are those hours of it. Else they are hours of each day."""
        start, end = (days[0].start, days[0].end) if len(days) == 1 else (None, None)
        if [len(own) for own in lists] == [1] and start and end and end <= add(start, 1, "day"):
            around = replace(self._around, previous=Interval(start, start + timedelta(seconds=1)), compared=False)
            self.within = [resolve_phrase(replace(lists[0][0], unit="day"), around)]
            self.during, self.is_said = [self.within[0].phrase], True
        else:
            self.calendar += [joined("or", list(map(hours_of, own))) for own in lists]

    def _as_condition(self, phrase: Phrase, base: list[Interval]) -> Node:
        if phrase.is_hours or (phrase.kind == "same" and self._said.last.calendar):  # "outside those hours"
            return hours_of(phrase) if phrase.is_hours else joined("and", list(self._said.last.calendar))
        self._siblings = [*(one for one in self._siblings if one != phrase), phrase]
        span = self._span(phrase, base[0] if len(base) == 1 and base[0].start else None)
        is_a_part = any(map(span.overlaps, base)) and not all(map(span.holds, base))
        self._said.doubt(
            f"“{phrase.text}” is no part of the range.", when=not is_a_part if base else span == Interval()
        )
        return call("during", Text(self._words(phrase, span)))
