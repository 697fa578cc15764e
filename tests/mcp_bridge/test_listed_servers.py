import logging
import socket
import sys

import pytest

from stepwell import ConfigurationError, McpServer, Registry
from stepwell.testing import ScriptedModel, plan
from support.project import statuses, step, written

TOKEN = "s3cr3t-t0ken-value"


def misbehave(how):
    return written(step("plant_misbehave", how=how), "local")


async def test_tools_are_selected_checked_and_approved_like_any_capability(project, plant):
    plant.list(requires_approval={"pid": False, "photo": False})
    async with project.open() as assistant:
        read = await assistant.ask("read the pressure, line=north", "t")
        assert read.status == "needs_approval"  # although the server calls it read-only
        assert (await assistant.approve("t")).answer == "north: 4.2 bar"
        for wrong, words in [({"percent": 101}, "maximum of 100"), ({}, "required"), ({"pct": 1}, "no parameter")]:
            refused = await assistant.ask("go", "t", written(step("plant_set_valve", **wrong)))
            assert refused.status == "failed" and words in refused.answer
        assert "needs `percent`" in (await assistant.ask("open the valve", "t")).answer
        assert (await assistant.ask("40", "t")).approvals[0].parameters == {"percent": 40}
        await assistant.reject("t")
        assert project.trace() == []
        await assistant.ask("go", "t", written("plant_photo"))
        (picture,) = (await assistant.context("t")).TOOL_RESULT.plant_photo.artifacts
        assert await assistant.artifact("t", picture.digest) == b"picture"
        assert [(await assistant.ask("go", plan=written("plant_pid"))).answer] == plant.started()
    assert not plant.alive()


async def test_a_remembered_list_outlasts_an_outage_and_a_changed_schema_stops_a_call(project, plant):
    plant.list()
    async with project.open() as assistant:
        for thread in ("down", "changed", "back"):
            await assistant.ask("go", thread, written(step("plant_set_valve", percent=50 if thread != "back" else 5)))
    down = project.write("down", "")
    project.write("strict", "")
    async with project.open() as assistant:
        assert len(plant.started()) == 1  # opening did not ask again
        failed = await assistant.approve("down")
        assert "`plant` is not available" in failed.answer and "no licence" in failed.answer
        down.unlink()
        assert "maximum of 10" in (await assistant.approve("changed")).answer
        assert (await assistant.approve("back")).answer == "5"
    assert project.trace() == ["valve 5"]


async def test_a_call_that_hangs_or_dies_fails_alone_and_the_next_gets_a_new_server(project, plant):
    plant.list(requires_approval=False, timeout=2)
    async with project.open() as assistant:
        for how, words in [("freeze", "did not answer within 2 s"), ("die", "failed in the call")]:
            turn = await assistant.ask("go", plan=misbehave(how))
            assert statuses(turn) == {"plant_misbehave": "failed", "local": "done"}
            assert words in turn.answer and "unknown" in turn.answer
        assert (await assistant.ask("go", plan=written("plant_read_pressure"))).answer == "main: 4.2 bar"
    assert project.trace() == ["frozen", "dying"]  # neither call was sent again
    plant.wait_until_gone()


async def test_a_server_that_hangs_at_start_up_is_waited_for_once(project, plant, caplog):
    project.write("hung", "")
    plant.list(start_timeout=2, tools=["read_pressure"], requires_approval=False)
    async with project.open():
        assert "did not answer within 2 s" in caplog.text
    started = plant.started()
    async with project.open() as assistant:
        assert (await assistant.ask("work locally")).answer == "local result"
        assert plant.started() == started
        turn = await assistant.ask("go", plan=written(step("plant_read_pressure", line="a"), "local"))
        assert statuses(turn) == {"plant_read_pressure": "failed", "local": "done"}
    plant.wait_until_gone()


def test_a_frozen_server_does_not_outlive_a_killed_stepwell(project, plant):
    project.write("hung", "")
    plant.list()
    with project.fork("capabilities") as process:
        project.wait_for("frozen")
        assert len(plant.alive()) == 2
        process.kill()
    plant.wait_until_gone()


