"""The graph with no Assistant, on LangGraph's own checkpointers."""

import json

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from stepwell import Assistant, ConfigurationError, build_graph
from support.project import written

CONFIG = {"configurable": {"thread_id": "t.1"}}


def request(text, *steps):
    return {"messages": [HumanMessage(text, additional_kwargs={"stepwell": {"plan": written(*steps)}})]}


def test_the_same_six_nodes(lab):
    assert list(build_graph(lab.registry()).nodes) == [
        "begin_turn",
        "classifier",
        "orchestrator",
        "executor",
        "approval",
        "respond",
    ]
    with pytest.raises(ConfigurationError, match="Did you mean `respond`"):
        build_graph(lab.registry(), responder=None)


async def test_a_turn_with_no_checkpointer(lab):
    lab.add("read_gauge", provides="READING", work=lambda _: 7)
    state = await build_graph(lab.registry()).compile().ainvoke({"messages": [("user", "read the gauge")]})
    assert state["messages"][-1].text == "value: 7"
    assert json.loads(json.dumps(state["capability_context_data"]))["READING"] == {"read_gauge": {"value": 7}}
    assert state["execution_last_result"] == state["execution_step_results"]["read_gauge"]
    assert state["execution_last_result"]["success"] is True


@pytest.mark.parametrize(("decision", "runs"), [(True, 1), ({"approve": True}, 1), (False, 0), ("no", 0), ("yes", 0)])
async def test_approval_across_a_restart_on_the_stock_sqlite_saver(lab, tmp_path, decision, runs):
    lab.add("prepare", provides="A")
    lab.add("act", ["A"], "B", requires_approval=True)
    for given in (request("go", "act"), Command(resume=decision)):
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "stock.db")) as saver:
            state = await build_graph(lab.registry()).compile(checkpointer=saver).ainvoke(given, CONFIG)
    assert (len(lab.runs("prepare")), len(lab.runs("act"))) == (1, runs) and "__interrupt__" not in state


async def test_new_input_closes_a_waiting_turn(lab):
    lab.add("act", requires_approval=True)
    lab.add("other")
    graph = build_graph(lab.registry()).compile(checkpointer=InMemorySaver())
    assert (await graph.ainvoke(request("one", "act"), CONFIG))["__interrupt__"][0].value["approvals"][0][
        "step"
    ] == "act"
    state = await graph.ainvoke(request("two", "other"), CONFIG)
    assert [turn["status"] for turn in state["capability_context_data"]["_TURNS"].values()] == ["cancelled", "answered"]
    assert "cancelled it" in state["messages"][-1].text and lab.runs("act") == []


async def test_a_projects_node_that_raises_fails_the_turn_and_not_the_thread(lab):
    async def orchestrator(state, node):
        raise RuntimeError("my own node")

    graph = build_graph(lab.registry(), orchestrator=orchestrator).compile(checkpointer=InMemorySaver())
    state = await graph.ainvoke({"messages": [("user", "go")]}, CONFIG)
    assert state["messages"][-1].text == "RuntimeError: my own node" and state["control_has_error"]


async def test_a_projects_wrapper_that_has_finished_does_not_run_again_on_resume(project):
    source = """
        from registry import registry
        from stepwell import build_graph

        seen = []

        async def classifier(state, node):
            seen.append("classifier")
            return await node(state)

        async def respond(state, node):
            seen.append("respond")
            if seen.count("respond") == 1:
                raise RuntimeError("not yet")
            raise RuntimeError(" ".join(seen))

        graph = build_graph(registry, classifier=classifier, respond=respond).compile()
    """
    project.write("graph.py", source)
    async with Assistant.open(project.folder, db=":memory:", embeddings="none") as assistant:
        with pytest.raises(RuntimeError, match="not yet"):
            await assistant.ask("hello", "t")
        with pytest.raises(RuntimeError, match=r"^classifier respond respond"):
            await assistant.resume("t")
