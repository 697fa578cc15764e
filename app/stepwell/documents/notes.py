"""The capabilities that keep, list, share and forget notes."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from stepwell.capability.base import BaseCapability
from stepwell.capability.calling import call_anywhere
from stepwell.capability.node import capability_node
from stepwell.capability.parts import Clarification, ReadsRequests
from stepwell.context.origin import Ref, origin_of
from stepwell.context.records import recent_turns
from stepwell.context.state import StateManager
from stepwell.context.store import FIELD
from stepwell.documents.note_times import time_in
from stepwell.documents.notebook import Notebook, shown_time
from stepwell.documents.tags import index_terms
from stepwell.errors import CapabilityError, Unclear
from stepwell.language.times.intervals import Interval
from stepwell.storage.notes import KeptNote

NOTE = "NOTE"
"""The type of a note that is one thread's context: a limit, a condition, or any note of an earlier release."""
_MOST_LISTED = 100
_POLITE = r"\W*(?:(?:please|can you|could you|now|and|also)[, ]+){0,2}"
_TEAM = r"(?:the |my |our )?(?:whole )?(?:team|everyone|everybody|others|colleagues)"
_TO_KEEP = re.compile(
    rf"{_POLITE}(?:(?P<team>(?:team|shared) note|share with {_TEAM})|remember|note(?: down)?|keep in mind"
    r"|don['’]t forget|(?:make|take|keep) a (?:(?P<shared>shared|team) |private )?note)"
    rf"(?: this)?(?P<for>,? for {_TEAM},?)?"
    r"(?:\s+that\b|\s*:|(?<=remember)(?= (?:i|my|we|our) )|(?:(?<=remember)|(?<=forget))\s+to\b)\s*(?P<text>.+)",
    re.I | re.S,
)
_AND_SHARE = re.compile(rf"(?:[,.;]| and|, and) share (?:it|this|that)(?: note)? with {_TEAM}\W*$", re.I)
_ABOUT = r"(?:(?: about| on| that| saying| of|:) (?P<about>.+?))?"
_TO_LIST = re.compile(
    rf"{_POLITE}(?:what (?:do|did|can) you (?:remember|recall)|what (?:did|have) i (?:ask|asked|tell|told) you to"
    r" (?:remember|note)|what (?:did|have) (?:i|we) noted?|(?:what|which) notes (?:do (?:i|we|you) have|are there)"
    r"|(?:(?:show|list|read|give|what are)(?: me)? )?(?:all )?(?:(?:my|our|your|the team['’]?s?|(?:the )?shared) notes"
    r"|(?:the )?notes(?=\W*$)))(?: (?:about|on) (?P<about>.+?))?(?: so far| please)?\W*"
    rf"|{_POLITE}do you (?:remember|recall) (?:anything about )?(?P<asked>.+?)\W*",
    re.I | re.S,
)
_WHICH = r"(?P<every>all (?:of )?)?(?:(?:my|the|our|that|this) )?(?:(?P<last>last|latest) |(?P<kind>.{1,60}?) )??"
_TO_FORGET = re.compile(
    rf"{_POLITE}(?:(?P<verb>forget|delete|remove|erase) {_WHICH}(?P<noun>notes?){_ABOUT}"
    r"|forget (?:(?P<all>everything(?: you (?:remember|know))?)|that"
    r"|(?:about |that |what i said about )?(?P<words>.+?)))\W*",
    re.I | re.S,
)
_TO_SHARE = re.compile(
    rf"{_POLITE}(?:(?P<verb>share|unshare|stop sharing|make) (?:{_WHICH}(?P<noun>notes?){_ABOUT}|it|that|this)"
    rf"(?P<how> with {_TEAM}| private(?: again)?)?)\W*",
    re.I | re.S,
)


class NotesCapability(BaseCapability, ReadsRequests):
    """With no model these take only what their `parse` is sure of, so they cannot draw off a project's requests."""

    listed = False
    stock_cue = re.compile(
        r"\b(?:rememb|forg[eo]t|not(?:es?|ed)\b|recall|memori|in mind|jot|now on|share|private)", re.I
    )
    reads_every_word = True
    changes_world = True

    @property
    def notebook(self) -> Notebook:
        if not isinstance(notebook := self._surroundings().notebook, Notebook):
            raise CapabilityError("Notes are kept in the threads' database, which only an Assistant opens.")
        return notebook

    def of_thread(self) -> dict[str, str]:
        """The texts of the notes that are context of this thread, by key."""
        store = self.context.get_raw_data()
        origins = {key: origin_of(store, Ref(NOTE, key)) for key in store.get(NOTE, ())}
        return {k: store[NOTE][k].get("text", "") for k, o in origins.items() if o and o.capability == KeepNote.name}

    def tell(self, text: str, notes: Sequence[KeptNote], *, was_asked: bool = True) -> dict[str, Any]:
        self._surroundings().shows_notes([note.text for note in notes if not note.shared], was_asked=was_asked)
        return StateManager.create_response_update(text)

    def listing(self, notes: Sequence[KeptNote], others: Sequence[str] = ()) -> str:
        lines = [f"- {' '.join(line.split())}" for line in (*others, *self.notebook.lines(notes))]
        older = len(lines) - _MOST_LISTED
        return "\n".join(lines[-_MOST_LISTED:] + [f"{older:,} older notes are not shown."] * (older > 0))


