"""A thread's whole past as one value, from which forks, exports, imports and cleared threads are made."""

import base64
import json
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from stepwell.context.artifact import digest_of
from stepwell.context.codec import explain
from stepwell.context.privacy import Withheld, withholding
from stepwell.context.records import recent_turns, turn_count
from stepwell.context.store import TURNS, Changes
from stepwell.errors import ConfigurationError, ThreadError
from stepwell.storage.contents import encode, get_contents, put_contents, refer_to, release
from stepwell.storage.context_log import Change, parse_changes, write_entry
from stepwell.storage.database import Transaction
from stepwell.storage.saver import Saver
from stepwell.storage.thread_list import UNFINISHED, WAITING, claim, demand_thread, note_turn, thread_info
from stepwell.storage.thread_search import index_turns

EXPORT_FORMAT = "stepwell-thread"
EXPORT_VERSION = 1
_TurnNumber = Annotated[int, Field(ge=0, lt=2**31)]


class Entry(BaseModel):
    turn: _TurnNumber | None = None
    """The turn that ends here."""
    changes: list[Change]


@dataclass
class History:
    log: list[Entry]
    artifacts: dict[str, int]
    """The turn that saved each, by digest."""

    def context_digests(self) -> set[str]:
        return {digest for entry in self.log for _, _, digest in entry.changes if digest}

    def digests(self) -> set[str]:
        return self.context_digests() | self.artifacts.keys()

    def digest(self) -> str:
        log = [(entry.turn, entry.changes) for entry in self.log]
        return digest_of(encode([log, sorted(self.artifacts.items())]))

    def turns(self) -> list[int]:
        return [entry.turn for entry in self.log if entry.turn is not None]

    def up_to(self, turn: int) -> "History":
        turns = self.turns()
        if turn not in turns:
            have = f"Its finished turns are {turns[0]} to {turns[-1]}" if turns else "It has no finished turn"
            raise ThreadError(f"The thread has no finished turn {turn}. {have}.")
        end = next(index for index, entry in enumerate(self.log) if entry.turn == turn)
        return History(self.log[: end + 1], {d: saved for d, saved in self.artifacts.items() if saved <= turn})

    def keeping_turns(self, count: int) -> "History":
        """Without the records of all but the last `count` turns. Context and variables stay."""
        cleared = set(sorted(self.turns(), reverse=True)[count:])
        keys = set(map(str, cleared))
        log = [
            Entry(
                turn=None if entry.turn in cleared else entry.turn,
                changes=[change for change in entry.changes if change[0] != TURNS or change[1] not in keys],
            )
            for entry in self.log
        ]
        return History([entry for entry in log if entry.changes or entry.turn], self.artifacts)

    def withholding(self, turns: Withheld, bodies: dict[str, bytes]) -> tuple["History", dict[str, bytes]]:
        """Without the words and the results of private turns, and the contents that it then has."""
        log, kept = [], dict[str, bytes]()
        for entry in self.log:
            stored: Changes = {}
            for kind, key, digest in entry.changes:
                stored.setdefault(kind, {}).update({key: json.loads(bodies[digest])} if key and digest else {})
            edits, changes = withholding(stored, turns), list[Change]()
            for kind, key, digest in entry.changes:
                fields = edits.get(kind, {}).get(key or "", ...)
                body = (digest and bodies[digest]) if fields is ... else fields and encode(fields)
                kept |= {digest_of(body): body} if body else {}
                changes.append((kind, key, digest_of(body) if body else None))
            log.append(Entry(turn=entry.turn, changes=changes))
        return History(log, {digest: turn for digest, turn in self.artifacts.items() if turn not in turns}), kept


def read_history(transaction: Transaction, thread: str) -> History:
    rows = transaction.query("SELECT turn, changes FROM context_log WHERE thread = ? ORDER BY seq", thread)
    artifacts = dict(transaction.query("SELECT digest, turn FROM artifacts WHERE thread = ?", thread))
    return History([Entry(turn=turn, changes=parse_changes(changes)) for turn, changes in rows], artifacts)


def finished_history(transaction: Transaction, thread: str, turn: int | None) -> History:
    """Up to the end of `turn`, or else all but an unfinished turn. The thread's lock need not be held."""
    transaction.guard_contents(deleting=False)
    while True:
        info, history = demand_thread(transaction, thread), read_history(transaction, thread)
        if info == thread_info(transaction, thread):  # on a server, a turn may begin or end between the statements
            break
    if turn is None and info.status not in (UNFINISHED, WAITING):
        return history
    if turn is None and not history.turns():
        raise ThreadError(f"The thread `{thread}` has no finished turn to fork from.")
    return history.up_to(info.turns if turn is None else turn)


