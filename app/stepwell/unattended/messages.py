"""`assistant.messages`, and their delivery. A message is stored first, and marked only once it has been sent."""

import logging
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from urllib.parse import quote

from stepwell.capability.calling import call_anywhere
from stepwell.context.artifact import artifacts_in, digest_of
from stepwell.context.origin import now, refs_in
from stepwell.context.records import recent_turns
from stepwell.context.rows import members
from stepwell.results.rendering import page, render
from stepwell.results.result import MORE_ROWS, typed
from stepwell.storage.database import Transaction
from stepwell.turn.graph.driver import Driver
from stepwell.unattended import tables
from stepwell.unattended.destinations import Attachment, Letter, destination_names, send
from stepwell.unattended.records import Alert, Delivery, Notification, RoutineRun
from stepwell.unattended.running import Runner

STORM, STORM_TIME = 10, timedelta(minutes=10)
"""More messages than this in that time are a storm, as an alarm flood is by ISA-18.2."""
WAIT_FOR_RUN = timedelta(minutes=2)
LARGEST_ATTACHMENTS = 15 * 2**20
_FIRST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=10), timedelta(minutes=10)
_MOST_LISTED = 100
_TRIES_WITH_FILES = 2
logger = logging.getLogger("stepwell")
_Waiting = tuple[Notification, Delivery]


class Messages:
    """A user sees those of their own alerts and schedules, an approver also those about approvals, an admin all."""

    def __init__(self, driver: Driver) -> None:
        self._driver, self._user = driver, driver.user

    async def list(self, limit: int = 100, before: datetime | None = None) -> Sequence[Notification]:
        """The newest first."""
        owners = [] if self._user.role == "admin" else [self._user.name, *[""] * self._user.has_role("approver")]
        test = "created < ?" + f" AND owner IN ({', '.join('?' * len(owners))})" * bool(owners)
        return await self._driver.database.run(
            lambda transaction: tables.messages(transaction, test, tables.stamp(before) or "9999", *owners, most=limit)
        )

    def destinations(self) -> Sequence[str]:
        """Their names."""
        return destination_names(self._driver.services.settings)


def summary_of(lines: Sequence[str]) -> str:
    """Of very many, the first and the last."""
    half, more = _MOST_LISTED // 2, len(lines) - _MOST_LISTED
    return "\n".join(f"- {one}" for one in ([*lines[:half], f"… {more:,} more", *lines[-half:]] if more > 0 else lines))


