"""Files as loggers write them, asked about through the bundled application."""

import json
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from stepwell import Assistant
from stepwell.timeseries import open_recordings, run_query
from support.answers import first
from support.forked import run_forked

ROOT, EXPORTS = Path(__file__).parents[2], Path(__file__).parent / "exports"
CASES = [json.loads(line) for line in (EXPORTS / "cases.jsonl").read_text("utf-8").splitlines()]


@pytest.fixture
def opened(tmp_path):
    return lambda data: Assistant.open(ROOT, db=tmp_path / "db" / "threads.db", data=data, tz="UTC")


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def rows(first, count, value=lambda n: n % 7):
    return "".join(f"{datetime(2024, 1, 1) + timedelta(minutes=n)},{value(n)}\n" for n in range(first, first + count))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['file']}: {case['ask']}")
async def test_each_case_gets_its_value_or_a_question_that_names_the_cause(opened, case):
    async with opened(EXPORTS / case["file"]) as assistant:
        turn = await assistant.ask(case["ask"])
    if turn.status != "answered":
        assert case.get("or_names", "\0") in turn.answer
        return
    given = [pytest.approx(float(one), abs=6e-4) for one in re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?", first(turn))]
    assert all(one in given for one in case["expected"]) and not any(one in given for one in case["not"])


async def test_replies_about_a_file_are_taken_one_after_another_and_kept_outside_its_folder(opened, data):
    values = [5, 6, -9999, 7, -9999, 5, 6, 7]
    (data / "pit.csv").write_text("time,depth\n" + "".join(f"03/04/2024 0{n}:00,{v}\n" for n, v in enumerate(values)))
    async with opened(data) as assistant:
        assert "month first" in (await assistant.ask("mean depth", "t")).answer
        assert "-9999" in (await assistant.ask("month first", "t")).answer
        turn = await assistant.ask("no reading", "t")
        assert first(turn) == "mean depth: 6" and "day_first = false" in turn.answer
    async with opened(data) as assistant:
        assert first(await assistant.ask("maximum depth on 4 March 2024")) == "maximum depth: 7"
    assert [file.name for file in data.iterdir()] == ["pit.csv"]


async def test_inspect_data_shows_the_reading_and_a_refused_file_is_named_where_it_may_matter(opened, data):
    shutil.copy(EXPORTS / "field" / "mast_Table1.dat", data)
    (data / "boiler.csv").write_bytes("日時,蒸気(℃),降水量\n2024-01-01,1,2\n".encode("cp932"))
    async with opened(data) as assistant:
        shown = (await assistant.run("inspect_data")).answer
        assert all(part in shown for part in ("1 file read, and 1 not", "TOA5", "first rows of", "encoding = "))
        assert "encoding = " in (await assistant.ask("mean steam")).answer


async def test_jobs_and_saved_files_name_a_part_that_cannot_be_read(opened, data):
    for day in (1, 2):
        (data / f"log-2024-01-0{day}.csv").write_text("time,flow\n" + rows(1440 * (day - 1), 100))
    (data / "log-2024-01-03.csv").write_bytes(b"%PDF-1.4\n")
    async with opened(data) as assistant:
        for text in ("export flow", "list anomalies in flow"):
            assert "log-2024-01-03.csv" in (await assistant.ask(text)).answer


HOURS = [f"{hour:02}:00" for hour in range(1, 25)]
MORE = {
    "flags in braces": ("time,status,value\n2024-01-01 00:00,{ok},5\n2024-01-01 01:00,{fault},0\n", {}, 5),
    "a and p": ("Date\tTime\tlevel\n3/14/24\t1:00 a\t1\n3/14/24\t1:00 p\t3\n", {"where": "hours(12:00, 14:00)"}, 3),
    "padded signs": ("time,level\n2024-01-01 00:00,+  1.5\n2024-01-01 01:00,-  2.5\n", {}, -0.5),
    "elapsed days": ("Elapsed time,level\n0:00:00,1\n50:00:00,2\n100:00:00,6\n", {}, 3),
    "ISO periods": (
        "period;level\n2024-01-01T00:00/2024-01-01T01:00;1\n2024-01-01T01:00/2024-01-01T02:00;2\n",
        {},
        1.5,
    ),
    "definitions above": (
        "# HH = hour (UT, 1 to 24), see note\n# STN,YYYYMMDD,HH,level\n#\n7,20240101,23,1\n7,20240101,24,3\n"
        "7,20240102,1,5\n",
        {"of": "level", "during": "2 January 2024"},
        4,
    ),
    "a row a day": (
        f"Date,{','.join(HOURS)},Total\n2024-01-01,{'1,' * 24}24\n2024-01-02,{'2,' * 24}48\n",
        {"measure": "sum", "during": "2 January 2024"},
        48,
    ),
    "a register rolls over": (
        "time,register [kWh]\n" + rows(0, 12, lambda n: (99_980 + 3 * n) % 100_000),
        {"measure": "sum"},
        33,
    ),
}


@pytest.mark.parametrize(("text", "query", "value"), MORE.values(), ids=MORE)
def test_more_layouts(data, text, query, value):
    (data / "level.csv").write_text(text)
    of = open_recordings(data).channels[-1].name
    assert run_query({"of": of, **query}, data, tz="UTC").value == value


def test_rows_that_are_there_twice_count_once(data):
    (data / "a.csv").write_text("time,rain\n" + rows(0, 30) + rows(10, 10))
    result = run_query({"of": "rain", "measure": "sum"}, data, tz="UTC")
    assert result.value == sum(n % 7 for n in range(30)) and "10 rows twice or more" in result.notes[0]


def test_a_meter_that_was_recognised_says_so_and_can_be_turned_off(data):
    readings = [1000 + n * n for n in range(12)]
    (data / "a.csv").write_text("time,energy [kWh]\n" + rows(0, 12, readings.__getitem__))
    result = run_query({"of": "energy", "measure": "sum"}, data, tz="UTC")
    assert result.value == 121 and 'kind = ""' in result.notes[0]
    (data / "channels.toml").write_text('[channels.energy]\nkind = ""\n')
    assert run_query({"of": "energy", "measure": "sum"}, data, tz="UTC").value == sum(readings)


@pytest.mark.parametrize("heading", ["Precip. Accum.", "rain total"])
def test_rain_that_accumulates_in_inches_is_a_meter(data, heading):
    (data / "a.csv").write_text(f"time,{heading}\n" + rows(0, 30, lambda n: f"{n * n // 9 / 100} in"))
    assert run_query({"of": f"`{heading}`", "measure": "sum"}, data, tz="UTC").value == pytest.approx(0.93)


def test_a_rising_pressure_is_no_meter_whatever_its_name(data):
    (data / "a.csv").write_text("time,accumulator [bar]\n" + rows(0, 12, lambda n: 100 + n * n))
    assert run_query({"of": "accumulator", "measure": "sum"}, data, tz="UTC").value == 1706


def test_the_header_is_found_under_wider_rows_of_metadata(data):
    above = "Source,Site,City,State,Country,Height,Zone,Model,Version\nlab,7,a,b,c,120,1,x,3\n"
    readings = "".join(f"2017,1,{day},{day * 2},,,,,\n" for day in range(1, 10))
    (data / "a.csv").write_text(f"{above}Year,Month,Day,wind,,,,,\n{readings}")
    assert run_query({"of": "wind", "measure": "mean"}, data, tz="UTC").value == 10


async def test_a_whole_name_with_signs_and_numbers_is_that_channel(opened, data):
    headings = "time,Temperature @ 2m,Temperature @ 50m,Import T1 kWh\n"
    (data / "a.csv").write_text(headings + rows(0, 5, lambda n: f"{n},{n + 10},{(n + 3) % 5}"))
    async with opened(data) as assistant:
        asked = ("mean temperature @ 50m?", "mean `Temperature @ 2m`", "mean Import T1 kWh")
        assert [first(await assistant.ask(text)).split(": ")[-1] for text in asked] == ["12", "2", "2 kWh"]


async def test_numbered_files_are_one_recording_unless_they_overlap(opened, data):
    for number, start in ((1, 0), (2, 10)):
        (data / f"run_{number}.csv").write_text("time,torque\n" + rows(start, 10, lambda n: n))
    async with opened(data) as assistant:
        asked = ("mean torque", "mean run_1/torque", "mean torque of run_2")
        assert [first(await assistant.ask(text)).split()[-1] for text in asked] == ["9.5", "4.5", "14.5"]
        (data / "run_3.csv").write_text("time,torque\n" + rows(0, 20))
        assert (await assistant.ask("mean torque")).status == "needs_input"


def test_several_processes_ask_at_once_about_a_file_that_grows(data):
    (file := data / "log.csv").write_text("time,flow\n" + rows(0, 60_000))
    program = f"""
from stepwell.timeseries import run_query
for _ in range(4):
    print(run_query({{"of": "flow", "measure": "max"}}, {str(file)!r}, tz="UTC").value)
"""
    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(run_forked, ["-c", program]) for _ in range(4)]
        count = 60_000
        while not all(run.done() for run in runs):
            with file.open("a") as end:
                end.write(rows(count, 1))
            count += 1
            time.sleep(0.02)
    assert [(run.result().returncode, run.result().stdout) for run in runs] == [(0, "6.0\n" * 4)] * 4
    assert run_query({"of": "flow", "measure": "count"}, file, tz="UTC").value == count


def test_an_export_that_fails_leaves_no_file(data, tmp_path):
    (data / "a.csv").write_text("time,flow\n" + rows(0, 2000))
    limited = "import resource as r, stepwell.cli as cli; r.setrlimit(r.RLIMIT_FSIZE, (20_000, 20_000)); cli.main()"
    command = ["run", "export", "of=flow", "--data", data, "--db", ":memory:", "--project", ROOT]
    run_query({"of": "flow"}, data, tz="UTC")  # so that only the export has anything large to write
    done = run_forked(["-c", limited, *command])
    assert done.returncode == 1 and "too large" in done.stdout.lower(), done.stdout + done.stderr
    assert [file.name for file in (tmp_path / "user-data/stepwell/files").iterdir()] == [".stepwell-files"]
