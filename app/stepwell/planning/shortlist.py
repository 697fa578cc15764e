"""Which capabilities a planner gets to see."""

from collections.abc import Sequence

from stepwell.context.records import thread_head
from stepwell.context.store import Store
from stepwell.planning.catalog import Catalog

ALL_LISTED = 6
"""A model is shown so few capabilities whole, and the request is not embedded just to put them in order."""
LONGEST = 30
_MOST_PRODUCERS = 10


def shortlist(catalog: Catalog, text: str, store: Store, earlier: Sequence[str] = ()) -> list[str]:
    """The best matches, the always-active ones, the last turn's goals and their producers, most needed first."""
    registry = catalog.registry
    best = catalog.index.rank(text, LONGEST)
    last = [goal.capability for goal in thread_head(store).goals if goal.capability in registry.capabilities]
    first = [*registry.types.always_active, *best[:3], *last[:3], *earlier[:3]]
    producers = registry.types.upstream([*best[:3], *last[:3]])[:_MOST_PRODUCERS]
    names = list(dict.fromkeys([*first, *best[:6], *producers, *last, *earlier[:10], *best]))
    if len(registry.types.listed) <= LONGEST:
        names = list(dict.fromkeys([*names, *registry.types.listed]))
    names = [name for name in names if name in registry.types.listed]
    return names[: LONGEST + len(registry.types.always_active)]
