"""What a model is told so that it can write a query: the project's channels and names, and the query's reference."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from stepwell.errors import CapabilityError
from stepwell.results.formatting import show_duration, show_number
from stepwell.timeseries.naming.channels import name_in_a_query
from stepwell.timeseries.naming.tagging import channels_named
from stepwell.timeseries.query.earlier import Earlier
from stepwell.timeseries.query.formulas import Name, Text, written
from stepwell.timeseries.query.scope import CYCLES, PERIODS, Scope
from stepwell.timeseries.query.vocabulary import AGGREGATES, FUNCTIONS, MEASURES, OVER_GROUPS
from stepwell.timeseries.sources.channel import Channel

_FIRST_CHANNELS = 8
_MOST_CHANNELS = 40
_MOST_FILES_OPENED = 8
_MOST_STATES = 12
_MOST_NAMES = 30
_MOST_TEXTS = 12
_RULES = [
    "A query's fields combine freely. Its result is shown as it is, so make it give the very figure that was asked "
    "for, in the unit that was asked for: put arithmetic in the formula. A follow-up keeps the last query's fields "
    "and changes only what it names.",
    f"`per`: {', '.join([*PERIODS, *CYCLES])}, shift, episode, a length such as 15min, bins(…), a state or a "
    "condition; or a list of two. Files that share the state's column are joined by it. `then` reduces the groups to "
    f"one figure, by {', '.join(OVER_GROUPS)} or a percentile. With `top`=N "
    "and `then`=last, that is just the Nth. A period in which no sample meets `where` has no row, so "
    "measure=count, per=day, then=count counts the days on which a condition held.",
    "Formulas have + - * / ** and numbers with units (5 kW, 0.12 EUR/kWh, 4.19[kJ/kg/K]); "
    "units are carried and converted. Put an odd "
    "name in backticks. x[m/s] converts x, or states the unit of a channel that has none; `unit` alone cannot convert "
    f"such a channel. {', '.join(AGGREGATES)} and p95 can be called. A formula made only of such calls is one figure, "
    "and takes no `measure`: max(a) - min(b), integral(kw) * 0.12 EUR/kWh. Beside a bare channel, mean(x) is that of "
    "the range and mean(x, day) that of each sample's day: x > mean(x) + 3 * std(x). Each may have its own condition: "
    "max(only(x, y > 0)), duration(y > 0). AHU*_a - AHU*_b gives a row for each AHU.",
    "Conditions have > >= < <= == != and, or, not; text in double quotes; weekday, weekend, monday, june; and "
    "the names of shifts and conditions. With a condition in `of`, `share` is of the time that `where` leaves.",
    "`during` takes ranges in English, with the year: 2013, Q2 2011, May 2011, 3 May 2011, 3 to 7 May 2011, "
    "09:00 to 17:00 on 3 May 2011, 2011-05-03 22:00 to 2011-05-04 06:00, since May 2011, before 3 May 2011, "
    "yesterday, last 24 hours, the last 2 days of the data, the night of 3 June 2011. A last day or month is "
    "included whole, and a last clock time is left out. "
    "Leave it empty for all the data. Several ranges give a figure each; to pool them, join "
    "during(…) with `or` in `where`.",
]
_TEXT_RULE = (
    "Text has no < or >. `then` pools both groupings: for each phase's mean over batches, give "
    'duration(phase == "A"), duration(phase == "B") in `of`, with per=batch and then=mean.'
)


def guidance_for(text: str, scope: Scope, earlier: Earlier) -> Iterator[Any]:
    """The most needed first, for a small budget. With few channels it is the same for every request."""
    channels, meant = list(scope.recordings.measurable[: _MOST_CHANNELS + 1]), dict[str, str]()
    texts = list({name_in_a_query(one): one for one in reversed(scope.recordings.texts)}.values())[::-1][:_MOST_TEXTS]
    if (has_more := len(channels) > _MOST_CHANNELS) or scope.recordings.site.synonyms:
        named, meant = _named_in(text, scope, earlier)
        channels = list({one.name: one for one in [*named * has_more, *channels]}.values())[:_MOST_CHANNELS]
    opened: set[str] = set()
    described = list(_without_repeats(_described(channel, scope, opened) for channel in (*channels, *texts)))
    yield from described[:_FIRST_CHANNELS]
    yield from _examples(channels)
    yield from _reference()
    yield from described[_FIRST_CHANNELS:]
    yield from [_TEXT_RULE] if texts else ()
    if has_more:
        yield "There are more channels. `list_channels` searches them, and `of` takes patterns such as PUMP*:FLOW."
    yield from _other_names(scope)
    yield from [{"the request's words may mean": meant}] if meant else ()


def _reference() -> Iterator[Any]:
    for kind, heading in (("values", "measures of `of`"), ("condition", "measures of the condition in `where`")):
        percentiles = {"p95": "Any percentile, p0 to p100"} if kind == "values" else {}
        yield {heading: {name: one.meaning for name, one in MEASURES.items() if one.of == kind} | percentiles}
    yield from _RULES
    yield {"functions": {one.usage: one.meaning for one in FUNCTIONS.values()}}


def _examples(channels: list[Channel]) -> Iterator[list[Any]]:
    """On the project's own channels, since a small model copies names."""
    names = [written(Name(one.name)) for one in channels if not one.kind] or ["x"]
    x, y = names[0], names[:2][-1]
    queries = {
        f"peak {y} in May 2021 when {x} is over 4": {"of": [y], "measure": ["max"], "where": f"{x} > 4"}
        | {"during": ["May 2021"]},
        f"how many times was {y} over 3": {"measure": ["episodes"], "where": f"{y} > 3"},
        f"highest daily mean of {x}": {"of": [x], "measure": ["mean"], "per": "day", "then": "max"},
    }
    return (["example", request, query] for request, query in queries.items())