def create_thread(transaction: Transaction, saver: Saver, thread: str, history: History, owner: str) -> None:
    """Make a thread from a history whose contents are in the database already."""
    if thread_info(transaction, thread):
        raise ThreadError(f"The thread `{thread}` exists already. Choose another id.")
    claim(transaction, thread, owner)
    refer_to(transaction, thread, history.digests())
    rows = [(thread, digest, turn) for digest, turn in history.artifacts.items()]
    transaction.many("INSERT INTO artifacts VALUES (?, ?, ?)", rows)
    _write_log(transaction, saver, thread, history)


def replace_history(transaction: Transaction, saver: Saver, thread: str, history: History) -> None:
    for table in ("context_log", "turn_texts"):
        transaction.query(f"DELETE FROM {table} WHERE thread = ?", thread)
    transaction.query("UPDATE threads SET title = '' WHERE id = ?", thread)
    transaction.drop_checkpoints(thread)
    release(transaction, thread, keep=history.digests())
    _write_log(transaction, saver, thread, history)


def _write_log(transaction: Transaction, saver: Saver, thread: str, history: History) -> None:
    for seq, entry in enumerate(history.log, start=1):
        write_entry(transaction, thread, seq, entry.changes, entry.turn)
    saver.point_at(transaction, thread, len(history.log))
    store = saver.log.read(transaction, thread).store
    records = recent_turns(store, len(store.get(TURNS, ())))
    for record in records[:1] + records[-1:]:  # the first gives the title, and the last the status
        note_turn(transaction, thread, record, store)
    index_turns(transaction, thread, store)
    transaction.query("UPDATE threads SET turns = ? WHERE id = ?", turn_count(store), thread)


class _Artifact(BaseModel):
    turn: _TurnNumber
    base64: str


class ThreadExport(BaseModel):
    """The file that `threads export` writes. Contents are JSON in strings, so no reformatting can alter a value."""

    format: str = EXPORT_FORMAT
    version: int = Field(default=EXPORT_VERSION, ge=1, le=EXPORT_VERSION)
    thread: str
    digest: str
    """Of the log and the list of artifacts, which in turn name each content by its own."""
    log: list[Entry]
    contents: dict[str, str]
    artifacts: dict[str, _Artifact]


def export_thread(
    transaction: Transaction, thread: str, closing: tuple[int, Changes] | None, withheld: Withheld
) -> dict[str, Any]:
    """`closing` is the number and the changes that would end the thread's unfinished turn."""
    history = read_history(transaction, thread)
    bodies = dict(get_contents(transaction, history.context_digests()))
    if closing:
        history.log.append(Entry(turn=closing[0], changes=[]))
        for context_type, entries in closing[1].items():
            for key, fields in entries.items():
                digest = None if fields is None else digest_of(body := encode(fields))
                bodies |= {digest: body} if digest else {}
                history.log[-1].changes.append((context_type, key, digest))
    if withheld:
        history, bodies = history.withholding(withheld, bodies)
    artifacts = {
        digest: _Artifact(turn=history.artifacts[digest], base64=base64.b64encode(data).decode())
        for digest, data in get_contents(transaction, sorted(history.artifacts))
    }
    contents = {digest: bodies[digest].decode(errors="surrogatepass") for digest in sorted(bodies)}
    return ThreadExport(
        thread=thread, digest=history.digest(), log=history.log, contents=contents, artifacts=artifacts
    ).model_dump()


def parse_export(document: object) -> ThreadExport:
    if not isinstance(document, dict) or document.get("format") != EXPORT_FORMAT:
        raise ConfigurationError("This is not a thread export. Make one with `stepwell threads export`.")
    if isinstance(version := document.get("version"), int) and version > EXPORT_VERSION:
        raise ConfigurationError(f"The export has format version {version}, newer than this Stepwell reads. Upgrade.")
    try:
        return ThreadExport.model_validate(document)
    except ValidationError as error:
        raise _broken(explain(error)) from None


def import_thread(transaction: Transaction, saver: Saver, thread: str, export: ThreadExport, owner: str) -> None:
    history = History(export.log, {digest: artifact.turn for digest, artifact in export.artifacts.items()})
    try:
        if history.digest() != export.digest:
            raise ValueError("its log or its list of artifacts was altered")
        bodies = {digest: text.encode(errors="surrogatepass") for digest, text in export.contents.items()}
        if not all(isinstance(json.loads(text), dict) for text in export.contents.values()):
            raise ValueError("a context is not a JSON object")
        if missing := history.context_digests() - bodies.keys():
            raise ValueError(f"the content {min(missing)} is missing")
        bodies |= {digest: base64.b64decode(artifact.base64) for digest, artifact in export.artifacts.items()}
        if altered := [digest for digest, body in bodies.items() if digest_of(body) != digest]:
            raise ValueError(f"the content {altered[0]} was altered")
        put_contents(transaction, thread, bodies)
        create_thread(transaction, saver, thread, history, owner)
    except (ValueError, RecursionError) as error:
        raise _broken(explain(error) if isinstance(error, ValidationError) else str(error)) from None


def _broken(problem: str) -> ConfigurationError:
    return ConfigurationError(f"The export is damaged: {problem}. Nothing was imported.")
