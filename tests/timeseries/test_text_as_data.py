"""States, batches and events, against plain loops over what a made-up plant did."""

import csv
import math
import random
import statistics
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from itertools import groupby, pairwise
from pathlib import Path

import duckdb
import pytest

from stepwell import Assistant
from stepwell.timeseries import Query, QueryError, open_recordings, run_query
from stepwell.timeseries.analysis.limits import chosen_channels
from stepwell.timeseries.capabilities.guidance import guidance_for
from stepwell.timeseries.english.reader import read
from stepwell.timeseries.output import plots
from stepwell.timeseries.output.answers import first_line
from stepwell.timeseries.output.exports import export
from stepwell.timeseries.output.panels import panels_of
from stepwell.timeseries.output.query_results import result_for
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.query.earlier import Earlier
from stepwell.timeseries.query.formulas import parse, written
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources import text
from support.answers import first

START = datetime(2026, 3, 2, 20, tzinfo=UTC)
SHIFTS = '[shifts.day]\nstart = "06:00"\nend = "18:00"\n[shifts.night]\nstart = "18:00"\nend = "06:00"\n'
ODD = ["=1+1", 'it\'s "x"; DROP TABLE t; --', "<b>$x^$</b>"]


class Plant:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def write(self, name, header, rows):
        """Each row starts with its minute."""
        with (self.folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header.split(","), *([clock(at), *rest] for at, *rest in rows)])

    def settle(self, settings):
        (self.folder / "channels.toml").write_text(settings)

    def __call__(self, **query):
        return run_query(query, self.folder, tz="UTC")

    def groups(self, **query):
        return {tuple(row.groups) or row.group: row.value for row in self(**query).rows if row.value}

    @property
    def scope(self):
        return Scope(open_recordings(self.folder), UTC)


@pytest.fixture
def plant(tmp_path):
    return Plant(tmp_path / "plant")


def clock(minute):
    return f"{START + timedelta(minutes=minute):%Y-%m-%d %H:%M}"


def totals(pairs, of=sum):
    found = defaultdict(list)
    for key, value in pairs:
        found[key].append(value)
    return pytest.approx({key: of(values) for key, values in found.items()})


def line(seed):
    """A row each ten minutes, but for two gaps: the minute, the state, the reason and the power."""
    chance, rows, state, reason = random.Random(seed), [], "RUN", ""
    for at in (at for at in range(0, 4000, 10) if not (900 < at < 1300 or 2500 < at < 2540)):
        if chance.random() < 0.2:
            state = chance.choice(["RUN", "DOWN", "IDLE"])
            reason = chance.choice(["Jam", "Label jam", "No bottles"]) if state == "DOWN" else ""
        rows.append((at, state, reason, round(chance.uniform(1, 50), 1)))
    return rows


@pytest.mark.parametrize("seed", range(3))
def test_a_state_holds_until_the_next_row_and_its_numbers_do_not(plant, seed):
    plant.write("line.csv", "time,state,reason,kw", rows := line(seed))
    plant.settle(SHIFTS)
    held = [(row, after - row[0]) for row, after in zip(rows, [*(row[0] for row in rows[1:]), 4000], strict=True)]
    down = {"where": 'state == "down"', "per": "reason"}
    assert plant.groups(**down, measure="duration", unit="min") == totals((r[2], n) for r, n in held if r[2])
    assert plant.groups(of="kw", measure="integral", per="state") == totals((r[1], r[3] / 6) for r in rows)
    assert plant.groups(of="kw", per="state") == totals(((r[1], r[3]) for r in rows), statistics.fmean)
    assert plant.groups(measure="share", per="state") == totals((r[1], n / 40) for r, n in held)
    stops = [(reason, next(run)[0]) for reason, run in groupby(rows, lambda row: row[2]) if reason]
    assert plant.groups(**down, measure="episodes") == Counter(reason for reason, _ in stops)
    starts = [next(run)[0] for state, run in groupby(rows, lambda row: row[1]) if state == "DOWN"]
    between = statistics.fmean(b - a for a, b in pairwise(starts))
    assert plant(where=down["where"], measure="time_between", unit="min").value == pytest.approx(between)
    for where, holds in {
        'contains(reason, "JAM")': lambda row: "am" in row[2],
        'state in ("run", "Idle")': lambda row: row[1] != "DOWN",
        'state not in ["RUN"]': lambda row: row[1] != "RUN",
        'reason != "Jam"': lambda row: row[2] not in ("", "Jam"),
        "missing(reason)": lambda row: not row[2],
    }.items():
        minutes = sum(length for row, length in held if holds(row))
        assert plant(where=where, measure="duration", unit="min").value == pytest.approx(minutes), where
        assert parse(written(parse(where))) == parse(where)
    by_minute = [(row[1], at) for row, length in held for at in range(row[0], row[0] + length)]
    assert plant.groups(measure="duration", per=["day", "state"], unit="min") == totals(
        ((clock(at)[:10], state), 1) for state, at in by_minute
    )
    assert plant.groups(of="kw", measure="integral", per=["day", "shift"]) == totals(
        ((clock(at)[:10], "day" if "06" <= clock(at)[11:13] < "18" else "night"), kw / 6) for at, _, _, kw in rows
    )
    in_the_gap = plant(of="state", measure="last", during=f"{clock(1000)} to {clock(1100)}")
    assert in_the_gap.rows[0].text == next(row[1] for row in rows if row[0] == 900)


