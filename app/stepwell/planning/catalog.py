"""A registry as planners see it: cards for retrieval, and the spans that capabilities mention."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from stepwell.base.host import Host
from stepwell.base.node import Capability, hook, instantiate
from stepwell.errors import CapabilityError, describe
from stepwell.registry import Registry
from stepwell.selection import CapabilityCard, CapabilityIndex, Embedder


def card_of(capability: Capability) -> CapabilityCard:
    fields = capability.Parameters.model_fields if hasattr(capability, "Parameters") else {}
    parameters = {name: field.description or "" for name, field in fields.items()}
    return CapabilityCard(capability.name, capability.description, list(capability.examples), parameters)


class Catalog:
    """Loads the embeddings and builds the index on first use: a written plan needs neither."""

    def __init__(self, registry: Registry, load_embeddings: Callable[[], Embedder | None]) -> None:
        self.registry = registry
        self._load_embeddings = load_embeddings
        self._loading = threading.RLock()
        self._embeddings: list[Embedder | None] = []
        self._indexed: tuple[object, CapabilityIndex] | None = None

    @property
    def embeddings(self) -> Embedder | None:
        with self._loading:
            self._embeddings = self._embeddings or [self._load_embeddings()]
            return self._embeddings[0]

    @property
    def index(self) -> CapabilityIndex:
        with self._loading:
            if self._indexed is None or self._indexed[0] is not self.registry.types:
                cards = map(card_of, self.registry.capabilities.values())
                self._indexed = self.registry.types, CapabilityIndex(cards, embeddings=self.embeddings)
            return self._indexed[1]


class Span(NamedTuple):
    start: int
    end: int
    text: str
    capability: str

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


class Mentions:
    """Asks capabilities what they can take from a text. One lasts a turn, since the answers may depend on data."""

    def __init__(self, registry: Registry, host: Host) -> None:
        self._registry = registry
        self._host = host
        self._known: dict[tuple[str, str], list[Span]] = {}

    def of(self, name: str, text: str) -> list[Span]:
        if (name, text) not in self._known:
            with self._calling(name, "mentions") as mentions:
                self._known[name, text] = _locate(mentions(text) or (), text, name)
        return self._known[name, text]

    def rephrased_by(self, name: str, text: str) -> str:
        with self._calling(name, "rephrase") as rephrase:
            return str((rephrase(text) or text).strip())

    @contextmanager
    def _calling(self, name: str, method: str) -> Iterator[Callable[[str], Any]]:
        try:
            yield hook(instantiate(self._registry.capabilities[name], self._host.state, {}, self._host), method)
        except CapabilityError:
            raise
        except Exception as error:
            raise CapabilityError(f"`{name}.{method}` failed. {describe(error)}") from error

    def of_readers(self, text: str) -> list[Span]:
        """The readers' spans in order. Where two overlap, the longer one stays."""
        kept: list[Span] = []
        spans = [span for name in self._registry.types.readers for span in self.of(name, text)]
        for span in sorted(spans, key=lambda span: span.start - span.end):
            if not any(span.overlaps(other) and span[:2] != other[:2] for other in kept):
                kept.append(span)
        return sorted(kept)

    def of_goals(self, text: str) -> list[Span]:
        """The spans of the capabilities that are no readers, less those that lie within a reader's."""
        types, values = self._registry.types, self.of_readers(text)
        return [
            span
            for name in types.with_mentions
            if name not in types.readers
            for span in self.of(name, text)
            if not any(value.start <= span.start < span.end <= value.end for value in values)
        ]


def by_reader(spans: Iterable[Span]) -> dict[str, list[str]]:
    texts: dict[str, dict[str, str]] = {}
    for span in spans:
        texts.setdefault(span.capability, {}).setdefault(span.text.casefold(), span.text)
    return {name: list(found.values()) for name, found in texts.items()}


def _locate(mentioned: Sequence[Any], text: str, name: str) -> list[Span]:
    """Spans from substrings, `(start, end)` pairs or matches. A substring that is absent has no width."""
    spans: list[Span] = []
    for item in [mentioned] if isinstance(mentioned, str) else mentioned:
        if not isinstance(item, str):
            start, end = item.span() if isinstance(item, re.Match) else item
            spans.append(Span(start, end, text[start:end], name))
        elif item.strip():
            whole_words = re.finditer(rf"(?<!\w){re.escape(item)}(?!\w)", text, re.IGNORECASE)
            anywhere = re.finditer(re.escape(item), text, re.IGNORECASE)
            places = [Span(*match.span(), item, name) for match in (*whole_words, *anywhere)]
            free = [place for place in places if not any(map(place.overlaps, spans))]
            spans.append((free or places or [Span(0, 0, item, name)])[0])
    return spans
