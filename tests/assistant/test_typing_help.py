"""Help with a request that is still being typed."""

import asyncio
import threading

from stepwell import Clarification, TypingHelp
from stepwell.assistant import page_hooks
from stepwell.testing import ScriptedModel


def helping(self, text):
    counted = len(self.context.get_raw_data().get("SALES", ()))
    return TypingHelp(f"Sales, after {counted} counts", [f"{text} today", "something else", f"{text}\x1b[2J", text])


async def test_it_sees_the_thread_stores_nothing_and_offers_only_what_keeps_the_typed_words(lab):
    lab.add("count_sales", provides="SALES", typing_help=helping)
    lab.add("list_staff", typing_help=lambda self, text: 1 / 0)
    async with lab.open() as assistant:
        first = await assistant.typing_help("count sales", "t")
        assert first == TypingHelp("Sales, after 0 counts", ["count sales today"])
        assert await assistant.threads.list() == []
        await assistant.ask("count sales", "t")
        assert (await assistant.typing_help("and more", "t")).reading == "Sales, after 1 counts"
        assert await assistant.typing_help("x" * 1001) == TypingHelp()


async def test_no_reading_is_promised_where_a_question_or_a_model_comes_first(lab):
    asks = Clarification("Which?", {"the north shop": {}, "the south shop": {}})
    lab.add("count_sales", typing_help=helping, parse=lambda self, text, previous: asks)
    async with lab.open() as assistant:
        await assistant.ask("sales", "t")
        readings = [(await assistant.typing_help(text, "t")).reading for text in ("south", "east")]
    assert readings == ["the south shop", ""]
    with ScriptedModel() as model:
        async with lab.open(model=model) as assistant:
            assert await assistant.typing_help("count sales") == TypingHelp("", ["count sales today"])


async def test_hooks_that_hang_neither_pile_up_nor_hold_up_a_turn(lab, monkeypatch):
    monkeypatch.setattr(page_hooks, "_TYPING_SECONDS", 0.02)
    monkeypatch.setattr(page_hooks, "_typing_calls", [])
    release, calls = threading.Event(), []
    lab.add("count_sales", typing_help=lambda self, text: calls.append(text) or release.wait())
    async with lab.open() as assistant:
        try:
            assert await asyncio.gather(*(assistant.typing_help("count") for _ in range(9))) == [TypingHelp()] * 9
            assert await assistant.typing_help("count") == TypingHelp() and len(calls) <= 4
            assert (await assistant.ask("count sales")).status == "answered"
        finally:
            release.set()
