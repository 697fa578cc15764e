"""What the jobs find and write. Their recipes in docs/jobs.md run as tests too."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import openpyxl
import pytest

from stepwell.results.views import view_of
from stepwell.timeseries.output import plots
from support.answers import first


def saved(turn):
    return Path(first(turn).rpartition("saved as ")[2])


def row_of(turn, name):
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in turn.answer.splitlines() if "|" in line]
    return dict(zip(rows[0], next(row for row in rows if row[0] == name), strict=True))


@pytest.fixture
def site(data):
    (data / "channels.toml").write_text(
        '[channels.flow]\nunit = "l/min"\nlimits = { high = 121 }\n'
        '[shifts.night]\nstart = "20:00"\nend = "04:00"\n[shifts."=day"]\nstart = "04:00"\nend = "20:00"\n'
    )


async def test_a_morning_report_uses_the_sites_shift_and_limits(ask, site):
    turn = await ask("morning report for the night of 3 June")
    assert first(turn).startswith("Morning report for 2023-06-03 20:00 to 2023-06-04 04:00: 1 excursion (in flow)")
    assert (row_of(turn, "flow")["lowest"], row_of(turn, "flow")["highest"]) == ("100 l/min", "123 l/min")
    page = saved(turn).read_text("utf-8")
    assert "3 Jun 2023, 22:00 to 4 Jun 2023, 00:00 (2 h)" in page and "data:image/png;base64" in page


@pytest.mark.parametrize(
    ("request_", "level", "words"),
    [
        ("report for 3 May", "fine", "Every channel stayed within its limits"),
        ("report for 3 June", "alarm", "1 excursion beyond limits"),
        ("report for June", "alarm", "30 excursions beyond limits"),
        ("report for 10 May", "warning", "1 gap in the data"),
        ("report for 30 April to 1 May", "warning", "data for as little as 50% of the time"),
        ("morning report", "alarm", "There is no data for last night"),
    ],
)
async def test_a_report_is_fine_only_if_its_data_is_whole_and_within_limits(
    ask, site, request_, level, words, monkeypatch
):
    monkeypatch.setattr(plots, "find_spec", lambda name: None)
    await ask(request_)
    (report,) = (await ask.assistant.context("t")).get_all_of_type("SAVED_FILE").values()
    view = view_of(report.result)
    assert (view.level, words in view.headline, len(view.events) <= 8) == (level, True, True), view.headline


async def test_too_little_data_is_a_warning_but_a_condition_or_the_future_is_none(ask, data):
    assert "warning: there is data for only 17% of the time" in (await ask("mean flow in 2023")).answer
    assert "warning" not in (await ask("mean power in June when flow is at least 122")).answer
    now = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    (data / "well.csv").write_text(
        "time,depth\n" + "".join(f"{now - timedelta(hours=n)},1\n" for n in range(99, -1, -1))
    )
    during = f"{now - timedelta(days=2):%Y-%m-%d} to {now + timedelta(days=5):%Y-%m-%d}"
    turn = await ask.assistant.run("analyze", {"of": "depth", "during": during})
    assert first(turn) == "mean depth: 1" and "warning" not in turn.answer
    (data / "lab.csv").write_text("time,ph\n" + "".join(f"{now - timedelta(days=4 * n)},7\n" for n in range(9, 0, -1)))
    turn = await ask.assistant.run("report", {"of": ["depth", "ph"], "during": during})
    assert "no data" not in first(turn) and "covers only part" not in turn.answer
    turn = await ask.assistant.run("report", {"of": ["depth", "flow"], "during": during})
    assert "flow has no data" in first(turn)


async def test_energy_so_far_is_set_against_as_much_of_the_range_before(ask, data):
    now = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    hours = (now - timedelta(hours=n) for n in range(300, -1, -1))
    (data / "now.csv").write_text("time,fan (kW)\n" + "".join(f"{hour},2\n" for hour in hours))
    during = f"{now - timedelta(days=2):%Y-%m-%d} to {now + timedelta(days=5):%Y-%m-%d}"
    turn = await ask.assistant.run("energy_report", {"of": "fan", "during": during})
    assert abs(float(re.search(r"\(([-+][\d.]+)% against", first(turn))[1])) < 3 and "warning" not in turn.answer


async def test_an_energy_report_has_real_dates_and_its_text_stays_text(ask, site):
    turn = await ask("energy report for June")
    june, may = 30 * sum(2 * (100 + hour) for hour in range(24)), 31 * sum(2 * hour for hour in range(24)) - 22 - 24
    assert first(turn).startswith(f"energy in June 2023: {june} kWh from kw ({june / may - 1:+.1%} against May 2023)")
    book = openpyxl.load_workbook(saved(turn))
    assert [cell.value for cell in book["Per day"][2]][:3] == [datetime(2023, 6, 1), "kw", june / 30]
    assert {(row[0].value, row[0].data_type) for row in book["Per shift"].iter_rows(2)} == {
        ("night", "s"),
        ("=day", "s"),
    }
    assert '<img alt="energy per day"' in saved(await ask("write a report of this thread")).read_text()


async def test_an_energy_report_says_how_much_of_the_time_had_data(ask):
    assert row_of(await ask("energy report for 10 May"), "May 2023")["had data"] == f"{22 / 24:.1%}"
    assert row_of(await ask("energy report for 10 June"), "June 2023")["change"] == ""  # one day is no month


async def test_an_audit_finds_each_kind_of_fault(ask, data):
    hours = [*range(60), 59, *range(65, 200)]
    value = {**dict.fromkeys(range(20, 30), 7), **dict.fromkeys((100, 120, 140), -9999)}
    lines = [f"{datetime(2023, 1, 1) + timedelta(hours=hour)},{value.get(hour, 50 + hour % 9)}" for hour in hours]
    lines[60] += ".5"
    (data / "plant.csv").write_text("\n".join(["time,level", *lines]))
    (data / "channels.toml").write_text("[channels.level]\nlimits = [10, 100]")
    row = row_of(await ask("audit the data"), "level")
    assert (row["gaps"], row["repeated times"], row["limit breaches"]) == ("1", "1", "4")
    assert row["longest stuck"].startswith("10 samples at 7") and "-9999" in row["likely sentinels"]


async def test_what_changed_names_the_channel_that_moved_and_claims_no_cause(ask):
    turn = await ask("what changed around 03:00 on 7 June")
    assert first(turn).startswith("inlet_temp rose to 70") and "no proof of cause" in turn.answer


async def test_the_answer_to_why_starts_with_the_channel_that_was_asked_about(ask):
    turn = await ask("why did the outlet drop around 03:00 on 7 June")
    assert first(turn).startswith("outlet_temp was as usual; inlet_temp rose")
    assert first(await ask("why did the flow rise around 03:00 on 7 June")).startswith("flow rose to 123")


async def test_what_goes_with_a_channel_finds_its_lag(ask, data):
    noise = [n * n * 7919 % 101 for n in range(300)]
    rows = [f"{datetime(2023, 1, 1) + timedelta(hours=n)},{noise[n]},{noise[n - 2]},{n % 2}" for n in range(2, 300)]
    (data / "plant.csv").write_text("\n".join(["time,flow,echo,other", *rows]))
    turn = await ask("what goes with the flow")
    assert "echo (1.0, 2 h later)" in first(turn) and "no proof of cause" in turn.answer


async def test_a_note_defines_a_limit_or_a_condition_for_its_thread_only(ask):
    await ask("remember that the flow limit is 121")
    assert first(await ask("how long was the flow above the limit")).endswith(": 60 h")
    await ask("remember that busy means power above 240")
    assert first(await ask("minimum flow when busy")).endswith(": 121 l/min")
    assert (await ask.assistant.ask("how long was the flow above the limit", "other")).status == "needs_input"


async def test_each_suggested_request_is_answered(ask):
    suggested = [line[2:] for line in (await ask("what can you do?")).answer.splitlines() if line.startswith("- ")]
    assert len(suggested) > 4 and any("flow" in request for request in suggested)
    for number, request in enumerate(suggested):
        assert (await ask.assistant.ask(request, f"t{number}")).status == "answered", request
