"""What the page's plots get for a stretch of time, held against what a query says of that stretch."""

import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from stepwell.timeseries.output.charts import chart_of_channel, charts_of
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.recordings import open_recordings

ZONE = ZoneInfo("Europe/Berlin")
CHANNELS = """
[channels.wind]
kind = "angle"
unit = "°"
[channels.setpoint]
change_only = true
"""


def at(day, hour=0):
    return 1000 * datetime(2025, 3, day, hour, tzinfo=ZONE).timestamp()


@pytest.fixture(scope="module")
def scope(tmp_path_factory):
    """Ten minutes apart, from 20 to 29 March. `short` stops after four days."""
    folder, chance, first = tmp_path_factory.mktemp("charts"), random.Random(1), datetime(2025, 3, 20)
    times = [first + timedelta(minutes=10 * n) for n in range(1440)]
    rows = [f"{time},{chance.uniform(0, 9):.2f},{chance.uniform(-30, 20) % 360:.1f}" for time in times]
    changes = [f"{time},{chance.randint(1, 99)}" for time in sorted(chance.sample(times, 60))]
    (folder / "a.csv").write_text("\n".join(["time,power [kW],wind", *rows]))
    (folder / "b.csv").write_text("\n".join(["time,setpoint", *changes]))
    (folder / "c.csv").write_text("\n".join(["time,short", *(f"{time},{time.hour}" for time in times[:576])]))
    (folder / "channels.toml").write_text(CHANNELS)
    return Scope(open_recordings(folder), ZONE)


def chart(scope, window=None, **fields):
    return charts_of(Query(during="22 to 24 March 2025", **fields), scope, None, window)[0]


@pytest.mark.parametrize("name", ["power", "wind", "setpoint", "2 * power"])
@pytest.mark.parametrize("ends", [None, ((22, 3), (22, 17)), ((21, 5), (23, 9)), ((26, 1), (28, 2))])
def test_a_legend_has_the_figures_of_the_stretch_in_or_out_of_the_range(scope, name, ends):
    [line] = chart(scope, ends and (at(*ends[0]), at(*ends[1])), of=name).lines
    during = " to ".join(f"2025-03-{day} {hour:02}:00" for day, hour in ends or ((22, 0), (25, 0)))
    measures = ["mean"] if name == "wind" else ["min", "mean", "max"]
    expected = [row.value for row in answer(Query(of=name, measure=measures, during=during), scope).rows]
    assert [one for one in line.spread if one is not None] == pytest.approx(expected)


def test_a_grouped_chart_covers_whole_periods_and_draws_none_that_is_cut_short(scope):
    fields = {"of": "power", "measure": "integral", "per": "day"}
    assert chart(scope, **fields).span == (at(22), at(25))
    assert chart(scope, (at(22, 12), at(23, 1)), **fields).span == (at(23), at(24))
    beyond = chart(scope, (at(23, 12), at(26, 12)), **fields)
    days = {1000 * row.start.timestamp(): row.value for row in answer(Query(**fields), scope).rows}
    assert beyond.span == (at(24), at(27)) and at(26) in beyond.lines[0].x
    assert beyond.lines[0].y == pytest.approx([days[x] for x in beyond.lines[0].x])


def test_a_channel_that_has_stopped_leaves_the_others_and_the_shading(scope):
    for where in (None, "power > 8"):
        later = chart(scope, (at(26), at(27)), of=["short", "power"], where=where)
        assert [line.name for line in later.lines if line.x] == ["power"]
    [count] = answer(Query(where="power > 8", measure="episodes", during="26 March 2025"), scope).rows
    assert len(later.shaded) == count.value > 0
    assert chart(scope, (at(1), at(2)), of="power").lines == []


def test_a_channel_alone_ends_with_its_latest_value(scope):
    [line] = chart_of_channel(scope, "short", None).lines
    assert (line.x[-1], line.y[-1]) == (at(23, 23) + 50 * 60_000, 23)