def _is_about(text: str, words: str) -> bool:
    return set(index_terms(words)) <= set(index_terms(text))


@capability_node
class KeepNote(NotesCapability):
    name = "remember_note"
    description = "Remember a note for the user, in all their threads"

    class Parameters(BaseModel):
        model_config = ConfigDict(extra="forbid")

        text: str = Field("", description="The user's own words, with any time")
        time: str | None = None
        channel: str | None = None
        shared: bool = Field(False, description="Only if asked: with the team")

    def parse(self, text: str, previous: Any) -> Any:
        if not (found := _TO_KEEP.match(text)):
            return None
        note = _AND_SHARE.sub("", found["text"]).strip()
        is_shared = any(found.group("team", "shared", "for")) or note != found["text"].strip()
        return {"text": note} | ({"shared": True} if is_shared else {})

    def recorded(self) -> Interval | None:
        """The time that the project has data of, if it has any."""
        return None

    @property
    def text(self) -> str:
        objective = self.get_task_objective()  # a written plan may have the note as its objective
        return str(
            self.get_parameters()["text"] or (KeepNote.parse(self, objective, None) or {}).get("text", objective)
        )

    async def execute(self) -> Any:
        given = self.get_parameters()
        note = await self.notebook.add(
            self.text, time=await self._time(), channel=given["channel"], shared=given["shared"]
        )
        time = [f"time: {shown_time(note.time, self.settings.tz)}"] if note.time else []
        return self.tell("\n".join([f"Noted: {note.text}", *time, *["The team can see it."] * note.shared]), [note])

    async def _time(self) -> datetime | None:
        given, now = self.get_parameters()["time"], datetime.now(self.settings.tz).replace(microsecond=0)
        try:
            time: datetime | None = await call_anywhere(time_in, given or self.text, now, self.recorded)
        except Unclear as doubt:
            time = time_in(await self.ask_user(str(doubt), doubt.choices), now, lambda: None)
        if given and not time:
            raise CapabilityError(f"“{given}” names no day. Write a time such as “17 June at 15:00”.")
        return time


@capability_node
class ShowNotes(NotesCapability):
    name = "list_notes"
    description = "List the user's notes and the team's"
    changes_world = False

    class Parameters(BaseModel):
        about: str = ""

    def parse(self, text: str, previous: Any) -> Any:
        found = _TO_LIST.fullmatch(text[:500])
        return found and {"about": re.sub(r"^(?:me|us)$", "", found["about"] or found["asked"] or "")}

    async def execute(self) -> dict[str, Any]:
        about, kept = self.get_parameters()["about"], await self.notebook.list()
        texts = {note.text for note in kept}
        others = [text for text in self.of_thread().values() if text not in texts and _is_about(text, about)]
        notes = [note for note in kept if _is_about(note.text, about)]
        nothing = f"You have no notes about {about}." if about else "You have no notes."
        return self.tell(self.listing(notes, others) or nothing, notes, was_asked=bool(about))


class _Chosen(BaseModel):
    model_config = ConfigDict(extra="forbid")

    about: str = Field("", description="Words of the note; none for the one just kept")
    every: bool = False


