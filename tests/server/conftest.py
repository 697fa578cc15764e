import asyncio
import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

import httpx
import openai
import pytest

from stepwell import Assistant, Registry
from support.inboxes import Webhook
from support.project import Project

CAPABILITIES = """
class Reading(CapabilityContext):
    CONTEXT_TYPE: ClassVar[str] = "READING"
    answer: str

class Page(CapabilityContext):
    CONTEXT_TYPE: ClassVar[str] = "PAGE"
    files: list[Artifact]

@capability_node
class ReadGauge(BaseCapability):
    name = "read_gauge"
    description = "Read the pressure gauge"
    examples = ["read the gauge"]
    provides = ["READING"]
    changes_world = False

    def page_channel(self, name, window):
        return {"title": name, "lines": []}

    async def execute(self):
        note(f"read for {self.user.name}" if self.user.via == "unattended" else f"read {self.dialog.id}")
        return self.store_output_context(Reading(answer="The gauge shows 7 bar\\u2028at 20 °C."))

@capability_node
class DrainTank(BaseCapability):
    name = "drain_tank"
    description = "Drain the tank slowly"
    examples = ["drain the tank"]
    requires = ["READING"]

    async def execute(self):
        note(f"draining {self.dialog.id}")
        await until(f"release-{self.dialog.id}")
        note(f"drained {self.dialog.id}")

@capability_node
class OpenValve(BaseCapability):
    name = "open_valve"
    description = "Open the valve"
    examples = ["open the valve"]
    requires_approval = True

    async def execute(self):
        note(f"opened {self.dialog.id}")

@capability_node
class SetHeater(BaseCapability):
    name = "set_heater"
    description = "Set the heater's power"
    requires_second_person = True

    class Parameters(BaseModel):
        watts: int
        label: str = ""

    def page_changes(self):
        return [Change(name="heater", present="40 W", new=f"{self.get_parameters()['watts']} W")]

    async def execute(self):
        note(f"heated for {self.user.name}")

@capability_node
class Burst(BaseCapability):
    name = "burst"
    description = "Run the burst test"
    examples = ["run the burst test"]

    async def execute(self):
        raise CapabilityError("It burst.")

@capability_node
class PickGauge(BaseCapability):
    name = "pick_gauge"
    description = "Pick a manometer"
    examples = ["pick a manometer"]

    def typing_help(self, text):
        from stepwell import TypingHelp

        if text.startswith("pick"):
            return TypingHelp("<b>One</b> manometer" * ("manometer" in text), ["pick a dial", "pick a manometer"])

    async def execute(self):
        return StateManager.create_response_update(f"You picked {await self.ask_user('Which?', ['north', 'south'])}.")

@capability_node
class WritePage(BaseCapability):
    name = "write_page"
    description = "Write a web page"
    provides = ["PAGE"]

    class Parameters(BaseModel):
        name: str
        kind: str

    async def execute(self):
        given = self.get_parameters()
        saved = await self.save_artifact(b"<script>alert(1)</script>", given["name"], given["kind"])
        return self.store_output_context(Page(files=[saved]))
"""


class Server:
    """A `stepwell serve` process on loopback, with a plain client and OpenAI's."""

    def __init__(self, project, process, log, key, db):
        self.db, self.tokens, self.closing = db, {}, ExitStack()
        self.project, self.process, self.log = project, process, log
        deadline = time.monotonic() + 90
        while not (found := re.search(r"Serving on (\S+:(\d+)),", log.read_text())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)
        self.url, self.port = found[1], int(found[2])
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = self._client(headers)
        plain = openai.DefaultHttpxClient(verify=False)
        self.openai = openai.OpenAI(base_url=f"{self.url}/v1", api_key=key or "unused", timeout=60, http_client=plain)

    def _client(self, headers):
        # There is no TLS on loopback, and loading the certificates would take longer than most requests.
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False)

    def chat(self, messages, thread=None, **options):
        messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        headers = {"X-Stepwell-Thread": thread} if thread else {}
        return self.openai.chat.completions.create(
            **{"model": "stepwell", "messages": messages, "extra_headers": headers, **options}
        )

    def get(self, path):
        return self.http.get(path).raise_for_status().json()

    def post(self, path, **body):
        return self.http.post(path, json=body).raise_for_status().json()

    def client(self, name):
        """One that sends this user's token."""
        headers = {"Authorization": f"Bearer {self.tokens[name]}"}
        return self.closing.enter_context(self._client(headers))

    def add_users(self, **roles):
        async def add():
            async with Assistant.open(Registry(), db=self.db, embeddings="none") as assistant:
                return {name: await assistant.users.add(name, role) for name, role in roles.items()}

        with ThreadPoolExecutor(1) as pool:  # the browser's driver has an event loop in this thread
            self.tokens |= pool.submit(asyncio.run, add()).result()

    def requests_of(self, thread):
        return [record["request"] for record in self.get(f"/threads/{thread}/turns")]

    def release(self, thread):
        self.project.write(f"release-{thread}", "")

    def wait_for_log(self, text):
        deadline = time.monotonic() + 60
        while text not in self.log.read_text():
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.02)


