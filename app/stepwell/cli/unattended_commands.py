"""`stepwell alerts`, `schedules`, `messages` and `tick`."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from stepwell.cli.options import AsJson, Options, group, with_options
from stepwell.cli.terminal import say, say_json, table, warn

if TYPE_CHECKING:
    from pydantic import BaseModel

    from stepwell.assistant.assistant import Assistant

alerts = group("Watch a condition, and send a message when it holds.")
schedules = group("Run a routine by the clock, and send its result.")
Listed = TypeVar("Listed", bound="BaseModel")
Name = Annotated[str, typer.Argument(metavar="NAME", show_default=False)]
Values = Annotated[list[str] | None, typer.Argument(metavar="[PARAM=VALUE]...", help="The routine's parameters.")]
Notify = Annotated[
    list[str] | None, typer.Option(metavar="DEST", help="Send to STEPWELL_NOTIFY_DEST. Repeat for more.")
]
Last = Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="Only the last N.")]


def _show(
    items: Sequence[Listed], as_json: bool, header: str, row: Callable[[Listed], Sequence[str]], none: str
) -> None:
    if as_json:
        say_json([one.model_dump(mode="json") for one in items])
    elif items:
        say(table([header.split(), *([" ".join(cell.split()) for cell in row(one)] for one in items)]))
    else:
        warn(none)


async def _warn_unless_kept(assistant: "Assistant") -> None:
    if warning := (await assistant.alerts.upkeep()).warning:
        warn(warning)


@alerts.command("add")
@with_options
def add_alert(
    options: Options,
    name: Name,
    where: Annotated[
        str, typer.Option(metavar="CONDITION", help="As in a query; `the data stops`; `anything unusual`.")
    ],
    values: Values = None,
    pending: Annotated[str | None, typer.Option("--for", metavar="TIME", help="How long it must hold first.")] = None,
    deadband: Annotated[
        float | None, typer.Option(metavar="X", help="It ends only this far back past its level.")
    ] = None,
    no_data_after: Annotated[str | None, typer.Option(metavar="TIME", help="How long a sample may take.")] = None,
    notify: Notify = None,
    run: Annotated[str | None, typer.Option(metavar="ROUTINE", help="Put its result into the message.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only try it on the past.")] = False,
    as_json: AsJson = False,
) -> None:
    """Try a condition on the past, and watch it from the newest sample on. On a terminal it asks first."""

    async def work(assistant: "Assistant") -> None:
        parameters = assistant.alerts.parameters_in(run, values or []) if run else dict.fromkeys(values or [])
        rule: dict[str, Any] = {"pending": pending, "deadband": deadband, "no_data_after": no_data_after}
        rule |= {"notify": notify or [], "run": run, "parameters": parameters}
        trial = await assistant.alerts.trial(name, where, **rule)
        shown = {"trial": trial.model_dump(mode="json", exclude={"charts"})}
        if not as_json:
            say(str(trial))
        is_asked = not (as_json or dry_run) and sys.stdin.isatty() and sys.stdout.isatty()
        if dry_run or (is_asked and not typer.confirm("Save it?", default=True)):
            warn("Nothing was saved.")
        else:
            shown |= (await assistant.alerts.add(name, where, **rule)).model_dump(mode="json")
            warn(f"Saved the alert {name}.")
            await _warn_unless_kept(assistant)
        if as_json:
            say_json(shown)

    options.run(work)


@alerts.command("list")
@with_options
def list_alerts(options: Options, as_json: AsJson = False) -> None:
    """List the alerts, each with its state."""
    from stepwell.unattended.alerts import remarks_on

    async def work(assistant: "Assistant") -> None:
        _show(
            found := await assistant.alerts.list(),
            as_json,
            "NAME STATE CONDITION CHECKED OWNER NOTE",
            lambda one: (
                *(one.name, one.state.replace("_", " "), one.where, one.shown(one.checked) if one.checked else "never"),
                *(one.owner.name, remarks_on(one)),
            ),
            "There are no alerts. `stepwell alerts add NAME --where CONDITION` adds one.",
        )
        if found:
            await _warn_unless_kept(assistant)

    options.run(work)


@alerts.command("history")
@with_options
def alert_history(
    options: Options, name: Annotated[str | None, typer.Argument()] = None, last: Last = 100, as_json: AsJson = False
) -> None:
    """List the episodes of one alert or of all, their times with no data, and who answered them."""

    async def work(assistant: "Assistant") -> None:
        own = {one.id: one for one in await assistant.alerts.list()}
        _show(
            (await assistant.alerts.history(name, last))[::-1],
            as_json,
            "ALERT WHAT START END NOTE",
            lambda one: (
                *((alert := own[one.source]).name, one.kind.replace("_", " "), alert.shown(one.start)),
                *(alert.shown(one.end) if one.end else "going on", f"{one.member} {one.text}"),
            ),
            "Nothing has fired yet.",
        )

    options.run(work)


@alerts.command()
@with_options
def ack(options: Options, name: Name) -> None:
    """Acknowledge an alert: say that you have seen it."""

    async def work(assistant: "Assistant") -> None:
        await assistant.alerts.acknowledge(name)
        warn(f"Acknowledged {name}, as {assistant.user.name}.")

    options.run(work)


@alerts.command()
@with_options
def silence(
    options: Options,
    name: Name,
    until: Annotated[
        str, typer.Option("--until", "--for", metavar="TIME", help="2h, 6:00 or a date. 0 ends it.")
    ] = "1h",
) -> None:
    """Send none of an alert's messages until a time. It is still checked."""

    async def work(assistant: "Assistant") -> None:
        alert = await assistant.alerts.silence(name, until)
        end = alert.silenced and alert.silenced.until
        warn(f"Silenced {name} until {alert.shown(end)}." if end else f"{name} is not silenced.")

    options.run(work)