@pytest.mark.parametrize("seed", range(2))
def test_lines_capability_and_latches_follow_their_definitions(plant, seed):
    chance = random.Random(seed)
    xs = [round(chance.uniform(0, 10), 1) for _ in range(200)]
    ys = [round(3 * x + chance.gauss(20, 4), 2) for x in xs]
    plant.write("rig.csv", "time,x,out", zip(range(200), xs, ys, strict=True))
    plant.settle("[channels.out]\nlimits = [0, 90]\n[channels.x]\nlimits = { high = 12 }")
    fit, mean = statistics.linear_regression(xs, ys), statistics.fmean(ys)
    assert [row.value for row in plant(of="out", against="x").rows] == pytest.approx(
        [*fit, statistics.correlation(xs, ys) ** 2]
    )
    within = statistics.fmean(abs(b - a) for a, b in pairwise(ys)) / 1.128
    assert [row.value for row in plant(of="out", measure=["cpk", "ppk", "rms", "distinct"]).rows] == pytest.approx(
        [mean / 3 / within, mean / 3 / statistics.stdev(ys), math.hypot(*ys) / 200**0.5, len(set(ys))]
    )
    assert plant(of="x", measure="ppk").value == pytest.approx((12 - statistics.fmean(xs)) / 3 / statistics.stdev(xs))
    latched = [False]
    for x in xs:
        latched.append(x > 9.5 or (latched[-1] and x >= 0.5))
    for start in (0, 60, 130):  # what was set before the range is still set in it
        found = plant(where="latched(x > 9.5, x < 0.5)", measure="count", during=f"since {clock(start)}")
        assert found.value == sum(latched[1 + start :])


def test_the_rate_of_a_channel_with_no_unit_is_per_hour(plant):
    plant.write("tank.csv", "time,level", [(0, 0), (30, 30), (60, 90), (90, 100)])
    assert [(row.value, row.unit) for row in plant(of="rate(level)", measure="max").rows] == [(120, "per hour")]
    assert plant(of="rate(level)", measure="max", unit="per minute").value == pytest.approx(2)
    assert plant(where="rate(level) > 1.5 cm/min", measure="count").value == 1


@pytest.mark.parametrize("seed", range(2))
def test_an_alarm_lasts_until_the_next_row_of_its_own_tag(plant, seed):
    chance, spans = random.Random(seed), []
    for tag in ("FAL-1", "TAH-2", "XA-3"):
        times = sorted(chance.sample(range(3000), 2 * chance.randint(10, 30)))
        spans += [(tag, start, end) for start, end in zip(times[::2], times[1::2], strict=True)]
    rows = sorted((at, tag, event, 2) for tag, *ends in spans for at, event in zip(ends, ("ALARM", "RTN"), strict=True))
    plant.write("alarms.csv", "time,tag,event,priority", rows)
    plant.write("unit.csv", "time,mode,kw", [(at, "ab"[at >= 1500], 5) for at in range(0, 3010, 10)])
    alarms = {"where": 'event == "ALARM"', "per": "tag"}
    assert plant.groups(**alarms, measure="count") == Counter(tag for tag, _, _ in spans)
    assert plant.groups(**alarms, measure="episodes") == Counter(tag for tag, _, _ in spans)
    assert plant.groups(**alarms, measure="duration", unit="min") == totals((tag, b - a) for tag, a, b in spans)
    assert plant.groups(**alarms | {"per": ["day", "tag"]}, measure="duration", unit="min") == totals(
        ((clock(at)[:10], tag), 1) for tag, start, end in spans for at in range(start, end)
    )
    assert plant.groups(**alarms | {"per": "mode"}, measure="count") == Counter("ab"[a >= 1500] for _, a, _ in spans)
    with pytest.raises(QueryError, match="overlap"):
        plant(of="kw", where='tag == "XA-3" and event == "ALARM"')


