"""A registry as planners see it: a card for each capability, and an index that ranks them."""

import re
import threading
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from stepwell.capability.node import Capability
from stepwell.capability.registry import Registry
from stepwell.language.retrieval import CapabilityCard, CapabilityIndex, Embedder
from stepwell.language.words import terms

_MOST_CHOICES = 12
_Derived = TypeVar("_Derived")


def card_of(capability: Capability) -> CapabilityCard:
    fields = capability.Parameters.model_fields if hasattr(capability, "Parameters") else {}
    parameters = {
        name: " ".join([field.description or "", *list(_choices(field.annotation))[:_MOST_CHOICES]]).strip()
        for name, field in fields.items()
    }
    return CapabilityCard(capability.name, capability.description, list(capability.examples), parameters)


def _choices(annotation: Any) -> Iterator[str]:
    """An enum's values, read from the annotation: writing thousands of JSON schemas would take seconds."""
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        yield from (member.value for member in annotation if isinstance(member.value, str))
    elif get_origin(annotation) is Literal:
        yield from (value for value in get_args(annotation) if isinstance(value, str))
    else:
        yield from (choice for inner in get_args(annotation) for choice in _choices(inner))


class Catalog:
    """Loads the embeddings and builds the index on first use: a written plan needs neither."""

    def __init__(self, registry: Registry, load_embeddings: Callable[[], Embedder | None]) -> None:
        self.registry = registry
        self._load_embeddings = load_embeddings
        self._loading = threading.RLock()
        self._embeddings: list[Embedder | None] = []
        self._examples: tuple[object, dict[str, str | None]] | None = None
        self._indexed: tuple[object, CapabilityIndex] | None = None
        self._derived: dict[object, tuple[object, Any]] = {}

    def of(self, registry: Registry) -> "Catalog":
        """For another registry, with the same embeddings."""
        other = Catalog(registry, self._load_embeddings)
        other._embeddings = self._embeddings
        return other

    def derived(self, build: "Callable[[Catalog], _Derived]") -> _Derived:
        """What `build` makes of this catalog. It is kept until the registry changes."""
        with self._loading:
            if self._derived.get(build, (None,))[0] is not self.registry.types:
                self._derived[build] = self.registry.types, build(self)
            return cast(_Derived, self._derived[build][1])

    @property
    def embeddings(self) -> Embedder | None:
        with self._loading:
            self._embeddings = self._embeddings or [self._load_embeddings()]
            return self._embeddings[0]

    @property
    def index(self) -> CapabilityIndex:
        with self._loading:
            if self._indexed is None or self._indexed[0] is not self.registry.types:
                cards = (card_of(self.registry.capabilities[name]) for name in self.registry.types.listed)
                self._indexed = self.registry.types, CapabilityIndex(cards, embeddings=self.embeddings)
            return self._indexed[1]

    def vocabulary(self, name: str) -> frozenset[str]:
        """The terms of a capability's name, description, examples and parameters."""
        if name in self.registry.types.listed:
            return self.index.vocabulary(name)
        capability = self.registry.capabilities[name]
        return frozenset(terms(" ".join([name, capability.description, *capability.examples])))

    def purpose(self, name: str) -> str:
        """What a capability does, in its author's words."""
        return self.registry.capabilities[name].description.strip().splitlines()[0].rstrip(".")

    def owner_of_example(self, text: str) -> str | None:
        """The one capability that has this text among its examples, whatever the case and the punctuation."""
        if self._examples is None or self._examples[0] is not self.registry.types:
            owners: dict[str, str | None] = {}
            for name in self.registry.types.listed:
                for example in map(_bare, self.registry.capabilities[name].examples):
                    owners[example] = name if owners.get(example, name) == name else None
            self._examples = self.registry.types, owners
        return self._examples[1].get(_bare(text))


def _bare(text: str) -> str:
    return " ".join(re.sub(r"[.?!,](?!\w)", " ", text.casefold()).split())
