"""Makes the times of a request its ranges, or conditions on the calendar."""

from contextlib import suppress
from dataclasses import replace
from datetime import time, timedelta
from itertools import pairwise

from stepwell.errors import CapabilityError, Unclear
from stepwell.language.times.intervals import Interval, add
from stepwell.language.times.phrases import Phrase
from stepwell.language.times.points import MONTHS
from stepwell.language.times.ranges import PARTS_OF_DAY, range_named, resolve_phrase
from stepwell.timeseries.english.nodes import function_of, negated
from stepwell.timeseries.english.said import Said, need
from stepwell.timeseries.query.formulas import Name, Node, Operation, Text, TimeOfDay, call, joined, mapped
from stepwell.timeseries.query.scope import CALENDAR, hours_between
from stepwell.timeseries.sources.channel import Channel

_HOURS = PARTS_OF_DAY | {"day": (time(6), time(18)), "working": (time(8), time(17))}
WHOLE_WEEK = {Name("weekday"), Name("weekend")}
_EVERY_YEAR = r"all (\w+ )?years|(every|each|per|by|any) year|yearly|annual|across the years|on record"
_BY_THE_LAST = ("same", "enclosing", "later", "earlier")
Phrases = tuple[Phrase, ...]


class Dates:
    """`during` has the ranges, and `calendar` the days and hours within them."""

    def __init__(self, said: Said, channels: list[Channel]) -> None:
        self._said, self._last = said, list[Interval]()
        with suppress(CapabilityError):
            self._last = said.scope.ranges(said.before.during, channels) if said.before.during else []
        around = said.scope.surroundings(channels, next(reversed(self._last), None))
        self._around = replace(around, compared=len(self._last) > 1, range_only=said.parts == said.all("Times"))
        self.during, self.within = list[str](), list[Interval]()
        lists, days, unwanted = said.take("Times"), said.take("Days"), said.take("not_then")
        if any(one.first and one.first.clock is not None for own in lists for one in own):
            days = [one for one in days if sort_of(one) not in ("part", "hours")]  # "nights (22:00 to 06:00)"
        self.calendar: list[Node] = [mapped(one, self._shift) for one in days]
        for own in [own for own in lists if all(map(months_of, own)) and said.says(_EVERY_YEAR)]:
            self.calendar.append(joined("or", list(filter(None, map(months_of, own)))))
            lists.remove(own)
        hours, lists = (
            [own for own in lists if own[0].is_hours],
            self._by_the_last([own for own in lists if not own[0].is_hours]),
        )
        self._siblings = sorted({one for own in (*lists, said.beside) for one in own}, key=lambda one: one.start)
        if all(one.kind == "enclosing" for one in self._siblings):  # "without 5 May, that month"
            self._siblings[:0] = unwanted
        lists = self._with_remarks(lists)
        self.is_said, spans = bool(lists), self._ranges(lists) if lists else self._last
        said.take("together", when=self.calendar or spans == [Interval()])
        self._read_hours(hours, spans)
        self.calendar += [negated(self._as_condition(one, spans)) for one in unwanted]

    def _shift(self, node: Node) -> Node | None:
        """A part of the day is the site's shift of that name, or else its usual hours."""
        if (
            function_of(node) != "part"
            or not isinstance(node, Operation)
            or not isinstance(part := node.arguments[0], Name)
        ):
            return None
        if part.text in self._said.scope.shifts:
            return part
        (start, end), days = _HOURS[part.text], [Name("weekday")] * (part.text == "working")
        self._said.doubt(f"I take those hours to be {start:%H:%M} to {end:%H:%M}.")
        return joined("and", [*days, hours_between(start, end)])

    def _by_the_last(self, lists: list[Phrases]) -> list[Phrases]:
        """ "The same hours, the next day" moves the last range, and a month is of each year that was compared."""
        years = list(dict.fromkeys(one.start.year for one in self._last if one.start))
        match sorted((one for own in lists for one in own), key=lambda one: one.kind != "same"):
            case [Phrase("same"), Phrase("preceding" | "following" as side, None) as other]:
                return [(replace(other, kind="shift", count=other.count * (1 if side == "following" else -1)),)]
            case [Phrase("same") as same, Phrase("point", day) as other] if day and day.day and "hours" in same.text:
                return [(replace(other, kind="same hours"),)]
            case [Phrase("point", month) as only] if month and months_of(only) and len(years) > 1:
                return [tuple(replace(only, first=replace(month, year=year)) for year in years)]
        return [own for own in lists if own[0].kind not in ("same", "whole")] or lists[:1]

    def _with_remarks(self, lists: list[Phrases]) -> list[Phrases]:
        """A date in a remark serves where the request points to it, or has none."""
        said = self._said
        if (dates := [one for own in said.take("remark") for one in own if one.first]) and all(
            one.kind in _BY_THE_LAST for one in self._siblings
        ):
            said.doubt(f"I take “{dates[-1].text}” to be the time.", when=dates[1:] or not (lists or said.points_back))
            self._around = replace(self._around, previous=self._span(dates[-1]), compared=False)
            return lists or [(dates[-1],)]
        return lists

    def _span(self, phrase: Phrase, previous: Interval | None = None) -> Interval:
        said, around = self._said, replace(self._around, siblings=self._siblings)
        is_found = len(said.earlier.found) == 1 and phrase.kind in _BY_THE_LAST and "same" not in phrase.text.lower()
        if previous:
            around = replace(around, previous=previous, compared=False, range_only=False)
        elif is_found and (
            said.before.per if phrase.kind == "same" else phrase.unit != "minute" or not said.has("Measures")
        ):
            with suppress(Unclear):  # "that day", after an answer that named one
                own = resolve_phrase(
                    phrase, replace(around, previous=range_named(said.earlier.found[0], around), siblings=())
                )
                if phrase.kind != "enclosing" or all(one.holds(own) for one in self._last):
                    return own
        if (
            phrase.kind == "later"
            and phrase.text.lower().startswith("since")
            and around.previous
            and around.previous.start
        ):
            return Interval(around.previous.start, None)
        try:
            return resolve_phrase(phrase, around)
        except Unclear as doubt:
            if not (options := [*doubt.choices, *self._in_each_month(phrase)]):
                raise
            chosen = said.choose(str(doubt), [*filter(None, [months_of(phrase)]), *options])
        self.calendar += [] if isinstance(chosen, str) else [chosen]
        around = replace(around, siblings=(), range_only=False)
        return range_named(chosen.removeprefix("the time "), around) if isinstance(chosen, str) else Interval()

    def _in_each_month(self, phrase: Phrase) -> list[str]:
        """For "the 17th": that day in each month of the data, the latest first."""
        covered, day, found = self._around.coverage(), phrase.first, []
        if covered and covered.end and day and day.day and not day.month:
            for month in (add(covered.end.replace(day=1), -back, "month") for back in range(12)):
                with suppress(Unclear):
                    dated = replace(phrase, first=replace(day, year=month.year, month=month.month))
                    found += [own.phrase] if (own := resolve_phrase(dated, self._around)).overlaps(covered) else []
        return found

    def _ranges(self, lists: list[Phrases]) -> list[Interval]:
        """Those of one list are set side by side. Ranges that are said apart lie one within the other."""
        said, (listed, *others) = self._said, sorted(lists, key=len, reverse=True)
        if listed[0].kind == "same" and len(self._last) > 1:
            self.during = list(said.before.during)
            return self._last
        need(all(len(own) == 1 for own in others))
        own, outer = list(map(self._span, listed)), [self._span(own[0]) for own in others]
        self.within = sorted(
            [*outer, *own * (len(own) == 1)],
            key=lambda one: one.end - one.start if one.start and one.end else timedelta.max,
        )[::-1]
        is_open = len(own) == len(self._last) == 1 and not (own[0].start and own[0].end)
        outer += self._last * (is_open and said.goes_on == "only")  # "only from the 16th on" narrows the last range
        found = [_common([one, *outer]) for one in own]
        if len(found) > 1 and not said.take("separate") and (said.take("together") or said.says(r"\w+ ?\+ ?\w+")):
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
            self.calendar += [joined("or", list(map(_hours_of, own))) for own in lists]

    def _as_condition(self, phrase: Phrase, base: list[Interval]) -> Node:
        if phrase.is_hours or (phrase.kind == "same" and self._said.last.calendar):  # "outside those hours"
            return _hours_of(phrase) if phrase.is_hours else joined("and", list(self._said.last.calendar))
        self._siblings = [*(one for one in self._siblings if one != phrase), phrase]
        span = self._span(phrase, base[0] if len(base) == 1 and base[0].start else None)
        is_a_part = any(map(span.overlaps, base)) and not all(map(span.holds, base))
        self._said.doubt(f"“{phrase.text}” is no part of the range.", when=base and not is_a_part)
        return call("during", Text(self._words(phrase, span)))