def _described(channel: Channel, scope: Scope, opened: set[str]) -> dict[str, Any]:
    limits, calculated = scope.limits_of(channel.name), scope.recordings.site.calculated.get(channel.name)
    facts: dict[str, Any] = {
        "channel": written(Name(name_in_a_query(channel))),
        "unit": channel.unit or ("" if channel.kind == "state" or calculated else "not stated"),
        "formula": calculated and calculated.formula,
        "kind": "text" if channel.is_text else channel.kind,
        "about": channel.description[:160],
        "also called": ", ".join(channel.aliases[:4]),
        "logged on change": channel.change_only,
        "values": _listed(list(filter(None, channel.states))),
    }
    facts = {name: value for name, value in facts.items() if value}
    facts |= {f"{side} limit": level for side in ("low", "high") if (level := getattr(limits, side)) in limits.levels}
    if channel.parts and len(opened | {channel.recording}) <= _MOST_FILES_OPENED:  # an archive takes many requests
        opened.add(channel.recording)
        with suppress(CapabilityError):  # the step that reads the channel reports what is wrong with it
            series = scope.series(channel)
            facts["span"] = series.coverage
            facts |= {"logged on change": True} if series.change_only else {}
            every = show_duration(series.timing.step / 1e6, in_days=series.is_daily)
            facts |= {"each row is an event of": channel.recording} if series.is_log else {"sampled every": every}
            if channel.is_text:
                facts["values"] = _listed(list(series.texts.values()))
            elif channel.kind == "state":
                states = series.query(f"SELECT DISTINCT v FROM samples ORDER BY v LIMIT {_MOST_STATES}")
                facts["values"] = ", ".join(show_number(value) for (value,) in states)
    return facts


def _without_repeats(channels: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Channels of one file share their times, and the room is needed for capabilities."""
    before = None
    for facts in channels:
        times = {name: facts[name] for name in ("span", "sampled every") if name in facts}
        others = {name: value for name, value in facts.items() if name not in times}
        yield others | {"times": "as above"} if times and times == before else facts
        before = times


def _listed(values: Sequence[str]) -> str:
    """Of many, the first and the last show what they look like."""
    if len(values) > 2 * _MOST_STATES:
        return f"{_listed(values[:4])}, … {_listed(values[-2:])} ({len(values):,} in all)"
    return ", ".join(written(Text(value[:40])) for value in values)


def _other_names(scope: Scope) -> Iterator[dict[str, Any]]:
    recordings, site = scope.recordings, scope.recordings.site
    groups = {
        "conditions": {name: one.where for name, one in site.conditions.items()} | dict(scope.conditions),
        "shifts": {f"{name}_shift": f"{start:%H:%M} to {end:%H:%M}" for name, (start, end) in scope.shifts.items()},
    }
    yield from ({heading: dict(list(names.items())[:_MOST_NAMES])} for heading, names in groups.items() if names)
    if recordings.refused:
        yield {"files that were not read": list(recordings.refused[:3])}


def _named_in(text: str, scope: Scope, earlier: Earlier) -> tuple[list[Channel], dict[str, str]]:
    """The channels that the request's words or the last query point to, and what those words may stand for."""
    meant, known = channels_named(text, scope), scope.recordings.by_name
    names = [
        *(name for found in meant.values() for name in found[:_FIRST_CHANNELS]),
        *(earlier.query.of if earlier.query else ()),
    ]
    words = {said: " or ".join(found[:_MOST_STATES]) for said, found in meant.items() if (said,) != found}
    return [scope.recordings.described(known[name]) for name in names if name in known], words
