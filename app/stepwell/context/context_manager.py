"""Typed access to the context in a state."""

import json
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stepwell.context.base import (
    CapabilityContext,
    ContextClasses,
    UntypedContext,
    known_classes,
    shown_summary,
    summary_of,
)
from stepwell.context.codec import dump_fields, load_fields
from stepwell.context.origin import Origin, Ref, origin_of, refs_in
from stepwell.context.requirement import RequirementSpec, check_inputs, parse_requirements
from stepwell.context.rows import MOST_ROWS, is_stored, members, row_key, row_keys, rows_entry
from stepwell.context.store import (
    FIELD,
    LATEST,
    ORIGINS,
    ROWS,
    Changes,
    ContextData,
    Fields,
    Store,
    combine,
    is_reserved,
    merge_context,
)
from stepwell.context.summary import recursively_summarize_data
from stepwell.errors import ContextError, did_you_mean

__all__ = ["ContextManager", "load_context", "recursively_summarize_data"]


@dataclass
class LoadedContext:
    fields: Fields
    context: CapabilityContext
    summary: dict[str, Any] | None = None


class ContextManager:
    """Reads and writes `state["capability_context_data"]` as objects. Also `manager.TYPE.key.field`.

    An object is built on first use and cached for the life of this manager, or of the `cache` that it shares.
    """

    def __init__(
        self,
        state: Mapping[str, Any],
        classes: ContextClasses | None = None,
        cache: dict[Ref, LoadedContext] | None = None,
    ) -> None:
        if not isinstance(state, MutableMapping):
            raise TypeError(f"ContextManager takes a state, which is a dict; it was given a {type(state).__name__}.")
        if FIELD not in state:
            raise ContextError(f"The state has no `{FIELD}`. Make one with `StateManager.create_fresh_state`.")
        self._state = state
        self._classes = known_classes() if classes is None else classes
        self._cache = {} if cache is None else cache

    def __getattr__(self, context_type: str) -> "_ContextsOfType":
        if context_type.startswith("_"):
            raise AttributeError(context_type)
        if context_type not in self.get_raw_data():
            hint = did_you_mean(context_type, self._types())
            raise AttributeError(f"No context of the type `{context_type}` is stored.{hint}")
        return _ContextsOfType(self, context_type)

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"Cannot assign `{name}`. Use `set_context`.")
        super().__setattr__(name, value)

    def get_raw_data(self) -> Store:
        """The three-level mapping of plain JSON, reserved types included."""
        data: Store = self._state[FIELD]
        return data

    def set_context(
        self,
        context_type: str,
        key: str,
        value: CapabilityContext | list[Any],
        skip_validation: bool = False,
        task_objective: str | None = None,
    ) -> None:
        """Store a context, or a list of them, in place of whatever has that type and key."""
        if not isinstance(key, str) or not key:
            raise ContextError(f"A context key must be a non-empty string, not {key!r}.")
        if is_reserved(context_type):
            raise ContextError(f"`{context_type}` cannot be a context type: names that start with `_` are reserved.")
        ref, many = Ref(context_type, key), isinstance(value, list)
        if isinstance(value, list) and len(value) > MOST_ROWS:
            raise ContextError(
                f"`{ref}` has {len(value):,} rows; the limit is {MOST_ROWS:,}. Save them as an artifact."
            )
        by_key = {row_key(key, at): row for at, row in enumerate(value)} if isinstance(value, list) else {key: value}
        for context in {type(context): context for context in by_key.values()}.values():
            if not isinstance(context, CapabilityContext):
                raise ContextError(f"Only a CapabilityContext can be stored, not a {type(context).__name__}.")
            if not skip_validation:
                self._check_class(context_type, context)
        origin = Origin(objective=task_objective).model_dump(mode="json", exclude_defaults=True)
        fields = {name: dump_fields(context) for name, context in by_key.items()}
        changes: Changes = {context_type: fields, ORIGINS: {str(ref): origin}}
        self._write(combine(changes, rows_entry(ref, by_key)) if many else changes)

    def _write(self, changes: Changes) -> None:
        data = self._state[FIELD]
        if isinstance(data, ContextData):
            self._state[FIELD] = merge_context(data, changes)
        else:
            for name, entries in changes.items():
                data[name] = {**data.get(name, {}), **entries}

    def _check_class(self, context_type: str, value: CapabilityContext) -> None:
        if context_type not in self._classes:
            raise ContextError(
                f"The context type `{context_type}` is not registered. Define its class in context_classes/ "
                f"or beside its capability.{did_you_mean(context_type, self._classes)}"
            )
        # Compared by name, since a test may have imported the project's module a second time.
        expected = self._classes[context_type]
        if not isinstance(value, expected) and value.context_type != context_type:
            raise ContextError(f"`{context_type}` takes a {expected.__name__}, not a {type(value).__name__}.")
        if lost := [name for name in type(value).model_fields if name not in expected.model_fields]:
            raise ContextError(
                f"`{type(value).__name__}.{lost[0]}` would be lost, because `{context_type}` is read back "
                f"as {expected.__name__}. Give the class a CONTEXT_TYPE of its own."
            )

    def get_context(self, context_type: str, key: str) -> Any:
        """The object, or the list of rows, or None. Raises ContextError if stored data no longer fits its class."""
        fields = self.get_raw_data().get(context_type, {}).get(key)
        ref = Ref(context_type, key)
        if fields is None:
            keys = row_keys(self.get_raw_data(), ref)
            return None if keys is None else [self.get_context(context_type, row) for row in keys]
        if ref not in self._cache or self._cache[ref].fields is not fields:
            kind = self._classes.get(context_type, UntypedContext)
            self._cache[ref] = LoadedContext(fields, load_fields(kind, fields, str(ref)))
        return self._cache[ref].context

    def shown_summary(self, ref: Ref) -> dict[str, Any]:
        """That of one context, as a JSON object."""
        context, loaded = self._demand(ref), self._cache[ref]
        loaded.summary = loaded.summary or shown_summary(context, ref.key)
        return dict(loaded.summary)

    def get_all_of_type(self, context_type: str) -> dict[str, Any]:
        return {key: self.get_context(context_type, key) for key in self.get_raw_data().get(context_type, {})}

    def get_all(self) -> dict[str, Any]:
        """Every context, by `"TYPE.key"`."""
        return {str(ref): self.get_context(*ref) for ref in self._refs()}

    def latest(self, context_type: str) -> list[Any]:
        """The contexts of this type that were made or used by the last turn that touched the type."""
        store = self.get_raw_data()
        return [self.get_context(*ref) for ref in members(store, latest_refs(store, context_type))]

    def origin(self, context_type: str, key: str) -> Origin | None:
        """The turn, capability, objective, inputs and time that made a context."""
        return origin_of(self.get_raw_data(), Ref(context_type, key))

    def get_summaries(self, step: Mapping[str, Any] | None = None) -> list[Any]:
        """The summary of every context, or of the inputs of `step`."""
        refs = self._refs() if step is None else members(self.get_raw_data(), refs_in(step.get("inputs")))
        return [summary_of(self._demand(ref), ref.key) for ref in refs]

    def get_context_access_description(self, context_filter: Iterable[Mapping[str, str]] | None = None) -> str:
        """A line of access details for every context, or for those in a list of `{TYPE: key}`."""
        refs = self._refs() if context_filter is None else members(self.get_raw_data(), refs_in(context_filter))
        return "\n".join(f"{ref}: {self._demand(ref).get_access_details(ref.key)}" for ref in refs)

    def extract_from_step(
        self,
        step: Mapping[str, Any],
        state: Mapping[str, Any] | None = None,
        constraints: Sequence[RequirementSpec] | None = None,
        constraint_mode: str = "hard",
    ) -> dict[str, Any]:
        """The inputs of `step` by type: an object where it names one key, and a list where it names more.

        Hard mode demands every type in `constraints`, and soft mode at least one. `state` is not read: the
        contexts are those of the state that this manager wraps.
        """
        found: dict[str, list[CapabilityContext]] = {}
        for ref in refs_in(step.get("inputs")):
            found.setdefault(ref.type, []).extend(map(self._demand, members(self.get_raw_data(), [ref])))
        check_inputs(parse_requirements(constraints or ()), {t: len(v) for t, v in found.items()}, constraint_mode)
        return {context_type: items[0] if len(items) == 1 else items for context_type, items in found.items()}

    def save_context_to_file(self, folder_path: str | Path, filename: str = "context.json") -> Path:
        """Write the contexts, without the thread's records, as JSON that `load_context` reads."""
        path = Path(folder_path) / filename
        path.parent.mkdir(parents=True, exist_ok=True)
        kept = {name: entries for name, entries in self.get_raw_data().items() if name == ROWS or not is_reserved(name)}
        path.write_text(json.dumps(kept, indent=2), encoding="utf-8")
        return path

    def _types(self) -> list[str]:
        return [context_type for context_type in self.get_raw_data() if not is_reserved(context_type)]

    def _refs(self) -> list[Ref]:
        return [Ref(context_type, key) for context_type in self._types() for key in self.get_raw_data()[context_type]]

    def _demand(self, ref: Ref) -> CapabilityContext:
        context: CapabilityContext | None = self.get_context(*ref)
        if context is None:
            hint = did_you_mean(ref.key, self.get_raw_data().get(ref.type, {}))
            raise ContextError(f"Context `{ref}` was not found.{hint}")
        return context


class _ContextsOfType:
    __slots__ = ("_manager", "_type")

    def __init__(self, manager: ContextManager, context_type: str) -> None:
        self._manager = manager
        self._type = context_type

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(f"Context `{self._type}.{key}` was not found.") from None

    def __getitem__(self, key: str) -> Any:
        if (context := self._manager.get_context(self._type, key)) is None:
            raise KeyError(f"{self._type}.{key}")
        return context


def latest_refs(store: Store, context_type: str) -> list[Ref]:
    stored = store.get(context_type, {})
    noted = store.get(LATEST, {}).get(context_type, {}).get("keys")
    keys = [key for key in noted or () if is_stored(store, Ref(context_type, key))]
    # With no note, it was stored by hand. An empty note says that the last look found nothing.
    if not keys and stored and noted != []:
        keys = [next(reversed(list(stored)))]
    return [Ref(context_type, key) for key in keys]


def load_context(context_file: str | Path = "context.json") -> ContextManager:
    """Read what `save_context_to_file` wrote."""
    return ContextManager({FIELD: json.loads(Path(context_file).read_bytes())})
