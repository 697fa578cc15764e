"""Calls the methods that capabilities have for the page and for Tab. No turn runs, and nothing is stored."""

import asyncio
import logging
import re
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from itertools import islice
from typing import Any, cast

from pydantic import BaseModel

from stepwell.capability.calling import Caller, call_anywhere, called_by, threads_started
from stepwell.capability.host import Host
from stepwell.capability.node import instantiate
from stepwell.capability.page import Chart, FileQuestion, ListedChannel
from stepwell.capability.parts import TypingHelp, has_hook
from stepwell.context.base import using_classes
from stepwell.context.plain import for_display
from stepwell.context.records import recent_turns, thread_head
from stepwell.context.state import PlannedStep
from stepwell.context.store import FIELD, Store
from stepwell.errors import CapabilityError, describe
from stepwell.planning.catalog import Catalog
from stepwell.planning.embedded.choices import named
from stepwell.results.result import Result
from stepwell.turn.graph.driver import Driver

LONGEST_TYPED = 1000
_MOST_SUGGESTED = 10
_MOST_TYPING = 4
_TYPING_SECONDS = 5
_typing_calls: list[Future[Any]] = []
"""The threads of this process that are in a `typing_help`, even those that nobody waits for any more."""
logger = logging.getLogger("stepwell")


class _PageHost(Host):
    catalog: Catalog

    @property
    def embeddings(self) -> Any:
        return self.catalog.embeddings


