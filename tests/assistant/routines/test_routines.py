import json
import shutil
import tomllib
from datetime import date, timedelta
from pathlib import Path

import pytest

from stepwell import AccessError, ConfigurationError, User
from stepwell.testing import ScriptedModel, plan
from support.project import step, written

EXAMPLE = Path(__file__).parents[3] / "examples" / "maintenance"


@pytest.fixture
def plant(project):
    shutil.copytree(
        EXAMPLE, project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("data", ".*", "__pycache__")
    )
    return project


def ids(turn):
    return [order["id"] for order in turn["contexts"].get("WORK_ORDER", {}).values()]


def test_run_reads_each_value_by_its_parameters_type(project):
    project.add(
        "echo",
        """
        from datetime import date

        @capability_node
        class Echo(BaseCapability):
            name = description = "echo"

            class Parameters(BaseModel):
                code: str
                count: int = 0
                on: bool = False
                day: date | None = None
                tags: list[str] = []
                sizes: list[float] = []

            async def execute(self):
                return StateManager.create_response_update(repr(list(self.get_parameters().values())))
        """,
    )
    given = ["code=007", "count=3", "on=true", "day=2025-05-03", "tags=1", "tags=a=b c", "sizes=2"]
    expected = "['007', 3, True, datetime.date(2025, 5, 3), ['1', 'a=b c'], [2.0]]\n"
    assert project.run("run", "echo", *given, env={"STEPWELL_MODEL": "x", "OPENAI_API_KEY": "k"}).stdout == expected
    for wrong, reason in [
        ("count=many", "valid integer"),
        ("cuont=1", "`count`?"),
        ("code=2", "2 times"),
        ("x", "PARAM=VALUE"),
    ]:
        assert reason in project.run("run", "echo", "code=1", wrong, status=2).stderr
    assert len(project.json("threads", "list")) == 1


def test_a_question_in_a_scheduled_run_is_not_a_success(project):
    project.add(
        "curious",
        """
        @capability_node
        class Curious(BaseCapability):
            name = description = "curious"

            async def execute(self):
                await self.ask_user("Which?")
        """,
    )
    assert project.json("run", "curious", status=4)["status"] == "needs_input"


def test_a_conversation_becomes_a_routine_with_open_parameters_that_still_asks_for_approval(plant):
    plant.run("chat", "-t", "t", stdin="what is the weather\nopen orders for pump 1\nclose them\nyes\n")
    plant.run("routines", "save", "t", "tidy_pump", "--param", "pump")
    saved = tomllib.loads(plant.run("routines", "show", "tidy_pump").stdout)
    assert saved["parameters"] == {"pump": {"default": 1}} and saved["steps"][1]["for_each"] == "${list_work_orders}"
    assert "tidy_pump" in plant.run("routines", "list").stdout and "2 routines" in plant.run("check").stdout
    turn = plant.json("run", "tidy_pump", "pump=2", status=3)
    assert [action["parameters"] for action in turn["approvals"]] == [{"order_id": 13}, {"order_id": 14}]
    assert "has `tidy_pump` already" in plant.run("routines", "save", "t", "tidy_pump", status=2).stderr
    assert "from 1 to 3" in plant.run("routines", "save", "t", "other", "--turns", "2-9", status=2).stderr


async def test_saving_brings_along_what_the_turns_went_on_from_and_keeps_days_relative(plant):
    async with plant.open() as assistant:
        await assistant.ask("orders due before yesterday", "t")
        await assistant.ask("for each of them, check the stock", "t")
        file = await assistant.save_routine("t", "late_stock.json", turns=[2], parameters=["due_before"])
        assert json.loads(file.read_text())["parameters"] == {"due_before": {"default_expression": "today() - days(1)"}}
        turn = await assistant.run("late_stock")
        assert turn.results[0].bound == {"due_before": str(date.today() - timedelta(days=1))}
        assert ids(turn) == [11, 12, 15] and len(turn.contexts["STOCK_LEVEL"]) == 3
        assert ids(await assistant.run("late_stock", {"due_before": date(2000, 1, 1)})) == []
        with pytest.raises(ConfigurationError, match="Did you mean `pump`"):
            await assistant.save_routine("t", "other", parameters=["pmup"])


