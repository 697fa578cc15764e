"""Calls the hooks by which capabilities read a request, which `ReadsRequests` lists."""

import asyncio
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from pydantic import BaseModel

from stepwell.capability.calling import call_anywhere
from stepwell.capability.failure import with_location
from stepwell.capability.host import Host
from stepwell.capability.node import hook, instantiate
from stepwell.capability.parts import Clarification, has_hook
from stepwell.capability.registry import Registry
from stepwell.context.plain import for_display
from stepwell.errors import CapabilityError, describe
from stepwell.planning.compiler.parameters import as_given

Parsed = dict[str, Any] | Clarification | None
_LONGEST_SUGGESTING = 3


class Mention(NamedTuple):
    start: int
    end: int
    text: str
    capability: str

    def overlaps(self, other: "Mention") -> bool:
        return self.start < other.end and other.start < self.end


class Hooks:
    """One lasts a turn, since the answers may depend on data."""

    def __init__(self, registry: Registry, host: Host) -> None:
        self._registry = registry
        self._host = host
        self._spans: dict[tuple[str, str], list[Mention]] = {}
        self._parsed: dict[tuple[str, str, str], Parsed] = {}
        self._guidance: dict[tuple[str, str], list[Any]] = {}

    @property
    def host(self) -> Host:
        return self._host

    def parsed(self, name: str, text: str, previous: BaseModel | None) -> Parsed:
        """What a capability's `parse` makes of a text: parameters as a step holds them, a question, or None."""
        if (key := (name, text, repr(previous))) not in self._parsed:
            with self._calling(name, "parse") as parse:
                self._parsed[key] = _as_parsed(parse(text, previous and previous.model_copy(deep=True)))
        return self._parsed[key]

    def reviewed(self, name: str, text: str, proposed: BaseModel, previous: BaseModel | None) -> str | None:
        with self._calling(name, "review") as review:
            return str(review(text, proposed, previous) or "") or None

    def guidance(self, name: str, text: str) -> list[Any]:
        if (name, text) not in self._guidance and has_hook(self._registry.capabilities[name], "guidance"):
            with self._calling(name, "guidance") as guidance:
                given = guidance(text) or ()
                self._guidance[name, text] = [given] if isinstance(given, str | dict) else list(given)
        return self._guidance.get((name, text), [])

    def spans(self, name: str, text: str) -> list[Mention]:
        if not has_hook(self._registry.capabilities[name], "mentions"):
            return []
        if (name, text) not in self._spans:
            with self._calling(name, "mentions") as mentions:
                self._spans[name, text] = _locate(mentions(text) or (), text, name)
        return self._spans[name, text]

    def means_the_same(self, name: str, one: BaseModel, other: BaseModel) -> bool:
        if not has_hook(self._registry.capabilities[name], "means_the_same"):
            return False
        with self._calling(name, "means_the_same") as means_the_same:
            return bool(means_the_same(one, other))

    def in_words(self, name: str, parameters: BaseModel) -> str:
        if not has_hook(self._registry.capabilities[name], "in_words"):
            return ""
        with self._calling(name, "in_words") as in_words:
            return str(for_display(in_words(parameters) or ""))

    async def suggestions(self) -> list[str]:
        """Every capability's `page_suggestions`. They are only offers, so one that fails or is slow is left out."""
        found: list[str] = []
        for name, capability in self._registry.capabilities.items():
            if has_hook(capability, "page_suggestions"):
                with suppress(CapabilityError), self._calling(name, "page_suggestions") as suggest:
                    async with asyncio.timeout(_LONGEST_SUGGESTING):
                        found += await call_anywhere(list, await call_anywhere(suggest) or ())
        return [for_display(str(text)) for text in found]

    @contextmanager
    def _calling(self, name: str, method: str) -> Iterator[Callable[..., Any]]:
        try:
            yield hook(instantiate(self._registry.capabilities[name], self._host.state, {}, self._host), method)
        except CapabilityError:
            raise
        except (Exception, SystemExit) as error:
            problem = with_location(describe(error), error, self._registry.root)
            raise CapabilityError(f"`{name}.{method}` failed. {problem}") from error

    def reader_spans(self, text: str, *, unlisted_too: bool = False) -> list[Mention]:
        """The readers' spans in order. Where two overlap, the longer one stays."""
        types, kept = self._registry.types, list[Mention]()
        readers = types.readers if unlisted_too else types.readers_in_use
        spans = [span for name in readers for span in self.spans(name, text)]
        for span in sorted(spans, key=lambda span: span.start - span.end):
            if not any(span.overlaps(other) and span[:2] != other[:2] for other in kept):
                kept.append(span)
        return sorted(kept)

    def goal_spans(self, text: str) -> list[Mention]:
        """The spans of the capabilities that are no readers, less those that lie within a reader's."""
        types, values = self._registry.types, self.reader_spans(text)
        return [
            span
            for name in types.with_mentions
            if name not in types.readers and name in types.listed
            for span in self.spans(name, text)
            if not any(value.start <= span.start < span.end <= value.end for value in values)
        ]


def _as_parsed(result: Any) -> Parsed:
    if result is None:
        return None
    if isinstance(result, str):
        return Clarification(result)
    if isinstance(result, Clarification):
        choices = {for_display(name): as_given(one) for name, one in result.choices.items()}
        return Clarification(result.question, choices, for_display(list(result.requests)))
    if not isinstance(result, BaseModel | dict):
        raise TypeError(f"it returned a {type(result).__name__}, and not Parameters, a question or None")
    return as_given(result)


def by_reader(spans: Iterable[Mention]) -> dict[str, list[str]]:
    texts: dict[str, dict[str, str]] = {}
    for span in spans:
        texts.setdefault(span.capability, {}).setdefault(span.text.casefold(), span.text)
    return {name: list(found.values()) for name, found in texts.items()}


def _locate(mentioned: Sequence[Any], text: str, name: str) -> list[Mention]:
    """Spans from substrings, `(start, end)` pairs or matches. A substring that is absent has no width."""
    spans: list[Mention] = []
    for item in [mentioned] if isinstance(mentioned, str) else mentioned:
        if not isinstance(item, str):
            start, end = item.span() if isinstance(item, re.Match) else item
            spans.append(Mention(start, end, text[start:end], name))
        elif item.strip():
            whole_words = re.finditer(rf"(?<!\w){re.escape(item)}(?!\w)", text, re.IGNORECASE)
            anywhere = re.finditer(re.escape(item), text, re.IGNORECASE)
            places = [Mention(*match.span(), item, name) for match in (*whole_words, *anywhere)]
            free = [place for place in places if not any(map(place.overlaps, spans))]
            spans.append((free or places or [Mention(0, 0, item, name)])[0])
    return spans
