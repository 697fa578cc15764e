"""Faults that are planted in simulated recordings are found, in the right channel, and nothing else is."""

import asyncio
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from stepwell.capability.calling import Caller, called_by
from stepwell.timeseries import open_recordings
from stepwell.timeseries.analysis.anomalies import anomalies
from stepwell.timeseries.analysis.causes import what_changed
from stepwell.timeseries.analysis.grid import read_grid
from stepwell.timeseries.analysis.normal import learn
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.query.scope import Scope

START, HOUR = datetime(2024, 1, 1, tzinfo=UTC), timedelta(hours=1)  # a Monday
N = np.arange(60 * 24)
either_way = pytest.mark.parametrize("baseline", ["January 2024", None])


@pytest.fixture
def noise():
    generator = np.random.default_rng(1)
    return lambda count=N.size: generator.normal(size=count)


@pytest.fixture
def record(tmp_path):
    def write(step=HOUR, file="log.csv", toml="", zone=UTC, **channels):
        rows = [
            ",".join([(START + n * step).isoformat(), *("" if np.isnan(one) else f"{one:.4f}" for one in values)])
            for n, values in enumerate(zip(*channels.values(), strict=True))
            if not np.isnan(values).all()
        ]
        (tmp_path / file).write_text("\n".join([",".join(["time", *channels]), *rows]))
        (tmp_path / "channels.toml").write_text(f"[channels]\n{toml}")
        return Scope(open_recordings(tmp_path), zone)

    return write


def during(first, end, n=N):
    return (first <= n) & (n < end)


def episodes(scope, baseline=None, step=HOUR, ranges=()):
    """Each one's first row, the row after its last, and its most responsible channel."""
    found = anomalies(scope, [], ranges, baseline).episodes
    return sorted(((one.start - START) / step, (one.end - START) / step, one.channels[0]) for one in found)


def near(first, end, channel, rows=3):
    return [(pytest.approx(first, abs=rows), pytest.approx(end, abs=rows), channel)]


