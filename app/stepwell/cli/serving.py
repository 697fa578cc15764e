"""`serve` and `web`."""

import asyncio
import threading
import webbrowser
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from stepwell.assistant.assistant import Assistant
from stepwell.cli.options import Options
from stepwell.cli.terminal import warn
from stepwell.cli.turns import planner_line
from stepwell.errors import ConfigurationError, require_extra

_require_server = partial(
    require_extra, "server", "The server", "fastapi", "uvicorn", "ag_ui", "plotly", "prometheus_client"
)


def serve(options: Options, host: str, port: int, *, open_page: bool, reload: bool) -> None:
    _require_server()
    options.run(lambda assistant: _serve(assistant, host, port, open_page), reload=reload)


def serve_demo(options: Options, host: str, port: int, *, open_page: bool) -> None:
    from stepwell.cli.demo import BOARD, DemoPlant

    _require_server()
    if options.project or options.db or options.data:
        raise ConfigurationError(
            "The demo has a project, threads and data of its own. Leave out --project, --db, --data."
        )

    async def work(assistant: Assistant) -> None:
        await plant.prepare(assistant)
        warn("This plant is simulated, and its flow is about to fall. What you do here is deleted when you stop it.")
        running = asyncio.create_task(plant.keep_running())
        try:
            await _serve(assistant, host, port, open_page, f"/#/boards/{BOARD}")
        finally:
            running.cancel()

    with TemporaryDirectory(prefix="stepwell-", ignore_cleanup_errors=True) as folder:
        plant = DemoPlant(project := Path(folder, "demo"))
        replace(options, project=str(project)).run(work, **plant.settings)


async def _serve(assistant: Assistant, host: str, port: int, open_page: bool, screen: str = "") -> None:
    from stepwell.server import running

    planner = await planner_line(assistant)

    def announce(url: str, line: str) -> None:
        warn(f"{planner}\n{line}")
        if open_page:  # in a thread, since a browser's command may not return until it is closed
            local = url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
            threading.Thread(target=webbrowser.open, args=[local + screen], daemon=True).start()

    await running.serve(assistant, host, port, announce)
