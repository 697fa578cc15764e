import asyncio
import base64
import logging
from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from stepwell import ConfigurationError, User
from stepwell.unattended import running
from stepwell.unattended.clock import due_times, read_cron, read_end

WORK = """
class Done(CapabilityContext):
    CONTEXT_TYPE: ClassVar[str] = "DONE"
    by: str

@capability_node
class Rounds(BaseCapability):
    name, description, provides = "rounds", "Do the rounds", ["DONE"]

    async def execute(self):
        note(f"rounds {self.user.name} {self.user.role}")
        if (HERE / "fail").exists():
            raise CapabilityError("The gauge is broken.")
        if (HERE / "slow").exists():
            await until("go")
        return Done(by=self.user.name)

@capability_node
class Drain(Rounds):
    name, description, requires_approval = "drain", "Drain the tank", True

@capability_node
class Dose(Rounds):
    name, description, changes_world = "dose", "Dose the tank", True
"""


@pytest.fixture
async def shop(project, open_site, clock, hook):
    project.add("work", WORK)
    return await open_site(project.folder)


async def begun(assistant, project, count):
    project.write("slow", "")
    task = asyncio.create_task(assistant.tick())
    while len(project.trace()) < count:
        await asyncio.sleep(0.005)
    return task


async def test_missed_runs_are_made_up_once_by_one_of_several_workers(project, open_site, clock, hook, db):
    project.add("work", WORK)
    workers = [await open_site(project.folder, db=db) for _ in range(2)]
    await workers[0].schedules.add("hourly", "rounds", cron="every hour", notify="ops")
    await workers[0].tick()
    assert not project.trace()
    clock.move(hours=5, minutes=10)
    for _ in range(2):
        await asyncio.gather(*(one.tick() for one in workers))
    [message] = hook.take()
    assert len(project.trace()) == 1 and "due at 2026-03-06 17:00. It makes up for 4 earlier runs" in message
    assert (await workers[1].schedules.get("hourly")).next_run == datetime(2026, 3, 6, 18, tzinfo=UTC)


async def test_a_run_that_fails_or_overruns_is_reported_and_none_piles_up(shop, project, clock, hook, open_site):
    await shop.schedules.add("often", "rounds", cron="*/5 * * * *", notify="ops")
    clock.move(minutes=5)
    failing = project.write("fail", "")
    await shop.tick()
    [message] = hook.take()
    assert message.startswith("often failed") and "The gauge is broken." in message
    failing.unlink()

    clock.move(minutes=5)
    slow = await begun(shop, project, 2)
    clock.move(minutes=12)
    await (await open_site(project.folder)).tick()
    project.write("go", "")
    await slow
    await shop.tick()
    assert len(project.trace()) == 2 and "It overran: it took 12 min" in hook.take()[0]


@pytest.mark.parametrize(("name", "runs", "status"), [("rounds", 2, "answered"), ("dose", 1, "failed")])
async def test_an_interrupted_run_goes_on_unless_it_may_have_acted(shop, project, clock, hook, name, runs, status):
    await shop.schedules.add("daily", name, cron="every day at 12:30", notify="ops")
    clock.move(hours=1)
    (task := await begun(shop, project, 1)).cancel()
    await asyncio.wait([task])
    project.write("go", "")
    await shop.tick()
    assert [one.status for one in await shop.schedules.history("daily")] == [status]
    assert len(project.trace()) == runs and len(hook.take()) == 1 and len(await shop.threads.list()) == 1


async def test_it_runs_as_its_owner_and_stops_when_they_are_revoked(shop, project, clock):
    await shop.users.add("ann", "approver")
    ann, bob = shop.as_user(User("ann", "approver", "http")), shop.as_user(User("bob", "operator", "http"))
    await ann.schedules.add("hourly", "rounds", cron="hourly")
    assert not await bob.schedules.list()
    clock.move(hours=1)
    await shop.tick()
    assert project.trace() == ["rounds ann approver"] and (await ann.threads.list())[0].owner == "ann"
    await shop.users.revoke("ann")
    clock.move(hours=1)
    await shop.tick()
    assert len(project.trace()) == 1 and (await shop.schedules.get("hourly")).state == "stopped"
    await shop.users.add("ann", "operator")
    clock.move(hours=1)
    await shop.tick()
    assert project.trace()[1:] == ["rounds ann operator"]


async def test_an_action_waits_in_the_inbox_and_approvers_are_told_once(shop, project, clock, hook, monkeypatch):
    monkeypatch.setenv("STEPWELL_NOTIFY_APPROVERS", hook.url)
    await shop.schedules.add("hourly", "drain", cron="hourly")
    for _ in range(2):
        clock.move(hours=1)
        await shop.tick()
        await shop.tick()
        [told] = hook.take()
        assert told.startswith("Waiting for approval: drain")
    waiting, withdrawn = await shop.threads.list(limit=2)
    assert (waiting.status, withdrawn.status, project.trace()) == ("needs_approval", "cancelled", [])
    assert (await shop.approve(waiting.id)).status == "answered" and (await shop.audit())[0].asked_via == "unattended"


async def test_a_message_is_tried_until_it_is_delivered_or_a_day_has_passed(shop, clock, hook, caplog):
    caplog.set_level(logging.DEBUG)
    await shop.schedules.add("weekly", "rounds", cron="Fridays at 1 pm", notify="ops")
    hook.status = 500
    clock.move(hours=1)
    await shop.tick()
    [message] = await shop.messages.list()
    assert (message.deliveries[0].status, message.deliveries[0].attempts) == ("waiting", 1)
    hook.status = 200
    await shop.tick()
    await shop.tick()
    [text] = hook.take()
    assert text.endswith(f"Message id: {message.id}")

    hook.status = 500
    for days in (7, 1.01):
        clock.move(days=days)
        await shop.tick()
    last = (await shop.messages.list())[0]
    assert last.deliveries[0].status == "given_up" and "s3cret" not in last.model_dump_json() + caplog.text


