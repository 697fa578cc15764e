"""The saver beside LangGraph's InMemorySaver: after any operations, a graph sees the same on both."""

import asyncio
import json
import time
from contextlib import closing
from itertools import count
from typing import Annotated, TypedDict

import pytest
from hypothesis import HealthCheck, example, given, settings, strategies as st
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph

from stepwell.context.store import FIELD, merge_context
from stepwell.errors import StorageError
from stepwell.storage.opening import open_database
from stepwell.storage.saver import Saver
from storage.workshop import notes, query, say, write_then
from support.forked import run_forked


class State(TypedDict):
    capability_context_data: Annotated[dict, merge_context]
    edits: list
    label: str


def graph_on(saver):
    def edit(index):
        async def node(state):
            return {FIELD: state["edits"][index]}

        return node

    builder = StateGraph(State).add_sequence([("one", edit(0)), ("two", edit(1))])
    return builder.set_entry_point("one").compile(checkpointer=saver)


# Few values, many of which `==` confuses, so that a key is often replaced by its look-alike.
values = st.sampled_from([1, True, 1.0, 0, False, 0.0, -0.0, None, "1", "\0", "é😀", [1], [True], [], {}])
fields = st.dictionaries(st.sampled_from("xy"), values | st.dictionaries(st.sampled_from("xy"), values), max_size=2)
changes = st.dictionaries(
    st.sampled_from("AB\0"), st.dictionaries(st.sampled_from(["a", "", "\0"]), st.none() | fields)
)
operations = st.tuples(
    st.sampled_from(["run", "run", "run", "fork", "fork", "delete"]),
    st.integers(0, 1),  # which of two savers, each with a cache of its own, as two processes have
    st.integers(0, 20),
    st.lists(changes, min_size=2, max_size=2),
)
threads = map(str, count())


def run(*edits, saver=0):
    return "run", saver, 0, list(edits)


async def history(graph, config):
    states = [state async for state in graph.aget_state_history(config)]
    seen = [(state.values.get(FIELD), state.values.get("label"), state.next) for state in states]
    return states, json.dumps(seen)  # as text, in which order counts and 1 is not true


async def apply(graph, config, kind, index, edits):
    if kind == "delete":
        return await graph.checkpointer.adelete_thread(config["configurable"]["thread_id"])
    if kind == "fork" and (states := (await history(graph, config))[0]):
        config = states[index % len(states)].config
    await graph.ainvoke({"edits": edits, "label": f"label\0{index}"}, config, durability="sync")
    return None


@pytest.fixture
def database(db):
    with closing(open_database(db)) as opened:
        yield opened


@settings(max_examples=20, suppress_health_check=list(HealthCheck))
@given(st.lists(operations, min_size=2, max_size=5))
@example([run({"A": {"a": {"x": 1}}}, {"A": {"a": {"x": True}}})])
@example([run({"A": {"a": {"x": 1, "y": 2}}}, {"A": {"a": {"y": 2, "x": 1}}})])
@example([run({"A": {"a": {}}}, {}), ("delete", 1, 0, []), run({"B": {"b": {}}}, {}, saver=1), run({}, {})])
@example(
    [run({"A": {"a": {}}, "B": {"a": {}}}, {"A": {"a": None}}), run({"A": {"a": {}}}, {}), ("fork", 0, 5, [{}, {}])]
)
@example([run({"A": {"a": {}, "b": {}}}, {"A": {"a": None}}), run({"A": {"a": {}}}, {}), ("fork", 1, 5, [{}, {}])])
def test_a_graph_sees_what_it_would_on_the_in_memory_saver(database, steps):
    async def compare(thread):
        config = {"configurable": {"thread_id": thread}}
        reference, ours = graph_on(InMemorySaver()), [graph_on(Saver(database)) for _ in range(2)]
        async with database.lock(thread):
            for kind, saver, index, edits in steps:
                await apply(reference, config, kind, index, edits)
                await apply(ours[saver], config, kind, index, edits)
                latest = [(await graph.aget_state(config)).values.get(FIELD) for graph in (reference, ours[saver])]
                assert json.dumps(latest[1]) == json.dumps(latest[0])
        expected = (await history(reference, config))[1]
        for graph in (*ours, graph_on(Saver(database))):
            assert (await history(graph, config))[1] == expected

    asyncio.run(compare(next(threads)))


async def test_a_thread_that_another_process_deleted_and_made_again_is_read_afresh(assistant, workshop):
    await say(assistant, "t", "old")
    script = """if True:
        import asyncio, sys
        from stepwell import Assistant
        async def main():
            async with Assistant.open(".", db=sys.argv[1], embeddings="none") as assistant:
                await assistant.threads.delete("t")
                await assistant.ask("new", "t", {"steps": [{"capability": "write", "context_key": "new"}]})
        asyncio.run(main())
    """
    run_forked(["-c", script, workshop.db], cwd=workshop.folder).check_returncode()
    assert (await say(assistant, "t", "next")).turn == 2
    assert await notes(assistant, "t") == ["new", "next"]


async def test_a_finished_turn_leaves_one_checkpoint_and_no_journal(assistant, db):
    await say(assistant, "t", "a", "b", "c")
    assert query(db, "SELECT (SELECT count(*) FROM checkpoints), (SELECT count(*) FROM journal)") == [(1, 0)]
    assert (await assistant.state("t"))["messages"][-2].content == "c"
    if "://" in db:
        assert query(db, "SELECT channel FROM checkpoint_blobs GROUP BY channel HAVING count(*) > 1") == []


async def test_a_turn_is_not_hidden_by_a_checkpoint_from_a_clock_that_was_ahead(assistant, monkeypatch):
    from langgraph.checkpoint.base import id as ids

    real = time.time_ns
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time_ns", lambda: real() + 3600 * 10**9)
        ahead.setattr(ids, "_last_v6_timestamp", None)  # restored afterwards, as in another process
        await say(assistant, "t", "a")
    await assistant.ask("publish", "t", write_then("publish", "b", "c"))
    assert (await assistant.approve("t")).status == "answered"
    assert await notes(assistant, "t") == ["a", "b", "c"]


async def test_a_write_that_fails_leaves_nothing_in_the_database_or_the_cache(database):
    saver = Saver(database)

    def failing(transaction):
        saver.amend(transaction, "t", {"A": {"lost": {}}})
        raise StorageError("The disk is full.")

    async with database.lock("t"):
        await database.run(lambda transaction: saver.amend(transaction, "t", {"A": {"kept": {}}}), "write", "t")
        with pytest.raises(StorageError):
            await database.run(failing, "write", "t")
    assert database.transact(lambda transaction: saver.log.read(transaction, "t")).store == {"A": {"kept": {}}}


async def test_nul_characters_are_kept_in_requests_keys_and_variables(assistant):
    await assistant.set_variables("t", {"odd": {"a\0": "b\0"}})
    waiting = await assistant.ask("say\0this", "t", write_then("publish", "a", "b", under="b\0"))
    assert waiting.status == "needs_approval", waiting.answer
    await assistant.approve("t")
    assert await notes(assistant, "t") == ["a", "b\0"]
    assert (await assistant.threads.turns("t"))[0].request == "say\0this"
    assert (await assistant.threads.info("t")).title == "say this"
    assert (await assistant.variables("t"))["odd"] == {"a\0": "b\0"}
