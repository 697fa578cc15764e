from contextlib import AsyncExitStack
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from stepwell import Assistant
from stepwell.timeseries.sources.cache import stamp

PROJECT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session")
def untouched_data():
    return []


@pytest.fixture
def data(tmp_path_factory, untouched_data):
    """A test may change the folder. If it does not, the next test gets the same one, which has been parsed by then."""

    def stamps():
        return {path: stamp(path) for path in (folder, *folder.rglob("*"))}

    folder = untouched_data.pop() if untouched_data else write_plant(tmp_path_factory.mktemp("plant") / "data")
    before = stamps()
    yield folder
    if stamps() == before:
        untouched_data.append(folder)


def write_plant(folder):
    """Hourly through May and June 2023. Flow is the hour of the day, plus 100 in June; two hours of 10 May are lost."""
    folder.mkdir()
    lines = ["time,flow,inlet_temp,outlet_temp,kw"]
    for n in range(61 * 24):
        time = datetime(2023, 5, 1) + timedelta(hours=n)
        flow = time.hour + 100 * (time.month == 6)
        spike = 50 if time == datetime(2023, 6, 7, 3) else 0
        if time not in (datetime(2023, 5, 10, 11), datetime(2023, 5, 10, 12)):
            lines.append(f"{time},{flow},{20 + n % 3 + spike},{n / 24},{2 * flow}")
    (folder / "plant.csv").write_text("\n".join(lines))
    (folder / "channels.toml").write_text('[channels.flow]\nunit = "l/min"\naliases = ["throughput"]\n')
    return folder


@pytest.fixture
async def ask(tmp_path, data):
    """Ask the bundled application, with no model and no embeddings, on one thread."""
    async with AsyncExitStack() as stack:
        opening = Assistant.open(
            PROJECT, db=tmp_path / "db", data=data, tz="Europe/Berlin", model="none", embeddings="none"
        )
        assistant = await stack.enter_async_context(opening)

        async def ask(text, **options):
            return await assistant.ask(text, thread="t", **options)

        ask.assistant = assistant
        yield ask
