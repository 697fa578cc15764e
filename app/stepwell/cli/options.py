"""The flags that every command on a project takes."""

import inspect
import shlex
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass, fields
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stepwell.cli.terminal import only_answers_on_stdout

if TYPE_CHECKING:
    from stepwell.assistant.assistant import Assistant
    from stepwell.settings import Settings


def group(help_text: str) -> typer.Typer:
    return typer.Typer(
        help=help_text,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def _setting(help_text: str, metavar: str) -> Any:
    return typer.Option(help=help_text, metavar=metavar, show_default=False)


@dataclass(frozen=True)
class Options:
    project: Annotated[str | None, _setting("The project folder (STEPWELL_PROJECT).", "DIR")] = None
    db: Annotated[str | None, _setting("A SQLite file or a postgresql:// URL (STEPWELL_DB).", "PATH")] = None
    model: Annotated[str | None, _setting("NAME, PROVIDER:NAME or none (STEPWELL_MODEL).", "NAME")] = None
    data: Annotated[str | None, _setting("A file or folder of recordings (STEPWELL_DATA).", "PATH")] = None
    tz: Annotated[str | None, _setting("The time zone (STEPWELL_TZ).", "ZONE")] = None
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show prompts and tracebacks.")] = False

    def repeated(self) -> str:
        """The flags that a later command on the same thread needs too. A URL is left out: it may hold a password."""
        db = "URL" if self.db and "://" in self.db else self.db
        given = {"project": self.project, "db": db, "data": self.data, "tz": self.tz}
        return "".join(f" --{name} {shlex.quote(value)}" for name, value in given.items() if value)

    def settings(self) -> "Settings":
        from stepwell.settings import find_project, load_settings

        return load_settings(find_project(self.project), db=self.db)

    @asynccontextmanager
    async def open(self, *, reload: bool = False, **settings: Any) -> AsyncIterator["Assistant"]:
        import logging

        from stepwell.assistant.assistant import Assistant
        from stepwell.people import system_user

        if self.verbose:
            logging.basicConfig(format="%(message)s")
            logging.getLogger("stepwell").setLevel(logging.DEBUG)
        flags: dict[str, Any] = {"db": self.db, "model": self.model, "data": self.data, "tz": self.tz}
        async with Assistant.open(self.project, reload=reload, **flags | settings) as assistant:
            yield assistant.as_user(system_user("cli"))

    def run(self, work: Callable[["Assistant"], Coroutine[Any, Any, int | None]], **opening: Any) -> None:
        """Do `work` with an open assistant, and exit with the status that it gives."""
        import asyncio

        async def opened() -> int | None:
            async with self.open(**opening) as assistant:
                return await work(assistant)

        with only_answers_on_stdout():
            if status := asyncio.run(opened()):
                raise typer.Exit(status)


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared flags, which reach it as its first argument."""
    own = list(inspect.signature(command).parameters.values())[1:]
    shared = [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
        for field in fields(Options)
    ]

    @wraps(command)
    def run(**given: Any) -> None:
        command(Options(**{flag.name: given.pop(flag.name) for flag in shared}), **given)

    run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *shared]}
    return run


ThreadId = Annotated[str, typer.Argument(metavar="ID", help="A thread's id.", show_default=False)]
Thread = Annotated[str | None, typer.Option("--thread", "-t", metavar="ID", help="Continue or start this thread.")]
Latest = Annotated[bool, typer.Option("--continue", "-c", help="Continue the latest thread.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
