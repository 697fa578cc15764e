"""The names, flags and help of `stepwell routines`."""

from typing import Annotated

import typer

from stepwell.cli.options import AsJson, Options, ThreadId, group, with_options

routines = group("Save a thread's plans as a routine, and look at routines. `stepwell run` runs one.")


@routines.command()
@with_options
def save(
    options: Options,
    thread: ThreadId,
    name: Annotated[str, typer.Argument(help="Such as morning_check. End it in .json for JSON.", show_default=False)],
    turns: Annotated[str | None, typer.Option(metavar="A-B", help="Only these turns.")] = None,
    param: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Leave this parameter open.")] = None,
) -> None:
    """Write a thread's plans to routines/NAME.toml or, with PostgreSQL, to the database."""
    from stepwell.cli import routines

    options.run(lambda assistant: routines.save(assistant, thread, name, turns, param or []))


@routines.command("list")
@with_options
def list_routines(options: Options, as_json: AsJson = False) -> None:
    """List the project's routines."""
    from stepwell.cli import routines

    routines.list_routines(options, as_json)


@routines.command("show")
@with_options
def show_routine(
    options: Options, name: Annotated[str, typer.Argument(show_default=False)], as_json: AsJson = False
) -> None:
    """Print a routine."""
    from stepwell.cli import routines

    routines.show(options, name, as_json)


@routines.command("delete")
@with_options
def delete_routine(options: Options, name: Annotated[str, typer.Argument(show_default=False)]) -> None:
    """Delete a routine."""
    from stepwell.cli import routines

    options.run(lambda assistant: routines.delete(assistant, name))
