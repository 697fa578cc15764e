"""A decision is stored when it is made, whatever else the turn is doing, and whichever process holds the thread."""

import asyncio

import pytest

from stepwell import ApprovalError, ThreadError, User
from stepwell.testing import ScriptedModel, tool_call
from support.project import statuses, step, written

CAPABILITIES = """
class Action(BaseCapability):
    description = "Act"
    requires_approval = True

    class Parameters(BaseModel):
        count: int = 1

    async def execute(self):
        note(f"{self.name} {self.get_parameters()['count']}")

order = capability_node(type("Order", (Action,), {"name": "order"}))
brief = capability_node(type("Brief", (Action,), {"name": "brief", "approval_timeout": 1.5}))

@capability_node
class Slow(BaseCapability):
    name = "slow"
    description = "Take long"

    async def execute(self):
        await until("go")
"""
ANN, BOB, EVE = User("ann", "approver", "http"), User("bob", "approver", "http"), User("eve", "operator", "http")


@pytest.fixture
async def plant(project, db):
    project.add("actions", CAPABILITIES)
    project.env |= {"STEPWELL_DB": db, "STEPWELL_EMBEDDINGS": "none"}
    async with project.open(embeddings="none") as assistant:
        yield assistant
        project.write("go", "")


async def soon(look, seconds=20):
    """What `look` gives, once that is something."""
    async with asyncio.timeout(seconds):
        while True:
            try:
                if found := await look():
                    return found
            except ThreadError:
                pass
            await asyncio.sleep(0.02)


async def trail(plant):
    return [(entry.decision, entry.decided_by, entry.outcome) for entry in await plant.audit()]


async def trail_becomes(plant, *expected):
    async def is_so():
        return await trail(plant) == list(expected)

    await soon(is_so)


async def beside_a_slow_step(plant, *steps):
    asking = asyncio.ensure_future(plant.as_user(EVE).ask("go", "t", written(*steps, "slow")))
    await soon(lambda: plant.pending("t"))
    return asking


async def test_an_approval_in_time_is_stored_and_acted_on_while_another_step_runs(plant, project):
    asking = await beside_a_slow_step(plant, "brief")
    [action] = await plant.pending("t")
    approving = asyncio.ensure_future(plant.as_user(BOB).approve("t"))
    await trail_becomes(plant, ("approved", "bob", "done"))
    assert not asking.done() and (await plant.audit())[0].time < action.expires
    project.write("go", "")
    assert (await asking).status == (await approving).status == "answered"
    assert project.trace() == ["brief 1"]


async def test_expiry_is_stored_while_another_step_runs(plant, project):
    asking = await beside_a_slow_step(plant, "brief")
    [action] = await plant.pending("t")
    await trail_becomes(plant, ("expired", "", "not run"))
    assert (await plant.audit())[0].time == action.expires and await plant.pending("t") == []
    project.write("go", "")
    assert "ran out" in (await asking).answer and project.trace() == []


async def test_a_rejection_outlives_the_kill_of_both_processes(plant, project):
    with project.fork("ask", "go", "-t", "t", "--plan", project.plan_file("order", "slow")) as asking:
        await soon(lambda: plant.pending("t"), 90)
        with project.fork("reject", "t", "--reason", "Too many") as rejecting:
            try:
                [entry] = await soon(plant.audit, 60)
            finally:
                asking.kill()
                rejecting.kill()
    assert (entry.decision, entry.reason) == ("rejected", "Too many")
    with pytest.raises(ApprovalError, match="rejected `order`"):
        await plant.approve("t")
    project.write("go", "")
    assert statuses(await plant.resume("t")) == {"order": "rejected", "slow": "done"}
    assert project.trace() == []


@pytest.mark.parametrize("is_added_again", [False, True])
async def test_the_approval_of_someone_who_is_revoked_before_it_starts_does_not_count(project, db, is_added_again):
    project.add("actions", CAPABILITIES)
    async with project.open(db=db, embeddings="none", max_parallel=1) as plant:
        await plant.users.add("bob", "approver")
        asking = await beside_a_slow_step(plant, "order")  # the slow step takes all the room
        approving = asyncio.ensure_future(plant.as_user(BOB).approve("t"))
        try:
            await trail_becomes(plant, ("approved", "bob", "pending"))
            await plant.users.revoke("bob")
            if is_added_again:
                await plant.users.add("bob", "approver")
        finally:
            project.write("go", "")
            turn, _ = await asyncio.gather(asking, approving)
        assert (turn.status, project.trace()) == ("needs_approval", []) and "revoked" in turn.approvals[0].note
        await plant.as_user(ANN).approve("t")
        assert await trail(plant) == [("approved", "bob", "not run"), ("approved", "ann", "done")]


