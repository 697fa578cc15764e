"""`stepwell routines`."""

import asyncio
import re
import shlex
from contextlib import closing
from typing import Any

from stepwell.assistant.assistant import Assistant
from stepwell.capability.registry import Registry
from stepwell.capability.registry.project import load_project
from stepwell.cli.options import Options
from stepwell.cli.terminal import only_answers_on_stdout, say, say_json, table, warn
from stepwell.documents.stock import add_stock_capabilities
from stepwell.errors import ConfigurationError, did_you_mean
from stepwell.planning.compiler.parameters import parameter_names
from stepwell.settings import find_project, routines_folder
from stepwell.storage.opening import open_database
from stepwell.storage.shared_files import ROUTINES, SharedFiles


async def save(assistant: Assistant, thread: str, name: str, turns: str | None, opened: list[str]) -> None:
    info = await assistant.threads.find(thread)
    chosen = _turn_range(turns, info.turns)
    file = await assistant.save_routine(info.id, name, turns=chosen, parameters=opened)
    records = [record for record in await assistant.threads.turns(info.id) if record.number in chosen]
    if left_out := [str(record.number) for record in records if record.status in ("failed", "cancelled")]:
        warn(f"Left out, since they did not run to their end: turn {', '.join(left_out)}.")
    run = f"Run it with `stepwell run {shlex.quote(file.stem)}`."
    if file.parent == routines_folder(assistant.settings.project):
        say(f"Wrote {file}")
        warn(f"{run} Give it a description in your users' words.")
    else:
        say(f"Saved {file.name} in the database")
        warn(f"{run} To edit it, put what `stepwell routines show` prints into the project's routines/{file.name}.")


async def delete(assistant: Assistant, name: str) -> None:
    await assistant.routines.delete(name)
    left = assistant.registry.routines.get(name)
    warn(f"Deleted the routine {name}" + (f" from the database. {left.file} stays." if left else "."))


def _turn_range(text: str | None, last: int) -> range:
    if text is None:
        return range(1, last + 1)
    match = re.fullmatch(r"([0-9]{1,9})(?: ?[-–] ?([0-9]{1,9}))?", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= last:
        raise ConfigurationError(
            f"--turns is one turn or a range such as 2-4, from 1 to {last}. It cannot be `{text}`."
        )
    return range(int(match[1]), int(match[2] or match[1]) + 1)


def _registry(options: Options) -> Registry:
    with only_answers_on_stdout():
        registry = load_project(find_project(options.project))[0]
    add_stock_capabilities(registry, settings := options.settings())
    if settings.has_database:
        with closing(open_database(settings.db)) as database:
            registry.refresh_routines(asyncio.run(SharedFiles(database, settings).copies_of(ROUTINES)))
    return registry


def list_routines(options: Options, as_json: bool) -> None:
    registry = _registry(options)
    for problem in registry.broken_routines.values():
        warn(problem)
    if as_json:
        say_json([routine.described() for routine in registry.routines.values()])
    elif registry.routines:
        rows = [
            (name, ", ".join(parameter_names(one)) or "-", one.description) for name, one in registry.routines.items()
        ]
        say(table([("NAME", "PARAMETERS", "DESCRIPTION"), *rows]))
    else:
        warn("There are no routines yet. Make one with `stepwell routines save ID NAME`.")


def show(options: Options, name: str, as_json: bool) -> None:
    registry = _registry(options)
    if name not in registry.routines:
        problem = f"There is no routine `{name}`.{did_you_mean(name, registry.routines)}"
        raise ConfigurationError(registry.broken_routines.get(name, problem))
    routine = registry.routines[name]
    if as_json:
        shown: dict[str, Any] = routine.described() | {"file": str(routine.file)}
        say_json(shown)
    else:
        warn(str(routine.file))
        say(routine.file.read_text(encoding="utf-8-sig").rstrip())
