"""What a model is told so that it can fill a query: worked examples, and the names that the project has."""

from collections.abc import Iterable
from itertools import chain, islice

from stepwell.timeseries.english.draft import Earlier
from stepwell.timeseries.english.reader import drafted_with_catalog
from stepwell.timeseries.query.formulas import Name, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.channel import Channel

_MOST_NAMES = 12


def examples(scope: Scope) -> list[dict[str, object]]:
    """On the project's own channels, since a small model copies names. It needs to see the empty fields too."""
    names = [written(Name(one.name)) for one in scope.recordings.measurable[:_MOST_NAMES] if not one.kind]
    x, y = (names or ["x"])[0], (names or ["y"])[:2][-1]
    queries = {
        f"average {x} 2-8 March": Query(of=[x], measure=["mean"], during=["2-8 March"]),
        f"how many times was {y} over 3 in 2021": Query(measure=["episodes"], where=f"{y} > 3", during=["2021"]),
        f"peak {y} in May when {x} is over 4": Query(of=[y], measure=["max"], where=f"{x} > 4", during=["May"]),
        f"highest daily mean of {x} on weekdays": Query(
            of=[x], measure=["mean"], where="weekday", per="day", then="max"
        ),
    }
    return [{"request": request, "parameters": query.model_dump()} for request, query in queries.items()]


def names_for(text: str, scope: Scope, earlier: Earlier) -> dict[str, object]:
    """What the request's words stand for, and the first of the other names. A site may have too many to list."""
    draft, site = drafted_with_catalog(text, scope, earlier), scope.recordings.site
    meant = {
        tag.text: [written(Name(one.name)) for one in tag.value.channels] for tag in draft.all("channel") if tag.text
    }
    meant |= {tag.text: [written(Name(name)) for name in tag.value.choices] for tag in draft.all("unsure")}
    found = {
        "the request's words": {
            words: " or ".join(_first(names)) for words, names in meant.items() if [words] != names
        },
        "channels": _first(map(_with_unit, draft.names.measurable)),
        "conditions": _first(chain(scope.conditions, site.conditions, (f"{name}_shift" for name in site.shifts))),
    }
    return {kind: names for kind, names in found.items() if names}


def _with_unit(channel: Channel) -> str:
    return written(Name(channel.name)) + f" ({channel.unit})" * bool(channel.unit)


def _first(names: Iterable[str]) -> list[str]:
    return list(islice(names, _MOST_NAMES))
