"""One Channel Access connection to one PV, on caproto's protocol engine.

caproto's own asyncio client sends a request again when its circuit dies, a write too, and broadcasts when it is
given no address. This one sends each request once, searches only where it is told, and needs no repeater.
"""

import asyncio
import getpass
import socket
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from ipaddress import ip_address
from typing import Any

from stepwell.extras import require_extra
from stepwell.timeseries.live.channels import LiveError
from stepwell.timeseries.live.network import Address, show_addresses

ANSWER_TIME = 3.0
_RIVAL_TIME = 0.15  # how long a second server has to claim the same name
_QUIET_TIME = 15.0
_SEARCH_ID = 1


class Refused(LiveError):
    """The IOC answered a request with an error."""


def protocol() -> Any:
    """caproto, imported on first use."""
    require_extra("epics", "A live channel", "caproto")
    return import_module("caproto")


class Connection:
    def __init__(self, pv: str, server: Address, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._ca = ca = protocol()
        self._reader, self._writer = reader, writer
        self._circuit = ca.VirtualCircuit(ca.CLIENT, server, priority=0)
        self._channel = ca.ClientChannel(pv, self._circuit)
        self._received: deque[Any] = deque()
        self.pv = pv
        self.control: Any = None  # the unit, the IOC's own limits, or the names of an enum's states

    @property
    def kind(self) -> str:
        """DOUBLE, FLOAT, LONG, INT, CHAR, ENUM or STRING."""
        return str(self._ca.ChannelType(self._channel.native_data_type).name)

    @property
    def length(self) -> int:
        return int(self._channel.native_data_count)

    @property
    def writable(self) -> bool:
        return bool((self._channel.access_rights or 0) & self._ca.AccessRights.WRITE)

    async def open(self) -> None:
        channel = self._channel
        self._send(channel.version(), channel.host_name(socket.gethostname()), channel.client_name(getpass.getuser()))
        self._send(channel.create())
        await self._next(self._ca.CreateChanResponse)
        if self.kind != "STRING":
            self.control = (await self._ask(channel.read(data_type="control", data_count=1))).metadata

    async def read(self) -> Any:
        return await self._ask(self._channel.read(data_type="time"))

    async def write(self, value: float) -> None:
        """Send a value, once, and wait until the IOC has processed it."""
        number = value if self.kind in ("DOUBLE", "FLOAT") else int(value)
        self._send(self._channel.write([number], notify=True))
        self._check(await self._next(self._ca.WriteNotifyResponse))

    async def monitor(self) -> AsyncIterator[Any]:
        """The present value, then each change of value or alarm. Raises OSError when the IOC is gone."""
        ca = self._ca
        mask = ca.SubscriptionType.DBE_VALUE | ca.SubscriptionType.DBE_ALARM
        self._send(self._channel.subscribe(data_type="time", mask=mask))
        while True:
            try:
                async with asyncio.timeout(_QUIET_TIME):
                    message = await self._next(ca.EventAddResponse)
            except TimeoutError:  # a pulled cable is as silent as a steady value
                self._send(ca.EchoRequest())
                async with asyncio.timeout(ANSWER_TIME):
                    message = await self._next(ca.EventAddResponse, ca.EchoResponse)
            if isinstance(message, ca.EventAddResponse):
                yield self._check(message)

    async def _ask(self, request: Any) -> Any:
        self._send(request)
        async with asyncio.timeout(ANSWER_TIME):
            return self._check(await self._next(self._ca.ReadNotifyResponse))

    def _check(self, response: Any) -> Any:
        if not response.status.success:
            raise Refused(f"The IOC of {self.pv} reported an error: {response.status.description}.")
        return response

    def _send(self, *requests: Any) -> None:
        self._writer.write(b"".join(self._circuit.send(*requests)))

    async def _next(self, *wanted: type) -> Any:
        ca = self._ca
        while True:
            while not self._received:
                if not (data := await self._reader.read(2**16)):
                    raise ConnectionError("the IOC closed the connection")
                self._received.extend(self._circuit.recv(data)[0])
            message = self._received.popleft()
            if isinstance(message, ca.ErrorResponse):
                detail = text_of(message.error_message) or message.status.description
                raise Refused(f"The IOC of {self.pv} reported an error: {detail.rstrip('.')}.")
            if isinstance(message, ca.ServerDisconnResponse | ca.CreateChFailResponse):
                raise ConnectionError("the IOC dropped the channel")
            self._circuit.process_command(message)
            if isinstance(message, wanted):
                return message


@asynccontextmanager
async def connect(pv: str, addresses: list[Address], *, only_one: bool = False) -> AsyncIterator[Connection]:
    """Find a PV and connect to it, or raise LiveError. With `only_one`, two servers of that name are an error."""
    ca = protocol()
    writer = None
    try:
        async with asyncio.timeout(ANSWER_TIME):
            servers = await _search(pv, addresses, _RIVAL_TIME if only_one else 0)
            if len(servers) > 1:
                raise LiveError(f"Several servers have {pv}: {show_addresses(servers)}. Narrow EPICS_CA_ADDR_LIST.")
            reader, writer = await asyncio.open_connection(*servers[0])
            connection = Connection(pv, servers[0], reader, writer)
            await connection.open()
        yield connection
    except TimeoutError:
        raise LiveError(
            f"{pv} did not answer within {ANSWER_TIME:g} s at {show_addresses(addresses)}. "
            "Check that its IOC runs, and its name."
        ) from None
    except (OSError, ca.CaprotoError) as error:
        raise LiveError(f"The connection to {pv} at {show_addresses(addresses)} failed: {error}.") from None
    finally:
        if writer:
            writer.transport.abort()  # `close` would still deliver a write that has been given up


async def _search(pv: str, addresses: list[Address], linger: float) -> list[Address]:
    """The first server to claim a name, and those that do so within `linger` seconds of it."""
    ca, loop = protocol(), asyncio.get_running_loop()
    finder = ca.Broadcaster(ca.CLIENT)
    version = ca.DEFAULT_PROTOCOL_VERSION
    request = finder.send(ca.VersionRequest(0, version), ca.SearchRequest(pv, _SEARCH_ID, version))
    targets = [(await loop.getaddrinfo(*address, family=socket.AF_INET))[0][4] for address in addresses]
    local = all(ip_address(target[0]).is_loopback for target in targets)
    servers: set[Address] = set()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.setblocking(False)
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, not local)
        udp.bind(("127.0.0.1" if local else "", 0))
        pause = 0.1
        while not servers:
            for target in targets:
                await loop.sock_sendto(udp, request, target)
            with suppress(TimeoutError):
                async with asyncio.timeout(pause := 2 * pause) as patience:
                    while linger or not servers:
                        with suppress(ConnectionResetError, ca.RemoteProtocolError):  # a closed port; a stray packet
                            for reply in finder.recv(*await loop.sock_recvfrom(udp, ca.MAX_UDP_RECV)):
                                if isinstance(reply, ca.SearchResponse) and reply.cid == _SEARCH_ID:
                                    servers.add(ca.extract_address(reply))
                                    patience.reschedule(loop.time() + linger)
    return sorted(servers)


def text_of(raw: bytes) -> str:
    """An IOC's string. Channel Access names no encoding, and IOCs use both of these."""
    raw = bytes(raw).partition(b"\0")[0].strip()
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")
