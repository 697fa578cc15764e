"""`web --demo`: a simulated plant that runs up to the present, in a project of its own that is deleted afterwards."""

import asyncio
import math
import random
from datetime import timedelta
from pathlib import Path

from stepwell.assistant.assistant import Assistant, driver_of
from stepwell.cli.scaffolding import bundled_application, write_project
from stepwell.context.origin import now
from stepwell.unattended.boards import BoardChanges, Boards

BOARD = "Plant"
_STEP, _PAST = timedelta(seconds=10), timedelta(days=7)
_FIRST_CLOG, _EVERY, _LASTING = timedelta(minutes=-3), timedelta(hours=61), timedelta(minutes=15)
"""The pump's strainer has begun to clog, as it has twice this week. The flow passes its limit after the start."""
_CHANNELS = """
channels.flow = { description = "Water flow through the cooling loop", unit = "l/min", limits = { low = 160 } }
channels.pump_power = { description = "Electrical power drawn by the pump", unit = "kW", limits = { high = 7 } }
channels.supply_temperature = { description = "Chilled water leaving the plant", unit = "°C", limits = [5, 8] }
channels.outdoor_temperature = { description = "Air temperature outside the building", unit = "°C" }
shifts.day = { start = "06:00", end = "14:00" }
shifts.evening = { start = "14:00", end = "22:00" }
shifts.night = { start = "22:00", end = "06:00" }
"""
_ENTRIES = {
    timedelta(minutes=6): "Low flow on the cooling loop, and pump P-101 is loud. Going to look at its strainer.",
    _LASTING: "Backwashed the strainer of P-101. It was full of scale again. The flow is back to normal.",
    **dict.fromkeys((timedelta(hours=at) for at in range(3, 61, 7)), "Round done. No leaks, and P-101 has enough oil."),
}
_TILES = {
    "Flow": ("plot", {"of": ["flow"]}),
    "Pump and chilled water": ("plot", {"of": ["pump_power", "supply_temperature"]}),
    "Lowest flow": ("analyze", {"of": ["flow"], "measure": ["min"]}),
    "Mean power": ("analyze", {"of": ["pump_power"], "measure": ["mean"]}),
}


class DemoPlant:
    def __init__(self, folder: Path) -> None:
        self._noise = random.Random(0)
        self._data, self._documents = folder / "data", folder / "documents"
        self._time = now().replace(microsecond=0) - _PAST
        self.settings = {"db": folder / "threads.db", "data": self._data, "documents": self._documents}
        files = {name: content for name, content in bundled_application().items() if Path(name).parts[0] != "data"}
        files["data/channels.toml"], files["documents/logbook.csv"] = _CHANNELS, "time,entry\n"
        files["data/simulated_plant.csv"] = "time,flow,pump_power,supply_temperature,outdoor_temperature\n"
        write_project(folder, files)

    async def prepare(self, assistant: Assistant) -> None:
        """Write its past, and add an alert, a schedule and a board."""
        self._clog, self._zone = now() + _FIRST_CLOG, assistant.settings.tz
        self.catch_up()
        await assistant.alerts.add("low_flow", "flow < 160", pending="10s", deadband=5, run="what_changed")
        await assistant.alerts.add("warm_water", "supply_temperature > 8", pending="5min")
        await assistant.schedules.add("handover", "shift_handover", cron="every day at 6, 14 and 22")
        boards = Boards(driver_of(assistant))
        for title, (name, given) in _TILES.items():
            step = {"capability": name, "parameters": given | {"during": ["the last hour"]}}
            await boards.pin(BOARD, title=title, request=title, steps=[step])
        await boards.change(BOARD, BoardChanges(during="the last hour", refresh=10, shared_with=["*"]))

    async def keep_running(self) -> None:
        while True:
            await asyncio.sleep(1)
            await asyncio.to_thread(self.catch_up)

    def catch_up(self) -> None:
        rows, entries = list[str](), list[str]()
        while self._time + _STEP <= now():
            self._time += _STEP
            since, stamp = (self._time - self._clog) % _EVERY, self._time.isoformat()
            rows.append(",".join([stamp, *(f"{value:.2f}" for value in self._sample(since))]) + "\n")
            entries += [f'{stamp},"{text}"\n' for due, text in _ENTRIES.items() if due <= since < due + _STEP]
        for file, lines in ((self._data / "simulated_plant.csv", rows), (self._documents / "logbook.csv", entries)):
            if lines:
                with file.open("a", encoding="utf-8") as out:
                    out.write("".join(lines))

    def _sample(self, since_clog: timedelta) -> tuple[float, ...]:
        local, noise = self._time.astimezone(self._zone), self._noise.gauss
        warmth = math.sin(2 * math.pi * (local.hour + local.minute / 60 - 9) / 24)
        clog = (0.3 * min(since_clog / _STEP, 1) + 0.7 * (since_clog > _STEP - _FIRST_CLOG)) * (since_clog < _LASTING)
        return (
            noise(200 - 68 * clog, 1.5),
            noise(4.8 + 1.4 * clog, 0.05),
            noise(6.7 + 0.7 * clog, 0.04),
            noise(14 + 6 * warmth, 0.1),
        )
