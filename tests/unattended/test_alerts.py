import asyncio
import json
import random
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
import requests

from stepwell import AccessError, ConfigurationError, User
from stepwell.assistant.assistant import driver_of
from stepwell.timeseries import ChannelInfo, Source
from stepwell.timeseries.alerts import polling, watcher
from stepwell.timeseries.live.readings import Reading
from stepwell.unattended.destinations import Letter, send
from stepwell.unattended.worker import UnattendedWorker
from support.inboxes import mail_server
from support.random_feed import alerts_and_queries

ANN, BOB = User("ann", "operator", "http"), User("bob", "operator", "http")


async def state(site, name="high"):
    await site.tick()
    return (await site.alerts.get(name)).state


async def test_an_episode_gets_one_message_and_a_second_if_it_was_still_going_on(open_site, plant, hook, db):
    site, other = await open_site(data=plant.file.parent, db=db), await open_site(db=db)
    trial = await site.alerts.trial("high", "dp > 230", notify="ops")
    assert trial.count == 2 and "would have fired 2 times" in trial.verdict and trial.charts[0].shaded
    await site.alerts.add("high", "dp > 230", notify="ops")
    assert await state(site) == "ok" and not hook.take()

    plant.add(231, 250.5, 200, 200, 240)
    await asyncio.gather(site.tick(), other.tick())  # which was not told where the data is
    over, going_on = hook.take()
    assert "from 2026-03-06 12:01 to 2026-03-06 12:03 (2 min), highest 250.5 Pa." in over
    assert "since 2026-03-06 12:05, highest 240 Pa. It is still going on." in going_on
    plant.add(260)
    assert await state(other) == "firing" and not hook.take()
    plant.add(235, 100)
    assert await state(site) == "ok"
    [ended] = hook.take()
    assert "high: ended" in ended and "12:05 to 2026-03-06 12:08 (3 min), highest 260 Pa" in ended
    assert [one.deliveries[0].status for one in await site.messages.list()] == ["delivered"] * 3


async def test_a_pending_time_and_a_deadband(site, plant, hook):
    await site.alerts.add("high", "dp > 230", pending="3min", deadband=10, notify="ops")
    plant.add(240, 240, 200, 240, 225)
    assert await state(site) == "pending" and not hook.take()
    plant.add(225, 231, 221)
    assert await state(site) == "firing" and "since 2026-03-06 12:04" in hook.take()[0]
    plant.add(220)
    assert await state(site) == "ok" and "to 2026-03-06 12:09" in hook.take()[0]


async def test_no_data_and_a_failing_source_wait_for_the_pending_time_and_are_never_fine(site, plant, hook, clock):
    await site.alerts.add("high", "dp > 230", pending="10min", notify="ops")
    plant.add(200)
    assert await state(site) == "ok"
    plant.add(*[""] * 5)  # the logger goes on, and its sensor is dead
    assert await state(site) == "pending" and not hook.take()
    plant.add(*[None] * 9)
    assert await state(site) == await state(site) == "no_data"
    [message] = hook.take()
    assert "dp has had no sample since 2026-03-06 12:01" in message
    plant.add(200)
    assert await state(site) == "ok" and "data is back" in hook.take()[0]

    away = plant.file.rename(plant.file.with_suffix(".away"))
    assert await state(site) == "pending" and not hook.take()
    clock.move(minutes=10)
    assert await state(site) == "failing" and "cannot be checked" in hook.take()[0]
    away.rename(plant.file)
    plant.add(200)
    assert await state(site) == "ok"
    assert [(one.kind, bool(one.end)) for one in await site.alerts.history("high")] == [
        ("failing", True),
        ("no_data", True),
    ]


async def test_each_channel_may_take_its_own_time(site, plant, hook):
    hourly = "".join(f"2026-03-06 {n:02}:00,{n}\n" for n in range(13))
    plant.file.with_name("weather.csv").write_text(f"time,wind\n{hourly}")
    await site.alerts.add("high", "dp > 230 and wind > 5", notify="ops")
    plant.add(*[200] * 170)
    assert await state(site) == "ok"
    plant.add(*[200] * 15)
    assert await state(site) == "no_data" and "wind has had no sample" in hook.take()[0]


async def test_a_sample_that_comes_after_later_ones_still_counts(site, plant, hook):
    await site.alerts.add("high", "dp > 230", notify="ops")
    plant.add(200, None, *[200] * 300)
    assert await state(site) == "ok"
    with plant.file.open("a") as file:
        file.write("2026-03-06 12:02:00,299,RUN\n")
    await site.tick()
    await site.tick()
    [message] = hook.take()
    assert "from 2026-03-06 12:02" in message and "299" in message


