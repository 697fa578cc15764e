import asyncio
import time

from stepwell.server.pacing import Pacer


async def test_a_busy_turn_gets_a_head_start_and_the_order_is_kept():
    pacer, log = Pacer(), []

    async def turn(number):
        await pacer.wait()
        log.append(f"start {number}")
        for _ in range(3):
            until = time.process_time() + 0.002
            while time.process_time() < until:
                pass
            await asyncio.sleep(0)
            log.append(f"work {number}")

    await asyncio.gather(*map(turn, range(3)))
    assert [entry for entry in log if "start" in entry] == ["start 0", "start 1", "start 2"]
    assert log.index("work 0") < log.index("start 1")


async def test_turns_that_only_wait_hold_nobody_up(monkeypatch):
    monkeypatch.setattr(time, "process_time", lambda: 1.0)
    pacer = Pacer()
    async with asyncio.timeout(60):
        assert len(await asyncio.gather(*(pacer.wait() for _ in range(5)))) == 5
