"""How a capability gets its parameters from the grammar."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from pydantic import ValidationError

from stepwell.capability.base import BaseCapability
from stepwell.capability.host import Host
from stepwell.capability.parts import Clarification, ReadsRequests
from stepwell.context.codec import explain
from stepwell.context.context_manager import ContextManager
from stepwell.timeseries.capabilities.saying import in_words, suggestions
from stepwell.timeseries.capabilities.thread import earlier_in, scope_of
from stepwell.timeseries.english.reader import Interpretation, read
from stepwell.timeseries.live.asking import asks_to_read, asks_to_write, live_part
from stepwell.timeseries.naming.tagging import channels_named
from stepwell.timeseries.query.earlier import Earlier
from stepwell.timeseries.query.model import Query

_MOST_SUGGESTED = 3
_Known = dict[tuple[str, str], tuple[Earlier, Interpretation | None]]
_read_in_a_turn = WeakKeyDictionary[Host, tuple[ContextManager, _Known]]()


class ReadByGrammar(BaseCapability, ReadsRequests):
    reads_every_word = True

    def parse(self, text: str, previous: Any) -> Any:
        if (found := self._interpretation(text, previous)) is None or found.task != self.name:
            return None
        try:
            readings = [self.Parameters(**one.parameters or {}) for one in found.readings]
        except ValidationError as error:
            return Clarification(f"I cannot run that: {explain(error)}.")
        if not found.question:
            return readings[0]
        requests = [] if readings else suggestions(scope_of(self.settings, self.context), like=text)[:_MOST_SUGGESTED]
        return Clarification(found.question, {self.in_words(one): one for one in readings}, requests)

    def in_words(self, parameters: Any) -> str:
        return in_words(self.name, parameters.model_dump(exclude_defaults=True), scope_of(self.settings, self.context))

    def _interpretation(self, text: str, previous: Any) -> Interpretation | None:
        """Each of these capabilities is offered the same text in a turn, and it is read once."""
        last = previous.as_query() if isinstance(previous, Query) else None
        host = self._surroundings()
        context, known = _read_in_a_turn.get(host) or _read_in_a_turn.setdefault(host, (self.context, {}))
        if (key := (text, repr(last))) not in known:
            earlier = earlier_in(context, last)
            same = [one for (own, _), (before, one) in known.items() if (own, before) == (text, earlier)]
            known[key] = earlier, same[0] if same else self._read(text, earlier)
        return known[key][1]

    def _read(self, text: str, earlier: Earlier) -> Interpretation | None:
        data, scope = self.settings.data, scope_of(self.settings, self.context)
        if asks_to_read(text, data, follow_up=earlier.task == "read_live") or asks_to_write(text, data):
            return None
        if live := self.request[live_part(self.request, data)]:  # "the flow now, and the mean in May"
            if live in text:
                return None
            earlier = replace(earlier, query=Query(of=[names[0] for names in channels_named(live, scope).values()]))
        return read(text, scope, earlier)