async def test_a_rejected_turn_is_not_saved_and_turns_keep_their_order(plant):
    async with plant.open() as assistant:
        for decide, order in [(assistant.reject, 11), (assistant.approve, 12)]:
            await assistant.run("close_work_order", {"order_id": order}, "t")
            await decide("t")
        await assistant.ask("closed orders", "t")
        steps = tomllib.loads((await assistant.save_routine("t", "both")).read_text())["steps"]
    assert [(one["parameters"], one.get("after")) for one in steps] == [
        ({"order_id": 12}, None),
        ({"status": "closed"}, ["close_work_order"]),
    ]


async def test_both_planners_offer_a_routine_and_run_needs_no_model(plant):
    def counts(turn):
        return [action.parameters["count"] for action in turn.approvals]

    async with plant.open() as assistant:
        assert counts(await assistant.ask("restock with minimum 3")) == [3, 2]
    with ScriptedModel(plan({"capability": "restock", "parameters": {"minimum": 1}})) as model:
        async with plant.open(model=model) as assistant:
            assert counts(await assistant.ask("top up the spares")) == [1]
            await assistant.run("restock", thread="t")
            turn = await assistant.approve("t")
            assert (turn.status, turn.usage.model_calls) == ("answered", 0)


async def test_a_value_stays_a_value_and_a_routine_takes_conditions_and_bound_values(plant):
    plant.write(
        "routines/named.toml",
        """
        parameters.name = { type = "text" }
        [[steps]]
        context_key = "s"
        capability = "check_stock"
        parameters = { part = "P-100" }
        [[steps]]
        capability = "list_work_orders"
        when = "${s.name} == ${name}"
        """,
    )
    async with plant.open() as assistant:
        assert ids(await assistant.run("named", {"name": "' or '${s.name}"})) == []
        outer = {"capability": "named", "when": "${s.quantity} > 1", "bind": {"name": "${s.name}"}}
        assert len(ids(await assistant.ask("go", plan=written(step("check_stock", "s", part="P-100"), outer)))) == 5
        turn = await assistant.ask("go", plan=written(step("check_stock", "s", part="P-300"), outer))
        assert [result.status for result in turn.results] == ["done", "skipped", "skipped"]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("item.quantity} <", "item.amount} <", "has no field `amount`"),
        ('"check_stock"', '"check_stok"', "Did you mean `check_stock`?"),
        ("${late}", "${yesterdays}", "none of its steps or parameters"),
        ("default = 2", 'default = "two"', "cannot compare"),
        ("[parameters.minimum]", "[parameters.spare]\n[parameters.minimum]", "No step uses the parameter `spare`"),
        ("examples", "exmaples", "Did you mean `examples`?"),
        ("[[steps]]", "[[steps]", "not valid TOML"),
        ('"list_work_orders"\nparameters = { overdue = true }', '"restock"', "runs itself"),
    ],
)
def test_check_names_a_routines_fault_and_other_requests_still_work(plant, old, new, reason):
    file = plant.folder / "routines" / "restock.toml"
    file.write_text(file.read_text().replace(old, new, 1))
    problem = plant.run("check", status=2).stderr
    assert reason in problem and "restock.toml" in problem
    if "TOML" in reason:
        assert (
            reason in plant.run("run", "restock", status=2).stderr
            and len(ids(plant.json("run", "list_work_orders"))) == 5
        )


async def test_a_saved_routine_does_not_take_the_requests_that_it_was_made_from(plant):
    async with plant.open() as assistant:
        await assistant.ask("orders due before yesterday", "t")
        await assistant.save_routine("t", "weekly")
        turn = await assistant.ask("orders due before 1 May 2025")
    assert turn.plan["steps"][0]["parameters"] == {"due_before": "2025-05-01"}


async def test_a_routine_that_anothers_schedule_runs_is_not_renamed_deleted_or_replaced_under_it(plant):
    async with plant.open(embeddings="none") as admin:
        ann = admin.as_user(User("ann", "operator"))
        await ann.ask("closed orders", "t")
        await ann.routines.save("t", "mine")
        await ann.routines.rename("mine", "weekly")
        await ann.routines.save("t", "weekly", replace=True)
        await admin.schedules.add("monday", "weekly", {}, cron="0 6 * * 1")
        with pytest.raises(AccessError, match="schedule `monday` runs `weekly` and is not yours"):
            await ann.routines.save("t", "weekly", replace=True)
        for change in (admin.routines.delete("weekly"), ann.routines.rename("weekly", "other")):
            with pytest.raises(ConfigurationError, match="schedule `monday` runs `weekly`"):
                await change
        await admin.schedules.remove("monday")
        await ann.routines.delete("weekly")
        assert not {"mine", "weekly", "other"} & admin.registry.routines.keys()
