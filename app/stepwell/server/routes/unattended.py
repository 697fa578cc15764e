"""Routes for alerts, schedules and messages."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from stepwell.server.dependencies import OperatorsAssistant, TheAssistant
from stepwell.unattended.alerts import AlertRule
from stepwell.unattended.records import Alert, Notification, Occurrence, RoutineRun, Schedule
from stepwell.unattended.standing import Upkeep
from stepwell.unattended.watching import AlertTrial

router = APIRouter(tags=["Unattended work"])
Name = Annotated[str, AfterValidator(unquote)]
Limit = Annotated[int, Query(ge=1, le=1000)]


class NewAlert(AlertRule):
    name: str


class NewSchedule(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    routine: str = Field(description="A routine or a capability.")
    parameters: dict[str, Any] = {}
    cron: str = Field(description="A cron line, or words such as `every weekday at 6`.")
    notify: list[str] = []


class NewSilence(BaseModel):
    until: str = Field(description="A length such as `2h`, or a time. `0` ends a silence.")


@router.get("/upkeep")
async def get_upkeep(assistant: TheAssistant) -> Upkeep:
    """Whether anything is running the checks, and how many alerts are in each state."""
    return await assistant.alerts.upkeep()


@router.get("/alerts")
async def list_alerts(assistant: TheAssistant) -> Sequence[Alert]:
    """Every user's, each with its state."""
    return await assistant.alerts.list()


@router.post("/alert-trials")
async def try_alert(body: NewAlert, assistant: OperatorsAssistant) -> AlertTrial:
    """The alert in plain words, and how often it would have fired, with charts. Nothing is saved."""
    return await assistant.alerts.trial(**dict(body))


@router.post("/alerts", status_code=201)
async def add_alert(body: NewAlert, assistant: OperatorsAssistant) -> Alert:
    await assistant.routines.refresh()
    return await assistant.alerts.add(**dict(body))


@router.get("/alerts/{name}/history")
async def get_alert_history(name: Name, assistant: TheAssistant, limit: Limit = 100) -> list[Occurrence]:
    """The newest first."""
    return await assistant.alerts.history(name, limit)


@router.post("/alerts/{name}/ack")
async def acknowledge_alert(name: Name, assistant: OperatorsAssistant) -> Alert:
    return await assistant.alerts.acknowledge(name)


@router.post("/alerts/{name}/silence")
async def silence_alert(name: Name, body: NewSilence, assistant: OperatorsAssistant) -> Alert:
    return await assistant.alerts.silence(name, body.until)


@router.delete("/alerts/{name}", status_code=204)
async def remove_alert(name: Name, assistant: OperatorsAssistant) -> None:
    await assistant.alerts.remove(name)


@router.get("/schedules")
async def list_schedules(assistant: TheAssistant) -> Sequence[Schedule]:
    """The user's own; for an admin, all."""
    return await assistant.schedules.list()


@router.post("/schedules", status_code=201)
async def add_schedule(body: NewSchedule, assistant: OperatorsAssistant, dry_run: bool = False) -> Schedule:
    """With `dry_run`, what would be saved, with its `meaning` and its `next_run`."""
    await assistant.routines.refresh()
    return await assistant.schedules.add(**dict(body), dry_run=dry_run)


@router.get("/schedules/{name}/history")
async def get_schedule_history(name: Name, assistant: TheAssistant, limit: Limit = 100) -> list[RoutineRun]:
    """The newest first."""
    return await assistant.schedules.history(name, limit)


@router.delete("/schedules/{name}", status_code=204)
async def remove_schedule(name: Name, assistant: OperatorsAssistant) -> None:
    await assistant.schedules.remove(name)


@router.get("/messages")
async def list_messages(
    assistant: TheAssistant, limit: Limit = 100, before: datetime | None = None
) -> Sequence[Notification]:
    """The newest first, each with what became of its delivery."""
    return await assistant.messages.list(limit, before)


@router.get("/destinations")
async def list_destinations(assistant: OperatorsAssistant) -> Sequence[str]:
    """Their names. No route gives an address."""
    return assistant.messages.destinations()
