from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from stepwell import Assistant
from stepwell.context import origin
from support.inboxes import Webhook

PROJECT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def clock(monkeypatch):
    """It starts at noon on Friday 6 March 2026, runs on, and can be moved."""

    class Clock(datetime):
        ahead = datetime(2026, 3, 6, 12, tzinfo=UTC) - datetime.now(UTC)

        @classmethod
        def now(cls, tz=UTC):
            return datetime.now(tz) + cls.ahead

        @classmethod
        def move(cls, **length):
            cls.ahead += timedelta(**length)

    monkeypatch.setattr(origin, "datetime", Clock)
    return Clock


@pytest.fixture
def hook(monkeypatch):
    with Webhook() as server:
        monkeypatch.setenv("STEPWELL_NOTIFY_OPS", server.url)
        yield server


class Plant:
    """A file with a row a minute, whose first hundred end at noon. The clock moves on with each later one."""

    def __init__(self, folder, clock):
        self.file, self.clock, self.time = folder / "plant.csv", clock, datetime(2026, 3, 6, 10, 20)
        folder.mkdir()
        self.file.write_text("time,dp [Pa],state\n")
        self.add(*(200 + n % 7 + 40 * (n in (30, 60)) for n in range(100)))
        clock.move(minutes=-100)

    def add(self, *values, state="RUN"):
        """None is a row that does not come."""
        with self.file.open("a") as file:
            for value in values:
                self.time += timedelta(minutes=1)
                self.clock.move(minutes=1)
                file.write(f"{self.time},{value},{state}\n" * (value is not None))


@pytest.fixture
def plant(tmp_path, clock):
    return Plant(tmp_path / "data", clock)


@pytest.fixture
async def open_site(tmp_path):
    """Opens the bundled application, or another project."""
    async with AsyncExitStack() as stack:

        def open_site(project=PROJECT, **given):
            usual = {"db": tmp_path / "db" / "threads.db", "tz": "UTC", "model": "none", "embeddings": "none"}
            return stack.enter_async_context(Assistant.open(project, **usual | given))

        yield open_site


@pytest.fixture
async def site(open_site, plant):
    return await open_site(data=plant.file.parent)
