"""What a note defines for its thread: "the wind limit is 10", "a storm means wind above 20"."""

import re

from stepwell.timeseries import units
from stepwell.timeseries.english.reader import read
from stepwell.timeseries.naming.channels import names_of
from stepwell.timeseries.naming.tagging import taggings
from stepwell.timeseries.query.earlier import Earlier
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope

_MEANS = re.compile(
    r"(?:an? |the )?[\"“']?(?P<name>[\w -]{2,40}?)[\"”']? (?:means|is defined as|is when|is|=) (?P<meaning>.{3,300})",
    re.I,
)
_SIDES = {"min": "low", "<": "low", "max": "high", ">": "high", "'upper'": "high"}


def definition_in(note: str, scope: Scope) -> dict[str, object]:
    """`channel` with `low` or `high` for a limit; `name` and `where` for a condition; nothing for any other note."""
    return _limit(note, scope) or _condition(note, scope)


def _limit(note: str, scope: Scope) -> dict[str, object]:
    tagged = next((one for one in taggings(note, scope) if one.channels), None)
    if tagged is None:
        return {}
    names, named = tagged.names, [one for own in tagged.channels.values() for one in own]
    tags = [one for one in tagged.tags if not one.marks]
    levels = [one.value for one in tags if one.kind == "number"]
    if len(named) != 1 or len(levels) not in (1, 2) or tagged.unknown or not any(one.kind == "limit" for one in tags):
        return {}
    values, unit = [], names.channel(named[0]).unit
    for level in levels:
        if level.unit and unit and not units.are_alike(level.unit, unit):
            return {}
        factor, offset = units.conversion(level.unit, unit) if level.unit and unit else (1, 0)
        values.append(level.value * factor + offset)
    senses = [one.value if one.kind in ("measure", "comparative") else one.kind for one in tagged.tags]
    sides = [_SIDES[one] for one in senses if one in _SIDES]
    if len(values) == 1 and not sides:  # it is on the side of the channel's usual value where it lies
        sides = ["low" if values[0] < (answer(Query(of=named, measure=["median"]), scope).value or 0) else "high"]
    sides = ["low", "high"] if len(values) == 2 else sides
    return {"channel": named[0], **dict(zip(sides, sorted(values), strict=False))}


def _condition(note: str, scope: Scope) -> dict[str, object]:
    found = _MEANS.fullmatch(note.strip(" ."))
    if not found or found["name"].casefold() in names_of(scope.recordings).spelt:
        return {}
    reading = read(f"episodes with {found['meaning']}", scope, Earlier())
    given = reading.parameters if reading and reading.parameters else {}
    name = "_".join(found["name"].lower().replace("-", " ").split())
    return {"name": name, "where": given["where"]} if given.keys() == {"measure", "where"} else {}
