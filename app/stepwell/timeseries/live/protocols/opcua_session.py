"""A session with an OPC UA server, and its one subscription. It never reconnects: a lost session is replaced."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from stepwell.errors import require_extra
from stepwell.settings import Settings, environment_of
from stepwell.timeseries.live.channels import LiveError
from stepwell.timeseries.live.connection import answered_in_time
from stepwell.timeseries.sources.archives.configuration import configure
from stepwell.timeseries.sources.archives.opcua import OpcUaArchive
from stepwell.timeseries.sources.archives.web import split_login
from stepwell.timeseries.sources.channel_file import read_channel_file

_QUIET_TIME = 9.0  # asyncua asks this often whether the server is there, and waits as long for the answer
_REQUEST_TIME = 30.0  # longer than the limits that callers set
_CLOSING_TIME = 1.0
_SESSION_MS = 60_000  # a killed process holds one of the server's few sessions no longer than this
_PUBLISHING_MS = 200


def asyncua() -> Any:
    """The module, imported on first use."""
    require_extra("opcua", "An opcua:// channel", "asyncua")
    return import_module("asyncua")


@dataclass(frozen=True)
class Endpoint:
    source: OpcUaArchive

    @property
    def shown(self) -> str:
        """The URL without its user and password."""
        return split_login(self.source.url)[0]


def endpoint_of(name: str, settings: Settings) -> Endpoint:
    """From the `[sources.NAME]` table that also gives the server's history."""
    table = read_channel_file(settings.data).sources.get(name)
    source = configure(name, table, environment_of(settings.project)).source if table else None
    if not isinstance(source, OpcUaArchive):
        raise LiveError(f'opcua://{name}/ needs [sources.{name}] in channels.toml, with `kind = "opcua"` and a `url`.')
    return Endpoint(source)


class OpcUaSession:
    def __init__(self, endpoint: Endpoint) -> None:
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # it logs whole requests, with the password
        self._ua, self._source = asyncua().ua, endpoint.source
        self.client = asyncua().Client(endpoint.shown, _REQUEST_TIME, watchdog_intervall=_QUIET_TIME)
        self.client.session_timeout = _SESSION_MS
        self.client.connection_lost_callback = self._lose
        self.is_lost = False
        self._opening = asyncio.create_task(self._open())
        self._subscribing = asyncio.Lock()
        self._subscription: Any = None
        self._queues: list[tuple[Any, asyncio.Queue[Any]]] = []

    async def opened(self) -> None:
        await asyncio.shield(self._opening)

    async def _open(self) -> None:
        try:
            await self._source.prepare_login(self.client)
            await self.client.connect()
        except Exception as error:
            # A login that was refused is not tried again, since that can lock the account.
            refusals = self._ua.uaerrors.BadUserAccessDenied, self._ua.uaerrors.BadIdentityTokenRejected
            self.is_lost = not isinstance(error, refusals)
            raise

    async def updates(self, node: Any) -> AsyncIterator[Any]:
        """A node's present DataValue, then each change. Raises ConnectionError when the session is lost."""
        self._queues.append(entry := (node, asyncio.Queue[Any]()))
        try:
            async with answered_in_time(), self._subscribing:
                self._subscription = self._subscription or await self.client.create_subscription(_PUBLISHING_MS, self)
                await self._subscription.subscribe_data_change(node)
            while not self.is_lost and (update := await entry[1].get()) is not None:
                yield update
            raise ConnectionError("the server closed the session")
        finally:
            self._queues.remove(entry)

    def datachange_notification(self, node: Any, _value: Any, change: Any) -> None:
        """Called by asyncua."""
        for queue in (queue for followed, queue in self._queues if followed == node):
            queue.put_nowait(change.monitored_item.Value)

    async def status_change_notification(self, _status: Any) -> None:
        """Called by asyncua when the server has ended the subscription."""
        await self._lose()

    async def _lose(self, _error: Exception | None = None) -> None:
        self.is_lost = True
        for _, queue in self._queues:
            queue.put_nowait(None)

    async def close(self) -> None:
        self._opening.cancel()
        await asyncio.gather(self._opening, return_exceptions=True)
        protocol = self.client.uaclient.protocol
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_CLOSING_TIME):
                    await self.client.disconnect()
        finally:
            if protocol and protocol.transport:
                protocol.transport.abort()  # `close` would still deliver a write that has been given up
