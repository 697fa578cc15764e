"""`assistant.alerts`: add, try, acknowledge and silence alerts. Every user sees them all."""

import asyncio
import secrets
from collections.abc import Awaitable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from stepwell.capability.calling import Caller, called_by
from stepwell.context.codec import explain
from stepwell.context.origin import now
from stepwell.context.plain import checked_text
from stepwell.errors import CapabilityError, ConfigurationError
from stepwell.results.formatting import show_duration
from stepwell.storage.database import Result, Transaction
from stepwell.unattended import tables
from stepwell.unattended.clock import read_end, read_length
from stepwell.unattended.records import Alert, Occurrence, Signoff
from stepwell.unattended.standing import Roster
from stepwell.unattended.watching import AlertTrial, Watched, watcher_of

FILLED_IN = ("during", "at")
"""The parameters of an alert's routine that get the episode's time, unless they are given."""


class AlertRule(BaseModel):
    """All that makes an alert, but for its name."""

    model_config = ConfigDict(extra="forbid")

    where: str = Field(max_length=1000, description="A condition, `the data stops` or `anything unusual`.")
    pending: str | timedelta | None = Field(None, description="How long it must hold first, such as 10min.")
    deadband: float | None = Field(None, description="How far back past its level the value must come to end it.")
    no_data_after: str | timedelta | None = Field(None, description="By default three intervals, or a minute.")
    notify: list[str] | str = Field([], description="The names of destinations.")
    run: str | None = Field(None, description="A routine or a capability whose result goes into the message.")
    parameters: Mapping[str, Any] | None = None


class Alerts(Roster[Alert]):
    kind = Alert
    is_public = True

    async def trial(self, name: str, where: str, **rule: Any) -> AlertTrial:
        """What `add` would save, in plain words, and how often it would have fired. Nothing is saved."""
        alert = await self._drafted(name, where, rule)
        await self._database.run(lambda tx: self._refuse_without_room(tx, alert, self._settings.max_alerts))
        watched = Watched(alert.where, alert.meaning, alert.origin)
        try:
            trial = await self._bounded(watcher_of(self._registry).trial(self._settings, watched, alert.pending))
        except ConfigurationError as error:  # an archive may be too large for it, and can still be watched
            trial = AlertTrial(verdict=f"It could not be tried on the past. {error}")
        return trial.model_copy(update={"meaning": in_plain_words(alert)})

    async def add(self, name: str, where: str, **rule: Any) -> Alert:
        """Watch a condition from its newest sample on. The other keywords are the fields of `AlertRule`."""
        return await self._add(await self._drafted(name, where, rule), self._settings.max_alerts)

    async def _drafted(self, name: str, where: str, given: Mapping[str, Any]) -> Alert:
        try:
            rule = AlertRule(where=checked_text(where, "the condition"), **given)
        except ValidationError as error:
            raise ConfigurationError(f"The alert is not valid: {explain(error)}.") from None
        fields = self._identity(name, rule.notify) | {
            "pending": read_length(rule.pending, "pending time"),
            "no_data_after": read_length(rule.no_data_after, "time with no data") or None,
            "run": self._invocation(rule.run, rule.parameters, FILLED_IN) if rule.run else None,
        }
        if rule.parameters and not rule.run:
            raise ConfigurationError("There are parameters, but no routine to run with them.")
        watched = await self._bounded(watcher_of(self._registry).prepare(self._settings, rule.where, rule.deadband))
        return Alert(**fields, where=watched.where, meaning=watched.meaning, origin=watched.newest)

    async def _bounded(self, work: Awaitable[Result]) -> Result:
        """Under the limits of a step."""
        try:
            with called_by(Caller(self._user.name, self._settings.query_memory)):
                return await asyncio.wait_for(work, self._settings.step_timeout)
        except (CapabilityError, TimeoutError) as error:
            raise ConfigurationError(str(error) or f"It took over {self._settings.step_timeout:g} s.") from error

    async def history(self, name: str | None = None, limit: int = 100) -> list[Occurrence]:
        """Its episodes, its times with no data or a failing source, and who answered them. The newest is first."""
        return await self._history(Occurrence, name, limit)

    async def acknowledge(self, name: str) -> Alert:
        """Say that someone has seen it. That stands until it next has bad news."""
        return await self._sign(name, "acknowledged", None)

    async def silence(self, name: str, until: str | datetime | timedelta) -> Alert:
        """Send none of its messages until then. It is still checked. A length of 0 ends a silence."""
        return await self._sign(name, "silenced", read_end(until, self._settings.tz))

    async def _sign(self, name: str, kind: Literal["acknowledged", "silenced"], until: datetime | None) -> Alert:
        def work(transaction: Transaction) -> Alert:
            alert, signed = self._named(transaction, name), Signoff(by=self._user.name, time=now(), until=until)
            if kind == "acknowledged" and not (alert.raised or alert.is_bad):
                raise ConfigurationError(f"The alert `{name}` has not fired, so there is nothing to acknowledge.")
            tables.put_definition(transaction, alert.model_copy(update={kind: signed}))
            times = {"start": signed.time, "end": max(until or signed.time, signed.time)}
            entry = Occurrence(id=secrets.token_hex(8), source=alert.id, kind=kind, text=f"by {signed.by}", **times)
            tables.put_entries(transaction, [entry])
            return self._named(transaction, name)

        return await self._change(work)

    def _seen(self, transaction: Transaction, test: str = "1 = 1", *values: object) -> Sequence[Alert]:
        return [as_of_now(alert) for alert in super()._seen(transaction, test, *values)]


def as_of_now(alert: Alert) -> Alert:
    """Without a silence that has ended, or an acknowledgement of older news."""
    if alert.silenced and alert.silenced.until and alert.silenced.until <= now():
        alert.silenced = None
    if alert.acknowledged and alert.raised and alert.acknowledged.time < alert.raised:
        alert.acknowledged = None
    return alert


def in_plain_words(alert: Alert) -> str:
    lasting = f", for {show_duration(alert.pending.total_seconds())}" if alert.pending else ""
    run = f", with the result of `{alert.run.name}`" if alert.run else ""
    return f"The alert `{alert.name}` fires when {alert.meaning}{lasting}. {where_to(alert.notify)}{run}."


def where_to(destinations: Sequence[str]) -> str:
    return (
        f"Its messages go to {', '.join(destinations)} and the page" if destinations else "Its messages go to the page"
    )


def remarks_on(alert: Alert) -> str:
    """What its state leaves unsaid."""
    seen, quiet = alert.acknowledged, alert.silenced
    parts = [alert.detail, f"Acknowledged by {seen.by}." if seen and alert.is_bad else ""]
    parts += [f"Silenced by {quiet.by} until {alert.shown(quiet.until)}."] if quiet and quiet.until else []
    return " ".join(filter(None, parts))