class Courier:
    """Delivers to one destination, in the order that the messages were made."""

    def __init__(self, runner: Runner, driver: Driver, destination: str, url: str) -> None:
        """`url` is that of the page, if it is known."""
        self._runner, self._database, self._settings = runner, driver.database, driver.services.settings
        self._destination, self._url, self._lock = destination, url.rstrip("/"), f"\tdestination {destination}"

    async def deliver(self, tried: set[tuple[str, str]] | None) -> None:
        """A single pass gives what it has `tried`. It waits neither for the pause after a failure nor for a storm."""
        async with self._database.lock_if_free(self._lock) as is_held:
            ready = await self._database.run(partial(self._ready, at_once=tried is not None)) if is_held else []
            behind = _alerts_in([one for one in ready if (one[0].id, self._destination) in (tried or ())])
            if tried is not None:
                ready = [one for one in ready if (one[0].id, self._destination) not in tried]
                tried |= {(message.id, self._destination) for message, _ in ready}
            if tried is not None or any(delivery.time <= now() for _, delivery in ready):
                for batch in _batches(ready):
                    await self._attempt(batch, is_behind=bool(behind & _alerts_in(batch)))
                    behind |= _alerts_in([one for one in batch if one[1].status == "waiting"])

    def _ready(self, transaction: Transaction, *, at_once: bool) -> list[_Waiting]:
        """None of a silenced alert. A message that waits for its routine keeps back the later ones of its alert."""
        test = "id IN (SELECT message FROM deliveries WHERE status = 'waiting' AND destination = ?)"
        running = {run.id for run in tables.entries(transaction, RoutineRun, "ended IS NULL")}
        ready, waiting = [], tables.messages(transaction, test, self._destination)[::-1]
        alerts = (tables.standing(transaction, Alert, "name = ?", name) for name in {one.name for one in waiting})
        silences = {
            one.name: one.silenced.until for own in alerts for one in own if one.silenced and one.silenced.until
        }
        kept_back = {name for name, until in silences.items() if now() < until}
        for one in waiting:
            for own in one.deliveries if one.kind == "alert" and one.name in silences else ():
                own.give_up = max(own.give_up, silences[one.name] + tables.GIVE_UP_AFTER)
            awaits_run = one.run in running and now() < one.created + WAIT_FOR_RUN
            if awaits_run or (one.held_until and now() < one.held_until and not at_once):
                kept_back.add(one.name)
            if one.kind != "alert" or one.name not in kept_back:
                ready += [(one, own) for own in one.deliveries if own.destination == self._destination]
        return ready

    async def _attempt(self, batch: list[_Waiting], *, is_behind: bool) -> None:
        """One that is behind an undelivered message of its alert fails with it, so that it cannot arrive first."""

        def store(transaction: Transaction) -> None:
            for message, delivery in batch:
                tables.put_delivery(transaction, message.id, delivery)

        problem = "An earlier message of its alert has yet to be delivered."
        if not is_behind:
            letter = await self._letter(batch[0][0]) if len(batch) == 1 else _summary(batch)
            await self._database.run(store, "durable", self._lock)  # with its id, in case this worker dies as it sends
            problem = await call_anywhere(send, self._destination, letter, self._settings)
            if problem and letter.files and batch[0][1].attempts >= _TRIES_WITH_FILES:  # they may be what is refused
                text = f"Its files were refused, and are in the thread.\n\n{letter.text}"
                bare = replace(letter, text=text, files=())
                problem = await call_anywhere(send, self._destination, bare, self._settings)
        for _, delivery in batch:
            delivery.attempts, delivery.problem, delivery.time = delivery.attempts + 1, problem, now()
            delivery.status = "delivered" if not problem else "given_up" if now() >= delivery.give_up else "waiting"
            if delivery.status == "waiting":
                delivery.time += min(_FIRST_PAUSE * 2 ** min(delivery.attempts - 1, 10), _LONGEST_PAUSE)
                delivery.sent_as = ""  # so that what gathers during an outage can become one summary
        await self._database.run(store, "durable", self._lock)

    async def _letter(self, message: Notification) -> Letter:
        files, parts = list[Attachment](), [message.body, message.result]
        try:
            files, too_large = await self._attachments(message) if message.result else ([], [])
            parts += [f"{name} is too large to attach. It is in the thread." for name in too_large]
        except Exception:  # such as that the thread was deleted, which must not keep the message from going
            logger.debug("The files of the message %s cannot be attached.", message.id, exc_info=True)
            parts.append("Its files could not be attached.")
        if message.thread:
            link = f"{self._url}/#/threads/{quote(message.thread, safe='')}" if self._url else ""
            parts.append(f"To see more, or to ask: {link or f'stepwell resume {shlex.quote(message.thread)}'}")
            parts += [f"The thread is {message.owner}'s, who can share it with you."] * bool(link and message.owner)
        text = "\n\n".join(filter(None, [*parts, f"Message id: {message.id}"]))
        return Letter(message.subject, text, message.level, files)

    async def _attachments(self, message: Notification) -> tuple[list[Attachment], list[str]]:
        """The files that its run saved, or else a page of its results; and the names of those that have no room."""
        context, room = await self._runner.context(message.thread), LARGEST_ATTACHMENTS
        store, files, too_large = context.get_raw_data(), list[Attachment](), list[str]()
        for one in (one for one in dict.fromkeys(artifacts_in(store)) if one.media_type != MORE_ROWS):
            if one.size <= room:
                files.append((one.name, one.media_type, await self._runner.artifact(message.thread, one.digest)))
                room -= one.size
            else:
                too_large.append(one.name)
        made = members(store, (ref for turn in recent_turns(store, 1) for ref in refs_in(turn.made)))
        results = [found for ref in made if (found := typed(context.get_context(*ref)))]
        if results and all(kind.startswith("image/") for _, kind, _ in files) and not too_large:
            sections = [("", render(one, "html")) for one in results]
            files.append((f"{message.name}.html", "text/html", page(message.subject, message.body, sections)))
        return files, too_large


def _alerts_in(batch: list[_Waiting]) -> set[str]:
    return {message.name for message, _ in batch if message.kind == "alert"}


def _batches(ready: list[_Waiting]) -> list[list[_Waiting]]:
    """What is sent as one message. Those whose sending was cut off go first, together, under the id that they had."""
    fresh = [message.id for message, delivery in ready if message.kind == "alert" and not delivery.sent_as]
    stormy = set(fresh) if len(fresh) > STORM else set()
    summary, batches = digest_of(" ".join(fresh).encode())[:12], defaultdict[str, list[_Waiting]](list)
    for message, delivery in sorted(ready, key=lambda one: not one[1].sent_as):
        delivery.sent_as = delivery.sent_as or (summary if message.id in stormy else message.id)
        batches[delivery.sent_as].append((message, delivery))
    return list(batches.values())


def _summary(batch: list[_Waiting]) -> Letter:
    names = list(dict.fromkeys(message.name for message, _ in batch))
    lines = summary_of([f"{one.name}: {one.body.splitlines()[0].removeprefix('- ')} ({one.id})" for one, _ in batch])
    subject = f"{len(batch):,} messages from {f'the alert {names[0]}' if len(names) == 1 else f'{len(names):,} alerts'}"
    return Letter(subject, f"{lines}\n\nMessage id: {batch[0][1].sent_as}", "failure")
