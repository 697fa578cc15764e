"""Which columns hold a table's times, and how they are to be read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import mode

from stepwell.language.times.instants import DAY, SECOND
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.sources.files.body import TableBody
from stepwell.timeseries.sources.files.date_order import date_order
from stepwell.timeseries.sources.files.doubts import Doubt, Doubted
from stepwell.timeseries.sources.files.headers import TIME_NAME, Column
from stepwell.timeseries.sources.files.numerals import NUMBER, as_number
from stepwell.timeseries.sources.files.timestamps import (
    COUNTS,
    ELAPSED,
    TimeFormat,
    commonest_spelling,
    is_clock,
    spelling_of,
)
from stepwell.timeseries.sources.files.zones import ZONE, zone_in
from stepwell.timeseries.units import symbol_of

_PARTS = {
    "year": "year|yr|yyyy|yy|jahr|ano|año",
    "month": "month|mon|mo|mm|monat|mes",
    "day": "day|dd|dy|da|tag|dia|día",
    "day of year": "doy|jday|day[ _]?of[ _]?year|julian[ _]?day",
    "hour": "hours?|hr|hh|he|hour[ _]ending|stunde|hora",
    "minute": "minutes?|min|mn|mi|mm",
    "second": "seconds?|sec|ss",
}
_PLAIN = re.compile(r"_?(time[ _]?(stamp)?|date[ _/]?(time)?|t_stamp|last_changed)", re.I)
_START = re.compile(r"(?<![a-z])(from|start|beg[aiu]n|von|raised)|start$|from$", re.I)
_END = re.compile(r"(?<![a-z])(to|until|bis)(?![a-z])|(?<![a-z])(end|stop|cleared)|end$|to$", re.I)
_NO_START = "1970-01-01 00:00, since the file gives no start"
_ELAPSED_WORDS = {"ms": "millis|msec", "us": "micros|[uµμ]s(?![a-z])", "ns": "nanos|ns(?![a-z])"}


@dataclass(frozen=True)
class Clock:
    """One way in which a table gives its times."""

    form: TimeFormat
    zone: str | None = None
    doubt: Doubt | None = None
    note: str = ""

    @property
    def column(self) -> int:
        return self.form.columns[0]


def no_times(file: Doubted) -> str:
    hint = file.hint("time_column", "time_format")
    return f"{file.pattern} is not a recording: it has no timestamps with numbers beside them. If it has: {hint}"


def clocks_in(body: TableBody) -> list[Clock]:
    """Every column, or set of columns, that holds times, by the first way that finds any."""
    given = body.options.time_format or ""
    ways = (_formatted,) if "%" in given else (_elapsed,) if "elapsed" in given else (_dated, _from_parts, _elapsed)
    for way in ways:
        if found := [_finished(clock, body) for clock in way(body)]:
            return found
    raise RecordingError(no_times(body.subject))


def chosen_clock(clocks: list[Clock], body: TableBody) -> Clock:
    """The one that says when a row's values were taken."""

    def name(clock: Clock) -> str:
        return body.columns[clock.column].name

    def times(clock: Clock) -> list[int | None]:
        return [clock.form.read(clock.form.text(row)) for row in body.rows[:100]]

    if wanted := body.options.time_column:
        if not (clocks := [one for one in clocks if _is_chosen(body.columns[one.column], body)]):
            raise RecordingError(f"{body.file} has no column of times `{wanted}`, which is set as its `time_column`.")
        return clocks[0]
    starts = [one for one in clocks if _START.search(name(one))]
    ends = [one for one in clocks if starts and _END.search(name(one)) and one not in starts]
    distinct = {one.column: len(set(times(one)) - {None}) for one in clocks}

    def merit(clock: Clock) -> tuple[bool, bool, bool]:
        return (
            2 * distinct[clock.column] > max(distinct.values()),
            clock not in ends,
            bool(_PLAIN.fullmatch(name(clock))),
        )

    left = [one for one in clocks if merit(one) == max(map(merit, clocks))]
    if all(_run_together(times(left[0]), times(other)) for other in left[1:]):  # such as UTC and local time
        best = max(left, key=lambda one: (one.form.absolute, bool(one.zone)))
        note = f"each row is a period, and counts at its start, `{name(best)}`" if best in starts and ends else ""
        return replace(best, note=best.note or note)
    choices = {name(one): {"time_column": name(one)} for one in left}
    question = f"which column says when the values were taken: {' or '.join(f'`{one}`' for one in choices)}?"
    return replace(left[0], doubt=Doubt("time column", question, choices))


