"""Alerts and schedules by asking. Each shows what it would do, and does it once the user says yes."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from stepwell.capability.base import BaseCapability
from stepwell.capability.node import capability_node
from stepwell.capability.parts import ReadsRequests
from stepwell.context.state import StateManager
from stepwell.errors import AccessError, CapabilityError, ConfigurationError
from stepwell.unattended.alerts import Alerts, in_plain_words, remarks_on
from stepwell.unattended.asking import read_managing, read_schedule
from stepwell.unattended.clock import read_cron
from stepwell.unattended.destinations import APPROVERS, destination_names
from stepwell.unattended.records import Alert, Schedule
from stepwell.unattended.schedules import Schedules, schedule_in_words
from stepwell.unattended.watching import Watcher

_ONLY_THE_PAGE = "only the page"


class _Typed(BaseModel):
    model_config = ConfigDict(extra="forbid")


class UnattendedCapability(BaseCapability):
    """As with notes, a model is shown one only if its `stock_cue` is in the request, so other turns cost no more."""

    listed = False
    changes_world = True

    async def execute(self) -> dict[str, Any]:
        if (driver := self._surroundings().driver) is None:
            raise CapabilityError(
                "Alerts and schedules are kept in the threads' database, which only an Assistant opens."
            )
        self.alerts, self.schedules = Alerts(driver, self.settings.data), Schedules(driver, self.settings.data)
        try:
            return StateManager.create_response_update(await self.act(**self.get_parameters()))
        except (ConfigurationError, AccessError) as error:
            raise CapabilityError(str(error)) from None

    async def act(self, **given: Any) -> str:
        raise NotImplementedError

    async def agrees(self, question: str) -> bool:
        return await self.ask_user(question, ["yes", "no"]) == "yes"

    async def destinations(self, wanted: Sequence[str]) -> list[str]:
        """ "me" is the one that is named after the user. For a name that is not known, the user chooses."""
        known, chosen = [name for name in destination_names(self.settings) if name != APPROVERS], []
        for name in (re.sub(r"\W", "_", self.user.name if one == "me" else one).lower() for one in wanted):
            if name not in known:
                how = "Where shall the messages go? An admin can add a destination, as STEPWELL_NOTIFY_NAME=URL."
                name = await self.ask_user(how, [*known, _ONLY_THE_PAGE])
            chosen += [name] * (name != _ONLY_THE_PAGE)
        return chosen

    async def saved(self, words: str) -> str:
        return f"Saved. {words}\n{(await self.alerts.upkeep()).warning}".strip()


class AlertAdding(UnattendedCapability):
    """An application's subclass names its `watcher`."""

    name = "add_alert"
    description = "Tell the user whenever a condition holds, from now on"
    examples = ["alert me when the pressure goes above 5", "notify me if the data stops"]
    stock_cue = re.compile(
        r"\b(?:alert|an alarm|notif|warn|watch|monitor|whenever|as soon as|ever|next time|(?:an )?eye on|heads.up|mail"
        r"|e-?mail|send|ping|slack|know (?:if|when|once)|(?:tell|text|page|call|wake|message|inform)"
        r" .{0,40}\b(?:if|when|once))",
        re.I,
    )
    watcher: ClassVar[Watcher]

    class Parameters(_Typed):
        where: str = Field(description="Or missing(x), unusual(x)")
        pending: str = Field("", description="10min")
        deadband: float = 0
        notify: list[str] = Field([], description="Destinations, or me")
        run: str = Field("", description="A routine")
        name: str = ""

    def condition(self, where: str) -> str:
        """As it means the same outside this thread."""
        return where

    async def act(self, **given: Any) -> str:
        where, name = self.condition(given.pop("where")), given.pop("name")
        words = where.replace("<", " below ").replace(">", " above ")
        name, given["notify"] = name or await self.alerts.free_name(words), await self.destinations(given["notify"])
        if not await self.agrees(f"{await self.alerts.trial(name, where, **given)}\nShall I save it?"):
            return "Nothing was saved."
        return await self.saved(in_plain_words(await self.alerts.add(name, where, **given)))


