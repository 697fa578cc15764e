"""The chat's outer loop. The assistant runs in a thread of its own, so that the prompt and Ctrl-C never wait for it."""

import asyncio
import io
import sys
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from stepwell.cli.options import Options
from stepwell.cli.terminal import only_answers_on_stdout, warn
from stepwell.errors import StepwellError

if TYPE_CHECKING:
    from stepwell.capability.parts import TypingHelp
    from stepwell.cli.conversation import Conversation


class Chat:
    def __init__(
        self, options: Options, thread: str | None, latest: bool = False, review: bool = False, resuming: bool = False
    ) -> None:
        self._options = options
        self._start = (thread, latest, review, resuming)
        self._resuming = resuming
        self._on_terminal = sys.stdin.isatty()
        self._ready: Future[Conversation] = Future()
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._worker = threading.Thread(target=lambda: self._loop.run_until_complete(self._serve()), daemon=True)

    def run(self) -> int:
        """Give the exit status: from a pipe, that of the last turn."""
        status = 0
        try:
            if self._resuming or not self._on_terminal:
                self._load()
                status = self._handle("/resume") if self._resuming else self._ready.result().status
            for line in self._typed_lines() if self._on_terminal else _piped_lines():
                if line.strip() in ("/exit", "/quit"):
                    break
                if line.strip():
                    status = self._handle(line.strip())
            conversation = self._ready.result()
            warn(f"thread {conversation.thread}")
        finally:
            self._loop.call_soon_threadsafe(self._closing.set)
        self._worker.join()
        return 0 if self._on_terminal else status

    def _load(self) -> None:
        if self._worker.ident is None:
            self._worker.start()

    async def _serve(self) -> None:
        try:
            from stepwell.cli.conversation import Conversation

            async with self._options.open(reload=True) as assistant:
                self._ready.set_result(await Conversation.begin(assistant, self._options, *self._start))
                await self._closing.wait()
        except Exception as error:  # noqa: BLE001 - raised again in the main thread
            if not self._ready.done():
                self._ready.set_exception(error)

    def _handle(self, line: str) -> int:
        conversation = self._ready.result()
        with only_answers_on_stdout():
            try:
                if not self._until_interrupted(conversation.handle(line)):
                    self._until_interrupted(conversation.cancel_running_turn())
            except StepwellError as error:
                warn(f"Error: {error}")
                return 1
        return conversation.status

    def _until_interrupted(self, work: Coroutine[Any, Any, None]) -> bool:
        """Whether `work` ran to its end. Ctrl-C cancels it, and a second Ctrl-C leaves the chat."""
        ended: Future[None] = Future()
        tasks: list[asyncio.Task[None]] = []

        def start() -> None:
            tasks.append(self._loop.create_task(work))
            tasks[0].add_done_callback(lambda _: ended.set_result(None))

        self._loop.call_soon_threadsafe(start)
        try:
            wait([ended])
        except KeyboardInterrupt:
            self._loop.call_soon_threadsafe(lambda: tasks[0].cancel())
            wait([ended])
        if not tasks[0].cancelled():
            tasks[0].result()
        return not tasks[0].cancelled()

    def _names_starting(self, start: str) -> list[str]:
        if self._ready.exception():  # this waits for the project to load
            return []
        return asyncio.run_coroutine_threadsafe(self._ready.result().assistant.complete(start), self._loop).result()

    def _help_with(self, text: str) -> "Future[TypingHelp] | None":
        if text.startswith("/") or not self._ready.done() or self._ready.exception():
            return None
        conversation = self._ready.result()
        return asyncio.run_coroutine_threadsafe(
            conversation.assistant.typing_help(text, conversation.thread), self._loop
        )

    def _typed_lines(self) -> Iterator[str]:
        import platformdirs
        from prompt_toolkit import PromptSession
        from prompt_toolkit.history import FileHistory, History, InMemoryHistory
        from prompt_toolkit.patch_stdout import patch_stdout

        from stepwell.cli.completion import ChatCompleter, show_readings

        history: History = InMemoryHistory()
        with suppress(OSError):
            file = platformdirs.user_data_path("stepwell", ensure_exists=True) / "history"
            file.touch(mode=0o600)
            history = FileHistory(file)
        completer = ChatCompleter(self._names_starting, self._help_with)
        session: PromptSession[str] = PromptSession(
            history=history, completer=completer, complete_while_typing=False, complete_in_thread=True
        )

        show_readings(session, self._help_with)

        def load_once_shown(_: object) -> None:
            self._load()
            if self._ready.done() and self._ready.exception() and not session.app.is_done:
                session.app.exit(exception=EOFError())

        session.app.after_render += load_once_shown
        self._ready.add_done_callback(lambda _: session.app.invalidate())
        while True:
            try:
                with patch_stdout():
                    line = session.prompt("> ")
                    self._load()
                    wait([self._ready])
                yield line
            except KeyboardInterrupt:
                continue
            except EOFError:
                self._load()
                return


def _piped_lines() -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")  # a bad line is refused, not the rest
    yield from sys.stdin
