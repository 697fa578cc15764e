"""Reaching the server, and saying what went wrong without saying the password."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from stepwell.errors import ConfigurationError, StorageError

SCHEMA = "stepwell"
PATIENCE_SECONDS = 60.0
"""How long work waits for a server that has gone away."""

Connection = psycopg.Connection[tuple[Any, ...]]

# Each end notices within half a minute that the other's machine has vanished. On the server that frees its locks.
_CLIENT_DEFAULTS = {
    "application_name": "stepwell",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
_SESSION = f"""
    SET search_path = {SCHEMA}; SET jit = off; SET idle_in_transaction_session_timeout = '2min';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 25000
"""
# SQLSTATEs, or their classes: a lost connection, a conflict, too many clients, a shutdown, an idle transaction ended.
_PASSING = ("08", "40", "53300", "57P", "25P03")
_CAUSES = {
    "53100": "cannot be written: the disk is full. Free some space, then resume the thread",
    "25006": "is read-only. Point STEPWELL_DB at a server that takes writes",
    "42501": f"denies this user a right. It needs to create, or to own, the schema `{SCHEMA}`",
}

logging.getLogger("psycopg").addHandler(logging.NullHandler())  # the pool would print each attempt to reconnect


class Server:
    def __init__(self, url: str) -> None:
        given = _parse(url)
        self.parameters: dict[str, Any] = _CLIENT_DEFAULTS | given | {"client_encoding": "utf8", "autocommit": True}
        address = ":".join(filter(None, (given.get("host", "localhost"), given.get("port"))))
        self.name = f"The PostgreSQL database {address}/{given.get('dbname', '')}".removesuffix("/")

    def connect(self) -> Connection:
        connection = psycopg.connect(**self.parameters)
        configure(connection)
        return connection

    def bear_with(self, error: psycopg.Error, since: float) -> None:
        """Return if the work that has waited `since` then should be tried again. Else raise."""
        passing = error.sqlstate.startswith(_PASSING) if error.sqlstate else isinstance(error, psycopg.OperationalError)
        if not passing:
            raise error
        if time.monotonic() - since > PATIENCE_SECONDS:
            raise StorageError(
                f"{self.name} could not be reached for {PATIENCE_SECONDS:g} s. When it is back, resume the thread."
            ) from None

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            detail = str(error).strip().partition("\n")[0].rstrip(".")
            cause = _CAUSES.get(error.sqlstate or "", f"cannot be used: {detail}")
            # Not chained: the driver's frames and its error hold the connection's parameters.
            raise StorageError(f"{self.name} {cause}.") from None


def configure(connection: Connection) -> None:
    connection.execute(_SESSION)


def _parse(url: str) -> dict[str, Any]:
    """A bare `@` or `/` in a password moves a part of it into the host, port or name, which messages do show."""
    try:
        given: dict[str, Any] | None = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        given = None
    if (
        given is None
        or "@" in given.get("host", "") + given.get("dbname", "")
        or given.get("port", "").strip("0123456789,")
    ):
        raise ConfigurationError(
            "STEPWELL_DB is not a valid URL of the form postgresql://USER:PASSWORD@HOST:PORT/NAME. "
            "In a password, write @ as %40, / as %2F and % as %25."
        )
    return given
