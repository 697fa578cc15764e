"""A turn that shows a private note is as private as the note. This is a thread as everyone else gets to see it."""

from collections.abc import Mapping, Sequence
from typing import Any

from stepwell.context.records import TurnRecord
from stepwell.context.store import LATEST, ORIGINS, PRIVATE, ROWS, TURNS, Changes, Store, merge_context
from stepwell.people import User, system_user

WITHHELD = "This turn shows a private note, and only its owner can read it."
A_PRIVATE_NOTE = "A private note"
Withheld = Mapping[int, bool]
"""By number, the turns to withhold, and whether their requests and plans hold the note too."""


def marked_private(turn: int, part: str, owner: User, notes: Sequence[str], *, was_asked: bool) -> Changes:
    """The changes which say that a `part` of a turn shows these notes."""
    mark = {"turn": turn, "owner": owner.identity, "notes": list(notes), "was_asked": was_asked}
    return {PRIVATE: {f"{turn} {part}": mark}} if notes else {}


def withheld_from(user: User | None, store: Store) -> Withheld:
    """With None, every private turn. Nothing is withheld from the account that can open the database anyway."""
    marks = [mark for mark in store.get(PRIVATE, {}).values() if not user or mark["owner"] != user.identity]
    if not marks or (user and user.role == "admin" and user.identity == system_user().identity):
        return {}
    return {mark["turn"]: mark["was_asked"] for mark in sorted(marks, key=lambda mark: bool(mark["was_asked"]))}


def seen_by(user: User, store: Store) -> Store:
    return merge_context(store, withholding(store, turns)) if (turns := withheld_from(user, store)) else store


def withholding(store: Store, turns: Withheld) -> Changes:
    """The changes that take some turns' words and results out of a store, or out of any part of one."""
    changes: Changes = {PRIVATE: {k: None for k, mark in store.get(PRIVATE, {}).items() if mark["turn"] in turns}}
    changes[LATEST] = {kind: None for kind, latest in store.get(LATEST, {}).items() if latest.get("turn") in turns}
    for ref in (ref for ref, origin in store.get(ORIGINS, {}).items() if origin.get("turn") in turns):
        kind, _, key = ref.partition(".")
        rows = store.get(ROWS, {}).get(ref, {}).get("keys", ())
        for part, name in ((ORIGINS, ref), (ROWS, ref), *((kind, name) for name in (key, *rows))):
            changes.setdefault(part, {})[name] = None
    for fields in filter(None, (store.get(TURNS, {}).get(str(number)) for number in turns)):
        record = withheld_record(TurnRecord.model_validate(fields), turns)
        changes.setdefault(TURNS, {})[str(record.number)] = record.stored()
    return changes


def withheld_record(record: TurnRecord, turns: Withheld) -> TurnRecord:
    if record.number not in turns:
        return record
    blank: dict[str, Any] = {"response": WITHHELD, "made": [], "question": None, "tool_results": {}}
    asked = {"request": A_PRIVATE_NOTE, "steps": [], "results": []} if turns[record.number] else {}
    return record.model_copy(update=blank | asked)
