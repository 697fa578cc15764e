"""The capabilities that the storage tests run, and short ways to run them."""

import asyncio

from stepwell.storage.opening import open_database
from support.project import step, written

CAPABILITIES = """
import random

class Note(CapabilityContext):
    CONTEXT_TYPE: ClassVar[str] = "NOTE"
    text: str
    file: Artifact | None = None

@capability_node
class Write(BaseCapability):
    name = "write"
    description = "Write a note"
    provides = ["NOTE"]

    class Parameters(BaseModel):
        size: int = 0
        until: str = ""
        under: str | None = None

    async def execute(self):
        text, given = self.get_task_objective(), self.Parameters(**self.get_parameters())
        note(f"start {text}")
        if given.until:
            await until(given.until)
        file = await self.save_artifact(random.Random(text).randbytes(given.size), "data.bin") if given.size else None
        self.context_variables["notes"] = self.context_variables.get("notes", 0) + 1
        note(f"end {text}")
        return self.store_output_context(Note(text=text, file=file), key=given.under)

@capability_node
class Extend(Write):
    name = "extend"
    description = "Write a note that follows another"
    requires = ["NOTE"]

@capability_node
class Publish(Extend):
    name = "publish"
    description = "Publish a note"
    requires_approval = True
"""


def write(key, **parameters):
    return written(step("write", key, key, **parameters))


def write_then(capability, first, second, **parameters):
    return written(step("write", first, first), step(capability, second, second, f"NOTE.{first}", **parameters))


async def say(assistant, thread, *keys, **parameters):
    """One turn for each key, which stores a note under it."""
    for key in keys:
        turn = await assistant.ask(key, thread, write(key, **parameters))
        assert turn.status == "answered", turn.answer
    return turn


async def notes(assistant, thread):
    return list((await assistant.threads.store(thread)).get("NOTE", ()))


async def requests(assistant, thread):
    return [record.request for record in await assistant.threads.turns(thread)]


async def file_of(assistant, thread, key):
    return await assistant.artifact(thread, (await assistant.context(thread)).get_context("NOTE", key).file.digest)


async def stalled_turn(assistant, project, thread, first="first", second="second"):
    """A running turn whose first step is finished, and whose second goes on when the project has a file `go`."""
    turn = asyncio.create_task(assistant.ask("two notes", thread, write_then("extend", first, second, until="go")))
    await asyncio.to_thread(project.wait_for, f"start {second}")
    return turn


async def interrupt_turn(assistant, project, thread, *keys):
    turn = await stalled_turn(assistant, project, thread, *keys)
    turn.cancel()
    await asyncio.wait([turn])


def query(db, sql):
    database = open_database(str(db))
    try:
        return database.transact(lambda transaction: transaction.query(sql))
    finally:
        database.close()