def end_of_period(start: Clock, clocks: list[Clock], body: TableBody) -> TimeFormat | None:
    """Where each row has a start and an end: how the end is read."""
    others = {body.columns[one.column].name: one.form for one in clocks if one.column != start.column}
    ends = [form for name, form in others.items() if _END.search(name) and form.absolute == start.form.absolute]
    return ends[0] if ends and not any(map(_START.search, others)) else None


def _run_together(one: list[int | None], other: list[int | None]) -> bool:
    """Whether two columns give the same instants, if by different clocks."""
    apart = {round((a - b) / 1e6) for a, b in zip(one, other, strict=True) if a is not None and b is not None}
    return len(apart) <= 2 and all(seconds % 900 == 0 and abs(seconds) <= 14 * 3600 for seconds in apart)


def _is_chosen(column: Column, body: TableBody) -> bool:
    return (body.options.time_column or "\0").casefold() in (column.name.casefold(), column.heading.casefold())


def _is_named(column: Column, body: TableBody) -> bool:
    return bool(TIME_NAME.search(column.name)) or _is_chosen(column, body)


def _formatted(body: TableBody) -> Iterator[Clock]:
    """By the `strptime` format that the user has given."""
    given = str(body.options.time_format)
    named = sorted((one for one in body.columns if _is_named(one, body)), key=lambda one: not _is_chosen(one, body))
    return (Clock(TimeFormat((one.index,), given, absolute="%z" in given)) for one in named[:1])


def _dated(body: TableBody) -> Iterator[Clock]:
    """Columns that hold dates, as words or as numbers."""
    for column in body.columns:
        cells = body.filled(column)
        if cells and NUMBER.fullmatch(cells[0]) and len(re.findall("[.,]", cells[0])) < 2:
            is_first_or_a_date = not column.index or body.all_match(column, r"(19|20)\d\d[01]\d[0-3]\d")
            if not _is_named(column, body) and (column.heading or not is_first_or_a_date):
                continue
            if not all(cell.isdecimal() and spelling_of(cell) for cell in cells[:20]):
                yield from _counted(column, cells, body)
                continue
        if spelling := commonest_spelling(cells):
            form = TimeFormat((column.index,), spelling[0], absolute=spelling[1])
            is_midnight = not re.search(
                "[1-9]", "".join(form.parts(cell).get(one, "") for cell in cells for one in "HMS")
            )
            yield Clock(_with_zones(_with_time_of_day(form, body) if is_midnight else form, body))


def _from_parts(body: TableBody) -> Iterator[Clock]:
    """Columns of year, month and day. The rows must be told apart by more than the year."""
    year, month, day, count = (_part(name, body) for name in ("year", "month", "day", "day of year"))
    if not year:
        return
    if month and day:
        spelling = "short ymd" if len(body.rows[0][year[0]]) == 2 else "ymd"
        yield Clock(_with_time_of_day(TimeFormat(year + month + day, spelling, "{0}-{1}-{2}"), body))
    elif count:
        yield Clock(_with_time_of_day(TimeFormat(year + count, "day of year", "{0} {1}"), body))
    elif month:
        yield Clock(TimeFormat(year + month, "ymd", "{0}-{1}-1"))
    elif len(set(body.cells(body.columns[year[0]]))) == len(body.rows) > 5:
        yield Clock(TimeFormat(year, "year"))


def _part(name: str, body: TableBody, after: int = -1) -> tuple[int, ...]:
    return tuple(one.index for one in body.named(_PARTS[name], after) if "".join(body.filled(one)[:5]).isdecimal())[:1]