@contextmanager
def _serving(project, port=0, new_interpreter=False, **env):
    log = project.folder / f"server-{uuid4().hex}.log"
    with pytest.MonkeyPatch.context() as patch, log.open("w") as out:
        # A shared server starts before any test's own environment is in place.
        for name in [name for name in os.environ if name.startswith(("STEPWELL_", "OPENAI_", "LANGSMITH_"))]:
            patch.delenv(name)
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        start, stderr = (project.start, out) if new_interpreter else (project.fork, log)
        process = start("web", "--no-open", "--port", port, env={"STEPWELL_EMBEDDINGS": "none", **env}, stderr=stderr)
    with process:
        try:
            server = Server(project, process, log, env.get("STEPWELL_API_KEY"), env.get("STEPWELL_DB", project.db))
            with server.http, server.openai, server.closing:
                yield server
        finally:
            process.kill()


def _plant(folder):
    project = Project(folder)
    project.add("plant", CAPABILITIES)
    return project


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """No key, no model and the default limits."""
    with _serving(_plant(tmp_path_factory.mktemp("open"))) as running:
        yield running
        assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="session")
def keyed(tmp_path_factory):
    """A key, and small limits."""
    limits = {"STEPWELL_MAX_BODY_BYTES": "2000", "STEPWELL_MAX_WAITING_TURNS": "1", "STEPWELL_MAX_OPEN_TURNS": "3"}
    with _serving(_plant(tmp_path_factory.mktemp("keyed")), STEPWELL_API_KEY="s3cret-key", **limits) as running:
        yield running


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def team(request, tmp_path_factory):
    """A key, and a user of each role. Only the key's client is `http`."""
    project = _plant(tmp_path_factory.mktemp("team"))
    if request.param == "postgres":
        project.env["STEPWELL_DB"] = request.getfixturevalue("postgres").empty_database()
    project.env["XDG_DATA_HOME"] = str(project.folder / "user-data")
    with _serving(project, STEPWELL_API_KEY="s3cret-key", STEPWELL_MAX_UPLOAD_BYTES="5000") as running:
        running.add_users(viewer="viewer", owner="operator", other="operator", approver="approver", admin="admin")
        yield running
        assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="session")
def bundled(tmp_path_factory):
    """The bundled application, with no key, and a destination that is down."""
    project = Project(tmp_path_factory.mktemp("bundled"))
    for name in ("capabilities", "context_classes", "data", "routines"):
        shutil.copytree(Path(__file__).parents[2] / name, project.folder / name, dirs_exist_ok=True)
    homes = {"XDG_DATA_HOME": str(project.folder / "user-data"), "XDG_CACHE_HOME": str(project.folder / "user-cache")}
    hook = Webhook()
    hook.status, unattended = 500, {"STEPWELL_CHECK_INTERVAL": "1", "STEPWELL_NOTIFY_OPS": hook.url}
    with hook, _serving(project, STEPWELL_TZ="Europe/Berlin", **homes, **unattended) as running:
        yield running
        assert "Traceback" not in running.log.read_text()


@pytest.fixture
def serving(tmp_path):
    """Starts servers of a test's own, one after another on the same project."""
    project = _plant(tmp_path / "plant")
    return lambda **env: _serving(project, **env)


@pytest.fixture
def thread():
    return uuid4().hex
