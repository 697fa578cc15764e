import asyncio
import time

import pytest

from stepwell import CapabilityError, ErrorClassification, ErrorSeverity
from stepwell.testing import ScriptedModel, answer, plan
from support.lab import made, raising, values
from support.project import statuses, step, written


def classified(severity, message=None):
    return staticmethod(lambda error, context: ErrorClassification(severity, message))


QUICK = staticmethod(lambda: {"max_attempts": 3, "delay_seconds": 0.001})


async def test_a_step_starts_as_soon_as_its_own_inputs_exist(lab):
    released = asyncio.Event()
    lab.add("slow", provides="SLOW", work=lambda _: released.wait(), timeout=30)
    lab.add("quick", provides="QUICK")
    lab.add("after_quick", ["QUICK"], "NEXT", lambda _: released.set())
    async with lab.open() as assistant:
        assert (await assistant.ask("go", plan=written("slow", "quick", "after_quick"))).status == "answered"


async def test_the_limit_on_parallel_steps(lab):
    running, peaks = set(), []

    async def work(self):
        running.add(self)
        await asyncio.sleep(0.05)
        peaks.append(len(running))
        running.remove(self)

    lab.add("busy", work=work)
    async with lab.open(max_parallel=3) as assistant:
        await assistant.ask("go", plan=written(*["busy"] * 8))
    assert (max(peaks), len(peaks)) == (3, 8)


@pytest.mark.parametrize("error", [ValueError("no beam"), SystemExit("no beam"), asyncio.CancelledError("no beam")])
async def test_a_failure_skips_only_what_depends_on_it(lab, error):
    lab.add("broken", provides="A", work=raising(error))
    lab.add("needs_it", ["A"], "B")
    lab.add("needs_that", ["B"], "C")
    lab.add("can_do_without", [("A", "optional")], "D")
    async with lab.open() as assistant:
        turn = await assistant.ask("go", "t", written("broken", "needs_it", "needs_that", "can_do_without"))
        assert list((await assistant.context("t")).get_all()) == ["D.can_do_without"]
    assert turn.status == "failed"
    assert list(statuses(turn).values()) == ["failed", "skipped", "skipped", "done"]
    assert f"`broken` failed: {type(error).__name__}: no beam" in turn.answer
    assert "`needs_it` was skipped. It needs `broken`, which failed." in turn.answer


async def test_a_dependent_never_gets_an_older_value_in_place_of_one_that_was_not_made(lab):
    lab.add("make", provides="A")
    lab.add("forget", provides="A", execute=lambda self: None)
    lab.add("use", ["A"], "B")
    async with lab.open() as assistant:
        await assistant.ask("old", "t", written(step("make", "a")))
        turn = await assistant.ask("go", "t", written(step("forget", "a"), "use"))
    assert statuses(turn)["use"] == "failed" and "missing" in turn.answer


async def test_timeouts(lab):
    lab.add("hangs", work=lambda _: asyncio.sleep(60), timeout=0.05)
    lab.add("blocks", execute=lambda self: time.sleep(60))
    async with lab.open(step_timeout=0.1) as assistant:
        turn = await assistant.ask("go", plan=written("hangs", "blocks"))
    assert [result.error for result in turn.results] == ["It timed out after 0.05 s.", "It timed out after 0.1 s."]


async def test_retries_keep_the_idempotency_key_and_drop_the_failed_attempts_writes(lab):
    keys = []

    def flaky(self):
        keys.append(self.idempotency_key)
        self.context_variables["tries"] = self.context_variables.get("tries", 0) + 1
        if len(keys) % 3:
            raise ConnectionError("later")

    lab.add("flaky", work=flaky, classify_error=classified(ErrorSeverity.RETRIABLE), get_retry_policy=QUICK)
    async with lab.open() as assistant:
        for _ in range(2):
            assert (await assistant.ask("go", "t", written("flaky"))).status == "answered"
        assert await assistant.variables("t") == {"tries": 2}
    assert keys == [keys[0]] * 3 + [keys[3]] * 3 and keys[0] != keys[3]


async def test_retries_back_off_and_end(lab):
    times = []

    def down(_):
        times.append(time.monotonic())
        raise ConnectionError("refused")

    policy = staticmethod(lambda: {"max_attempts": 3, "delay_seconds": 0.02, "backoff_factor": 3})
    lab.add(
        "down", work=down, classify_error=classified(ErrorSeverity.RETRIABLE, "It is down"), get_retry_policy=policy
    )
    async with lab.open() as assistant:
        turn = await assistant.ask("go", plan=written("down"))
    place = f"test_steps.py, line {down.__code__.co_firstlineno + 2}"
    assert turn.answer == f"`down` failed: It is down (ConnectionError: refused) ({place}). It was tried 3 times."
    assert times[1] - times[0] >= 0.02 and times[2] - times[1] >= 0.06