async def test_the_data_stops_and_a_text_that_has_not_occurred_yet(site, plant, hook):
    plant.file.with_name("weather.csv").write_text(
        "time,wind\n" + "".join(f"2026-03-06 {n:02}:00,{n}\n" for n in range(13))
    )
    await site.alerts.add("quiet", "the data stops", notify="ops")
    assert await state(site, "quiet") == "ok"
    assert 'The nearest is "RUN"' in (await site.alerts.trial("fault", 'state == "FAULT"')).notes[0]
    await site.alerts.add("fault", 'state == "FAULT"', no_data_after="1h", notify="ops")
    plant.add(200, *[None] * 10)
    assert await state(site, "quiet") == "firing" and "since 2026-03-06 12:02" in hook.take()[0]
    plant.add(200, state="FAULT")
    assert await state(site, "quiet") == "ok"
    assert sorted(text.split(":")[0] + text.count("ended") * "." for text in hook.take()) == [
        "Alert fault",
        "Alert quiet..",
    ]


async def test_anything_unusual_beside_a_finished_recording(site, plant, hook):
    noise = random.Random(1)
    plant.add(*(round(noise.gauss(203, 2), 1) for _ in range(600)))
    finished = "".join(f"2025-01-01 {n // 60:02}:{n % 60:02},{n % 5}\n" for n in range(200))
    plant.file.with_name("trial.csv").write_text(f"time,torque\n{finished}")
    await site.alerts.add("odd", "anything unusual", notify="ops")
    plant.add(203, 202, 204)
    assert await state(site, "odd") == "ok"
    plant.add(400, 401, 399, 402)
    assert await state(site, "odd") == "firing" and "dp at 402" in hook.take()[0]
    plant.add(*[None] * 10)
    assert await state(site, "odd") == "no_data" and "dp has had no sample" in hook.take()[0]


async def test_a_storm_becomes_one_summary(site, plant, hook):
    await site.alerts.add("high", "dp > 230", notify="ops")
    plant.add(*[240, 200] * 40)
    await site.tick()
    [summary] = hook.take()
    assert "fired 40 times" in summary and len(await site.alerts.history("high")) == 40

    for number in range(11):
        await site.alerts.add(f"low{number}", "dp < 100", notify="ops")
    plant.add(50)
    await site.tick()
    [summary] = hook.take()
    assert summary.startswith("11 messages from 11 alerts") and summary.count("lowest 50 Pa") == 11


async def test_a_server_holds_a_chattering_alert_and_is_not_held_up_by_a_slow_one(
    open_site, plant, hook, clock, monkeypatch
):
    site, look = await open_site(data=plant.file.parent, check_interval=0.1), watcher.RecordingsWatcher.look

    async def hanging(self, settings, where, *others):
        await asyncio.sleep(60 * (where == "dp < 0"))
        return await look(self, settings, where, *others)

    async def until(is_so):
        async with asyncio.timeout(30):
            while not await is_so():
                await asyncio.sleep(0.02)

    async def has_made(count):
        return len(await site.messages.list()) == count

    async def has_sent(count):
        return len(hook.received) == count

    monkeypatch.setattr(watcher.RecordingsWatcher, "look", hanging)
    await site.alerts.add("stuck", "dp < 0")
    await site.alerts.add("high", "dp > 230", no_data_after="1d", notify="ops")
    serving = asyncio.create_task(UnattendedWorker(site, driver_of(site)).keep_working())
    for new, count in ((10, 10), (10, 20), (2, 22)):
        plant.add(*[240, 200] * new)
        clock.move(minutes=-2 * new)  # so they all come at once
        await until(partial(has_made, count))
    await until(partial(has_sent, 10))
    assert (await site.alerts.upkeep()).servers == 1
    clock.move(minutes=10)
    await until(partial(has_sent, 11))
    assert hook.take()[-1].startswith("12 messages from the alert high")
    serving.cancel()
    await asyncio.wait([serving])
    assert "Nothing is running the checks" in (await site.alerts.upkeep()).warning


async def test_acknowledging_and_silencing_say_who_did_and_end(site, plant, hook):
    ann, bob = site.as_user(ANN), site.as_user(BOB)
    await ann.alerts.add("high", "dp > 230", notify="ops")
    assert (await bob.alerts.silence("high", "5min")).silenced.by == "bob"
    plant.add(240)
    assert await state(site) == "firing" and not hook.take()
    assert "silenced" in (await ann.messages.list())[0].body and not await bob.messages.list()
    assert (await bob.alerts.acknowledge("high")).acknowledged.by == "bob"
    plant.add(*[240] * 5)
    await site.tick()
    assert "silence has ended" in hook.take()[0]
    plant.add(200, 240)
    await site.tick()
    assert not (await ann.alerts.get("high")).acknowledged
    assert {(one.kind, one.text) for one in await ann.alerts.history("high")} >= {("silenced", "by bob")}
    with pytest.raises(AccessError, match="is ann's"):
        await bob.alerts.remove("high")
    with pytest.raises(AccessError):
        await site.as_user(User("eve", "viewer")).alerts.silence("high", "1h")