def _with_time_of_day(date: TimeFormat, body: TableBody) -> TimeFormat:
    """A date with the columns that have its time of day, if there are any."""
    first, last = min(date.columns), max(date.columns)
    # Beside dates that never repeat, a column of hours is a measurement.
    has_repeats = len(set(map(date.text, body.rows))) < len(body.rows) or bool(_part("minute", body, last))
    for column in (*body.columns[last + 1 : last + 5], *reversed(body.columns[max(0, first - 3) : first])):
        joined, cells, name = date.followed_by(column.index), body.filled(column)[:50], column.name
        is_named, is_next = TIME_NAME.search(name) or zone_in(name), column.index in (last + 1, first - 1)
        # Times of day in an unknown form are taken too, and so refused: without them, a day's rows would share a time.
        clocks = [is_clock(cell.split(" - ")[0]) or bool(is_named and re.match(r"\d\d?:\d\d", cell)) for cell in cells]
        if (is_named or is_next) and 2 * sum(clocks) > len(cells):
            return replace(joined, absolute=(commonest_spelling(list(map(joined.text, body.rows))) or ("", False))[1])
        if _PLAIN.fullmatch(name) and body.all_match(column, r"\d\d?\.[0-5]\d"):
            return joined
        if not has_repeats or not body.all_match(column, r"[01]?\d{1,3}|2[0-4]\d\d"):
            continue
        if re.fullmatch(f"{_PARTS['hour']}|{_PLAIN.pattern}", name, re.I) and body.all_match(column, r"[01]?\d|2[0-4]"):
            minute = _part("minute", body, column.index)
            second = _part("second", body, minute[0]) if minute else ()
            return (
                joined.followed_by(*minute, *second, mark=":")
                if minute
                else replace(joined, template=f"{joined.template}:00")
            )
        is_unnamed = is_next and not column.heading and body.all_match(column, r"\d{4}")
        if is_unnamed or re.fullmatch(f"{_PARTS['hour']}|time|hhmm|hrmn|hour.?min.*", name, re.I) or zone_in(name):
            return replace(joined, spelling=f"{date.spelling} hhmm")
    return date


def _with_zones(form: TimeFormat, body: TableBody) -> TimeFormat:
    """With the column that gives each row's zone, if there is one."""
    if form.absolute or "hhmm" in form.spelling or "H" not in form.parts(form.text(body.rows[0])):
        return form
    for column in body.named("tz.*|.*(zone|utc.?offset).*"):
        if body.all_match(column, f"(?i){ZONE}"):
            return replace(form.followed_by(column.index), absolute=True)
    return form


def _counted(column: Column, cells: list[str], body: TableBody) -> Iterator[Clock]:
    """Times that are numbers, counted from a well-known day."""
    numbers, given = [as_number(cell.replace(",", "."), ".") or 0 for cell in cells], body.options.time_format
    forms = {
        name: TimeFormat((column.index,), "number", absolute=not origin, scale=scale, origin=origin)
        for name, (scale, origin) in COUNTS.items()
    }
    recent = (form for form in forms.values() if not form.origin and 3e14 <= numbers[0] * form.scale < 5e15)
    if form := forms.get(str(given)) or next(recent, None):
        yield Clock(form)
    elif 20_000 <= numbers[0] < 80_000 and not _elapsed_unit(column, body):
        clock = Clock(forms["spreadsheet days"])
        if re.search("date|dttm|datum|stamp", column.name, re.I):
            yield clock
        elif _PLAIN.fullmatch(column.name):
            yield clock if _are_days(cells, numbers) else replace(clock, doubt=_days_or_seconds(cells[0], column.name))


def _are_days(cells: list[str], numbers: list[float]) -> bool:
    """Under "time", 45400 may be seconds. As days, fractions such as .04167 come out as whole minutes."""
    is_fine = 36_526 <= numbers[0] < 55_000 and re.search(r"[.,]\d{4}", " ".join(cells))
    are_minutes = all(abs(one * 1440 - round(one * 1440)) < 0.1 for one in numbers)
    return bool(is_fine) and (are_minutes or abs(numbers[-1] - numbers[0]) < len(cells) / 100)


