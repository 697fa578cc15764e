"""A project as its author meets it: dependencies, tests and imports."""

import sqlite3
import subprocess
import sys
import tomllib
from importlib.metadata import version

import pytest

from stepwell import Agent, Assistant, BaseCapability, ConfigurationError, Dependency, Registry, capability_node
from stepwell.testing import ScriptedModel, run_capability, tool_call
from support.depot import Order, Stock
from support.programs import PYTEST


def total(table: str, db: Dependency[sqlite3.Connection]) -> int:
    "Count a table's rows"
    return db.execute("SELECT length(?)", [table]).fetchone()[0]


async def test_a_dependency_is_opened_and_closed_with_the_assistant():
    made = []

    def connect():
        made.append(sqlite3.connect(":memory:", check_same_thread=False))
        return made[-1]

    registry = Registry([total], dependencies={sqlite3.Connection: connect})
    async with Assistant.open(registry, db=":memory:") as assistant:
        assert [(await assistant.run("total", {"table": name})).answer for name in ("a", "abc")] == ["1", "3"]
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        made[0].execute("SELECT 1")
    own = connect()
    async with Assistant.open(registry, db=":memory:", dependencies={sqlite3.Connection: own}) as assistant:
        assert (await assistant.run("total", {"table": "ab"})).answer == "2"
    assert len(made) == 2 and own.execute("SELECT 1").fetchone() == (1,)


async def test_a_dependency_that_is_missing_or_cannot_be_opened_is_named():
    log = []

    async def client():
        yield "client"
        log.append("closed")

    async with Assistant.open(Registry([total]), db=":memory:") as assistant:
        assert "Nothing gives the dependency `Connection`" in (await assistant.run("total", {"table": "a"})).answer
    broken = {str: client, sqlite3.Connection: lambda: sqlite3.connect("/no/such/folder/x.db")}
    with pytest.raises(ConfigurationError, match="`Connection` cannot be opened"):
        async with Assistant.open(Registry([total]), db=":memory:", dependencies=broken):
            pass
    assert log == ["closed"]


async def test_run_capability_takes_plain_functions(depot):
    assert (await run_capability(depot.check_stock, parameters={"part": "P-1"})).output == Stock(part="P-1", quantity=4)
    assert [order.id for order in (await run_capability(depot.list_orders, parameters={"pump": 1})).contexts] == [1, 2]
    await run_capability(depot.close_order, depot.orders[1])
    assert depot.ran("close_order") == [2]


async def test_an_agent_calls_capabilities_with_their_inputs_and_approvals(depot):
    @capability_node
    class Archive(BaseCapability):
        name = description = "archive"
        requires = ["ORDER"]
        requires_approval = True

        async def execute(self):
            depot.calls.append(("archive", [order.id for order in self.get_required_contexts()["ORDER"]]))

    agent = Agent("clerk", functions=[depot.registry.capabilities["list_orders"], Archive])
    script = [tool_call("archive"), tool_call("list_orders", pump=1), tool_call("archive"), "Archived."]
    with ScriptedModel(*script) as model:
        async with Assistant.open(Registry([agent], initial_agent=agent), db=":memory:", model=model) as assistant:
            waiting = await assistant.ask("archive pump 1", "t")
            assert [one["id"] for one in waiting.approvals[0].inputs.values()] == [1, 2] and not depot.ran("archive")
            assert (await assistant.approve("t")).answer == "Archived."
            assert [type(one) for one in (await assistant.context("t")).latest("ORDER")] == [Order] * 2
    assert depot.calls == [("list_orders", {"pump": 1}), ("archive", [1, 2])]
    assert "needs a `ORDER`" in model.calls[1][-1].text


@pytest.mark.parametrize("first", ["capabilities._db", "context_classes.tank", "helper"])
def test_a_module_of_the_project_may_be_imported_before_it_is_opened(project, first):
    project.write(
        "context_classes/tank.py", "from stepwell import *\nclass Tank(CapabilityContext):\n    CONTEXT_TYPE = 'T'"
    )
    project.write("capabilities/_db.py", "")
    project.write("helper.py", "def tank():\n    from context_classes.tank import Tank\n    return Tank()")
    project.add(
        "fill",
        """
        import helper
        from context_classes.tank import Tank

        @capability_node
        class Fill(BaseCapability):
            name = description = "fill"
            provides = ["T"]

            async def execute(self):
                assert type(helper.tank()) is Tank
                return Tank()
        """,
    )
    script = f"""
import asyncio, {first}
from stepwell import Assistant
async def main():
    async with Assistant.open(".", db=":memory:") as assistant:
        print((await assistant.run("fill")).status)
asyncio.run(main())
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=project.folder, capture_output=True, text=True, timeout=120
    )
    assert run.stdout == "answered\n", run.stderr


@pytest.mark.parametrize("flags", [[], ["--empty"]])
def test_a_new_project_passes_bare_pytest_and_records_its_version(project, tmp_path, flags):
    folder = tmp_path / "new"
    project.run("init", folder, *flags)
    (folder / "capabilities" / "_mine.py").write_text("VALUE = 1")
    (folder / "tests" / "test_mine.py").write_text("from capabilities._mine import VALUE\ndef test_it(): assert VALUE")
    run = subprocess.run(PYTEST, cwd=folder, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stdout
    assert tomllib.loads((folder / "stepwell.toml").read_text()) == {"created_with": version("stepwell")}
    if flags:
        assert not (folder / "data").exists() and "timeseries" not in (folder / "registry.py").read_text()
        assert tomllib.loads((folder / "pyproject.toml").read_text())["project"]["name"] == "new"
        assert "3 of 3 cases" in project.run("eval", "cases.jsonl", cwd=folder).stdout
