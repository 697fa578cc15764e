"""Phrases of time that recur, such as "in June" of every year or "9:00 to 17:00", as conditions on the calendar."""

from datetime import timedelta

from stepwell.errors import Unclear
from stepwell.language.times.phrases import Phrase
from stepwell.language.times.points import MONTHS
from stepwell.timeseries.query.formulas import Name, Node, Operation, TimeOfDay, call, joined
from stepwell.timeseries.query.scope import CALENDAR


def sort_of(node: Node) -> str:
    """Of a condition on the calendar: `days`, `months`, `hours` or `during`."""
    while isinstance(node, Operation) and node.function in ("not", "and", "or"):
        node = node.arguments[0]
    node = CALENDAR.get(node.text, call("hours")) if isinstance(node, Name) else node
    return node.function if isinstance(node, Operation) else ""


def months_of(phrase: Phrase) -> Node | None:
    """Months with no year, as those of every year."""
    points = [one for one in (phrase.first, phrase.second) if one and one.unit == "month" and not one.year]
    months = [one.month - 1 for one in points if one.month]
    if len(months) != {"point": 1, "between": 2}.get(phrase.kind):
        return None
    count = (months[-1] - months[0]) % 12 + 1
    return joined("or", [Name(MONTHS[(months[0] + at) % 12].lower()) for at in range(count)])


def hours_of(phrase: Phrase) -> Node:
    start, end = ((one and one.clock) or timedelta() for one in (phrase.first, phrase.second))
    if phrase.first and phrase.second and not phrase.first.meridiem and phrase.second.meridiem == "p":  # "2 to 5 pm"
        start += timedelta(hours=12 * (start + timedelta(hours=12) < end))
    elif phrase.kind in ("before", "until"):
        start, end = timedelta(), start
    elif phrase.kind == "point":
        raise Unclear(f"On which day is “{phrase.text}”?")
    return call("hours", *(TimeOfDay(int(one.total_seconds()) % 86400) for one in (start, end)))