@pytest.mark.parametrize("classify", [lambda error, context: None, lambda error, context: 1 / 0])
async def test_a_broken_classifier_leaves_the_steps_own_error(lab, classify):
    lab.add("bad", work=raising(CapabilityError("the real cause")), classify_error=staticmethod(classify))
    async with lab.open() as assistant:
        assert "the real cause" in (await assistant.ask("go", plan=written("bad"))).answer
    assert len(lab.ran) == 1


async def test_a_fatal_error_starts_nothing_more(lab):
    lab.add("fatal", work=raising(OSError("interlock")), classify_error=classified(ErrorSeverity.FATAL))
    lab.add("other")
    async with lab.open(max_parallel=1) as assistant:
        turn = await assistant.ask("go", plan=written("fatal", "other"))
    assert statuses(turn) == {"fatal": "failed", "other": "skipped"} and lab.runs("other") == []


@pytest.mark.parametrize("severity", [ErrorSeverity.REPLANNING, ErrorSeverity.RECLASSIFICATION])
async def test_a_replan_never_repeats_a_finished_step(lab, severity):
    lab.add("notify", provides="SENT")
    lab.add("main_source", provides="DATA", work=raising(OSError("offline")), classify_error=classified(severity))
    lab.add("spare_source", provides="DATA")
    first = plan(("notify", "tell the crew"), "main_source")
    with ScriptedModel(first, plan(("notify", "let the crew know"), "spare_source"), "All done.") as model:
        async with lab.open(model=model) as assistant:
            turn = await assistant.ask("notify and fetch")
    assert (turn.status, turn.usage.model_calls, lab.runs("notify")) == ("answered", 3, ["tell the crew"])
    assert statuses(turn) == {"main_source": "failed", "notify": "done", "spare_source": "done"}
    assert "offline" in model.calls[1][-1].text


async def test_replans_are_bounded_and_words_do_not_hide_the_failure(lab):
    lab.add("bad", work=raising(OSError("offline")), classify_error=classified(ErrorSeverity.REPLANNING))
    with ScriptedModel(*[plan("bad")] * 3, plan("bad"), answer("It went fine.")) as model:
        async with lab.open(model=model) as assistant:
            assert (await assistant.ask("go")).status == "failed" and len(lab.ran) == 3
            turn = await assistant.ask("go")
    assert turn.status == "failed" and "offline" in turn.answer


@pytest.mark.parametrize("steps", [None, written("notify", "draw_chart")])
async def test_with_no_model_a_replan_takes_another_producer(lab, steps):
    lab.add(
        "main", provides="DATA", work=raising(OSError("offline")), classify_error=classified(ErrorSeverity.REPLANNING)
    )
    lab.add("spare", provides="DATA", work=lambda _: "spare data")
    lab.add("notify")
    lab.add("draw_chart", ["DATA"], "CHART")
    async with lab.open() as assistant:
        turn = await assistant.ask("notify, then draw the chart", plan=steps)
    assert (turn.status, made(turn, "CHART"), len(lab.runs("notify"))) == ("answered", [["spare data"]], 1)


async def test_the_time_budget(lab):
    lab.add("slow", provides="A", work=lambda _: asyncio.sleep(60))
    lab.add("next", ["A"])
    async with lab.open(turn_timeout=1) as assistant:
        turn = await assistant.ask("go", plan=written("next"))
    assert turn.status == "failed" and "time budget of 1 s" in turn.answer and lab.runs("next") == []


async def test_a_capabilitys_own_model_calls_count_against_the_budget(lab):
    async def chatter(self):
        while True:
            await self.model.ainvoke("more")

    lab.add("chatter", work=chatter)
    with ScriptedModel("a", "b", "c") as model:
        async with lab.open(model=model, max_model_calls=3) as assistant:
            turn = await assistant.ask("go", plan=written("chatter"))
    assert (turn.status, turn.usage.model_calls) == ("failed", 3) and "budget of 3 model calls" in turn.answer


async def interrupted(lab, assistant, steps):
    turn = asyncio.create_task(assistant.ask("first request", "t", steps))
    async with asyncio.timeout(60):
        while not lab.runs("stuck"):
            await asyncio.sleep(0.005)
    turn.cancel()
    await asyncio.gather(turn, return_exceptions=True)


@pytest.fixture
def halting(lab):
    lab.keys = []

    async def stuck(self):
        lab.keys.append(self.idempotency_key)
        await asyncio.sleep(60 if len(lab.keys) == 1 else 0)
        return values(self)

    lab.add("first", provides="A")
    lab.add("stuck", ["A"], "B", stuck)
    return lab


async def test_resume_runs_only_what_was_running(halting, tmp_path):
    async with halting.open(tmp_path / "db") as assistant:
        await interrupted(halting, assistant, written("stuck"))
    async with halting.open(tmp_path / "db") as assistant:
        turn = await assistant.resume("t")
        assert await assistant.resume("t") is None
    assert (turn.status, turn.turn, made(turn, "B")) == ("answered", 1, [["first request"]])
    assert len(halting.runs("first")) == 1 and halting.keys[0] == halting.keys[1]


