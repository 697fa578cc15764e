"""Every command's name, flags and help. The work is in the modules beside this one."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from stepwell.cli.backup_commands import backup, restore
from stepwell.cli.options import AsJson, Latest, Options, Thread, ThreadId, group, with_options
from stepwell.cli.people_commands import audit, users
from stepwell.cli.routine_commands import routines
from stepwell.cli.terminal import say
from stepwell.cli.thread_commands import threads
from stepwell.cli.unattended_commands import alerts, messages, schedules, tick

app = group("Ask in plain language. Stepwell plans typed steps over your capabilities, runs them and remembers.")
new = group("Add to a project.")

Review = Annotated[bool, typer.Option("--review", help="Show the plan, and wait for approval before any step runs.")]
Step = Annotated[str | None, typer.Option(metavar="KEY", help="Decide only this step, or this element of a loop.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the audit trail.", show_default=False)]
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")]
Host = Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs users or STEPWELL_API_KEY.")]
Expect = Annotated[str | None, typer.Option(metavar="DIGEST", help="Decide only if this is the digest that waits.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"stepwell {version('stepwell')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
@with_options
def chat(options: Options, thread: Thread = None, latest: Latest = False, review: Review = False) -> None:
    """Chat, on a terminal or with one request to a line from a pipe."""
    from stepwell.cli.chat import Chat

    raise typer.Exit(Chat(options, thread, latest, review).run())


@app.command()
@with_options
def ask(
    options: Options,
    text: Annotated[str, typer.Argument(help="The request, or - to read it from standard input.")],
    thread: Thread = None,
    latest: Latest = False,
    as_json: AsJson = False,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Run this written plan.")] = None,
    review: Review = False,
) -> None:
    """Run one turn."""
    from stepwell.cli import files, turns

    request = files.read_request(text)
    written = None if plan is None else files.read_json(plan, "plan")
    options.run(lambda assistant: turns.ask(assistant, options, request, thread, latest, as_json, written, review))


@app.command()
@with_options
def run(
    options: Options,
    name: Annotated[str, typer.Argument(help="A capability or a routine.", show_default=False)],
    values: Annotated[
        list[str] | None, typer.Argument(metavar="[PARAM=VALUE]...", help="A repeated name makes a list.")
    ] = None,
    objective: Annotated[str | None, typer.Option(metavar="TEXT", help="For a capability that reads words.")] = None,
    thread: Thread = None,
    latest: Latest = False,
    as_json: AsJson = False,
    review: Review = False,
) -> None:
    """Run one capability or routine, with no planner and no model."""
    from stepwell.cli import turns

    options.run(
        lambda assistant: turns.run(assistant, options, name, values or [], objective, thread, latest, as_json, review)
    )


@app.command()
@with_options
def resume(options: Options, thread: ThreadId, as_json: AsJson = False) -> None:
    """Finish an interrupted turn, then chat if on a terminal. A unique start of the id is enough."""
    from stepwell.cli import turns
    from stepwell.cli.chat import Chat

    if not as_json and sys.stdin.isatty() and sys.stdout.isatty():
        raise typer.Exit(Chat(options, thread, resuming=True).run())
    options.run(lambda assistant: turns.resume(assistant, options, thread, as_json))


@app.command()
@with_options
def approve(
    options: Options,
    thread: ThreadId,
    step: Step = None,
    expect: Expect = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Approve what waits in a thread, and go on with its turn."""
    from stepwell.cli import turns

    options.run(lambda assistant: turns.decide(assistant, options, thread, True, step, expect, reason, as_json))


@app.command()
@with_options
def reject(
    options: Options,
    thread: ThreadId,
    step: Step = None,
    expect: Expect = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Reject what waits in a thread, and go on with the rest of its turn."""
    from stepwell.cli import turns

    options.run(lambda assistant: turns.decide(assistant, options, thread, False, step, expect, reason, as_json))


@app.command()
@with_options
def context(
    options: Options,
    thread: ThreadId,
    as_json: AsJson = False,
    why: Annotated[str | None, typer.Option(metavar="KEY", help="Trace this context back to its requests.")] = None,
) -> None:
    """Show a thread's stored context."""
    from stepwell.cli import inspecting

    options.run(lambda assistant: inspecting.context(assistant, thread, as_json, why))


@app.command("vars")
@with_options
def variables(
    options: Options,
    thread: ThreadId,
    values: Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="JSON, or else text.")] = None,
    unset: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Delete this variable.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show and set a thread's variables."""
    from stepwell.cli import inspecting

    options.run(lambda assistant: inspecting.variables(assistant, thread, values or [], unset or [], as_json))


