"""`assistant.schedules`: routines that run by the clock. A user sees their own, and an admin all."""

from collections.abc import Mapping, Sequence
from typing import Any

from stepwell.planning.compiler.parameters import command_line
from stepwell.unattended.alerts import where_to
from stepwell.unattended.clock import due_times, read_cron
from stepwell.unattended.records import RoutineRun, Schedule
from stepwell.unattended.standing import Roster


class Schedules(Roster[Schedule]):
    kind = Schedule

    async def add(
        self,
        name: str,
        routine: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        cron: str,
        notify: str | Sequence[str] = (),
        dry_run: bool = False,
    ) -> Schedule:
        """Run a routine or a capability by a cron line, or by plain words such as "every weekday at 6"."""
        fields, (line, meaning) = self._identity(name, notify), read_cron(cron)
        first = next(due_times(line, fields["created"], self._settings.tz))
        new = Schedule(**fields, cron=line, meaning=meaning, run=self._invocation(routine, parameters), next_run=first)
        return new if dry_run else await self._add(new, self._settings.max_schedules)

    async def history(self, name: str | None = None, limit: int = 100) -> list[RoutineRun]:
        """Its runs, the newest first."""
        return await self._history(RoutineRun, name, limit)


def schedule_in_words(schedule: Schedule) -> str:
    what, when = command_line(schedule.run.name, schedule.run.parameters), schedule.meaning
    first = f" The next run is at {schedule.shown(schedule.next_run)}." if schedule.next_run else ""
    return (
        f"The schedule `{schedule.name}` runs `{what}` {when[0].lower()}{when[1:]} ({schedule.zone})."
        f"{first} {where_to(schedule.notify)}."
    )
