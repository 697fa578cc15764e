"""`assistant.routines`: save, rename and delete routines, which are files in the project or rows in the database."""

import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from stepwell.assistant.routine_saving import RoutineDraft, other_data, routine_document, routine_draft, routine_text
from stepwell.assistant.threads import Threads
from stepwell.capability.registry.routines import NAME, SUFFIXES, Routine
from stepwell.context.origin import now
from stepwell.errors import AccessError, ConfigurationError, did_you_mean
from stepwell.settings import is_postgres, routines_folder
from stepwell.storage.files import can_write, write_whole
from stepwell.storage.shared_files import ROUTINES, SharedFile, SharedFiles
from stepwell.turn.graph.driver import Driver
from stepwell.unattended.records import Alert, Schedule
from stepwell.unattended.tables import standing

_LOCK = "\troutines"  # no thread has a tab in its id


class Routines:
    """An admin may change any routine, and another user those that they saved."""

    def __init__(self, driver: Driver, files: SharedFiles) -> None:
        self._driver, self._files, self._user = driver, files, driver.user
        self._registry, self._settings = driver.services.registry, driver.services.settings

    async def refresh(self) -> None:
        """Take in the routines that other processes have saved or deleted. Each turn does so by itself."""
        if self._registry.root:
            self._registry.refresh_routines(await self._files.copies_of(ROUTINES))

    async def save(
        self,
        thread: str,
        name: str,
        *,
        turns: Collection[int] | None = None,
        parameters: Sequence[str] = (),
        replace: bool = False,
    ) -> Path:
        """Write the plans of a thread's turns, by default all, as a routine with these `parameters` left open."""
        threads = Threads(self._driver)
        await threads.check_copyable(thread)
        if self._registry.root is None:
            raise ConfigurationError("A routine is a file in a project, and this registry has no folder.")
        stem, suffix = (name[: -len(end)], end) if (end := Path(name).suffix) in SUFFIXES else (name, "")
        records = await threads.turns(thread)
        data = await self._driver.database.run(lambda transaction: other_data(transaction, thread, self._settings))
        async with self._driver.database.lock(_LOCK):
            await self._reload()
            document = routine_document(records, turns, parameters, self._registry, data)
            owner = {} if self._user.role == "admin" else {"saved_by": self._user.name}
            old = await self._replaceable(stem) if replace and stem in self._registry.routines else None
            return await self._put(stem, *routine_text(owner | document, suffix), old)

    async def draft(self, thread: str, turns: Collection[int] | None = None) -> RoutineDraft:
        """The thread's turns that can be saved, and the parameters of the chosen ones that can be left open."""
        threads = Threads(self._driver)
        await threads.check_copyable(thread)
        return routine_draft(await threads.turns(thread), turns, self._registry)

    async def rename(self, name: str, new: str) -> None:
        async with self._driver.database.lock(_LOCK):
            await self._reload()
            if (old := await self._unused(name)).name != new:
                await self._put(new, old.file.suffix, old.file.read_bytes(), old)

    async def delete(self, name: str) -> None:
        """Where a file has taken the place of a saved routine, only the saved one goes, so no edit is lost."""
        async with self._driver.database.lock(_LOCK):
            await self._reload()
            in_use, saved = self._registry.routines.get(name), await self._files.copies_of(ROUTINES)
            if hidden := [one for one in saved if one.stem == name and not (in_use and in_use.file == one)]:
                self._user.demand_role("admin", "Deleting a saved routine that is not in use")
            await self._remove(hidden[0] if hidden else (await self._unused(name)).file)
            await self._reload()

    def may_change(self, routine: type[Routine]) -> bool:
        return self._user.role == "admin" or (self._user.has_role("operator") and routine.saved_by == self._user.name)

    def _changeable(self, name: str) -> type[Routine]:
        if (routine := self._registry.routines.get(name)) is None:
            raise ConfigurationError(f"There is no routine `{name}`.{did_you_mean(name, self._registry.routines)}")
        if not self.may_change(routine):
            raise AccessError(f"Only an admin, or whoever saved it, can change the routine `{name}`.")
        file = routine.file
        is_in_database = file.is_relative_to(self._settings.folder_beside_db(ROUTINES))
        if not is_in_database and not (file.parent == routines_folder(self._settings.project) and can_write(file)):
            raise ConfigurationError(f"The routine `{name}` is one of the project's files, which are read-only here.")
        return routine

    async def _unused(self, name: str) -> type[Routine]:
        """A routine whose name may go, since nothing runs it."""
        routine = self._changeable(name)
        for runner, _ in await self._runners_of(name):
            raise ConfigurationError(f"The {runner} runs `{name}`, so nothing was changed. Remove that first.")
        return routine

    async def _replaceable(self, name: str) -> type[Routine]:
        """What runs a routine does so with its own owner's rights, which must not fall to another."""
        routine = self._changeable(name)
        for runner, owner in await self._runners_of(name) if self._user.role != "admin" else ():
            if owner != self._user.name:
                raise AccessError(f"The {runner} runs `{name}` and is not yours, so only an admin can replace it.")
        return routine

    async def _runners_of(self, name: str) -> list[tuple[str, str]]:
        """The routines, alerts and schedules that run it, also by way of other routines, each with its owner."""
        found, names = [], [name]
        for inner in names:
            for other in self._registry.routines.values():
                if other.name not in names and any(step["capability"] == inner for step in other.steps):
                    names.append(other.name)
                    found.append((f"routine `{other.name}`", other.saved_by))
        works: list[Alert | Schedule] = await self._driver.database.run(
            lambda transaction: [*standing(transaction, Alert), *standing(transaction, Schedule)]
        )
        return found + [(f"{w.kind} `{w.name}`", w.owner.name) for w in works if w.run and w.run.name in names]

    async def _put(self, name: str, suffix: str, data: bytes, old: type[Routine] | None) -> Path:
        """In the project, where it can be edited. In the database if it is PostgreSQL, or the project is read-only.

        The `old` one goes only once the new one is stored.
        """
        if not NAME.fullmatch(name):
            raise ConfigurationError(
                f"`{name}` cannot name a routine. Use letters, digits, `_` and `-`, as in morning_check."
            )
        taken = {one.casefold() for one in (*self._registry.capabilities, *self._registry.broken_routines)}
        if name.casefold() in taken and not (old and old.name == name):  # some disks ignore the case of names
            raise ConfigurationError(f"The project has `{name}` already, so nothing was written. Choose another name.")
        file = routines_folder(self._settings.project) / f"{name}{suffix}"
        if is_postgres(self._settings.db) or not can_write(file):
            shared = SharedFile(ROUTINES, secrets.token_hex(8), file.name, len(data), now())
            await self._files.add(shared, BytesIO(data))
            file = self._files.path_of(shared)
        else:
            with _writing(file):
                write_whole(file, data)
        if old and old.file != file:
            await self._remove(old.file)
        await self._reload()
        return file

    async def _remove(self, file: Path) -> None:
        if shared := [one for one in await self._files.in_folder(ROUTINES) if self._files.path_of(one) == file]:
            await self._files.delete(shared[0])
        else:
            with _writing(file):
                file.unlink()

    async def _reload(self) -> None:
        await self.refresh()
        self._registry.load_routines()  # a folder's time can be too coarse to show a change


@contextmanager
def _writing(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConfigurationError(f"{file} cannot be written: {error.strerror}.") from None
