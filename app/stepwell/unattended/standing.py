"""What alerts and schedules share: names, owners, limits, and whether anything is running them."""

import asyncio
import json
import re
import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Generic

from stepwell.context.origin import now
from stepwell.context.plain import to_plain
from stepwell.context.records import Record
from stepwell.errors import AccessError, ConfigurationError, ContextError, PlanError, did_you_mean
from stepwell.planning.compiler.parameters import check_parameters, parameter_names, read_assignments
from stepwell.storage.database import Result, Transaction
from stepwell.turn.graph.driver import Driver
from stepwell.unattended import tables
from stepwell.unattended.destinations import checked_destinations
from stepwell.unattended.records import Invocation
from stepwell.unattended.tables import Entry, Kind

HEARTBEAT = timedelta(seconds=10)
TICK = "tick"
"""The name of every worker that makes one pass and exits."""
_NAME = re.compile(r"\w[\w .-]{0,63}(?<! )")


_Entries = list


class UnknownName(ConfigurationError):
    """There is no such alert or schedule, or it is not this user's to see."""


class Upkeep(Record):
    """Whether anything is running the checks."""

    servers: int
    last_tick: datetime | None
    warning: str
    """Empty if a server is."""
    states: dict[str, int]
    """How many alerts are in each state."""


class Roster(Generic[Kind]):
    """Those of one kind, as one user may see and change them."""

    kind: type[Kind]
    is_public = False
    """Whether every user sees them all. Otherwise only an admin does."""

    def __init__(self, driver: Driver, data: Path | None = None) -> None:
        """`data` are the recordings of a thread, if it has others than the project's."""
        self._driver, self._database, self._user = driver, driver.database, driver.user
        self._registry, settings = driver.services.registry, driver.services.settings
        self._is_data_named = settings.data_was_given or data not in (None, settings.data)
        self._settings = settings.model_copy(update={"data": data or settings.data})

    async def list(self) -> Sequence[Kind]:
        return await self._database.run(self._seen)

    async def get(self, name: str) -> Kind:
        return await self._database.run(lambda transaction: self._named(transaction, name))

    async def remove(self, name: str) -> None:
        """Its messages stay, and so do the threads of its runs until they are pruned."""

        def work(transaction: Transaction) -> None:
            found = self._own(transaction, name)
            transaction.query("DELETE FROM standing WHERE id = ?", found.id)
            transaction.query("DELETE FROM occurrences WHERE source = ? AND kind != 'run'", found.id)

        await self._change(work)

    async def upkeep(self) -> Upkeep:
        rows = await self._database.run(lambda transaction: transaction.query("SELECT id, seen FROM workers"))
        alerts = await self._database.run(lambda tx: tx.query("SELECT state FROM standing WHERE kind = 'alert'"))
        states = Counter(json.loads(one)["state"] for (one,) in alerts)
        seen = {name: datetime.fromisoformat(time) for name, time in rows}
        tick = seen.pop(TICK, None)
        servers = sum(now() - time < 3 * HEARTBEAT for time in seen.values())
        last = f" The last `stepwell tick` was at {tick.astimezone(self._settings.tz):%Y-%m-%d %H:%M}." if tick else ""
        warning = (
            f"Nothing is running the checks. Keep `stepwell serve` running, or call `stepwell tick` from cron.{last}"
        )
        return Upkeep(servers=servers, last_tick=tick, warning="" if servers else warning, states=states)

    def names(self) -> set[str]:
        """Every user's. It blocks."""
        sql = "SELECT name FROM standing WHERE kind = ?"
        return {name for (name,) in self._database.transact(lambda tx: tx.query(sql, self.kind.kind))}

    async def free_name(self, words: str) -> str:
        """A name that is made of these words, and is not taken."""
        stem = "_".join(re.findall(r"\w+", words))[:50] or self.kind.kind
        taken = await asyncio.to_thread(self.names)
        return next(name for n in range(1, len(taken) + 2) if (name := stem + f"_{n}" * (n > 1)) not in taken)

    def parameters_in(self, routine: str, assignments: Iterable[str]) -> dict[str, Any]:
        """From texts of the form PARAM=VALUE."""
        return read_assignments(self._registry, routine, assignments)

    async def _history(self, kind: type[Entry], name: str | None, limit: int) -> "_Entries[Entry]":
        sources = [one.id for one in ([await self.get(name)] if name else await self.list())]
        test = f"source IN ({', '.join('?' * len(sources)) or 'NULL'})"
        return await self._database.run(
            lambda transaction: tables.entries(transaction, kind, test, *sources, most=limit)
        )

    def _seen(self, transaction: Transaction, test: str = "1 = 1", *values: object) -> Sequence[Kind]:
        if not (self.is_public or self._user.role == "admin"):
            test, values = f"{test} AND owner = ?", (*values, self._user.name)
        return tables.standing(transaction, self.kind, test, *values)

    def _named(self, transaction: Transaction, name: str) -> Kind:
        if _NAME.fullmatch(name) and (found := self._seen(transaction, "name = ?", name)):
            return found[0]
        hint = did_you_mean(name[:64], (one.name for one in self._seen(transaction)))
        raise UnknownName(f"There is no {self.kind.kind} {name[:64]!r}.{hint}")

    def _own(self, transaction: Transaction, name: str) -> Kind:
        found = self._named(transaction, name)
        if found.owner.name != self._user.name and self._user.role != "admin":
            raise AccessError(
                f"The {found.kind} `{name}` is {found.owner.name}'s. Only they or an admin can change it."
            )
        return found

    def _identity(self, name: str, notify: str | Sequence[str] = ()) -> dict[str, Any]:
        """The fields that every kind has, for a new one."""
        self._user.demand_role("operator", f"Adding {self.kind.kind}s")
        if not _NAME.fullmatch(name):
            raise ConfigurationError(f"{name[:70]!r} is no name. Use up to 64 letters, digits, spaces and . _ -")
        if self._settings.data.is_relative_to(self._settings.folder_beside_db("uploads")):
            raise ConfigurationError("An uploaded file gets no new samples. Ask in a thread about the project's data.")
        return {
            "id": secrets.token_hex(6),
            "name": name,
            "owner": self._user,
            "created": now(),
            "zone": str(self._settings.tz),
            "data": str(self._settings.data) if self._is_data_named else "",
            "notify": checked_destinations([notify] if isinstance(notify, str) else notify, self._settings),
        }

    def _invocation(self, name: str, parameters: Mapping[str, Any] | None, later: Sequence[str] = ()) -> Invocation:
        """Of the parameters that are given `later`, it may have any."""
        if (capability := self._registry.capabilities.get(name)) is None:
            raise ConfigurationError(self._registry.unknown(name))
        try:
            given = to_plain(dict(parameters or {}), "parameters")
            check_parameters(capability, given, {*later} & {*parameter_names(capability)} - {*given})
        except (PlanError, ContextError) as error:
            raise ConfigurationError(str(error)) from None
        return Invocation(name=name, parameters=given)

    def _refuse_without_room(self, transaction: Transaction, new: Kind, most: int) -> None:
        if transaction.query("SELECT 1 FROM standing WHERE kind = ? AND name = ?", new.kind, new.name):
            raise ConfigurationError(f"The {new.kind} `{new.name}` exists already. Remove it, or choose another name.")
        sql = "SELECT count(*) FROM standing WHERE kind = ? AND owner = ?"
        if transaction.query(sql, new.kind, new.owner.name)[0][0] >= most:
            raise ConfigurationError(f"{new.owner.name} has {most:,} {new.kind}s, which is the limit. Remove one.")

    async def _add(self, new: Kind, most: int) -> Kind:
        def work(transaction: Transaction) -> None:
            self._refuse_without_room(transaction, new, most)
            tables.put_definition(transaction, new)

        await self._change(work)
        return new

    async def _change(self, work: Callable[[Transaction], Result]) -> Result:
        self._user.demand_role("operator", f"Changing {self.kind.kind}s")
        async with self._database.lock(tables.CHANGING):
            return await self._database.run(work, "durable", tables.CHANGING)