@either_way
def test_a_weekday_load_on_a_sunday_is_found(record, noise, baseline):
    is_open = during(8, 18, N % 24) & ((N // 24 % 7 < 5) | (N // 24 == 41))
    assert episodes(record(kw=20 + 60 * is_open + noise()), baseline) == [(41 * 24 + 8, 41 * 24 + 18, "kw")]


def test_a_daily_cycle_follows_the_local_clock(record, noise):
    zone, count = ZoneInfo("Europe/Berlin"), 110 * 24
    hours = np.array([(START + n * HOUR).astimezone(zone).hour for n in range(count)])
    assert episodes(record(zone=zone, kw=60 * during(8, 18, hours) + noise(count)), "January 2024") == []


@either_way
def test_a_channel_that_leaves_the_others_is_found_within_its_usual_range(record, noise, baseline):
    load = 10 * noise()
    scope = record(a=load + noise(), b=load + noise() + 9 * during(900, 960), c=noise() - load, other=noise())
    assert episodes(scope, baseline) == near(900, 960, "b")


@either_way
def test_a_spike_is_one_sample_long(record, noise, baseline):
    smooth = np.convolve(noise(), np.ones(8), "same")
    scope = record(level=np.where(N == 1000, -500, smooth), echo=smooth + noise())
    assert episodes(scope, baseline) == [(1000, 1001, "level")]
    assert anomalies(scope, [], [], baseline).episodes[0].furthest == "-500"


def test_a_state_that_the_baseline_never_had_is_found(record):
    scope = record(toml='mode = { kind = "state" }', mode=np.where(during(900, 905), 2, 1 + 2 * (N // 7 % 2)))
    assert episodes(scope, "January 2024") == [(900, 905, "mode")]


def test_a_machine_that_often_stops_is_normal(record, noise):
    is_on = np.repeat(noise(N.size // 4) > -1, 4)
    assert episodes(record(speed=is_on * (100 + noise()), count=is_on * (50 + noise()))) == []


def test_spikes_are_found_however_often_they_recur(record, noise):
    assert [first for first, *_ in episodes(record(x=noise() + 15 * (N % 100 == 50)))] == list(range(50, N.size, 100))


@either_way
def test_counters_angles_states_and_constants_are_quiet_until_they_change(record, noise, baseline):
    is_on = np.repeat(noise(N.size // 6) > 0, 6)
    scope = record(
        toml='meter = { kind = "counter" }\nwind = { kind = "angle" }\npump = { kind = "state" }',
        meter=np.cumsum(20 + noise() + 15 * during(800, 820)),
        wind=(5 * noise() + 90 * during(1000, 1020)) % 360,
        pump=is_on,
        flow=50 * is_on + noise(),
        setpoint=7 + during(1200, 1220),
    )
    ranges = ["February 2024"]
    expected = near(800, 820, "meter") + near(1000, 1020, "wind") + near(1200, 1220, "setpoint")
    assert episodes(scope, baseline, ranges=ranges) == expected


@either_way
def test_gaps_and_other_clocks_are_no_anomalies(record, noise, baseline):
    load = 10 * noise()
    a, b = load + noise(), load + noise()
    a[(noise() > 1.5) | during(800, 900)] = b[during(1000, 1050)] = a[during(1000, 1050)] = np.nan
    record(6 * HOUR, "slow.csv", slow=noise(240))
    record(HOUR / 4, "fast.csv", fast=noise(4 * N.size) + 8 * during(4800, 4880, np.arange(4 * N.size)))
    assert episodes(record(a=a, b=b), baseline) == near(1200, 1220, "fast")


def test_a_drift_that_goes_on_is_no_anomaly_and_a_small_lasting_shift_is(record, noise):
    second = timedelta(seconds=1)
    scope = record(second, warming=N / 100 + noise() / 10, flow=np.round(32 + noise() / 2 - 1.5 * during(600, 1000)))
    baseline = "2024-01-01 00:00 to 2024-01-01 00:07"
    assert episodes(scope, baseline, second) == near(600, 1000, "flow", rows=8)
    assert "warming" in anomalies(scope, [], [], baseline).method["drifting, so only quick moves count"]


@either_way
def test_a_steep_trend_is_no_anomaly_at_its_start_or_after_a_gap(record, noise, baseline):
    assert episodes(record(total=np.where(during(300, 305) | during(900, 1100), np.nan, N + noise())), baseline) == []


def test_what_changed_in_a_long_outage_says_so(record, noise):
    scope = record(timedelta(minutes=10), x=np.where(during(20, 1430), np.nan, noise()))
    assert what_changed(scope, "2024-01-10 12:00").answer.startswith("there is no data of x")


def test_a_range_that_is_unusual_throughout_is_found(record, noise):
    assert episodes(record(x=noise() + 9 * during(950, 1020)), ranges=["2024-02-10"]) == [(960, 984, "x")]


def test_a_short_baseline_is_refused_or_said_to_be_short(record, noise):
    scope = record(x=noise(), late=np.where(N > 800, noise(), np.nan))
    with pytest.raises(RecordingError, match="takes 12 samples, and has 5"):
        anomalies(scope, [], [], "2024-01-01 00:00 to 2024-01-01 05:00")
    with pytest.raises(RecordingError, match="no samples in March 2023"):
        anomalies(scope, [], [], "March 2023")
    lines = anomalies(scope, [], ["February 2024"], "2024-01-01 to 2024-01-02").get_summary()
    assert (
        "judged alone" in lines["little to learn from"]
        and lines["warning"].removesuffix(" had too little data to be judged") == "late"
    )


def test_with_little_memory_slices_are_longer_and_a_spike_is_still_found(record, noise):
    minute, n = timedelta(minutes=1), np.arange(30_000)
    scope = record(minute, x=noise(n.size) + 12 * (n == 20_001))
    with called_by(Caller(query_memory=100 * 10**6)):
        found = anomalies(scope, [], [])
    assert "2 min" in found.method["resolution"]
    assert [(one.start, one.end) for one in found.episodes] == [(START + 20_000 * minute, START + 20_002 * minute)]


def test_stop_ends_the_learning(record, noise):
    grid = read_grid(record(x=noise()), ["x"], [(1_704_067_200 * 10**6, 1_705_000_000 * 10**6)], *[3600 * 10**6] * 2)
    (stopped := Caller()).gone.set()
    with called_by(stopped), pytest.raises(asyncio.CancelledError):
        learn(grid, grid.times > 0, is_trusted=True)


def test_what_changed_sees_a_channel_leave_the_others(record, noise):
    load = 10 * noise()
    scope = record(a=load + noise(), b=load + noise() + 12 * during(1210, 1220), c=noise() - load)
    assert what_changed(scope, "2024-02-20 12:00").answer.startswith("b rose")
    assert what_changed(scope, "2024-02-15 12:00").answer == "no channel moved far from its own past"
    assert what_changed(scope, "2024-01-01 02:00").answer == "no channel has enough past to compare with"


@pytest.mark.parametrize("every", [110, 420, 1440])
def test_what_changed_sees_a_fault_that_has_often_come_and_takes_the_one_asked_about(record, noise, every):
    n = np.arange(8 * 1440)
    fault = ((n - 7 * 1440 - 720) % every < 15) * (1 + 0.2 * (n > 7 * 1440 + 800))
    scope = record(
        timedelta(minutes=1),
        air=60 * np.cos(n / 1440 * 2 * np.pi) + noise(n.size),
        flow=200 - 60 * fault + noise(n.size),
    )
    found = what_changed(scope, "2024-01-08 12:00")
    assert found.headline == "1 of 2 channels moved" and found.level != "fine"
    assert "from 2024-01-08 12:00 to 2024-01-08 12:1" in found.answer and ("as it did" in found.answer or every == 1440)