@alerts.command("remove")
@with_options
def remove_alert(options: Options, name: Name) -> None:
    """Remove an alert, with its history."""
    options.run(lambda assistant: assistant.alerts.remove(name))
    warn(f"Removed the alert {name}.")


@schedules.command("add")
@with_options
def add_schedule(
    options: Options,
    name: Name,
    routine: Annotated[str, typer.Argument(metavar="ROUTINE", help="A routine or a capability.", show_default=False)],
    cron: Annotated[str, typer.Option(metavar="WHEN", help='"0 6 * * 1-5", or "every weekday at 6".')],
    values: Values = None,
    notify: Notify = None,
    as_json: AsJson = False,
) -> None:
    """Run a routine or a capability by the clock, in the time zone that is set now."""
    from stepwell.unattended.schedules import schedule_in_words

    async def work(assistant: "Assistant") -> None:
        parameters = assistant.schedules.parameters_in(routine, values or [])
        saved = await assistant.schedules.add(name, routine, parameters, cron=cron, notify=notify or [])
        say_json(saved.model_dump(mode="json")) if as_json else say(schedule_in_words(saved))
        await _warn_unless_kept(assistant)

    options.run(work)


@schedules.command("list")
@with_options
def list_schedules(options: Options, as_json: AsJson = False) -> None:
    """List the schedules, each with its next run."""

    async def work(assistant: "Assistant") -> None:
        _show(
            found := await assistant.schedules.list(),
            as_json,
            "NAME RUNS CRON NEXT STATE OWNER NOTE",
            lambda one: (
                *(one.name, one.run.name, one.cron, one.shown(one.next_run) if one.next_run else "-"),
                *(one.state.replace("_", " "), one.owner.name, one.detail),
            ),
            "There are no schedules. `stepwell schedules add NAME ROUTINE --cron WHEN` adds one.",
        )
        if found:
            await _warn_unless_kept(assistant)

    options.run(work)


@schedules.command("history")
@with_options
def schedule_history(
    options: Options, name: Annotated[str | None, typer.Argument()] = None, last: Last = 100, as_json: AsJson = False
) -> None:
    """List the runs of one schedule or of all, each with its thread."""

    async def work(assistant: "Assistant") -> None:
        own = {one.id: one for one in await assistant.schedules.list()}
        _show(
            (await assistant.schedules.history(name, last))[::-1],
            as_json,
            "SCHEDULE DUE STATUS THREAD ANSWER",
            lambda one: (
                *(own[one.source].name, own[one.source].shown(one.start), one.status.replace("_", " ")),
                *(one.thread, one.answer.partition("\n")[0][:100]),
            ),
            "Nothing has run yet.",
        )

    options.run(work)


@schedules.command("remove")
@with_options
def remove_schedule(options: Options, name: Name) -> None:
    """Remove a schedule."""
    options.run(lambda assistant: assistant.schedules.remove(name))
    warn(f"Removed the schedule {name}.")


@with_options
def messages(options: Options, last: Last = 100, as_json: AsJson = False) -> None:
    """List the messages of alerts and schedules, and whether each was delivered."""

    async def work(assistant: "Assistant") -> None:
        _show(
            (await assistant.messages.list(last))[::-1],
            as_json,
            "ID TIME SUBJECT DELIVERY",
            lambda one: (
                *(one.id, f"{one.created.astimezone(assistant.settings.tz):%Y-%m-%d %H:%M}", one.subject),
                "; ".join(f"{to.destination}: {to.status.replace('_', ' ')} {to.problem}" for to in one.deliveries),
            ),
            "There are no messages.",
        )

    options.run(work)


@with_options
def tick(options: Options) -> None:
    """Check every alert, run the schedules that are due, and try every undelivered message. A server does so itself."""

    async def work(assistant: "Assistant") -> None:
        await assistant.tick()
        for alert in await assistant.alerts.list():
            if alert.state in ("failing", "stopped"):
                warn(f"{alert.name}: {alert.detail}")
        waiting = (to for one in await assistant.messages.list() for to in one.deliveries if to.status == "waiting")
        for problem in dict.fromkeys(to.problem for to in waiting if to.problem):
            warn(f"{problem} The next pass tries again.")

    options.run(work)