async def test_an_alerts_routine_is_mailed_with_a_plot_and_a_link(open_site, plant, monkeypatch):
    site = await open_site(data=plant.file.parent, url="https://plant.example.org/")
    async with mail_server() as mailbox:
        monkeypatch.setenv("STEPWELL_NOTIFY_ANN", mailbox.url)
        where = 'dp > 230 and state != "<b>x</b>\\r\\nBcc: eve@example.org"'
        await site.alerts.add("high", where, notify="ann", run="morning_report")
        plant.add(240, 250, 200)
        await site.tick()
    [(recipients, mail)], [message] = mailbox, await site.messages.list()
    assert recipients == ["ann@example.org"] and not mail["Bcc"] and mail["Subject"].startswith("Alert high")
    assert {one.get_content_type() for one in mail.iter_attachments()} == {"image/png", "text/html"}
    assert mail.get_body().get_content_type() == "text/plain"
    text = mail.get_body(["plain"]).get_content()
    assert f"https://plant.example.org/#/threads/{message.thread}" in text and message.id in text
    assert (await site.last_turn(message.thread)).plan["steps"][0]["capability"] == "report"
    assert "12:01" in message.result and f"The thread is {message.owner}'s, who can share it" in text


async def test_an_archive_that_is_down_and_then_has_more(open_site, tmp_path, hook):
    start, values = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=60), [1.0] * 55

    class Historian(Source):
        kind = "alerts-historian"

        def names(self):
            return ["level"]

        def describe(self, name):
            return ChannelInfo("m") if name == "level" else None

        def read(self, name, low, high):
            if not values:
                raise OSError("it is away")
            return [(t, v) for n, v in enumerate(values) if low <= (t := start + timedelta(minutes=n)) < high]

    (data := tmp_path / "archive").mkdir()
    (data / "channels.toml").write_text('[sources.plant]\nkind = "alerts-historian"\n')
    site = await open_site(data=data)
    assert (await site.alerts.trial("high", "level > 2")).count == 0
    await site.alerts.add("high", "level > 2", notify="ops")
    values.clear()
    assert await state(site) == "failing" and "it is away" in hook.take()[0]
    values += [1.0] * 55 + [3, 1, 4]
    assert await state(site) == "firing"
    assert ["highest 3 m" in text or "highest 4 m" in text for text in hook.take()] == [False, True, True]


async def test_a_live_channel_is_read_at_each_check(open_site, tmp_path, hook, monkeypatch):
    reading = Reading(channel="level", pv="TANK:LEVEL", value=1.0, unit="m", severity="NO_ALARM")

    async def read_channels(channels, settings):
        return [reading]

    monkeypatch.setattr(polling, "read_channels", read_channels)  # tests/timeseries/live reads real servers
    for module in (polling, watcher):
        monkeypatch.setattr(module, "FEWEST_KEPT", 3)
    (data := tmp_path / "live").mkdir()
    (data / "channels.toml").write_text('[channels.level]\npv = "TANK:LEVEL"\n')
    site = await open_site(data=data)
    assert "no past" in (await site.alerts.trial("high", "level > 200 cm")).verdict
    await site.alerts.add("high", "level > 200 cm", deadband=50, notify="ops")
    states = []
    for reading.value in (1.0, 2.5, *[1.8] * 6, 1.0, 1.0):
        states.append(await state(site))
    assert states == ["ok", *["firing"] * 7, "ok", "ok"] and len(hook.take()) == 2
    reading.severity = "INVALID"
    assert await state(site) == "no_data"
    reading.problem = "TANK:LEVEL did not answer."
    assert await state(site) == "failing"


@pytest.mark.parametrize(
    ("name", "where", "rule", "cause"),
    [
        ("a", "dq > 1", {}, "no channel `dq`"),
        ("a", "dp", {}, "no condition"),
        ("a", "dp > 3 kW", {}, "kW"),
        ("a", "dp == 3", {"deadband": 1}, "goes with a level"),
        ("a", "dp > 3", {"pending": "10"}, "such as 30s"),
        ("a", "dp > 3", {"notify": "mailto://ann:hunter2@example.org"}, "^(?!.*hunter2).*destination's name"),
        ("a", "dp > 3", {"run": "morning_raport"}, "Did you mean `morning_report`"),
        ("a\nBcc: x", "dp > 3", {}, "no name"),
    ],
)
async def test_what_is_wrong_is_named_and_not_saved(site, name, where, rule, cause):
    with pytest.raises(ConfigurationError, match=cause):
        await site.alerts.add(name, where, **rule)
    assert not await site.alerts.list()


