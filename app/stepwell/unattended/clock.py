"""When a schedule is due, from a cron line or plain words; and lengths and ends of time as people type them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta, tzinfo

from cronsim import CronSim, CronSimError

from stepwell.context.origin import now
from stepwell.errors import ConfigurationError
from stepwell.language.times.intervals import stretch
from stepwell.language.times.points import WEEKDAYS, Point, Scanner, read_point
from stepwell.language.units import symbol_of

LONGEST = timedelta(days=30)
_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "week": 7 * 86400}
_LENGTH = r"(\d{1,9}(?:\.\d+)?|an? )\s*([a-z]+)\s*"
_DAY = "|".join(f"{name[:3]}(?:{name[3:]}s?)?" for name in WEEKDAYS)
_HOUR = r"(?:noon|midnight|(\d\d?)(?:[:.](\d\d))? ?(?:([ap])\.?m\.?|o['’]clock)?)"
_HOURS_IN = {"morning": range(12), "afternoon": range(12, 24), "evening": range(12, 24)}
_EXAMPLES = "Write it as “every weekday at 6”, “Mondays at 7:30 pm”, “every 15 minutes” or a cron line."


class StrayWord(ConfigurationError):
    """A word says nothing about when."""


def due_times(cron: str, after: datetime, zone: tzinfo) -> Iterator[datetime]:
    """In UTC. A time that the clocks skip is due when they have changed, and one that they repeat is due once."""
    times = (one.astimezone(UTC) for one in CronSim(cron, after.astimezone(zone)))
    return (one for one in times if one > after)


def read_cron(text: str) -> tuple[str, str]:
    """The cron line that a text is or stands for, and its meaning in plain words."""
    text = " ".join(text[:200].split())
    is_cron = re.match(r"[\d*][\d*,/-]* [\d*]", text)
    if is_cron and len(text.split()) != 5:
        raise ConfigurationError("A cron line has five fields: minute, hour, day of month, month and day of week.")
    try:
        line = CronSim(cron := text if is_cron else _from_words(text), now())
        next(line)
    except (CronSimError, StopIteration) as error:
        raise ConfigurationError(f"`{text}` cannot be scheduled: {str(error).lower() or 'it never comes'}.") from None
    return cron, line.explain()


def _from_words(text: str) -> str:
    """The parts may come in any order. Every word must be used."""
    words, repeating, part = Scanner(text.lower().rstrip(".")), "", ""
    times, weekdays, days = list[tuple[int, int, bool]](), list[str](), list[str]()
    while words.at < len(words.text):
        if found := words.take(r"(?:every (\d{1,4}) ?|every )(min(?:ute)?s?|h|hours?)|hourly"):
            count, whole = int(found[1] or 1), 60 if found[2] and found[2][0] == "m" else 24
            if repeating or not count or whole % count:
                raise ConfigurationError(f"“{found[0]}” does not fit evenly into an hour or a day. {_EXAMPLES}")
            repeating = f"*/{count} *" if whole == 60 else f"0 */{count}"
        elif found := words.take(rf"({_DAY})(?: ?(?:to|through|[-–]) ?({_DAY}))?"):
            first, last = (
                [name[:3].lower() for name in WEEKDAYS].index(d[:3]) for d in (found[1], found[2] or found[1])
            )
            weekdays += [str((first + 1 + at) % 7) for at in range((last - first) % 7 + 1)]
        elif found := words.take(r"(week ?days?|work(?:ing )?days?)|weekends?"):
            weekdays.append("1-5" if found[1] else "0,6")
        elif found := words.take(r"(?:(\d\d?)(?:st|nd|rd|th)|first|(last))(?: day)?"):
            if "month" not in words.text or re.search(_DAY.replace("Mon(", "Mon(?!th)("), words.text, re.I):
                raise ConfigurationError(f"“{text}” names no day of the month alone. {_EXAMPLES}")
            days.append("L" if found[2] else found[1] or "1")
        elif found := words.take(_HOUR):
            if found[0].strip().isdigit() and not re.search(
                r"\bat (?:[\d:., ]|and|[ap]m)*$", words.text[: found.start()]
            ):
                raise StrayWord(f"“{found[0].strip()}” is not understood in “{text}”. {_EXAMPLES}")
            hour = int(found[1] or 12 * (found[0] == "noon"))
            if found[3] and not 1 <= hour <= 12:
                raise ConfigurationError(f"“{found[0]}” is no time of day.")
            times.append((hour % 12 + 12 * (found[3] == "p") if found[3] else hour, int(found[2] or 0), bool(found[3])))
        elif found := words.take(r"(morning|afternoon|evening)s?"):
            part = found[1]
        elif not words.take(r"[ ,]+|every|each|on|at|and|in|the|of|daily|days?|week(?:ly)?|month(?:ly)?"):
            raise StrayWord(f"“{words.text[words.at :].split()[0]}” is not understood in “{text}”. {_EXAMPLES}")
    lacks_day = (re.search(r"week(?:ly)?\b", words.text) and not weekdays) or ("month" in words.text and not days)
    if bool(repeating) == bool(times) or lacks_day or (repeating and part):
        raise ConfigurationError(
            f"“{text}” does not say {'on which day' if lacks_day else 'at what time'}. {_EXAMPLES}"
        )
    hours = [hour + 12 * (part in ("afternoon", "evening") and hour < 12 and not sure) for hour, _, sure in times]
    if len({minute for _, minute, _ in times}) > 1 or (part and any(hour not in _HOURS_IN[part] for hour in hours)):
        raise ConfigurationError(f"The times in “{text}” do not fit one schedule. Make one for each.")
    clock = repeating or f"{times[0][1]} {','.join(map(str, hours))}"
    return f"{clock} {','.join(days) or '*'} * {','.join(weekdays) or '*'}"


def _length_in(text: str) -> timedelta | None:
    if not re.fullmatch(f"(?:{_LENGTH})+", text := text.strip().lower()[:60]):
        return timedelta() if text in ("", "0") else None
    parts = [(count, "min" if unit == "m" else symbol_of(unit)) for count, unit in re.findall(_LENGTH, text)]
    if any(unit not in _SECONDS for _, unit in parts):
        return None
    seconds = sum((1 if count[0] == "a" else float(count)) * _SECONDS[unit or ""] for count, unit in parts)
    return timedelta(seconds=min(seconds, 1e9))


def read_length(given: str | timedelta | None, what: str) -> timedelta:
    length = given if isinstance(given, timedelta) else _length_in(given or "")
    if length is None or not timedelta() <= length <= LONGEST:
        raise ConfigurationError(f"The {what} is a length of time of up to 30 days, such as 30s, 10min or 2h.")
    return length


def read_end(given: str | datetime | timedelta, zone: tzinfo) -> datetime:
    """A time to come: "2h" from now, the next "6:00" or "Monday 6:00", or a date with its time."""
    present = now().astimezone(zone)
    if isinstance(given, str):
        text = re.sub(r"^(?:for|until|till) ", "", " ".join(given[:100].lower().split()))
        given = length if (length := _length_in(text)) is not None else _next_time(text, present)
    end = now() + given if isinstance(given, timedelta) else given.replace(tzinfo=given.tzinfo or zone)
    if not now() <= end + timedelta(seconds=1) <= now() + LONGEST + timedelta(seconds=2):
        raise ConfigurationError(f"{end.astimezone(zone):%Y-%m-%d %H:%M} is not within the next 30 days.")
    return end.astimezone(UTC)


def _next_time(text: str, present: datetime) -> datetime:
    words, zone, today = Scanner(text), present.tzinfo or UTC, present.date()
    if (bare := re.fullmatch(r"([01]?\d|2[0-3])(?: o['’]clock)?", text)) and (hour := int(bare[1])):
        # "Until 6" is the next six o'clock, which is also the shorter silence.
        return min(_next_time(f"{one}:00", present) for one in (hour, (hour + 12) % 24 if hour <= 12 else hour))
    weekday = words.take(rf"(tomorrow|{_DAY})(?: at)? ?")
    point = read_point(words, today) if words.at < len(text) else Point(clock=timedelta())
    if point and words.at == len(text) and not point.swappable and not (weekday and point.dated):
        days = [today + timedelta(days=at) for at in range(8)]
        if weekday:
            days = [day for day in days if WEEKDAYS[day.weekday()].lower().startswith(weekday[1][:3])] or days[1:]
        if not point.dated and point.clock is not None and not point.zone:
            times = (datetime.combine(day, time(), zone) + point.clock for day in days)
            return next(one for one in times if one > present)
        if point.day and point.month:
            year = point.year or today.year + ((point.month, point.day) < (today.month, today.day))
            with suppress(ValueError):
                return stretch(replace(point, year=year), zone).start or present
    raise ConfigurationError(
        f"“{text}” is no time to come. Write one such as 2h, 6:00, Monday 6:00 or 2027-03-01 08:00."
    )
