"""The channels that some words mean."""

from collections.abc import Sequence

from stepwell.results.figures import Table
from stepwell.results.formatting import plural
from stepwell.timeseries.analysis.findings import Findings
from stepwell.timeseries.query.model import MOST_FORMULAS
from stepwell.timeseries.query.scope import Scope

_MOST_IN_A_LINE = 12
_LONGEST_PATTERN = 200


def matches(scope: Scope, words: str) -> Findings:
    """It reads no samples. Where it is not sure, it says so and shows the other readings."""
    from stepwell.timeseries.sources.catalog.recorded import catalog_of  # it needs NumPy

    scope.recordings.require_channels()
    found = catalog_of(scope.recordings).find(words)
    names, rows = found.names, list[dict[str, object]]()
    about = {name: group.description for group in found.groups for name in group.names}
    for name in names[:MOST_FORMULAS]:
        own = scope.recordings.by_name.get(name) or scope.recordings.site.calculated[name]
        is_short = len(own.description) <= 100
        rows.append({"channel": name, "unit": own.unit, "about": own.description if is_short else about.get(name, "")})
    result = channel_list(names, rows) if names else Findings(headline=f"No channel fits “{words[:100]}”.")
    if names and not found.sure:
        lacks = f"None of these has {', '.join(f'“{word}”' for word in found.missed)}."
        result.note(lacks if found.missed else "The words can be read in more than one way.", "not sure", "warning")
    others = [group for group in found.groups if group.names[0] not in names]
    result.note("\n".join(f"- {group.pattern[:_LONGEST_PATTERN]}: {group.description}" for group in others), "near")
    return result


def channel_list(names: Sequence[str], rows: list[dict[str, object]]) -> Findings:
    """`rows` are about the first of them."""
    found = Findings(headline=plural(len(names), "channel"), tables=[Table.of("channels", rows)])
    found.answer = f"{found.headline}: {', '.join(names[:_MOST_IN_A_LINE])}" + ", ..." * (len(names) > _MOST_IN_A_LINE)
    found.note(f"{len(names) - len(rows):,} channels are not listed" * (len(names) > len(rows)), "more")
    return found