@app.command()
@with_options
def watch(
    options: Options,
    thread: Annotated[
        str | None, typer.Option("--thread", "-t", metavar="ID", help="As this thread sees them.")
    ] = None,
    as_json: AsJson = False,
    once: Annotated[bool, typer.Option("--once", help="Print the present values, and stop.")] = False,
) -> None:
    """Show the providers' values, and each change as it happens."""
    from stepwell.cli import inspecting

    options.run(lambda assistant: inspecting.watch(assistant, thread, as_json, once))


@app.command()
@with_options
def serve(
    options: Options,
    port: Port = 8000,
    host: Host = "127.0.0.1",
    reload: Annotated[
        bool, typer.Option("--reload", help="Take in added or changed modules at the next turn.")
    ] = False,
) -> None:
    """Serve the assistant over HTTP: the web page, OpenAI's format, AG-UI and its own routes."""
    from stepwell.cli.serving import serve

    serve(options, host, port, open_page=False, reload=reload)


@app.command()
@with_options
def web(
    options: Options,
    port: Port = 8000,
    host: Host = "127.0.0.1",
    no_open: Annotated[bool, typer.Option("--no-open", help="Do not start a browser.")] = False,
    demo: Annotated[
        bool, typer.Option("--demo", help="Show a simulated plant that runs now. Nothing is kept.")
    ] = False,
) -> None:
    """Serve the assistant, and open its page in a browser."""
    from stepwell.cli.serving import serve, serve_demo

    if demo:
        serve_demo(options, host, port, open_page=not no_open)
    else:
        serve(options, host, port, open_page=not no_open, reload=True)


@app.command("mcp")
@with_options
def serve_mcp(options: Options) -> None:
    """Serve the assistant to an MCP client, over standard input and output."""
    from stepwell.errors import require_extra

    require_extra("mcp", "`stepwell mcp`", "mcp")
    from stepwell.mcp.serving import serve

    serve(options.open)


app.add_typer(threads, name="threads")
app.add_typer(routines, name="routines")
app.add_typer(alerts, name="alerts")
app.add_typer(schedules, name="schedules")
app.command()(messages)
app.command()(tick)
app.add_typer(users, name="users")
app.command()(audit)
app.command()(backup)
app.command()(restore)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put the project.")],
    empty: Annotated[
        bool, typer.Option("--empty", help="Start with one example capability, and nothing about recordings.")
    ] = False,
) -> None:
    """Start a project, as a copy of the bundled application."""
    from stepwell.cli import scaffolding

    scaffolding.init(folder, empty)


app.add_typer(new, name="new")


@new.command()
@with_options
def capability(options: Options, name: Annotated[str, typer.Argument(help="Such as read_gauge.")]) -> None:
    """Write a capability module to fill in."""
    from stepwell.cli import scaffolding

    scaffolding.new_capability(options.project, name)


@app.command()
@with_options
def capabilities(options: Options, as_json: AsJson = False) -> None:
    """List what the project can do."""
    from stepwell.cli import checking

    checking.list_capabilities(options, as_json)


@app.command()
@with_options
def documents(options: Options) -> None:
    """Bring the index of the project's documents up to date, and name the files that cannot be read."""
    from stepwell.cli.documents import index_documents

    index_documents(options)


class _Check(TyperCommand):
    """For `check`, the name after `--model` may be left out. An empty value leaves the setting as it is."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        followed = zip(args, [*args[1:], "-"], strict=False)
        filled = ["--model=" if word == "--model" and after.startswith("-") else word for word, after in followed]
        return super().parse_args(ctx, filled)


@app.command(cls=_Check)
@with_options
def check(options: Options) -> None:
    """Validate the project and its settings, and run no step.

    With --model, alone or with a name, also make one small real call of each kind that a turn needs.
    """
    from stepwell.cli import checking

    checking.check(options)


@app.command("eval")
@with_options
def evaluate(
    options: Options,
    cases: Annotated[Path, typer.Argument(help="A JSON Lines file of labelled requests.")],
    min_score: Annotated[float, typer.Option(metavar="X", help="Exit with 1 if a smaller share of cases passes.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Score the project on labelled requests, on a database of its own. Nothing is approved."""
    from stepwell.cli import evaluating

    evaluating.score_project(options, cases, min_score, as_json)