async def test_an_agents_tool_is_decided_while_another_step_runs(project):
    project.add(
        "actions",
        CAPABILITIES + 'clerk = Agent(name="clerk", description="Buys", system_message="Buy.", functions=[order])',
    )
    async with project.open(embeddings="none", model=ScriptedModel(tool_call("order"), "Done.", "Done.")) as plant:
        asking = await beside_a_slow_step(plant, "clerk")
        approving = asyncio.ensure_future(plant.as_user(BOB).approve("t"))
        try:
            await trail_becomes(plant, ("approved", "bob", "done"))
        finally:
            project.write("go", "")
            await asyncio.gather(asking, approving)
    assert project.trace() == ["order 1"]


async def test_of_two_opposite_decisions_from_two_workers_one_counts_and_the_other_is_told(plant, project):
    async with project.open(embeddings="none") as other:
        for number in range(1, 6):
            await plant.as_user(EVE).run("order", {"count": number}, "t")
            both = plant.as_user(ANN).approve("t"), other.as_user(BOB).reject("t")
            ended = await asyncio.gather(*both[:: (-1) ** number], return_exceptions=True)
            [late], entries = [one for one in ended if isinstance(one, ApprovalError)], await plant.audit()
            assert len(entries) == number and f"{entries[-1].decided_by} {entries[-1].decision}" in str(late)
            assert (f"order {number}" in project.trace()) == (entries[-1].decision == "approved")


async def test_a_decision_that_meets_a_cancellation_is_in_the_record_or_is_refused(plant, project):
    async def later(seconds, work):
        await asyncio.sleep(seconds)
        return await work

    async with project.open(embeddings="none") as other:
        for number in range(8):
            await plant.run("order", {"count": number}, "t")
            both = plant.cancel("t"), later(number * 0.004, other.approve("t"))
            _, decided = await asyncio.gather(*both, return_exceptions=True)
            entries = [entry for entry in await plant.audit() if entry.turn == number + 1]
            assert len(entries) == (not isinstance(decided, Exception))
            assert [one.id for one in (await plant.threads.turns("t"))[-1].decisions] == [one.id for one in entries]
            ran = f"order {number}" in project.trace()
            assert [entry.outcome for entry in entries] in ([["done"]] if ran else [[], ["not run"]])


async def test_whoever_is_too_late_is_told_who_decided_and_what_came_of_it(plant):
    [action] = (await plant.as_user(EVE).run("order", thread="t")).approvals
    await plant.as_user(ANN).approve("t")
    for which in ({}, {"expect": action.digest}, {"step": "order"}):
        with pytest.raises(ApprovalError, match=r"ann approved `order` at .*, and it ran"):
            await plant.as_user(BOB).reject("t", **which)
    with pytest.raises(ThreadError, match="There is no thread"):
        await plant.as_user(User("kim", "operator")).reject("t", expect=action.digest)
    await plant.as_user(EVE).run("order", thread="t")
    await plant.cancel("t")
    with pytest.raises(ApprovalError, match="In an earlier turn: ann approved"):
        await plant.as_user(BOB).reject("t")
    await plant.threads.delete("t")
    await plant.as_user(User("kim", "operator")).set_variables("t", {"a": 1})
    assert await plant.as_user(User("kim", "operator")).threads.decisions("t") == []  # they were another thread's


async def test_whoever_is_too_late_for_one_of_two_is_told_so_and_decides_the_other(plant):
    plan = {"steps": [step("order", "first"), step("order", "second")]}
    actions = (await plant.as_user(EVE).ask("order", "t", plan)).approvals
    await plant.as_user(ANN).approve("t", "first")
    with pytest.raises(ApprovalError, match=r"ann approved `order` \(first\) at .*, and it ran. Your decision on"):
        await plant.as_user(BOB).reject("t", expect=[action.digest for action in actions])
    assert {entry.step: entry.outcome for entry in await plant.audit()} == {"first": "done", "second": "not run"}


async def test_a_loop_is_decided_piece_by_piece_while_another_step_runs_and_is_not_called_rejected(plant, project):
    loop = step("order", "buy") | {"for_each": "[1, 2, 3]", "bind": {"count": "${item}"}}
    asking = await beside_a_slow_step(plant, loop)

    async def all_wait():
        return len(await plant.pending("t")) == 3

    await soon(all_wait)
    first, second, third = await plant.pending("t")
    deciding = [asyncio.ensure_future(plant.as_user(BOB).approve("t", expect=second.digest))]
    await trail_becomes(plant, ("approved", "bob", "done"))
    assert [info.id for info in await plant.as_user(BOB).threads.list()] == ["t"]
    deciding.append(asyncio.ensure_future(plant.as_user(ANN).reject("t", expect=[first.digest, third.digest])))
    await trail_becomes(plant, ("approved", "bob", "done"), *[("rejected", "ann", "not run")] * 2)
    assert await plant.as_user(BOB).threads.list() == []
    project.write("go", "")
    for turn in await asyncio.gather(asking, *deciding):
        assert statuses(turn) == {"buy": "partial", "slow": "done"}
    assert project.trace() == ["order 2"]