def test_rare_events_are_not_taken_for_daily_samples(plant):
    plant.write("trips.csv", "time,cause", [(at, "Surge") for at in (0, 3000, 3100, 9000, 14000)])
    result = plant(where='cause == "Surge"', measure="count")
    assert (result.value, result.in_days) == (5, False)


def test_an_event_with_an_end_lasts_until_then_across_a_change_of_the_clocks(plant):
    (plant.folder / "stops.csv").write_text(
        "start,end,reason\n2026-03-29 01:30,2026-03-29 03:30,Jam\n2026-03-29 01:40,2026-03-29 01:45,Door\n"
        "2026-03-29 08:00,2026-03-29 08:20,jam\n"
    )
    result = run_query(
        {"per": "reason", "measure": ["duration", "count"], "unit": "min"}, plant.folder, tz="Europe/Paris"
    )
    assert [(row.group, round(row.value)) for row in result.rows] == [("Jam", 80), ("Door", 5), ("Jam", 2), ("Door", 1)]


@pytest.mark.parametrize(
    ("names", "minute", "is_a_state"),
    [
        (lambda n: f"B{n // 20}", lambda n: n, True),
        (lambda n: 2600 + n // 20, lambda n: n, True),
        (lambda n: f"B{n % 3}", lambda n: n, False),
        (lambda n: f"B{n % 3}", lambda n: n // 3, False),
        (lambda n: f"B{n // 20}", lambda n: n % 20, False),
    ],
    ids=["in blocks", "numbered", "alternating", "sharing times", "one after another over the same times"],
)
def test_a_column_names_series_only_where_they_alternate_or_share_times(plant, names, minute, is_a_state):
    plant.write("reactor.csv", "time,batch_id,temp", [(minute(n), names(n), n) for n in range(60)])
    assert len(open_recordings(plant.folder).channels) == (1 if is_a_state else 3)
    if is_a_state:
        assert plant.groups(of="temp", measure="max", per="batch_id") == {str(names(n)): n for n in (19, 39, 59)}


def test_each_series_of_a_table_has_its_own_text(plant):
    rows = [
        (at, name, "AUTO" if at < limit else "MAN", at) for at in range(30) for name, limit in (("a", 5), ("b", 20))
    ]
    plant.write("loops.csv", "time,device,mode,flow", rows)
    assert [row.value for row in plant(of=["a flow", "b flow"], measure="max", where='mode == "AUTO"').rows] == [4, 19]


def test_a_laboratory_result_is_joined_by_the_batch_and_not_by_time(plant):
    rows = [
        (at, f"B{at // 30}", "HEAT" if at % 30 < 5 + at // 30 else "REACT", at % 30 + at // 30) for at in range(120)
    ]
    plant.write("reactor.csv", "time,batch_id,phase,temp", rows)
    plant.write("lab.csv", "time,batch_id,purity", [(70, "b1", 91), (95, "B0", 90), (400, "B2", 72)])
    formulas = ['duration(phase == "HEAT")[min]', 'max(only(temp, phase == "HEAT"))', "last(purity)"]
    table = defaultdict(list)
    for row in plant(of=formulas, per="batch_id").rows:
        table[row.group].append(round(row.value))
    assert table == {"B0": [5, 4, 90], "B1": [6, 6, 91], "B2": [7, 8, 72], "B3": [8, 10]}
    assert plant.groups(of="temp", measure="max", where="purity < 80", per="batch_id") == {"B2": 31}
    assert plant(of="temp", measure="count", where="lookup(purity, batch_id) > 80").value == 60
    assert plant(of="max(temp, batch_id)", measure="min").value == 29
    with pytest.raises(QueryError, match="joined by an id"):
        plant(of="purity", measure="sum", where='phase == "HEAT"', per="batch_id")


def test_wildcards_pair_up_like_equipment(plant):
    names = "time,AHU1_T,AHU1_T_SP,AHU2_T_SP,AHU2_T,AHU3_T,a,b,a_b"
    plant.write("bms.csv", names, [(at, 13 + at, 13, 10, 20 - 4 * at, 0, 2, 3, 7) for at in range(5)])

    def members(**query):
        return {row.member: row.value for row in plant(**query).rows}

    assert members(of="AHU*_T - AHU*_T_SP") == {"AHU1": 2, "AHU2": 2}
    assert members(of="AHU*_T", measure="min", where="AHU*_T > AHU*_T_SP") == {"AHU1": 14, "AHU2": 12}
    assert members(measure="count", where="AHU*_T > AHU*_T_SP") == {"AHU1": 4, "AHU2": 3}
    assert members(of="max(AHU*_T)", where="AHU*_T < AHU*_T_SP + 2") == {"AHU1": 14, "AHU2": 8}
    assert members(of="a", measure="count", where="AHU*_T > AHU*_T_SP") == {"AHU1": 4, "AHU2": 3}
    assert "left out AHU3" in plant(of="AHU*_T - AHU*_T_SP").notes[0]
    assert plant(of="a*b").value == 6


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"where": 'state == "DWN"'}, 'never "DWN". The nearest is "DOWN"'),
        ({"where": 'state > "DOWN"'}, "Text has no order. List the values"),
        ({"where": "state > 3"}, "Text has `==`"),
        ({"where": "state"}, "is text, and no condition"),
        ({"where": 'kw == "DOWN"'}, "holds numbers"),
        ({"of": "state", "measure": "max"}, "Text has no max"),
        ({"of": "state + 1"}, "cannot be calculated with"),
        ({"of": "diff(state)"}, "Text has no change"),
        ({"of": "kw", "against": "state"}, "Text has no"),
        ({"of": "kw", "measure": "cpk"}, "has no limits"),
        ({"of": "kw", "measure": "mean", "against": "kw"}, "In `against`"),
        ({"of": "kw", "per": ["day", "hour"]}, "only one can be a period"),
    ],
)
def test_what_makes_no_sense_is_refused(plant, query, message):
    plant.write("line.csv", "time,state,reason,kw", line(0))
    with pytest.raises(QueryError) as refusal:
        plant(**query)
    assert message in str(refusal.value)


