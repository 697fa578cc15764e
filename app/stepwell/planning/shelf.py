"""Stored context as the compiler sees it: what is at hand, and whether it may still be used."""

from collections.abc import Iterable

from stepwell.context.base import LIVE_DATA, ContextClasses
from stepwell.context.context_manager import ContextManager, latest_refs
from stepwell.context.origin import Origin, Ref, ancestry, origin_of, refs_in
from stepwell.context.store import FIELD, LATEST, Store, is_reserved
from stepwell.errors import ContextError, describe


class Shelf:
    def __init__(self, store: Store, classes: ContextClasses, turn: int) -> None:
        self.store = store
        self.turn = turn
        self.manager = ContextManager({FIELD: store}, classes)

    def has(self, ref: Ref) -> bool:
        return not is_reserved(ref.type) and ref.key in self.store.get(ref.type, ())

    def types_with(self, key: str) -> list[str]:
        return [context_type for context_type in self.store if self.has(Ref(context_type, key))]

    def origin(self, ref: Ref) -> Origin | None:
        return origin_of(self.store, ref)

    def latest(self, context_type: str) -> list[Ref]:
        return latest_refs(self.store, context_type)

    def last_touched(self, context_type: str) -> int:
        return int(self.store.get(LATEST, {}).get(context_type, {}).get("turn", 0))

    def made_from(self, refs: Iterable[Ref]) -> dict[str, set[Ref]]:
        """`refs` and their ancestors, by type."""
        found: dict[str, set[Ref]] = {}
        for ref, _ in ancestry(self.store, refs):
            found.setdefault(ref.type, set()).add(ref)
        return found

    def why_stale(self, ref: Ref) -> str | None:
        """Why a context may not be reused, or None if it may. What was made from stale context is stale too."""
        for ancestor, origin in ancestry(self.store, [ref]):
            if ancestor == ref and origin and origin.turn == self.turn:
                return None
            if self.has(ancestor) and (reason := self._own_fault(ancestor, origin)):
                return f"it {reason}" if ancestor == ref else f"it was made from `{ancestor}`, which {reason}"
        return None

    def _own_fault(self, ref: Ref, origin: Origin | None) -> str | None:
        try:
            context = self.manager.get_context(*ref)
        except ContextError:
            return "no longer fits its class"
        if context.CONTEXT_CATEGORY == LIVE_DATA:
            return "is live data from an earlier turn"
        if origin is None:
            return None
        for source in refs_in(origin.inputs):
            replaced = self.origin(source) if source.type != ref.type else None
            if replaced and (replaced.turn or 0, replaced.time) > (origin.turn or 0, origin.time):
                return f"is older than its input `{source}`"
        try:
            return None if context.is_fresh(origin.time) else "is out of date"
        except Exception as error:  # noqa: BLE001 - a check that fails cannot vouch for the context
            return f"could not be checked ({describe(error)})"
