"""`assistant.notes`: one user's notes, and those that others have shared."""

import secrets
from collections.abc import Callable, Sequence
from datetime import datetime, tzinfo

from stepwell.context.origin import now
from stepwell.context.plain import checked_text
from stepwell.errors import AccessError, ConfigurationError
from stepwell.language.words import terms
from stepwell.people import User
from stepwell.storage.database import Database, Result, Transaction
from stepwell.storage.notes import KeptNote, delete_note, notes_of, put_note

LONGEST_NOTE = 10_000
_LOCK = "\tnotes"  # no thread has a tab in its id
_LOOKED_THROUGH = 1000
_IN_A_PROMPT = 8
_Notes = list[KeptNote]


class Notebook:
    def __init__(self, database: Database, user: User, zone: tzinfo) -> None:
        self._database = database
        self._user = user
        self._name = user.identity
        self._reader = "" if user.via == "unattended" else self._name  # what such a run finds is sent to others
        self._zone = zone

    async def list(self) -> _Notes:
        """Oldest first."""
        return await self._database.run(lambda transaction: notes_of(transaction, self._reader))

    async def add(
        self, text: str, *, time: datetime | None = None, channel: str | None = None, shared: bool = False
    ) -> KeptNote:
        """A note that the user has already is not kept twice. A `time` with no zone is in the project's."""
        text, channel = _checked(text, "note"), _checked(channel, "channel") if channel else None
        time = time.replace(tzinfo=self._zone) if time and not time.tzinfo else time
        known = {"owner": self._name, "text": text, "time": time, "channel": channel}

        def work(transaction: Transaction) -> KeptNote:
            own = notes_of(transaction, self._name)
            same = next((note for note in own if all(note[name] == value for name, value in known.items())), None)
            identity = {"id": same.id if same else secrets.token_hex(6), "created": now()}
            note = KeptNote.model_validate(known | identity | {"shared": shared or bool(same and same.shared)})
            put_note(transaction, note)
            return note

        return await self._change(work)

    async def share(self, note: str, shared: bool = True) -> None:
        """Show the note with this id to every user, or again to its owner alone."""

        def work(transaction: Transaction) -> None:
            put_note(transaction, self._changeable(transaction, note).model_copy(update={"shared": shared}))

        await self._change(work)

    async def forget(self, note: str) -> None:
        await self._change(lambda transaction: delete_note(transaction, self._changeable(transaction, note).id))

    def is_own(self, note: KeptNote) -> bool:
        return note.owner == self._name

    def read(self, span: tuple[datetime, datetime] | None = None) -> _Notes:
        """`list` for code that runs off the event loop; with a `span`, only the notes whose time lies in it."""
        return self._database.transact(lambda transaction: notes_of(transaction, self._reader, span))

    async def bearing_on(self, request: str) -> _Notes:
        """The few for a prompt: those that share the most words with a request, then the newest."""
        notes = await self._database.run(lambda transaction: notes_of(transaction, self._reader, None, _LOOKED_THROUGH))
        asked = set(terms(request[:2000]))
        notes.reverse()
        return sorted(notes, key=lambda note: -len(asked.intersection(terms(note.text[:1000]))))[:_IN_A_PROMPT]

    def lines(self, notes: Sequence[KeptNote]) -> Sequence[str]:
        """Each note's text, and then what else is known of it."""
        return [f"{note.text} ({facts})" if (facts := self._facts(note)) else note.text for note in notes]

    def _facts(self, note: KeptNote) -> str:
        shared = "shared with the team" if self.is_own(note) else f"shared by {note.owner}"
        time = shown_time(note.time, self._zone) if note.time else None
        return "; ".join(filter(None, [time, note.channel, shared * note.shared]))

    def _changeable(self, transaction: Transaction, wanted: str) -> KeptNote:
        """Another's private note looks like none at all."""
        if (note := next((one for one in notes_of(transaction, self._name) if one.id == wanted), None)) is None:
            raise ConfigurationError(f"There is no note {str(wanted)[:40]!r}.")
        if not (self.is_own(note) or self._user.has_role("admin")):
            raise AccessError(f"That note is {note.owner}'s. Only they or an admin can change it.")
        return note

    async def _change(self, work: Callable[[Transaction], Result]) -> Result:
        self._user.demand_role("operator", "Changing notes")
        async with self._database.lock(_LOCK):
            return await self._database.run(work, "durable", _LOCK)


def shown_time(time: datetime, zone: tzinfo) -> str:
    return f"{time.astimezone(zone):%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def _checked(text: str, what: str) -> str:
    if not (text := checked_text(text, f"the {what}").replace("\0", " ").strip()):
        raise ConfigurationError(f"The {what} is empty.")
    if len(text) > LONGEST_NOTE:
        raise ConfigurationError(f"The {what} has {len(text):,} characters; the limit is {LONGEST_NOTE:,}.")
    return text
