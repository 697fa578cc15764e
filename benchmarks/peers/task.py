"""The work that every contender does: the same functions, descriptions and requests.

The main task has two steps, of which the second needs the first's result. The long task is a chain of `STAGES`.
"""

import random
import statistics
import zlib
from collections.abc import Awaitable, Callable
from itertools import islice, product
from typing import Annotated, Any

from pydantic import Field

Tool = Callable[..., Awaitable[dict[str, Any]]]

STAGES = 10
INSTRUCTIONS = "Answer the user's request with the tools. Be brief."
ran: list[str] = []
"""The steps that have really run in this process."""

_VESSELS = ("tank", "basin", "sump", "cistern", "reservoir", "boiler", "silo")
_REQUESTS = (
    "What was the mean level of {place} over the last {hours} hours?",
    "Give me the average reading from the level sensor on {place} for the past {hours} hours",
    "Find the sensor of {place} and average its readings over {hours} hours",
)


def _sensor_of(place: str) -> str:
    return f"LT-{zlib.crc32(place.encode()) % 100_000:05d}"


def _mean_of(sensor: str, hours: int) -> float:
    readings = random.Random(sensor)
    return round(statistics.fmean(readings.uniform(0, 90) for _ in range(hours)), 3)


def _after_stage(stage: int, batch: int) -> int:
    return (batch * 31 + stage) % 1_000_003


def two_steps(number: int) -> tuple[str, str]:
    """A request that no other number gives, and its right answer."""
    place, hours = f"{_VESSELS[number % len(_VESSELS)]} {number + 1}", 2 + number % 47
    request = _REQUESTS[number % len(_REQUESTS)].format(place=place, hours=hours)
    return request, f"The result is {_mean_of(_sensor_of(place), hours)}."


def many_steps(number: int) -> tuple[str, str]:
    batch = number
    for stage in range(1, STAGES + 1):
        batch = _after_stage(stage, batch)
    return f"Take batch {number} through refining up to stage {STAGES}", f"The result is {batch}."


async def find_sensor(place: Annotated[str, Field(description="The vessel, such as tank 4")]) -> dict[str, Any]:
    """Find the id of the level sensor that is fitted to a tank, basin or other vessel of the plant."""
    ran.append("find_sensor")
    return {"sensor": _sensor_of(place)}


async def average_readings(
    sensor: Annotated[str, Field(description="The sensor's id")],
    hours: Annotated[int, Field(description="How many hours to look back")],
) -> dict[str, Any]:
    """Compute the mean level that a sensor has recorded, as the average of its readings over the last hours."""
    ran.append("average_readings")
    return {"mean": _mean_of(sensor, hours)}


def _stage(stage: int) -> Tool:
    async def refine(batch: Annotated[int, Field(description="The batch's present number")]) -> dict[str, Any]:
        ran.append(refine.__name__)
        return {"batch": _after_stage(stage, batch)}

    return _named(refine, f"refine_{stage}", f"Take a batch through stage {stage} of refining, and renumber it.")


_ACTIONS = {
    "list": "List the open {thing} records of the {site}, newest first, with their owners and due dates.",
    "create": "Create a new {thing} record for the {site}, and notify the person who is responsible for it.",
    "close": "Close an existing {thing} record of the {site}, once its work has been checked and signed off.",
    "export": "Export the {thing} records of the {site} to a spreadsheet that can be sent to an auditor.",
    "search": "Search the {thing} records of the {site} by keyword, and return the closest matches.",
    "assign": "Assign a {thing} record of the {site} to a technician, and put it in their work queue.",
    "approve": "Approve a pending {thing} record of the {site} on behalf of the supervisor on duty.",
    "archive": "Archive an old {thing} record of the {site}, so that it no longer shows in the daily lists.",
    "count": "Count the {thing} records of the {site} in each state, from the draft to the final version.",
    "annotate": "Add a remark to a {thing} record of the {site}, where the next shift will be able to read it.",
}
_THINGS = """invoice permit incident inspection shipment calibration timesheet purchase warranty training visitor alarm
contract repair sample drawing audit overhaul complaint lubrication delivery waste budget shift licence"""
_SITES = """warehouse laboratory harbour foundry quarry office workshop substation mill depot cannery dairy brewery
smelter airfield mine shipyard greenhouse bakery pipeline"""


def _bystander(action: str, thing: str, site: str) -> Tool:
    async def tool(
        reference: Annotated[str, Field(description=f"The number or title of the {thing} record")],
        limit: Annotated[int, Field(description="The most records to handle")] = 20,
    ) -> dict[str, Any]:
        raise RuntimeError(f"No request of the benchmark needs {tool.__name__}.")

    return _named(tool, f"{action}_{site}_{thing}", _ACTIONS[action].format(thing=thing, site=site))


def _named(tool: Tool, name: str, description: str) -> Tool:
    tool.__name__, tool.__qualname__, tool.__doc__ = name, name, description
    return tool


def catalog(size: int | None) -> list[Tool]:
    """The two steps among others, `size` in all; or with None, the chain."""
    if size is None:
        return [_stage(stage) for stage in range(1, STAGES + 1)]
    kinds = list(product(_ACTIONS, _THINGS.split(), _SITES.split()))
    random.Random(0).shuffle(kinds)
    return [*(_bystander(*kind) for kind in islice(kinds, size - 2)), find_sensor, average_readings]
