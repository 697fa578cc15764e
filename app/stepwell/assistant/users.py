"""`assistant.users`: the people who may use a server, their tokens, and their sessions in a browser."""

import hashlib
import re
import secrets
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime, timedelta

from stepwell.context.origin import now
from stepwell.context.records import Decision, Record
from stepwell.errors import AccessError, ConfigurationError, did_you_mean
from stepwell.people import KEY_HOLDER, ROLES, Role, User
from stepwell.storage.database import Database, Result, Transaction

SESSION_LIFE = timedelta(days=30)
_NAME = re.compile(r"\w[\w.@+'-]{0,99}")
_LOCK = "\tusers"  # no thread has a tab in its id


class Account(Record):
    name: str
    role: Role
    created: datetime
    revoked: datetime | None


_Accounts = list[Account]


def hash_of(secret: str) -> str:
    """A token is long and random, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def checked_name(name: str) -> str:
    """In small letters, so that `Ann` and `ann` cannot be the two people of one approval."""
    if not _NAME.fullmatch(name):
        raise ConfigurationError(f"{name[:40]!r} is no user's name. Use up to 100 letters, digits and . _ - + @ '.")
    if name.casefold() == KEY_HOLDER:
        raise ConfigurationError(f"`{KEY_HOLDER}` stands for whoever has STEPWELL_API_KEY. Choose another name.")
    return name.lower()


class Users:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, name: str, role: Role) -> str:
        """Gives the token, of which only a hash is kept. A name that was revoked gets a new one, and its threads."""
        name, token = checked_name(name), f"stw_{secrets.token_urlsafe(32)}"
        if role not in ROLES:
            raise ConfigurationError(f"There is no role `{role}`. The roles are: {', '.join(ROLES)}.")

        def work(transaction: Transaction) -> None:
            if _accounts(transaction, "WHERE name = ? AND revoked IS NULL", name):
                raise ConfigurationError(f"The user {name} exists already. For a new token or role, revoke them first.")
            transaction.query("DELETE FROM users WHERE name = ?", name)
            transaction.query("INSERT INTO users VALUES (?, ?, ?, NULL, ?)", name, role, _now(), hash_of(token))

        await self._change(work)
        return token

    async def revoke(self, name: str) -> None:
        """Their token and their sessions stop working at once. Their threads stay."""

        def work(transaction: Transaction) -> None:
            if name.lower() not in (known := [account.name for account in _accounts(transaction)]):
                raise ConfigurationError(f"There is no user {name[:100]}.{did_you_mean(name, known)}")
            transaction.query("UPDATE users SET revoked = coalesce(revoked, ?) WHERE name = ?", _now(), name.lower())

        await self._change(work)

    async def list(self) -> _Accounts:
        return await self._database.run(lambda transaction: _accounts(transaction, "ORDER BY name"))

    async def decider_was_revoked(self, decision: Decision) -> bool:
        """Whether whoever made it has lost the account that they had then. One that was added again is another."""
        if decision.by is None or (account := await self.named(decision.by.name.lower())) is None:
            return False
        needs_account = decision.by.via == "http"  # by any other way in, one has the database itself
        return (account.revoked or account.created) > decision.time or (needs_account and account.revoked is not None)

    async def readers_named(self, names: Collection[str]) -> set[str]:
        """In small letters. Raises unless each is a user, or `*` for all."""
        known, wanted = [account.name for account in await self.list()], {name.lower() for name in names}
        for name in wanted - {"*", *known}:
            raise ConfigurationError(f"There is no user {name[:100]!r}.{did_you_mean(name[:100], known)}")
        return wanted

    async def as_of_now(self, owner: User, since: datetime) -> User:
        """The owner of something that was made at that time, with their present role. Raises if they were revoked."""
        account = await self.named(owner.name.lower())
        needs_account = owner.via == "http"
        if account and account.revoked and (needs_account or account.revoked > since):
            raise AccessError(f"Its owner, {owner.name}, has been revoked.")
        user = replace(owner, role=account.role if account and needs_account else owner.role, via="unattended")
        user.demand_role("operator", "Unattended work")
        return user

    # For the server

    async def were_added(self) -> bool:
        """Revoked ones count, so that revoking the last user does not open the server to all."""
        return bool(await self._database.run(lambda transaction: _accounts(transaction, "LIMIT 1")))

    async def named(self, name: str) -> Account | None:
        return await self._first("WHERE name = ?", name)

    async def with_token(self, token_hash: str) -> Account | None:
        return await self._first("WHERE token = ? AND revoked IS NULL", token_hash)

    async def open_session(self, token_hash: str) -> str:
        """A secret that stands for the token, for as long as that is valid."""
        secret = secrets.token_urlsafe(32)

        def work(transaction: Transaction) -> None:
            transaction.query("DELETE FROM sessions WHERE expires < ?", _now())
            transaction.query("INSERT INTO sessions VALUES (?, ?, ?)", hash_of(secret), token_hash, _now(SESSION_LIFE))

        await self._change(work)
        return secret

    async def token_of_session(self, secret: str) -> str | None:
        sql = "SELECT token FROM sessions WHERE secret = ? AND expires > ?"
        rows = await self._database.run(lambda transaction: transaction.query(sql, hash_of(secret), _now()))
        return str(rows[0][0]) if rows else None

    async def close_session(self, secret: str) -> None:
        await self._change(
            lambda transaction: transaction.query("DELETE FROM sessions WHERE secret = ?", hash_of(secret))
        )

    async def _first(self, clause: str, value: str) -> Account | None:
        return next(iter(await self._database.run(lambda transaction: _accounts(transaction, clause, value))), None)

    async def _change(self, work: Callable[[Transaction], Result]) -> Result:
        async with self._database.lock(_LOCK):
            return await self._database.run(work, "durable", _LOCK)


def _accounts(transaction: Transaction, clause: str = "", *values: object) -> list[Account]:
    rows = transaction.query(f"SELECT name, role, created, revoked FROM users {clause}", *values)
    return [Account(**dict(zip(Account.model_fields, row, strict=True))) for row in rows]


def _now(later: timedelta = timedelta()) -> str:
    return (now() + later).isoformat(timespec="microseconds")