async def test_a_result_is_attached_as_a_page_unless_files_are_refused(site, clock, hook):
    await site.schedules.add("mean", "analyze", {"of": "dp"}, cron="hourly", notify="ops")
    clock.move(hours=1)
    await site.tick()
    [attached] = hook.received.pop()["attachments"]
    assert attached["filename"] == "mean.html" and b"203." in base64.b64decode(attached["base64"])
    hook.takes = lambda message: not message["attachments"]
    clock.move(hours=1)
    for _ in range(3):
        await site.tick()
    [text] = hook.take()
    assert "Its files were refused" in text and "203." in text


async def test_limits_and_pruning(project, open_site, clock, monkeypatch):
    project.add("work", WORK)
    monkeypatch.setattr(running, "MOST_KEPT", 1)
    shop = await open_site(project.folder, max_schedules=1)
    await shop.schedules.add("hourly", "rounds", cron="hourly")
    with pytest.raises(ConfigurationError, match="which is the limit"):
        await shop.schedules.add("second", "rounds", cron="hourly")
    threads = []
    for _ in range(3):
        clock.move(hours=1)
        await shop.tick()
        threads.append((await shop.schedules.history("hourly"))[0].thread)
        await shop.run("rounds", thread=threads[0])  # someone goes on with the first
    assert {one.id for one in await shop.threads.list()} == {threads[0], threads[2]}
    await shop.schedules.remove("hourly")
    clock.move(days=31)
    await shop.tick()
    assert [one.id for one in await shop.threads.list()] == [threads[0]] and not await shop.messages.list()


@pytest.mark.parametrize(
    ("words", "cron"),
    [
        ("every weekday at 6", "0 6 * * 1-5"),
        ("at 6:30 pm on Mondays and Thursdays", "30 18 * * 1,4"),
        ("Every evening at 7.", "0 19 * * *"),
        ("daily at 6, 14 and 22", "0 6,14,22 * * *"),
        ("every 15 minutes, Fri to Mon", "*/15 * * * 5,6,0,1"),
        ("on the 1st of each month at midnight", "0 0 1 * *"),
        ("the last day of the month at 12 am", "0 0 L * *"),
        ("0 6 * * mon-fri", "0 6 * * mon-fri"),
    ],
)
def test_plain_words(words, cron):
    assert read_cron(words)[0] == cron


@pytest.mark.parametrize(
    "words",
    [
        *("every day", "every other day at 6", "every 7 minutes", "weekly at 6", "at 6 and 7:30", "every 2 days at 6"),
        *(
            "the first Monday of the month at 6",
            "at 25",
            "* * * * * *",
            "0 6 30 2 *",
            "every 2 weeks on Monday at 6",
            "",
        ),
    ],
)
def test_words_that_are_not_sure_are_refused(words):
    with pytest.raises(ConfigurationError):
        read_cron(words)


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("30 2 * * *", "2026-03-28 12:00", ["03-29 01:00", "03-30 00:30"]),  # 02:30 is skipped
        ("30 2 * * *", "2026-10-24 12:00", ["10-25 00:30", "10-26 01:30"]),  # and repeated
        ("30 2 * * *", "2026-10-25 01:10", ["10-26 01:30", "10-27 01:30"]),
        ("0 * * * *", "2026-10-24 23:30", ["10-25 00:00", "10-25 01:00"]),
    ],
)
def test_across_a_change_of_the_clocks(cron, after, expected):
    times = due_times(cron, datetime.fromisoformat(after).replace(tzinfo=UTC), ZoneInfo("Europe/Berlin"))
    assert [f"{one:%m-%d %H:%M}" for one in islice(times, 2)] == expected


def test_the_end_of_a_silence(clock):
    ends = (
        "for 2 hours",
        "1h 30min",
        "6:00",
        "until Monday 7am",
        "tomorrow at 14:00",
        "2026-03-10T08:00+02:00",
        "9 March",
    )
    assert [f"{read_end(text, UTC):%d %H:%M}" for text in ends] == [
        *("06 14:00", "06 13:30", "07 06:00", "09 07:00", "07 14:00", "10 06:00", "09 00:00")
    ]
    for text in ("yesterday", "a year", "soon"):
        with pytest.raises(ConfigurationError):
            read_end(text, UTC)


def test_the_commands(project, hook, tmp_path):
    (data := tmp_path / "log.csv").write_text("time,dp\n" + "".join(f"2026-03-06 12:0{n},1\n" for n in range(5)))
    project.env |= {"STEPWELL_DB": str(tmp_path / "threads.db"), "STEPWELL_TZ": "UTC", "STEPWELL_EMBEDDINGS": "none"}

    def run(*arguments, **options):
        return project.run(*arguments, cwd=tmp_path, **options)

    added = run("alerts", "add", "high", "--where", "dp > 5", "--for", "2min", "--notify", "ops", "--data", data)
    assert "would have fired 0 times" in added.stdout and "Nothing is running the checks" in added.stderr
    run("schedules", "add", "mean", "analyze", "of=flow", "--cron", "0 6 * * 1-5")
    data.write_text(data.read_text() + "2026-03-06 12:05,7\n2026-03-06 12:06,9\n")
    run("tick")
    assert "since 2026-03-06 12:05, highest 9" in hook.take()[0]
    assert "firing" in run("alerts", "list").stdout and "delivered" in run("messages").stdout
    assert "Did you mean `mean`" in run("schedules", "remove", "maen", status=2).stderr
