import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

SERVER = Path(__file__).with_name("plant_server.py")


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    if find_spec("mcp") is None:
        pytest.skip("the `mcp` extra is not installed")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("STEPWELL_EMBEDDINGS", "none")


class Plant:
    """The server, as one project lists it."""

    def __init__(self, project):
        self.project = project
        self.command = [sys.executable, str(SERVER), str(project.folder)]
        self.process = None
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/mcp"

    def list(self, **options):
        options = {"start_timeout": 60, **({} if "url" in options else {"command": self.command}), **options}
        self.project.write(
            "registry.py",
            f"""
            from pathlib import Path
            from stepwell import McpServer, Registry
            registry = Registry.discover(Path(__file__).parent)
            registry.register(McpServer("plant", **{options!r}))
            registry.register(lambda: "local result", name="local", description="Work locally")
            """,
        )

    def listen(self):
        self.process = subprocess.Popen([*self.command, str(self.port)], stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", self.port)):
                    return
            time.sleep(0.05)
        pytest.fail("the server did not start")

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def started(self):
        file = self.project.folder / "pids"
        return file.read_text().split() if file.exists() else []

    def alive(self):
        states = [
            subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
            if not Path("/proc").is_dir()
            else _state(pid)
            for pid in self.started()
        ]
        return [state for state in states if state and not state.startswith("Z")]

    def wait_until_gone(self):
        deadline = time.monotonic() + 30
        while self.alive():
            assert time.monotonic() < deadline, "a process was left behind"
            time.sleep(0.05)


def _state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2]
    except OSError:
        return ""


@pytest.fixture
def plant(project):
    plant = Plant(project)
    yield plant
    plant.stop()
