import csv
import re
import sys
from datetime import UTC
from pathlib import Path

import pytest

from stepwell.settings import Settings
from stepwell.timeseries import Series, open_recordings
from stepwell.timeseries.output.saving import save_bytes


def saved(turn):
    assert turn.status == "answered", turn.answer
    return Path(re.search(r"saved as (.*)", turn.answer)[1])


async def test_a_plot_is_drawn_in_text_and_saved_as_a_png(ask):
    pytest.importorskip("matplotlib")
    turn = await ask("Plot the inlet temperature in June")
    assert saved(turn).read_bytes().startswith(b"\x89PNG")
    assert re.search(r"70 ┤ +[⠀-⣿]", turn.answer)


async def test_draw_is_an_order_to_plot_or_a_word_for_power(ask):
    assert (await ask("Draw the kw on 3 May")).answer.startswith("plot of kw")
    assert (await ask("What was the mean power draw on 3 May?")).answer.startswith("mean kw")


async def test_without_matplotlib_the_plot_is_still_drawn_and_names_the_extra(ask, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    answer = (await ask("Plot the flow")).answer
    assert 'pip install ".[plot]"' in answer
    assert "┤" in answer


def test_files_go_beside_a_database_that_does_not_exist_yet(tmp_path):
    settings = Settings(project=tmp_path, db=str(tmp_path / "new" / "threads.db"))
    assert save_bytes(settings, "a.html", b"a") == tmp_path / "new" / "files" / "a.html"


async def test_an_export_reads_back_as_the_same_samples(ask, data):
    path = saved(await ask("Export the flow and power for 10 May to day.csv"))
    assert path.read_text().splitlines()[:2] == ["time,flow (l/min),kw (kW)", "2023-05-10 00:00:00+02:00,0.0,0.0"]
    again = Series(open_recordings(path).channel("flow"), UTC)
    assert [value for _, value in again.samples()] == [hour for hour in range(24) if hour not in (11, 12)]
    assert saved(await ask("Export the flow to day.csv")).name == "day-2.csv"
    assert {file.name for file in data.iterdir()} == {"plant.csv", "channels.toml"}


async def test_an_export_can_hold_a_measure_per_period(ask):
    rows = saved(await ask("export the monthly maximum flow")).read_text().splitlines()
    assert rows[1:] == ["2023-05-01 00:00:00+02:00,23.0", "2023-06-01 00:00:00+02:00,123.0"]


async def test_a_file_name_cannot_leave_the_folder(ask, tmp_path):
    assert saved(await ask("export the flow to ../../out.csv")) == tmp_path / "files/out.csv"


async def test_names_from_a_file_stay_text(ask, data):
    name = '=1+1 <img src=x> "torque" $\\x$'
    with (data / "motor.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["time", name], ["2023-05-01", 1], ["2023-05-02", 3]])
    heading = next(csv.reader(saved(await ask("export the torque")).read_text().splitlines()))
    assert heading == ["time", f"'{name}"]
    assert (await ask("plot it")).status == "answered"
    page = saved(await ask("Write a report")).read_text()
    assert "&lt;img src=x&gt;" in page
    assert "<img src=x>" not in page


async def test_a_report_holds_the_plots_and_traces_each_number_to_its_file(ask):
    pytest.importorskip("matplotlib")
    for request in ("Plot the flow in May", "What was the mean?"):
        await ask(request)
    page = saved(await ask("Write a report of this thread")).read_text()
    _, plot, mean = page.split("<section>")
    assert 'src="data:image/png;base64,' in plot
    assert all(text in mean for text in ("mean flow", ">11.5<", "plant.csv", "May 2023", "742 of flow"))
    assert not re.search(r"https?://|<script", page)


async def test_an_export_of_it_keeps_the_measure_per_period(ask):
    await ask("daily mean flow in June")
    assert (await ask("plot it")).answer.startswith("plot of mean flow by day")
    assert (await ask("export it to days.csv")).answer.startswith("30 rows of mean flow by day")
    assert (await ask("export the raw samples")).answer.startswith("720 rows of flow")
    await ask("daily mean flow in June")
    assert (await ask("export the flow")).answer.startswith("720 rows of flow")