@capability_node
class AddSchedule(UnattendedCapability, ReadsRequests):
    name = "add_schedule"
    description = "Run a routine by the clock, and send its result"
    examples = ["email me the report every weekday at 6"]
    reads_every_word = True
    stock_cue = re.compile(
        r"\b(?:schedul|cron|mail|e-?mail|send|post|slack|automatic|regular|recurr|subscri"
        r"|every|each|hourly|\w+(?:ly|days) at)",
        re.I,
    )

    class Parameters(_Typed):
        routine: str
        when: str = Field(description="Cron, or: every weekday at 6")
        values: list[str] = Field([], description="PARAM=VALUE")
        notify: list[str] = []
        name: str = ""

    def parse(self, text: str, previous: Any) -> Any:
        routines = driver.services.registry.routines if (driver := self._surroundings().driver) else ()
        return read_schedule(text, routines, destination_names(self.settings)) if self.stock_cue.search(text) else None

    async def act(self, **given: Any) -> str:
        routine, name = given["routine"], given["name"] or await self.schedules.free_name(given["routine"])
        parameters = self.schedules.parameters_in(routine, given["values"])
        read_cron(given["when"])  # a fault is named before any question
        rule: dict[str, Any] = {"cron": given["when"], "notify": await self.destinations(given["notify"])}
        draft = await self.schedules.add(name, routine, parameters, **rule, dry_run=True)
        if not await self.agrees(f"{schedule_in_words(draft)}\nShall I save it?"):
            return "Nothing was saved."
        return await self.saved(schedule_in_words(await self.schedules.add(name, routine, parameters, **rule)))


@capability_node
class ManageAlerts(UnattendedCapability, ReadsRequests):
    name = "manage_alerts"
    description = "List, acknowledge, silence or remove alerts and schedules"
    examples = ["which alerts are firing", "silence the alert for 2 hours", "show my schedules"]
    reads_every_word = True
    stock_cue = re.compile(
        r"\b(?:alert|schedul|notif|(?:un)?(?:silenc|mut[ei]|subscri)|snooz|ack\b|acknowl|firing|watching|stop|cancel)",
        re.I,
    )

    class Parameters(_Typed):
        action: Literal["list", "acknowledge", "silence", "remove"] = "list"
        name: str = ""
        until: str = Field("", description="2h, or a time")

    def parse(self, text: str, previous: Any) -> Any:
        driver = self._surroundings().driver
        return read_managing(text, lambda: Alerts(driver).names() if driver else ())

    async def act(self, **given: Any) -> str:
        action, alerts, schedules = given["action"], await self.alerts.list(), await self.schedules.list()
        if action == "list":
            return await self._listing(alerts, schedules)
        if action == "acknowledge" and given["until"]:
            raise CapabilityError("An acknowledgement stands until the next bad news. For a time, silence the alert.")
        known = {f"the {one.kind} {one.name}": one for one in (*alerts, *(schedules if action == "remove" else ()))}
        if not known:
            return f"There is nothing to {action}."
        wanted = re.findall(r"[^\W_]+", given["name"].lower())
        fitting = [key for key, one in known.items() if one.name == given["name"]]
        fitting = fitting or [key for key in known if {*wanted} <= {*re.findall(r"[^\W_]+", key.lower())}]
        if len(fitting) != 1:
            fitting = [await self.ask_user(f"Which shall I {action}?", (fitting or list(known))[:20])]
        chosen = known[fitting[0]]
        if action == "remove":
            if not await self.agrees(f"Shall I remove {fitting[0]} ({chosen.meaning})?"):
                return "Nothing was removed."
            await (self.alerts if chosen.kind == "alert" else self.schedules).remove(chosen.name)
            return f"Removed {fitting[0]}."
        if action == "acknowledge":
            return f"{chosen.name}: {remarks_on(await self.alerts.acknowledge(chosen.name)) or 'Acknowledged.'}"
        until = given["until"] or await self.ask_user("Until when?", ["1h", "8h", "1d"], others=True)
        return f"{chosen.name}: {remarks_on(await self.alerts.silence(chosen.name, until)) or 'It is not silenced.'}"

    async def _listing(self, alerts: Sequence[Alert], schedules: Sequence[Schedule]) -> str:
        if not (alerts or schedules):
            return "There are no alerts, and you have no schedules."
        lines = [
            f"- {one.name} ({one.state.replace('_', ' ')}): when {one.meaning}. {remarks_on(one)}" for one in alerts
        ]
        lines += [f"- {schedule_in_words(one)} {one.detail}" for one in schedules]
        return "\n".join([*map(str.rstrip, lines), (await self.alerts.upkeep()).warning]).strip()
