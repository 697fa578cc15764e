"""The SQL of unattended work.

A row has one writer: people write definitions under `CHANGING`, and a worker writes a state, a run or a delivery under
the lock of that alert, run or destination. So nobody waits for a check in order to silence its alert.
"""

import json
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from stepwell.storage.database import Transaction
from stepwell.unattended.records import (
    AlertState,
    Delivery,
    Notification,
    Occurrence,
    RoutineRun,
    ScheduleState,
    Standing,
)

CHANGING = "\tunattended"  # no thread has a tab in its id
GIVE_UP_AFTER = timedelta(hours=24)
Kind = TypeVar("Kind", bound=Standing)
Entry = TypeVar("Entry", Occurrence, RoutineRun)
_STATES = {"alert": set(AlertState.model_fields), "schedule": set(ScheduleState.model_fields)}


def stamp(time: datetime | None) -> str | None:
    """In a form that sorts as time does."""
    return time.astimezone(UTC).isoformat(timespec="microseconds") if time else None


def standing(transaction: Transaction, kind: type[Kind], test: str = "1 = 1", *values: object) -> list[Kind]:
    sql = f"SELECT definition, state FROM standing WHERE kind = ? AND {test} ORDER BY name"
    return [kind(**json.loads(own) | json.loads(state)) for own, state in transaction.query(sql, kind.kind, *values)]


def with_id(transaction: Transaction, kind: type[Kind], wanted: str) -> Kind | None:
    return next(iter(standing(transaction, kind, "id = ?", wanted)), None)


def put_definition(transaction: Transaction, work: Standing) -> None:
    """The state of one that is there already stays as it is."""
    state = _STATES.get(work.kind, set())
    transaction.query(
        "INSERT INTO standing VALUES (?, ?, ?, ?, ?, ?, 'null')"
        " ON CONFLICT (id) DO UPDATE SET name = excluded.name, definition = excluded.definition",
        *(work.id, work.kind, work.name, work.owner.name),
        *(work.model_dump_json(exclude=state), work.model_dump_json(include=state)),
    )


def put_state(transaction: Transaction, work: Standing, memory: Any = None) -> bool:
    """False if it has been removed."""
    sql = "UPDATE standing SET state = ?, memory = ? WHERE id = ? RETURNING 1"
    return bool(transaction.query(sql, work.model_dump_json(include=_STATES[work.kind]), json.dumps(memory), work.id))


def memory_of(transaction: Transaction, alert: str) -> Any:
    return next(
        (json.loads(one) for (one,) in transaction.query("SELECT memory FROM standing WHERE id = ?", alert)), None
    )


def entries(transaction: Transaction, kind: type[Entry], test: str, *values: object, most: int = 2**31) -> list[Entry]:
    """The newest first."""
    own = "kind = 'run'" if kind is RoutineRun else "kind NOT IN ('run', 'tile')"
    sql = f"SELECT body FROM occurrences WHERE {own} AND {test} ORDER BY began DESC, id LIMIT ?"
    return [kind.model_validate_json(body) for (body,) in transaction.query(sql, *values, most)]


def put_entries(transaction: Transaction, changed: Iterable[Occurrence | RoutineRun]) -> None:
    transaction.many(
        "INSERT INTO occurrences VALUES (?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (id) DO UPDATE SET began = excluded.began, ended = excluded.ended, body = excluded.body",
        [(one.id, one.source, one.kind, stamp(one.start), stamp(one.end), one.model_dump_json()) for one in changed],
    )


def post(transaction: Transaction, message: Notification, destinations: Iterable[str]) -> None:
    """Store a message, and that it is yet to be delivered. One with the same id is left as it is."""
    sql = "INSERT INTO messages VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1"
    if transaction.query(sql, message.id, message.owner, stamp(message.created), message.model_dump_json()):
        for name in destinations:
            waiting = Delivery(destination=name, time=message.created, give_up=message.created + GIVE_UP_AFTER)
            put_delivery(transaction, message.id, waiting)


def put_delivery(transaction: Transaction, message: str, delivery: Delivery) -> None:
    transaction.query(
        "INSERT INTO deliveries VALUES (?, ?, ?, ?)"
        " ON CONFLICT (message, destination) DO UPDATE SET status = excluded.status, body = excluded.body",
        *(message, delivery.destination, delivery.status, delivery.model_dump_json()),
    )


def messages(transaction: Transaction, test: str, *values: object, most: int = 2**31) -> list[Notification]:
    """The newest first, each with its deliveries and the answer of its run."""
    chosen = f"SELECT id, created, body FROM messages WHERE {test} ORDER BY created DESC, id LIMIT ?"
    rows = transaction.query(
        f"SELECT m.id, m.body, d.body FROM ({chosen}) AS m LEFT JOIN deliveries AS d ON d.message = m.id"
        " ORDER BY m.created DESC, m.id, d.destination",
        *(*values, most),
    )
    found = {own: Notification.model_validate_json(body) for own, body, _ in rows}
    for own, _, delivery in rows:
        found[own].deliveries += [Delivery.model_validate_json(delivery)] if delivery else []
    for message in (one for one in found.values() if one.run):
        message.result = "".join(run.answer for run in entries(transaction, RoutineRun, "id = ?", message.run))
    return list(found.values())