def test_too_many_different_texts_spoil_only_their_own_channel(plant):
    plant.write("parts.csv", "time,part,grams", [(at, f"p{at}", 5) for at in range(text.MOST_TEXTS + 1)])
    with pytest.raises(RecordingError, match="more than 50,000 different values"):
        plant(of="grams", per="part")
    assert plant(of="grams").value == 5


def test_one_grouping_stays_a_text_in_json():
    assert Query(per=["day"]).given() == Query(per="day").given() == {"per": "day"}
    assert Query.model_validate_json(Query(per=["day", "sku"]).model_dump_json()).per == ["day", "sku"]
    with pytest.raises(ValueError, match="two groupings at most"):
        Query(per=["day", "sku", "shift"])


def test_text_stays_text_in_sql_exports_and_plots(plant, tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    plant.write("log.csv", "time,label,kw", [(at, ODD[at // 10], at) for at in range(30)])
    assert plant(of="kw", measure="min", where="label == '" + ODD[1].replace("'", "''") + "'").value == 10
    for query in (Query(of=["label", "kw"]), Query(of="kw", per="label"), Query(of="kw", per=["hour", "label"])):
        export(query, plant.scope, tmp_path / "out.csv", as_workbook=False)
        with (tmp_path / "out.csv").open(encoding="utf-8") as file:
            assert {cell for row in csv.reader(file) for cell in row} > {f"'{ODD[0]}", *ODD[1:]}
        export(query, plant.scope, tmp_path / "out.xlsx", as_workbook=True)
        cells = [cell for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active for cell in row]
        assert {cell.value for cell in cells if cell.data_type == "s"} > set(ODD)
    _, strip = panels = panels_of(Query(of=["label", "kw"]), plant.scope)
    assert [(name, (end - start) / 60e6) for start, end, name in strip.states] == [(name, 10) for name in ODD]
    assert "█" * 21 + "░" * 21 in plots.as_text(panels) and f"label: █ {ODD[0]}" in plots.as_text(panels)
    assert plots.as_png(panels).startswith(b"\x89PNG")  # as mathematics, the last would not parse


def test_a_model_is_told_the_values(plant):
    plant.write(
        "line.csv", "time,state,lot,kw", [(at, ["RUN", "DOWN"][at % 9 > 6], f"L{at // 3}", 1) for at in range(90)]
    )
    told = {
        one["channel"]: one
        for one in guidance_for("", plant.scope, Earlier())
        if "channel" in one and isinstance(one, dict)
    }
    assert told["state"]["values"] == '"RUN", "DOWN"'
    assert told["lot"]["values"] == '"L0", "L1", "L2", "L3", … "L28", "L29" (30 in all)'


async def test_a_follow_up_keeps_the_line_and_both_groupings(plant, tmp_path):
    plant.write(
        "line.csv", "time,sku,x,kw", [(at, "ab"[at // 240 % 2], at % 7, 3 * (at % 7)) for at in range(0, 2000, 10)]
    )
    root = Path(__file__).parents[2]
    async with Assistant.open(root, db=tmp_path / "db", data=plant.folder, tz="UTC") as assistant:
        await assistant.run("analyze", {"of": "kw", "against": "x", "measure": "slope", "per": ["day", "sku"]}, "t")
        answer = first(await assistant.ask("and on 3 March 2026?", "t"))
    assert answer.startswith("slope of kw against x by day and by sku: 3 kW per unit (2026-03-03, b), 3 kW")


def test_rows_with_no_state_are_said_to_be_in_no_group(plant):
    rows = [(at, "DOWN" if 10 <= at < 30 else "RUN", "Jam" * (10 <= at < 15), at % 7) for at in range(60)]
    plant.write("line.csv", "time,state,reason,speed", rows)
    found = plant(measure="duration", where='state == "DOWN"', per="reason", unit="min")
    assert [row.value for row in found.rows] == [5]
    assert found.notes == ["the groups leave out 15 rows with no reason"]
    assert panels_of(found.query, plant.scope, "pareto")[0].remarks == found.notes
    assert not plant(measure="duration", per="state").notes


def test_a_text_that_holds_through_a_gap_is_noted(plant):
    plant.write("line.csv", "time,state,speed", [(at, "RUN", at % 7) for at in (*range(30), *range(89, 120))])
    assert plant(per="state").notes == ["line.csv has gaps of up to 1 h; a text is taken to hold through them"]


@pytest.mark.parametrize("table", ["channels.mode", 'files."line.csv"'])
def test_a_text_that_is_written_only_when_it_changes_is_asked_about_and_then_holds(plant, table):
    changes = {0: "RUN", 20: "STOP", 25: "RUN", 60: "STOP", 70: "RUN"}
    plant.write("line.csv", "time,mode,speed", [(at, changes.get(at, ""), at % 7) for at in range(100)])
    with pytest.raises(RecordingError, match="only when it changes"):
        plant(per="mode")
    plant.settle(f"[{table}]\nchange_only = true\n")
    assert plant.groups(per="mode", unit="min") == pytest.approx({"RUN": 85, "STOP": 15})
    assert plant.groups(of="speed", measure="count", per="mode") == {"RUN": 85, "STOP": 15}


def test_what_a_log_is_about_is_found_whatever_its_heading(plant):
    events = [(0, "A", "in"), (1, "B", "in"), (4, "A", "out"), (9, "B", "out"), (20, "A", "in"), (27, "A", "out")]
    plant.write("log.csv", "time,Messstelle,Action,Value", [(*one, 2.5 * one[0] + 1) for one in events])
    stood = plant.groups(measure="duration", where='Action == "in"', per="Messstelle", unit="min")
    assert stood == pytest.approx({"A": 11, "B": 8})
    assert plant.groups(per="Action", unit="min")["in"] == pytest.approx(19)


def test_a_log_may_give_the_times_raised_and_cleared(plant):
    plant.write("log.csv", "Raised,Cleared,tag", [(0, clock(3), "A"), (1, clock(9), "B"), (20, "", "C")])
    assert plant.groups(measure="duration", per="tag", unit="min") == pytest.approx({"A": 3, "B": 8})


def test_a_job_refuses_a_text_that_is_named_but_not_one_that_a_wildcard_fits(plant):
    plant.write("line.csv", "time,a_state,a_kw", [(at, "ab"[at % 5 > 2], at) for at in range(30)])
    assert [one.name for one in chosen_channels(plant.scope, ["a_*"])] == ["a_kw"]
    with pytest.raises(QueryError, match="`a_state` holds text"):
        chosen_channels(plant.scope, ["a_kw", "a_state"])
    with pytest.raises(QueryError, match="`a_state` holds text"):
        panels_of(Query(of=["a_state"], per="hour"), plant.scope)


@pytest.mark.parametrize("numbers", [2, 9])
def test_text_in_parquet_gives_what_it_does_in_csv(tmp_path, numbers):
    """With few numbers they are read from the text's copy, and with many from the file itself."""
    rows = f"""SELECT TIMESTAMP '2026-03-02' + to_minutes(n + 30 * (n // 100)) AS time,
        {", ".join(f"nullif(n * {at + 3} % 17, 5) / 2 AS kw{at}" for at in range(numbers))},
        ['RUN', 'DOWN', ' run', NULL, 'IDLE'][n // 7 % 5 + 1] AS state, ['A', 'B', 'C'][n // 40 % 3 + 1] AS product
        FROM (FROM range(300) UNION ALL SELECT 50) AS numbers(n) ORDER BY n"""
    files = [tmp_path / "plant.csv", tmp_path / "plant.parquet"]
    for file in files:
        duckdb.sql(f"COPY ({rows}) TO '{file}'")
    for query in (
        {"of": "kw1", "measure": "mean", "per": "state"},
        {"of": "kw0 + kw1", "measure": "max", "per": "product", "where": 'state == "RUN"'},
        {"where": "kw0 > 3", "measure": "duration", "per": "state", "during": "2026-03-02 01:00 to 2026-03-02 04:00"},
    ):
        expected, found = ({row.group: row.value for row in run_query(query, file, tz="UTC").rows} for file in files)
        assert len(found) == 3
        assert found == pytest.approx(expected)


def test_a_state_that_is_named_in_english_is_never_passed_over(plant):
    plant.write("line.csv", "time,state,kw", [(at, ["RUNNING", "DOWN"][at % 5 > 2], at) for at in range(30)])
    for asked, value in {"mean running kw": "RUNNING", "mean kw while state is DOWN": "DOWN"}.items():
        assert read(asked, plant.scope, Earlier()).parameters["where"] == f'state == "{value}"'
    assert read("max kw per state", plant.scope, Earlier()).parameters["per"] == "state"
    assert read("mean kw while state is JAMMED", plant.scope, Earlier()).question


def test_a_file_of_one_switch_is_named_by_its_own_name(plant):
    plant.write("dryer.csv", "time,state", [(0, "on"), (30, "off"), (95, "on"), (125, "off")])
    assert plant(**read("how many hours was the dryer on", plant.scope, Earlier()).parameters).value == 1


def test_an_alarm_comes_in_once_and_stands_until_it_clears(plant):
    rows = [(0, "A1", "ALARM"), (5, "B2", "ALARM"), (10, "A1", "RTN"), (12, "B2", "RTN"), (50, "A1", "ALARM")]
    plant.write("alarms.csv", "time,tag,event", [*rows, (80, "A1", "RTN"), (81, "B2", "ALARM"), (93, "B2", "RTN")])

    def value(asked):
        return plant(**read(asked, plant.scope, Earlier()).parameters).value

    assert value("how many times did A1 come in") == 2
    assert value("how long was A1 in, in minutes") == pytest.approx(40)
    assert value("what share of the alarms was B2") == 50
    (row,) = plant(measure="first_time", where='event == "ALARM"', during=f"since {clock(6)}").rows
    assert f"{row.time:%Y-%m-%d %H:%M}" == clock(50)


def test_a_state_is_that_of_the_file_which_follows_it_and_not_of_one_which_refers_to_it(plant):
    plant.write("reactor.csv", "time,batch,temp", [(at, f"B{at // 100}", at) for at in range(400)])
    plant.write("lab.csv", "time,batch,purity", [(130 + 120 * at, f"B{at}", at) for at in range(4)])
    assert plant(measure="duration", where='batch == "B1"', unit="min").value == pytest.approx(100)
    plant.write("second.csv", "time,batch,level", [(at, f"B{at // 200}", at) for at in range(0, 400, 40)])
    with pytest.raises(QueryError, match="could be"):
        plant(measure="duration", where='batch == "B1"')


def test_a_share_of_a_channel_with_no_unit_is_in_percent(plant):
    plant.write("r.csv", "time,rain", [(at, at) for at in range(5)])
    assert plant(of="sum(only(rain, rain > 3)) / sum(rain)", unit="%").value == pytest.approx(40)
    assert plant(of="(max(rain) - mean(rain)) / max(rain)", unit="%").value == pytest.approx(50)
    assert plant(of="mean(rain) / max(rain) * 100", unit="%").value == pytest.approx(50)


def test_an_overlay_per_batch_draws_each_from_its_start(plant):
    plant.write("r.csv", "time,batch,sku,temp", [(at, f"B{at // 10}", "aba"[at // 10], at**2) for at in range(30)])
    (panel,) = panels_of(Query(of=["temp"], per="batch"), plant.scope, "overlay")
    assert [panel.lines["B1"][at] for at in (0, -1)] == [(0, 100), (9 * 60e6, 361)]
    with pytest.raises(QueryError, match=r"a comes back later, after b began at 2026-03-02 20:10.*`during`"):
        panels_of(Query(of=["temp"], per="sku"), plant.scope, "overlay")


def test_an_export_has_each_sample_s_group_and_the_notes(plant, tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    plant.write("line.csv", "time,reason,speed", [(at, "Jam" * (10 <= at < 55), at % 7) for at in range(60)])
    query, notes = (
        Query(of=["speed"], measure=["samples"], per="reason"),
        ["the groups leave out 15 rows with no reason"],
    )
    assert result_for(run_query(query, plant.folder, tz="UTC")).tables[0].records()[0]["reason"] == "Jam"
    export(query, plant.scope, tmp_path / "out.csv", as_workbook=False)
    assert (tmp_path / "out.csv").read_text().splitlines()[1].endswith(",Jam,3.0")
    assert export(Query(per="reason"), plant.scope, tmp_path / "out.xlsx", as_workbook=True)[2] == notes
    assert openpyxl.load_workbook(tmp_path / "out.xlsx")["Notes"]["A2"].value == notes[0]


def test_a_log_s_rows_are_counted_as_events(plant):
    plant.write("log.csv", "time,tag,event", [(at**2, "AB"[at // 2 % 2], ["ALARM", "RTN"][at % 2]) for at in range(8)])
    plant.write("line.csv", "time,kw", [(at, at % 7) for at in range(60)])
    assert first_line(plant(measure="count", where='event == "ALARM"')) == "number of events with event ALARM: 4"
    assert first_line(plant(per="tag")) == "number of events by tag: 4 (A), 4 (B)"
    assert first_line(plant(measure="count", of="kw")) == "number of samples of kw: 60"


def test_machines_in_one_column_lead_to_the_wildcard(plant):
    plant.write("m.csv", "time,machine,temp,kw", [(at, f"M{k}", k, at) for at in range(30) for k in (1, 2)])
    for of in ("temp", "* temp"):
        with pytest.raises(QueryError, match=r"each machine has its own channels.*of='\* temp'"):
            plant(of=of, per="machine")
    assert [row.value for row in plant(of="* temp").rows] == [1, 2]


def test_a_row_with_no_reason_for_a_stop_is_time_without_a_jam(plant):
    rows = [(at, 0 if at < 3 else 10, {0: "Jam", 1: "Jam", 2: "Fault"}.get(at, "")) for at in range(10)]
    plant.write("line.csv", "time,speed,reason", rows)
    plant.settle("[channels.reason]\nchange_only = false\n")
    assert plant(measure="share", where='reason == "Jam"').value == pytest.approx(20)
    assert plant(**read("mean speed excluding jams", plant.scope, Earlier()).parameters).value == pytest.approx(70 / 8)


def test_a_few_empty_cells_of_a_state_are_time_with_no_data(plant):
    plant.write("line.csv", "time,kw,state", [(at, 1, "RRRRRRD   "[at].strip()) for at in range(10)])
    assert plant(measure="share", where='state == "R"').value == pytest.approx(600 / 7)


def test_downtime_is_a_channel_where_one_of_numbers_is_so_called(plant):
    plant.write("line.csv", "time,speed,downtime_min", [(at, 10, at % 3) for at in range(10)])
    assert read("max downtime", plant.scope, Earlier()).parameters == {"of": ["downtime_min"], "measure": ["max"]}