@pytest.mark.parametrize("call", [0, 1])
async def test_a_turn_interrupted_in_either_model_call_repeats_only_that_call(lab, db, call):
    reached = asyncio.Event()

    class Stalling(ScriptedModel):
        async def _agenerate(self, messages, *args, **kwargs):
            if len(self.calls) == call and not reached.is_set():
                reached.set()
                await asyncio.sleep(60)
            return self._generate(messages)

    lab.add("first", provides="A")
    with Stalling(plan("first"), "It is done.") as model:
        async with lab.open(db, model=model) as assistant:
            asking = asyncio.create_task(assistant.ask("go", "t"))
            await reached.wait()
            asking.cancel()
            await asyncio.gather(asking, return_exceptions=True)
            turn = await assistant.resume("t")
    assert (turn.status, turn.turn, made(turn, "A"), lab.runs("first")) == ("answered", 1, ["go"], ["go"])


async def test_a_new_request_keeps_an_interrupted_turns_work(halting):
    async with halting.open() as assistant:
        await interrupted(halting, assistant, written("stuck"))
        turn = await assistant.ask("second request", "t", written("stuck"))
        dialog = await assistant.dialog("t")
    assert (turn.turn, made(turn, "B"), len(halting.runs("first"))) == (2, [["first request"]], 1)
    assert "Turn 1 had not finished" in turn.answer
    assert dialog.labels == {0: ("cancelled", "first"), 1: ("answered", "stuck")}
    assert dialog.requests[0].text == "first request" and dialog.responses.keys() == {0, 1}


async def test_a_question_ends_the_turn_and_the_reply_goes_on(lab):
    async def choose(self):
        try:
            line = await self.ask_user("Which line?", ["north line", "south line"])
        except Exception:  # noqa: BLE001
            line = "swallowed"
        return [line, await self.ask_user("How many?")]

    lab.add("prepare", provides="A")
    lab.add("choose", ["A"], "B", choose)
    lab.add("finish", ["B"], "C")
    async with lab.open() as assistant:
        first = await assistant.ask("go", "t", written("finish"))
        second = await assistant.ask("the south one", "t")
        third = await assistant.ask("12", "t")
    assert (first.status, first.answer) == ("needs_input", "Which line?\n1. north line\n2. south line")
    assert list(statuses(first).values()) == ["done", "waiting", "waiting"]
    assert (second.answer, made(third, "C")) == ("How many?", [[["south line", "12"]]])
    assert lab.runs("prepare") == lab.runs("finish") == ["go"]


async def test_a_question_can_be_left_for_another_request_or_called_off(lab):
    lab.add("book_a_slot", provides="SLOT", work=lambda self: self.ask_user("For whom?"))
    lab.add("list_open_alarms", provides="ALARMS")
    async with lab.open() as assistant:
        for reply, status in [("please list the open alarms", "answered"), ("never mind", "cancelled")]:
            await assistant.ask("book a slot", "t")
            assert (await assistant.ask(reply, "t")).status == status
        assert (await assistant.context("t")).get_all_of_type("SLOT") == {}


async def test_no_question_is_asked_for_a_goal_that_is_lost(lab):
    lab.add("asks", provides="A", work=lambda self: self.ask_user("Which?"))
    lab.add("fails", provides="B", work=raising(CapabilityError("no such thing")))
    lab.add("goal", ["A", "B"])
    async with lab.open() as assistant:
        turn = await assistant.ask("go", plan=written("goal"))
    assert turn.status == "failed" and "Which?" not in turn.answer


async def test_only_a_choice_answers_a_question_that_has_choices(lab):
    lab.add("wipe", provides="WIPED", work=lambda self: self.ask_user("Which disk?", ["sda", "sdb"]))
    async with lab.open() as assistant:
        await assistant.ask("go", "t", written("wipe"))
        assert "not one of the choices" in (await assistant.ask("sdc", "t")).answer
        assert made(await assistant.ask("2", "t"), "WIPED") == ["sdb"]
        await assistant.ask("go", "t", written("wipe"))
        assert (await assistant.ask("no", "t")).status == "cancelled"


async def test_a_replan_runs_a_finished_capability_for_another_thing(lab):
    lab.add("open_valve")
    lab.add("bad", work=raising(OSError()), classify_error=classified(ErrorSeverity.REPLANNING))
    first = plan(("open_valve", "open the inlet valve"), "bad")
    with ScriptedModel(first, plan(("open_valve", "open the bypass valve")), "ok") as model:
        async with lab.open(model=model) as assistant:
            await assistant.ask("go")
    assert lab.runs("open_valve") == ["open the inlet valve", "open the bypass valve"]


async def test_a_steps_own_timeout_is_not_overruled_by_the_turns(lab):
    async def execute(self):
        await asyncio.sleep(0.8)

    lab.add("back_up", execute=execute, timeout=30)
    lab.add("tell")
    async with lab.open(turn_timeout=0.5) as assistant:
        turn = await assistant.ask("go", plan=written(step("back_up", "b"), step("tell") | {"after": ["b"]}))
    assert [result.status for result in turn.results] == ["done", "done"]
