"""Several writers and sudden deaths, on both databases."""

import asyncio
import threading
from contextlib import closing
from pathlib import Path

import pytest

from stepwell.storage.opening import open_database
from storage.workshop import notes, requests, say, write, write_then
from support.forked import run_forked

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def benchmark(name, db, *arguments):
    done = run_forked([BENCHMARKS / f"durability_{name}.py", "--no-stock", "--db", db, *arguments])
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_kills_at_random_moments_lose_and_repeat_nothing(db):
    report = benchmark("kills", db, "--kills", "15", "--seed", "7")
    assert "lost: 0; finished steps repeated: 0; runs without a new approval: 0" in report


def test_processes_that_create_one_database_and_share_one_thread_lose_no_turn(db):
    assert "24 of 24 turns kept" in benchmark("writers", db, "--processes", "6", "--turns", "4")


async def test_simultaneous_first_opens_all_succeed(db):
    together = threading.Barrier(4)

    def first_open():
        together.wait()
        with closing(open_database(db)) as database:
            return database.transact(lambda transaction: transaction.query("SELECT count(*) FROM threads"))

    assert await asyncio.gather(*(asyncio.to_thread(first_open) for _ in range(4))) == [[(0,)]] * 4


async def test_tasks_take_their_turns_in_the_order_that_they_asked(assistant):
    await asyncio.gather(*(say(assistant, "t", key) for key in "abcdef"))
    assert await requests(assistant, "t") == [*"abcdef"]
    assert (await assistant.variables("t"))["notes"] == 6


async def test_more_threads_than_the_server_has_connections_run_side_by_side(assistant, workshop):
    turns = asyncio.gather(*(assistant.ask("wait", f"t{n}", write("a", until="go")) for n in range(55)))
    await asyncio.to_thread(workshop.wait_for, "start a", 55)
    workshop.write("go", "")
    assert {turn.status for turn in await turns} == {"answered"}


async def test_a_killed_holder_frees_its_lock_and_keeps_its_finished_step(assistant, workshop):
    plan = workshop.plan_file(*write_then("extend", "first", "second", until="go")["steps"])
    with workshop.fork("ask", "two notes", "-t", "t", "--plan", plan) as holder:
        try:
            workshop.wait_for("start second")
            queued = asyncio.Event()
            resumed = asyncio.create_task(assistant.resume("t", on_event=lambda event: queued.set()))
            await queued.wait()
            await say(assistant, "other", "meanwhile")
            assert workshop.trace().count("start second") == 1
        finally:
            holder.kill()
    workshop.write("go", "")
    assert (await resumed).status == "answered"
    assert (workshop.trace().count("start first"), await notes(assistant, "t")) == (1, ["first", "second"])


async def test_a_waiter_that_gives_up_neither_takes_nor_frees_the_lock(db):
    async def take(database, waiting):
        async with database.lock("t", waiting.set):
            return "taken"

    with closing(open_database(db)) as one, closing(open_database(db)) as other:
        async with one.lock("t"):
            for _ in range(2):
                waiter = asyncio.create_task(take(other, waiting := asyncio.Event()))
                await asyncio.wait_for(waiting.wait(), 30)
                waiter.cancel()
                with pytest.raises(asyncio.CancelledError):
                    await waiter
        assert await asyncio.wait_for(take(other, asyncio.Event()), 30) == "taken"


async def test_no_number_of_cancellations_frees_the_lock_before_a_write_has_ended(db):
    began, proceed = threading.Event(), threading.Event()

    def slow(transaction):
        began.set()
        proceed.wait(30)

    async def writer(database):
        async with database.lock("t"):
            await database.run(slow, "write", "t")

    with closing(open_database(db)) as database:
        task = asyncio.create_task(writer(database))
        await asyncio.to_thread(began.wait)
        for _ in range(3):
            task.cancel()
            await asyncio.sleep(0.01)
        ended_early = task.done()
        proceed.set()
        await asyncio.wait([task])
    assert not ended_early
    assert task.cancelled()
