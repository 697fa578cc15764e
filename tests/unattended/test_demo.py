from pathlib import Path

from stepwell.assistant.assistant import driver_of
from stepwell.cli.demo import BOARD, DemoPlant
from stepwell.server.routes.tiles import run_tile
from stepwell.unattended.boards import Boards

VALVE = """
from stepwell import capability_node

@capability_node(requires_approval=True)
def open_valve() -> str:
    "Open the valve."
    return "Opened."
"""


async def test_its_alert_soon_fires_and_the_handover_has_all_that_happened(open_site, clock, tmp_path):
    plant = DemoPlant(folder := tmp_path / "demo")
    (folder / "capabilities" / "valve.py").write_text(VALVE)
    site = await open_site(folder, **plant.settings)
    await plant.prepare(site)
    clock.move(seconds=45)
    plant.catch_up()
    await site.tick()
    assert {one.name: one.state for one in await site.alerts.list()} == {"low_flow": "firing", "warm_water": "ok"}
    cause = (await site.messages.list())[0].result.partition(";")[0]
    assert cause.startswith("flow fell") and "from 2026-03-06 11:57" in cause  # noise is not taken for the onset
    tiles = (await Boards(driver_of(site)).get(BOARD)).tiles
    assert [(await run_tile(site, tile, "6 March 2026")).problem for tile in tiles] == [""] * 4

    await site.notes.add("Spare strainer ordered", time=clock.now(), shared=True)
    await site.run("open_valve", thread="valve")
    clock.move(hours=2)
    plant.catch_up()
    assert (await site.run("shift_handover", {"during": "6 March 2026"})).status == "answered"
    saved = next(Path(folder, "files").glob("shift-handover*.html")).read_text()
    for text in ("below its limit", "Alert low_flow", "Spare strainer", "Backwashed", "approval: open_valve"):
        assert text in saved
    earlier = (await site.ask("handover for 5 March 2026")).answer
    assert "Round done" in earlier and "Backwashed" not in earlier and "Alert low_flow" not in earlier
