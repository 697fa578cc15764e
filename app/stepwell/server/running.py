"""The server's life: where it may listen, and how it stops."""

import asyncio
import gc
import os
import socket
from collections.abc import Callable
from types import FrameType

import uvicorn

from stepwell.assistant.assistant import Assistant, driver_of, files_of
from stepwell.errors import ConfigurationError
from stepwell.language.retrieval import default_embeddings
from stepwell.models.connecting import connect
from stepwell.server.access.identity import Identities, is_loopback
from stepwell.server.app import build_app
from stepwell.server.expiry import watch_for_expiry
from stepwell.server.http_connection import IdleClosingProtocol
from stepwell.server.jobs import Jobs
from stepwell.server.routes.uploads import watch_for_deletions
from stepwell.settings import Settings
from stepwell.unattended.worker import UnattendedWorker

_FAREWELL_SECONDS = 3
"""After the last turn has ended or been interrupted, for the replies to reach slow clients."""


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, jobs: Jobs, on_ready: Callable[[], None]) -> None:
        super().__init__(config)
        self._jobs = jobs
        self._on_ready = on_ready
        self._running_loop = asyncio.get_running_loop()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn's own raises the signal again at the end, which would kill the process with its database open."""
        if self.should_exit:
            self._running_loop.call_soon_threadsafe(self._jobs.interrupt)
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for listener in self.servers:
            listener.close()
        await self._jobs.drain()
        await super().shutdown(sockets)


async def serve(assistant: Assistant, host: str, port: int, announce: Callable[[str, str], None]) -> None:
    """Serve until SIGTERM or SIGINT, then let open turns finish. A second signal interrupts them.

    `announce` gets the address and a line about it, once the server listens.
    """
    identities = Identities(assistant.settings, assistant.users)
    await identities.look_up_users()
    if identities.is_open and not is_loopback(host):
        raise ConfigurationError(
            f"`{host}` is not a loopback address, so other machines could drive the assistant. "
            "Set STEPWELL_API_KEY, add a user with `stepwell users add`, or leave out --host."
        )
    jobs = Jobs(assistant.settings)
    config = uvicorn.Config(
        build_app(assistant, jobs, identities),
        interface="asgi3",
        lifespan="off",
        http=IdleClosingProtocol,
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,  # a proxy is trusted by its own address, and not by one that it passes on
        timeout_keep_alive=assistant.settings.idle_timeout,
        timeout_graceful_shutdown=_FAREWELL_SECONDS,
    )
    with _listen(host, port) as listener:
        _warm_up(assistant.settings)
        await files_of(assistant).take_in_old_uploads()
        address, port = listener.getsockname()[:2]
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        who = "with a key" if identities.has_key else "with no key" if identities.is_open else "to its users"
        line = f"Serving on {url}, {who}. The page is there, and OpenAI clients take {url}/v1."
        worker = UnattendedWorker(assistant, driver_of(assistant), "" if address in ("0.0.0.0", "::") else url)
        loops = watch_for_expiry(assistant, jobs), watch_for_deletions(assistant), worker.keep_working()
        watching = list(map(asyncio.create_task, loops))
        try:
            await _Server(config, jobs, lambda: announce(url, line)).serve([listener])
        finally:
            for task in watching:
                task.cancel()
            await asyncio.wait(watching)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # TypeError is for a name that cannot be encoded
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "that is not an address of this machine"
        raise ConfigurationError(f"Cannot listen on {host}, port {port}: {cause}. Change --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_up(settings: Settings) -> None:
    """Pay for slow imports and the embedding model now, not in the first turns."""
    default_embeddings(settings.embeddings or "")
    if settings.model:
        connect(settings)
    gc.freeze()  # or each full collection walks every imported module, and stalls all turns at once
