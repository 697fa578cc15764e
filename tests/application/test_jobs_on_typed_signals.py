"""Exports, reports, plots and the search for a cause give what a query gives."""

import csv
import math
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from stepwell import Assistant
from stepwell.timeseries import Query, open_recordings
from stepwell.timeseries.output.panels import panels_of
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope
from support.answers import first

ROOT = Path(__file__).parents[2]
START = datetime(2025, 5, 1)


@pytest.fixture
def plant(tmp_path):
    """Ten days, each half hour. The logger is down on 5 May, the meter is reset, and the flow falls on 9 May."""
    (folder := tmp_path / "plant").mkdir()
    lines = ["time,flow [l/min],meter [kWh],wind [deg]"]
    for n in (n for n in range(480) if not 208 < n < 220):
        flow = {401: 120, 402: 95.5, 403: 110}.get(n, 200 + n * 7 % 5)
        meter = 0 if n == 50 else 9000 + 5 * n if n < 300 else 5 * (n - 299)
        lines.append(f"{START + timedelta(minutes=30 * n)},{flow},{meter},{(n * 7 % 11 - 5) % 360}")
    (folder / "log.csv").write_text("\n".join(lines))
    (folder / "channels.toml").write_text('[channels]\nmeter = { kind = "counter" }\nwind = { kind = "angle" }')
    return folder


@pytest.fixture
async def run(plant, tmp_path):
    async with Assistant.open(ROOT, db=tmp_path / "db" / "threads.db", data=plant, tz="UTC") as assistant:
        yield assistant.run


def exported(turn):
    return list(csv.reader(Path(re.search(r"saved as (.*)", first(turn))[1]).read_text("utf-8").splitlines()))


async def test_an_export_has_the_measure_that_was_asked_for(run):
    assert exported(await run("export", {"of": "meter", "measure": "sum"}))[1:] == [["the whole recording", "2395.0"]]
    assert len(exported(await run("export", {"of": "flow", "measure": "samples"}))) == 1 + 469
    assert len(exported(await run("export", {"of": "meter"}))) == 1 + 468  # less the dropout


def test_a_measure_over_samples_is_of_all_of_them_however_few_are_listed(plant):
    scope, samples = Scope(open_recordings(plant), UTC), Query(of=["flow"], measure=["samples"])
    assert answer(samples, scope, most_listed=10).left_out == 459
    assert answer(samples.as_query(then="min"), scope, most_listed=10).value == 95.5


async def test_reports_and_audits_know_what_befell_a_counter(run):
    assert re.search(r"meter +\| 5 kWh +\| 10495 kWh +\| rose by 2395 kWh", (await run("report")).answer)
    energy = await run("energy_report")
    assert "2395 kWh from meter" in first(energy) and "was reset once" in energy.answer
    assert "1 dropout in meter; 1 reset in meter" in first(await run("audit_data"))
    assert first(await run("list_anomalies", {"of": ["meter", "wind"]})) == "anomalous episodes in meter, wind: 0"


async def test_anomalies_are_listed_and_drawn(run):
    turn = await run("list_anomalies", {"baseline": "2025-05-01 to 2025-05-07", "during": "2025-05-08 to 2025-05-10"})
    assert first(turn) == "anomalous episodes in flow, meter, wind: 1"
    [episode] = turn.contexts["JOB_RESULT"]["list_anomalies"]["episodes"]
    assert (episode["start"], episode["end"]) == ("2025-05-09T08:30:00+00:00", "2025-05-09T10:00:00+00:00")
    assert (episode["channels"], episode["furthest"]) == (["flow"], "95.5 l/min")
    assert "█: anomalous" in turn.answer


async def test_what_changed_gives_the_times_and_values_of_samples(run):
    turn = await run("what_changed", {"at": "2025-05-09 09:03"})
    assert first(turn) == "flow fell to 95.5 l/min (usually 202 l/min) from 2025-05-09 08:30 to 2025-05-09 10:00"
    turn = await run("what_changed", {"at": "2025-05-05 10:00"})
    assert first(turn).startswith("there is no data of any channel between 2025-05-05 08:00 and 2025-05-05 14:00")
    assert "as usual" not in turn.answer and not re.search(r"\bnan\b", turn.answer)


@pytest.mark.parametrize(("data", "is_stepped"), [("on_change", True), ("rate_change", False)])
def test_a_plot_has_no_gap_where_a_query_has_none(data, is_stepped):
    scope = Scope(open_recordings(ROOT / "tests" / "timeseries" / "numbers" / data), UTC)
    (panel,) = panels_of(Query(of=["power"], during=["2025-05-01 12:00 to 2025-05-03 12:00"]), scope)
    points = panel.lines["power"]
    assert not any(math.isnan(value) for _, value in points)
    assert points[0] == (datetime(2025, 5, 1, 12, tzinfo=UTC).timestamp() * 1e6, 50 if is_stepped else 10)