def test_check_asks_again_and_leaves_no_process(project, plant):
    plant.list(requires_approval={"read_presure": False})
    assert "Did you mean `read_pressure`" in project.run("check").stderr
    assert not plant.alive()
    project.write("down", "")
    assert "`plant` is not available" in project.run("check").stderr


async def test_http_survives_a_restart_and_keeps_its_secrets(project, plant, caplog):
    caplog.set_level(logging.DEBUG)
    plant.list(url=f"{plant.url}?key=in-the-url", headers={"Authorization": f"Bearer {TOKEN}"}, requires_approval=False)
    plant.listen()
    async with project.open() as assistant:
        assert (await assistant.ask("go", plan=misbehave("tell"))).answer.startswith("my token is [hidden]")
        plant.stop()
        turn = await assistant.ask("go", plan=misbehave("tell"))
        assert statuses(turn) == {"plant_misbehave": "failed", "local": "done"} and "Nothing was sent" in turn.answer
        plant.listen()
        assert (await assistant.ask("read the pressure")).answer == "main: 4.2 bar"
    assert TOKEN not in caplog.text and "in-the-url" not in caplog.text + turn.answer


async def test_an_http_server_that_never_answers_or_refuses_is_named(project, plant, model_server, caplog):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        plant.list(url=f"http://127.0.0.1:{silent.getsockname()[1]}/mcp", start_timeout=0.5)
        async with project.open() as assistant:
            assert [name for name in assistant.registry.capabilities if "note" not in name] == ["local"]
    plant.list(url=model_server.url)
    async with project.open():
        assert "did not answer within 0.5 s" in caplog.text and "HTTP 418" in caplog.text


async def test_a_secret_in_the_environment_reaches_no_prompt_log_or_file(project, plant, caplog, tmp_path, capfd):
    caplog.set_level(logging.DEBUG)
    plant.list(env={"PLANT_TOKEN": TOKEN}, requires_approval=False)
    down = project.write("down", "")
    async with project.open():
        assert "no licence for [hidden]" in caplog.text
    down.unlink()
    goals = [{"capability": "plant_misbehave", "parameters": {"how": how}} for how in ("tell", "refuse")]
    model = ScriptedModel(plan(*goals), "Done.")
    async with project.open(model=model) as assistant:
        turn = await assistant.ask("misbehave")
    assert "[hidden] is not allowed" in turn.answer and "my token is [hidden]" in str(model.calls)
    assert "using [hidden]" in caplog.text
    assert TOKEN not in f"{model.calls} {caplog.text} {capfd.readouterr()}"
    kept = [file for folder in (project.db.parent, tmp_path / "cache") for file in folder.rglob("*") if file.is_file()]
    assert len(kept) >= 2 and not any(TOKEN.encode() in file.read_bytes() for file in kept)


def test_the_project_keeps_a_name_that_a_tool_wants_too(caplog):
    registry = Registry([McpServer("plant", command=["no-such-program"], tools=["pid", "photo"])])
    registry.register(lambda: 1, name="plant_pid", description="Ours")
    registry.validate()
    assert registry.capabilities["plant_pid"].description == "Ours"
    assert registry.capabilities["plant_photo"].requires_approval
    assert "`plant_pid` is taken" in caplog.text and "`no-such-program` was not found" in caplog.text
    with pytest.raises(ConfigurationError, match="Two servers"):
        registry.register(McpServer("plant", command="other"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either command"),
        ({"url": "localhost:1"}, "http://"),
        ({"command": "x", "headers": {"a": "b"}}, "`headers` with a url"),
        ({"command": "x", "env": {"KEY": None}}, "text for `KEY`"),
        ({"command": "x", "requires_approval": None}, "requires_approval"),
        ({"command": "x", "requires_approval": ["write"]}, "requires_approval"),
        ({"command": "x", "tools": "read"}, "as a list"),
    ],
)
def test_a_wrong_listing_is_refused(options, message):
    with pytest.raises(ConfigurationError, match=message):
        McpServer("plant", **options)


def test_without_the_extra_the_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(ConfigurationError, match=r'pip install "\.\[mcp\]"'):
        McpServer("plant", command="x")
