"""Help while typing in the chat: what the Tab key offers, and the line that says how the text would be read."""

import asyncio
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TYPE_CHECKING

from prompt_toolkit import PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from stepwell.cli.chat_commands import COMMANDS

if TYPE_CHECKING:  # the prompt appears before the rest of Stepwell is imported
    from stepwell.capability.parts import TypingHelp

HelpWith = Callable[[str], "Future[TypingHelp] | None"]
_PAUSE = 0.25


class ChatCompleter(Completer):
    """Commands, the names that complete a word or, where there are none, ways to carry the text further."""

    def __init__(self, names_starting: Callable[[str], list[str]], help_with: HelpWith) -> None:
        self._names_starting = names_starting
        self._help_with = help_with

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if typed.startswith("/") and " " not in typed:
            commands = [name for name in COMMANDS if name.startswith(typed)]
            yield from (Completion(name, -len(typed), display_meta=COMMANDS[name]) for name in commands)
            return
        start = typed[typed.rindex("`") :] if typed.count("`") % 2 else re.split(r"[\s,(]", typed)[-1]
        names = [name for name in self._names_starting(start) if name.isprintable() and name != start]
        yield from (Completion(name, -len(start)) for name in names)
        if not names and document.is_cursor_at_the_end and (asked := self._help_with(typed)):
            yield from (Completion(text, -len(typed)) for text in asked.result().continuations)


def show_readings(session: PromptSession[str], help_with: HelpWith) -> None:
    """Keep the toolbar on the text as it stands, once typing has paused."""

    async def look_up(text: str) -> None:
        await asyncio.sleep(_PAUSE)
        if session.default_buffer.text == text and (asked := help_with(text)):
            found = await asyncio.wrap_future(asked)
            if session.default_buffer.text == text:
                more = "Tab shows ways to go on" if found.continuations else None
                session.bottom_toolbar = f"Reads as: {found.reading}" if found.reading else more
                session.app.invalidate()

    def changed(buffer: Buffer) -> None:
        session.bottom_toolbar = None
        session.app.create_background_task(look_up(buffer.text))

    session.default_buffer.on_text_changed += changed