class PageHooks:
    """On the data of the thread whose `store` is given, or on an `attached` file, or else on the project's."""

    def __init__(self, driver: Driver, store: Store | None = None, attached: str = "") -> None:
        self._driver, self._store = driver, store or {}
        self._registry, head = driver.services.registry, thread_head(self._store)
        self._attached = attached or head.attached
        self._settings = driver.services.settings.on_thread(head.data, self._attached)

    async def completions(self, start: str, limit: int) -> list[str]:
        offers = await self._from_all("tab_completions", start) if start else {}
        return list(dict.fromkeys(islice((name for names in offers.values() for name in names), limit)))

    async def typing_help(self, text: str) -> TypingHelp:
        """It takes no lock and never queues: where hooks are slow, or several are at work, there is no help."""
        _typing_calls[:] = [call for call in _typing_calls if not call.done()]
        if not text.strip() or len(text) > LONGEST_TYPED or len(_typing_calls) >= _MOST_TYPING:
            return TypingHelp()
        token = threads_started.set(_typing_calls)
        try:
            async with asyncio.timeout(_TYPING_SECONDS):
                offers = await self._from_all("typing_help", text := for_display(text))
        except TimeoutError:
            return TypingHelp()
        finally:
            threads_started.reset(token)
        helps = [one for one in offers.values() if isinstance(one, TypingHelp)]
        whole_words = re.sub(r"\S*\Z", "", text).casefold()
        further = dict.fromkeys(str(one) for each in helps for one in each.continuations)
        kept = [one for one in further if one.casefold().startswith(whole_words) and one.strip() != text.strip()]
        reading = " ".join(self._reading(text, {str(one.reading) for one in helps if one.reading}).split())
        return TypingHelp(reading * reading.isprintable(), [one for one in kept if one.isprintable()][:_MOST_SUGGESTED])

    def _reading(self, text: str, readings: set[str]) -> str:
        """A capability's reading holds only if it is the only one, and no question, agent or model comes first."""
        last = next(iter(recent_turns(self._store, 1)), None)
        if last and last.question and last.question.kind != "open":
            chosen = named(text, last.question, yes_is_first=False)
            return chosen[0] if len(chosen) == 1 and last.question.kind == "parse" else ""
        has_model = self._driver.services.models.has_one_for(thread_head(self._store).model)
        is_for_another = has_model or self._registry.initial_agent or (last and last.agent)
        return readings.pop() if len(readings) == 1 and not is_for_another else ""

    async def suggestions(self) -> list[str]:
        """Where no capability has any for this data, the examples of those that only look."""
        found = [text for texts in (await self._from_all("page_suggestions")).values() for text in texts]
        if not found:
            listed = (self._registry.capabilities[name] for name in self._registry.types.listed)
            found = [
                text for one in listed if not (one.requires_approval or one.changes_world) for text in one.examples[:1]
            ]
        return found[:_MOST_SUGGESTED]

    async def data(self, search: str) -> list[Result | Mapping[str, Any]]:
        sections: list[Result | Mapping[str, Any]] = []
        for name in self._having("page_data"):
            try:
                given = await self.call(name, "page_data", None, search) or []
                sections += [one if isinstance(one, Result) else for_display(one) for one in given]
            except CapabilityError as error:
                sections.append({"answer": str(error)})
        return sections

    async def overview(self) -> list[Result]:
        return [one for one in (await self._from_all("page_overview")).values() if isinstance(one, Result)]

    async def questions(self) -> list[FileQuestion]:
        """An upload has one text of settings, so only the first capability that takes replies may ask."""
        return await self.call(self._replied_to(), "page_questions", None) or []

    async def settings_after(self, replies: Mapping[str, str]) -> str:
        return await self.call(self._replied_to(), "page_replies", None, replies) or ""

    def _replied_to(self) -> str:
        return next(iter(self._having("page_replies")), "")

    async def channels(self, search: str) -> list[ListedChannel]:
        return [one for listed in (await self._from_all("page_channels", search)).values() for one in listed]

    async def channel(self, name: str, window: tuple[float, float] | None) -> Chart:
        """From the first capability that can draw it. Raises CapabilityError if none can."""
        failure = CapabilityError(f"There is no channel `{name}`.")
        for capability in self._having("page_channel"):
            try:
                if chart := await self.call(capability, "page_channel", None, name, window):
                    return cast(Chart, chart)
            except CapabilityError as error:
                failure = error
        raise failure

    async def call(self, name: str, hook: str, step: PlannedStep | None, *arguments: Any) -> Any:
        """What the hook gives; None if the capability has no such hook. Raises CapabilityError."""
        if not has_hook(self._registry.capabilities.get(name), hook):
            return None
        await self._driver.services.fetch_upload(self._attached)
        host = _PageHost(state := {FIELD: self._store}, step)
        host.catalog = self._driver.services.catalog
        host.settings, host.user, host.dependencies = (
            self._settings,
            self._driver.user,
            self._driver.services.dependencies,
        )
        host.notebook = self._driver.services.notebook_of(host.user)
        asker, limit = Caller(host.user.name, host.settings.query_memory), asyncio.timeout(host.settings.step_timeout)
        try:
            with using_classes(self._registry.context_classes), called_by(asker):
                capability = instantiate(self._registry.capabilities[name], state, step or PlannedStep(), host)
                async with limit:
                    given = await call_anywhere(getattr(capability, hook), *arguments)
                    is_lazy = isinstance(given, Iterable) and not isinstance(given, Mapping | list | str | BaseModel)
                    return await call_anywhere(list, given) if is_lazy else given
        except Exception as error:
            if limit.expired():
                raise CapabilityError(f"`{name}` took longer than {host.settings.step_timeout:g} s.") from None
            logger.debug("%s.%s failed", name, hook, exc_info=error)
            raise CapabilityError(for_display(describe(error))) from error

    def _having(self, hook: str) -> list[str]:
        return [name for name, one in self._registry.capabilities.items() if has_hook(one, hook)]

    async def _from_all(self, hook: str, *arguments: Any) -> dict[str, Any]:
        """These are only offers, so one that fails is left out."""
        offers = {}
        for name in self._having(hook):
            try:
                offers[name] = await self.call(name, hook, None, *arguments) or ()
            except CapabilityError:
                continue
        return offers