def sort_of(node: Node) -> str:
    """Of a condition on the calendar: `days`, `months`, `hours` or `during`."""
    while isinstance(node, Operation) and node.function in ("not", "and", "or"):
        node = node.arguments[0]
    return function_of(CALENDAR.get(node.text, call("hours")) if isinstance(node, Name) else node)


def months_of(phrase: Phrase) -> Node | None:
    """Months with no year, as those of every year."""
    months = [
        one.month - 1
        for one in (phrase.first, phrase.second)
        if one and one.month and one.unit == "month" and not one.year
    ]
    if len(months) != {"point": 1, "between": 2}.get(phrase.kind):
        return None
    return joined(
        "or", [Name(MONTHS[(months[0] + at) % 12].lower()) for at in range((months[-1] - months[0]) % 12 + 1)]
    )


def _common(spans: list[Interval]) -> Interval:
    starts, ends = [one.start for one in spans if one.start], [one.end for one in spans if one.end]
    need(not (starts and ends) or max(starts) < min(ends))
    return spans[0] if len(spans) == 1 else Interval(max(starts, default=None), min(ends, default=None))


def _hours_of(phrase: Phrase) -> Node:
    start, end = ((one and one.clock) or timedelta() for one in (phrase.first, phrase.second))
    if phrase.first and phrase.second and not phrase.first.meridiem and phrase.second.meridiem == "p":  # "2 to 5 pm"
        start += timedelta(hours=12 * (start + timedelta(hours=12) < end))
    elif phrase.kind in ("before", "until"):
        start, end = timedelta(), start
    elif phrase.kind == "point":
        raise Unclear(f"On which day is “{phrase.text}”?")
    return call("hours", *(TimeOfDay(int(one.total_seconds()) % 86400) for one in (start, end)))