class _Choosing(NotesCapability):
    """Acts on the note that some words pick out. If they fit several, it lists them and changes nothing."""

    def choice_in(self, found: re.Match[str]) -> dict[str, Any] | None:
        """None where the words may be for something else: "forget the filter", "delete the note on ticket 7"."""
        parts = found.groupdict()
        about = " ".join(filter(None, [parts["kind"], parts["about"], parts.get("words")]))
        every = bool(parts["every"] or parts.get("all") or parts["noun"] == "notes")
        is_plain = parts["noun"] and (parts["verb"].lower() == "forget" or re.search(r"\bmy\b|\bteam\b", found[0]))
        if about and not index_terms(about):
            return None
        if not is_plain and about and not any(self.fitting(about)):
            return None
        if not about and not (parts["last"] or (every and is_plain) or parts.get("all") or self._just_said()):
            return None
        if parts["last"] and not about and not every:
            about = "".join(note.text for note in self.fitting("")[0][-1:])
        return {"about": about, "every": every}

    def _just_said(self) -> str:
        """The thread's last answer, if it was on keeping or sharing a note."""
        last = recent_turns(self.context.get_raw_data(), 1)
        return "".join(f"{turn.response}\n" for turn in last if turn.node in (KeepNote.name, ShareNote.name))

    def fitting(self, about: str) -> tuple[list[KeptNote], dict[str, str]]:
        """The kept notes, the user's own if there are any, and those of the thread."""
        notebook = self._surroundings().notebook
        notes = [note for note in (notebook.read() if notebook else ()) if _is_about(note.text, about)]
        notes = [note for note in notes if notebook.is_own(note)] or (notes if about else [])
        exact = [note for note in notes if note.text.casefold().strip(" .") == about.casefold().strip(" .")]
        return exact or notes, {key: text for key, text in self.of_thread().items() if _is_about(text, about)}

    async def execute(self) -> dict[str, Any]:
        about, every = (self.get_parameters()[name] for name in ("about", "every"))
        notes, of_thread = await call_anywhere(self.fitting, about)
        texts = list(dict.fromkeys([*of_thread.values(), *(note.text for note in notes)]))
        if not texts:
            return self.tell(f"You have no note about {about}." if about else "You have no notes.", [])
        if not about and not every:  # "that" is the note just spoken of, though another thread may have a newer one
            texts = [text for text in texts if f": {text}\n" in self._just_said()]
            if not texts:
                return self.tell("Nothing was changed. Say which note you mean, with some of its words.", [])
            notes = [note for note in notes if note.text in texts]
        if len(texts) > 1 and not every:
            listing = self.listing(notes, [text for text in texts if all(text != note.text for note in notes)])
            return self.tell(
                f"Several notes fit, so nothing was changed. Ask with more of its words.\n{listing}", notes
            )
        if len(texts) > 1 and await self.ask_user(f"That is {len(texts)} notes. Go on?", ["yes", "no"]) == "no":
            return self.tell("Nothing was changed.", [])
        return await self.change(notes, {key: text for key, text in of_thread.items() if text in texts})

    async def change(self, notes: list[KeptNote], of_thread: dict[str, str]) -> dict[str, Any]:
        raise NotImplementedError


@capability_node
class ForgetNote(_Choosing):
    name = "forget_note"
    description = "Forget a note"

    class Parameters(_Chosen):
        pass

    def parse(self, text: str, previous: Any) -> Any:
        if not (found := _TO_FORGET.fullmatch(text[:500])) or (chosen := self.choice_in(found)) is None:
            return None
        if words := found["words"]:  # "forget the flow" may be about the last request, and only happen to fit a note
            notes, of_thread = self.fitting(words)
            texts = [*of_thread.values(), *(note.text for note in notes)]
            if len(said := set(index_terms(words))) < 2 or all(3 * len(said) < len(index_terms(one)) for one in texts):
                return Clarification(f"Shall I forget your note about {words}?", {"yes": chosen})
        return chosen

    async def change(self, notes: list[KeptNote], of_thread: dict[str, str]) -> dict[str, Any]:
        for note in notes:
            await self.notebook.forget(note.id)
        texts = dict.fromkeys([*of_thread.values(), *(note.text for note in notes)])
        said = self.tell("\n".join(f"Forgotten: {text}" for text in texts), notes)
        return said | ({FIELD: {NOTE: dict.fromkeys(of_thread)}} if of_thread else {})


@capability_node
class ShareNote(_Choosing):
    name = "share_note"
    description = "Share a note with the team, or stop sharing it"

    class Parameters(_Chosen):
        shared: bool = True

    def parse(self, text: str, previous: Any) -> Any:
        if not (found := _TO_SHARE.fullmatch(text[:500])):
            return None
        verb, is_private = found["verb"].lower(), "private" in (found["how"] or "").lower()
        if (verb == "make") != is_private or (chosen := self.choice_in(found)) is None:
            return None
        return chosen | {"shared": verb == "share"}

    async def change(self, notes: list[KeptNote], of_thread: dict[str, str]) -> dict[str, Any]:
        shared = self.get_parameters()["shared"]
        lacking = [text for text in of_thread.values() if all(text != note.text for note in notes)]
        notes = [*notes, *[await self.notebook.add(text) for text in lacking]]
        for note in notes:
            await self.notebook.share(note.id, shared)
        lines = [f"{'Shared with the team' if shared else 'Private again'}: {note.text}" for note in notes]
        return self.tell("\n".join(lines), [] if shared else [n.model_copy(update={"shared": False}) for n in notes])