def _days_or_seconds(cell: str, name: str) -> Doubt:
    choices = {
        "a spreadsheet date": {"time_format": "spreadsheet days"},
        "elapsed seconds": {"time_format": "elapsed s"},
    }
    return Doubt("time format", f"is `{cell}` under `{name}` a spreadsheet's date, or elapsed seconds?", choices)


def _elapsed_unit(column: Column, body: TableBody) -> str:
    if (given := body.options.time_format or "").startswith("elapsed "):
        return given.removeprefix("elapsed ")
    words = [column.unit, *re.split(r"[\W_]+", column.name), body.preamble.stated(body.preamble.format.time_unit)]
    spelt = (unit for unit, pattern in _ELAPSED_WORDS.items() for word in words if re.match(pattern, word, re.I))
    return next(spelt, "") or next((unit for word in words if (unit := symbol_of(word.lower()) or "") in ELAPSED), "")


def _start_of(body: TableBody) -> tuple[str, int | None, bool]:
    """The start that the header gives: as it is written, as a time if it is clear, and whether it has a zone."""
    known, stated = body.preamble.format, body.preamble.stated
    start = stated(known.start_date)
    start = start if ":" in start else f"{start} {stated(known.start_time)}".strip()
    spelling, is_absolute = spelling_of(start) or ("ymd", False)
    orders = [spelling]
    if spelling == "dmy" and "." not in start[:3]:
        orders = {None: ["dmy", "mdy"], True: ["dmy"], False: ["mdy"]}[body.options.day_first]
    origins = {TimeFormat((), order, absolute=is_absolute).read(start) for order in orders} - {None}
    return (f"`{start}`", origins.pop(), is_absolute) if len(origins) == 1 else (_NO_START, None, True)


def _elapsed(body: TableBody) -> Iterator[Clock]:
    """Times that count from the start of the recording."""
    since, origin, is_absolute = _start_of(body)
    for column in body.columns:
        if not _is_named(column, body) or len(set(cells := body.filled(column))) < 2:
            continue
        unit, start, assumed = _elapsed_unit(column, body), origin or 0, ""
        if is_clock(cells[0]):
            day = start if cells[0].startswith(("0:00", "00:00")) else start - start % DAY
            form, most_falls = TimeFormat((column.index,), "clock", origin=day), 0
        elif re.search("^(year|yy|yyyy|month|day|data)$|date|datum", column.name, re.I):
            continue
        else:
            form = TimeFormat(
                (column.index,), "number", absolute=is_absolute, scale=ELAPSED.get(unit, SECOND), origin=start
            )
            most_falls, assumed = (
                len(cells) // 20,
                "" if unit or body.preamble.format.name else ", taken to be seconds,",
            )
        times = [at for at in map(form.read, cells) if at is not None]
        if 2 * len(times) > len(cells) and sum(later < earlier for earlier, later in pairwise(times)) <= most_falls:
            yield Clock(form, note=f"`{column.name}` is elapsed time{assumed} from {since}")


def _finished(clock: Clock, body: TableBody) -> Clock:
    """With an example, the order of its dates and its zone."""
    form, doubt, note = clock.form, None, ""
    heading = " ".join(body.columns[at].heading for at in form.columns)
    texts = [text for text in map(form.text, body.rows) if re.search(r"\d", text)] or [""]
    form = replace(
        form, example=texts[list(map(len, texts)).index(mode(map(len, texts)))]
    )  # DuckDB tries its form first
    if form.spelling.startswith("dmy"):
        form, doubt, note = date_order(form, heading, body)
    zones = {cell for one in body.named("tz|time[ _]?zone") for cell in body.filled(one)}
    in_column = zone_in(zones.pop()) if len(zones) == 1 else None
    zone = body.options.zone or zone_in(heading) or in_column or body.preamble.zone
    if not any(map(form.has_clock, texts)):  # a date alone is that day's, wherever the reader is
        zone = None
    return Clock(form, zone, clock.doubt or doubt, clock.note or note)