async def test_by_asking_it_is_shown_first_and_saved_only_on_a_yes(site, hook):
    asked = await site.run("add_alert", {"where": "dp > 230", "notify": ["me"]}, "t")
    assert "Where shall" in asked.answer and "ops" in asked.answer and "s3cret" not in asked.answer
    shown = await site.ask("ops", "t")
    assert "would have fired 2 times" in shown.answer and not await site.alerts.list()
    saved = await site.ask("yes", "t")
    assert "Nothing is running the checks" in saved.answer
    assert [(one.name, one.notify) for one in await site.alerts.list()] == [("dp_above_230", ["ops"])]

    await site.ask("email the morning report to ops every weekday at 6", "t")
    assert "next run is at 2026-03-09 06:00" in (await site.ask("yes", "t")).answer
    assert "until 2026-03-06 18:00" in (await site.ask("silence the dp alert until 6")).answer
    await site.ask("delete the morning report schedule", "t")
    await site.ask("yes", "t")
    listed = (await site.ask("list my alerts")).answer
    assert "dp_above_230" in listed and "morning_report" not in listed


async def test_fed_in_random_pieces_alerts_have_the_episodes_that_analyze_has(tmp_path):
    for where, (found, expected) in (await alerts_and_queries(tmp_path, seed=25, pieces=6)).items():
        assert expected and found == expected, where


@pytest.mark.parametrize("stray", ["2026-03-06 15:00:00", "2062-03-06 12:00:00"])
async def test_a_row_that_is_dated_ahead_neither_ends_an_episode_nor_hides_later_rows(site, plant, hook, stray):
    await site.alerts.add("high", "dp > 230", notify="ops")
    plant.add(240)
    with plant.file.open("a") as file:
        file.write(f"{stray},200,RUN\n")
    assert await state(site) == "firing"
    plant.add(*[200] * 5)
    assert await state(site) == "ok" and len(hook.take()) == 2


@pytest.mark.parametrize(
    "url", [f"discord://{'1' * 24}/{'t' * 64}", "workflows://127.0.0.1/flow/signature", "slack://T1/B2/C3"]
)
async def test_a_text_mentions_nobody_and_hides_no_link_in_a_chat(site, monkeypatch, url):
    posted, answer = [], requests.Response()
    answer.status_code, answer._content = 200, b"ok"
    monkeypatch.setattr(requests.Session, "send", lambda self, request, **_: posted.append(request.body) or answer)
    monkeypatch.setenv("STEPWELL_NOTIFY_CHAT", url)
    text = "@everyone <@&12> <!channel> [here](there) *bold* ann@example"
    assert not send("chat", Letter(text, text), site.settings)
    sent = json.dumps(json.loads(posted[0]), ensure_ascii=False)
    assert sent.count("ann@example") >= 2 and not any(one in sent for one in ("@everyone", "@&12", "<!", "]("))
    assert "workflows" not in url or "*bold*" not in sent


async def test_no_message_overtakes_an_earlier_one_of_its_alert(site, plant, hook):
    await site.alerts.add("high", "dp > 230", notify="ops")
    await site.alerts.add("low", "dp < 100", notify="ops")
    hook.takes = lambda message: "high: dp" not in message["title"]
    plant.add(240)
    await site.tick()
    plant.add(50)
    await site.tick()
    assert [text[:9] for text in hook.take()] == ["Alert low"]
    hook.takes = lambda message: True
    await site.tick()
    assert ["ended" in text for text in hook.take()] == [False, True]


async def test_a_silence_holds_retries_and_the_end_of_what_began_before_it(site, plant, hook, clock):
    await site.alerts.add("high", "dp > 230", no_data_after="7d", notify="ops")
    hook.status = 500
    plant.add(240)
    await site.tick()
    hook.status = 200
    await site.alerts.silence("high", "2d")
    for value in (200, 250, 200):
        plant.add(value)
        await site.tick()
    assert not hook.take()
    clock.move(days=2)
    for hook.status in (500, 200):
        await site.tick()
    fired, ended = hook.take()
    assert "since 2026-03-06 12:01" in fired and "ended" in ended and "12:01 to 2026-03-06 12:02" in ended


async def test_destinations_are_told_once_that_a_revoked_owners_work_has_stopped(site, plant, hook):
    await site.users.add("ann", "operator")
    await site.as_user(ANN).alerts.add("high", "dp > 230", notify="ops")
    await site.as_user(ANN).schedules.add("daily", "morning_report", cron="every 15 minutes", notify="ops")
    await site.users.revoke("ann")
    for _ in range(2):
        plant.add(*[200] * 20)
        await site.tick()
    assert [text.splitlines()[0] for text in hook.take()] == ["Alert high: stopped", "Schedule daily: stopped"]
    await site.users.add("ann", "operator")
    assert await state(site) == "ok" and "runs again" in hook.take()[0]
