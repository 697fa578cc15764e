"""The stored format. Version N is what the first N migrations make. A released migration is never edited."""

import re
from collections.abc import Mapping

from stepwell.errors import StorageError
from stepwell.storage.database import Transaction
from stepwell.storage.thread_search import index_every_thread

_APPEND_ONLY = "'The audit trail is only ever added to'"
SQLITE = {
    "blob": "BLOB",
    "compact": "WITHOUT ROWID",
    "before_triggers": "",
    "refuse": f"BEGIN SELECT RAISE(ABORT, {_APPEND_ONLY}); END",
}
POSTGRESQL = {
    "blob": "BYTEA",
    "compact": "",
    "before_triggers": "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql "
    f"AS $$BEGIN RAISE {_APPEND_ONLY}; END$$",
    "refuse": "EXECUTE FUNCTION refuse()",
}

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE threads (
            id TEXT PRIMARY KEY, created TEXT NOT NULL, updated TEXT NOT NULL,
            turns INTEGER NOT NULL, status TEXT NOT NULL, title TEXT NOT NULL)""",
        "CREATE INDEX threads_by_status ON threads (status)",
        "CREATE TABLE contents (digest TEXT PRIMARY KEY, body {blob} NOT NULL)",
        """CREATE TABLE thread_contents (
            thread TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (thread, digest)) {compact}""",
        "CREATE INDEX thread_contents_by_digest ON thread_contents (digest)",
        """CREATE TABLE context_log (
            thread TEXT NOT NULL, seq INTEGER NOT NULL, token TEXT NOT NULL, turn INTEGER, changes TEXT NOT NULL,
            PRIMARY KEY (thread, seq))""",
        """CREATE TABLE artifacts (
            thread TEXT NOT NULL, digest TEXT NOT NULL, turn INTEGER NOT NULL, PRIMARY KEY (thread, digest))""",
        """CREATE TABLE journal (
            thread TEXT NOT NULL, turn_id TEXT NOT NULL, name {blob} NOT NULL, body {blob} NOT NULL,
            PRIMARY KEY (thread, turn_id, name))""",
    ),
    # No table changes. A waiting plan can now have conditions, and an older Stepwell would run it without them.
    (),
    (
        "ALTER TABLE threads ADD COLUMN owner TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE threads ADD COLUMN has_approvals INTEGER NOT NULL DEFAULT 0",
        "UPDATE threads SET has_approvals = 1 WHERE status = 'needs_approval'",
        "CREATE INDEX threads_with_approvals ON threads (has_approvals, updated DESC, id)",
        "CREATE INDEX threads_by_time ON threads (updated DESC, id)",
        "CREATE INDEX threads_by_owner ON threads (owner, updated DESC, id)",
        "CREATE TABLE shares (name TEXT NOT NULL, thread TEXT NOT NULL, PRIMARY KEY (name, thread))",
        "CREATE INDEX shares_by_thread ON shares (thread)",
        """CREATE TABLE users (
            name TEXT PRIMARY KEY, role TEXT NOT NULL, created TEXT NOT NULL, revoked TEXT,
            token TEXT NOT NULL UNIQUE)""",
        "CREATE TABLE sessions (secret TEXT PRIMARY KEY, token TEXT NOT NULL, expires TEXT NOT NULL)",
        """CREATE TABLE decisions (
            id TEXT PRIMARY KEY, thread TEXT NOT NULL, decided TEXT NOT NULL, body {blob} NOT NULL)""",
        "CREATE INDEX decisions_by_thread ON decisions (thread)",
        "CREATE INDEX decisions_by_time ON decisions (decided, id)",
        "CREATE TABLE outcomes (id TEXT PRIMARY KEY, ended TEXT NOT NULL, result TEXT NOT NULL)",
        "{before_triggers}",
        *(
            f"CREATE TRIGGER no_{change}_of_{table} BEFORE {change} ON {table} FOR EACH ROW {{refuse}}"
            for table in ("decisions", "outcomes")
            for change in ("update", "delete")
        ),
    ),
    # A gate is now decided under a lock that an older Stepwell does not take, and a loop can end
    # with the status `partial`, which it could not read.
    (
        """CREATE TABLE files (
            folder TEXT NOT NULL, id TEXT NOT NULL, name TEXT, size BIGINT, created TEXT, digest TEXT, settings TEXT,
            PRIMARY KEY (folder, id))""",
        """CREATE TABLE notes (
            id TEXT PRIMARY KEY, owner TEXT NOT NULL, created TEXT NOT NULL, text TEXT NOT NULL,
            time TEXT, channel TEXT, shared INTEGER NOT NULL)""",
        "CREATE INDEX notes_by_owner ON notes (owner, created)",
        "CREATE INDEX notes_by_sharing ON notes (shared, created)",
        """CREATE TABLE turn_texts (
            thread TEXT NOT NULL, turn INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (thread, turn))""",
        """CREATE TABLE standing (
            id TEXT PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, owner TEXT NOT NULL,
            definition TEXT NOT NULL, state TEXT NOT NULL, memory TEXT NOT NULL, UNIQUE (kind, name))""",
        """CREATE TABLE occurrences (
            id TEXT PRIMARY KEY, source TEXT NOT NULL, kind TEXT NOT NULL, began TEXT NOT NULL, ended TEXT,
            body TEXT NOT NULL)""",
        "CREATE INDEX occurrences_by_source ON occurrences (source, ended)",
        "CREATE INDEX occurrences_by_kind ON occurrences (kind, ended)",
        "CREATE TABLE messages (id TEXT PRIMARY KEY, owner TEXT NOT NULL, created TEXT NOT NULL, body TEXT NOT NULL)",
        "CREATE INDEX messages_by_time ON messages (created)",
        """CREATE TABLE deliveries (
            message TEXT NOT NULL, destination TEXT NOT NULL, status TEXT NOT NULL, body TEXT NOT NULL,
            PRIMARY KEY (message, destination))""",
        "CREATE INDEX deliveries_by_status ON deliveries (status, destination)",
        "CREATE TABLE workers (id TEXT PRIMARY KEY, seen TEXT NOT NULL)",
    ),
)
FORMAT_VERSION = len(MIGRATIONS)
TABLES = [name for statements in MIGRATIONS for name in re.findall(r"CREATE TABLE (\w+)", " ".join(statements))]
TABLES.remove("workers")  # it says what is running now, which is nothing to back up


def check_version(version: int, place: str) -> None:
    if version > FORMAT_VERSION:
        raise StorageError(
            f"{place} has format version {version}, which is newer than this Stepwell reads ({FORMAT_VERSION}). "
            "Upgrade Stepwell. Nothing was changed."
        )


def migrate(transaction: Transaction, version: int, dialect: Mapping[str, str]) -> None:
    """Bring a database from `version` to the current one."""
    for statements in MIGRATIONS[version:]:
        for statement in filter(None, (one.format_map(dialect) for one in statements)):
            transaction.query(statement)
    if 0 < version < 4:
        index_every_thread(transaction)
