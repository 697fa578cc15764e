"""A real MCP server: `plant_server.py FOLDER [PORT]`. Files in FOLDER make it misbehave, and it logs there."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(sys.argv[1])


def note(line, file="trace.log"):
    with (FOLDER / file).open("a") as log:
        log.write(f"{line}\n")


def freeze():
    """Deaf to the end of its input and to SIGTERM, with a child of its own."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    note(subprocess.Popen(["sleep", "120"], stdin=subprocess.DEVNULL).pid, "pids")
    note("frozen")
    time.sleep(120)


def serve():
    from typing import Annotated

    from mcp.server.mcpserver import Context, Image, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations
    from pydantic import Field

    server = MCPServer("plant", log_level="ERROR")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True, destructive_hint=False))
    def read_pressure(line: str = "main") -> str:
        """Read the pressure of a line."""
        return f"{line}: 4.2 bar"

    @server.tool(name="set-valve")
    def set_valve(percent: Annotated[int, Field(le=100 if not (FOLDER / "strict").exists() else 10)]) -> int:
        """Open the valve to some percent."""
        note(f"valve {percent}")
        return percent

    @server.tool()
    def pid() -> int:
        return os.getpid()

    @server.tool()
    def photo() -> Image:
        return Image(data=b"picture", format="png")

    @server.tool()
    async def misbehave(how: str, ctx: Context) -> str:
        token = os.environ.get("PLANT_TOKEN") or (ctx.headers or {}).get("authorization", "").partition(" ")[2]
        print(f"using {token}", file=sys.stderr, flush=True)
        if how == "freeze":
            freeze()
        if how == "die":
            note("dying")
            os._exit(1)
        if how == "refuse":
            raise ToolError(f"{token} is not allowed")
        return f"my token is {token}"

    if len(sys.argv) > 2:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
    else:
        server.run()


if __name__ == "__main__":
    note(os.getpid(), "pids")
    if (FOLDER / "down").exists():
        print(f"not JSON {os.environ.get('PLANT_TOKEN')}", flush=True)
        sys.exit(f"no licence for {os.environ.get('PLANT_TOKEN')}")
    if (FOLDER / "hung").exists():
        freeze()
    serve()
