import pytest

from stepwell import ContextError
from stepwell.testing import ScriptedModel, answer, run_capability
from support.lab import raising


async def test_running_one_capability_on_given_contexts(lab):
    async def work(self):
        (levels,) = self.get_required_contexts()
        self.context_variables["runs"] += 1
        reply = await self.model.ainvoke(self.get_task_objective())
        return [sum(level.value for level in levels), self.get_parameters(), reply.text, str(self.settings.tz)]

    level = lab.kind("LEVEL")
    total = lab.add("total", [("LEVEL", "multiple")], "TOTAL", work)
    with ScriptedModel("fine") as model:
        given = {"objective": "add up", "parameters": {"a": 1}, "variables": {"runs": 0}, "tz": "Asia/Tokyo"}
        run = await run_capability(total, level(value=1), level(value=2), model=model, **given)
    assert (run.output.value, run.variables) == ([3, {"a": 1}, "fine", "Asia/Tokyo"], {"runs": 1})
    assert model.calls[0][0].text == "add up"


async def test_questions_and_errors(lab):
    asks = lab.add("asks", provides="OUT", work=lambda self: self.ask_user("Which?", ["a", "b"]))
    run = await run_capability(asks)
    assert (run.question, run.choices) == ("Which?", ["a", "b"])
    with pytest.raises(AssertionError, match="It asked: Which"):
        _ = run.output
    assert (await run_capability(asks, replies=["b"])).output.value == "b"
    with pytest.raises(KeyError):
        await run_capability(lab.add("fails", work=raising(KeyError())))
    with pytest.raises(ContextError, match="missing"):
        await run_capability(lab.add("needs", ["OUT"]))


async def test_an_unexpected_call_fails_the_test_although_the_turn_catches_it(lab):
    with pytest.raises(AssertionError, match="unexpected call"), ScriptedModel() as model:
        async with lab.open(model=model) as assistant:
            assert (await assistant.ask("hello")).status == "failed"


def test_an_unused_reply_fails_the_test():
    with pytest.raises(AssertionError, match="unused reply"), ScriptedModel(answer("never said")):
        pass
