"""Writes a small database and an export of the current format. In tests/, run `python -m storage.make_fixture`.

Run it once for each new format version. The files of a released version are never made again.
"""

import asyncio
import json
import shutil
import tempfile
from pathlib import Path

from stepwell.storage.migrations import FORMAT_VERSION
from storage.workshop import CAPABILITIES, interrupt_turn, say, write_then
from support.project import Project

FIXTURES = Path(__file__).parent / "fixtures"


async def make(project, folder):
    project.add("workshop", CAPABILITIES)
    async with project.open(embeddings="none", model="none") as assistant:
        await say(assistant, "answered", "a", size=64)
        await assistant.set_variables("answered", {"operator": "Zoë", "limit": 2.5})
        await assistant.ask("publish", "answered", write_then("publish", "b", "c"))
        await assistant.approve("answered")
        await assistant.ask("publish", "waiting", write_then("publish", "draft", "final"))
        await interrupt_turn(assistant, project, "interrupted")
        export = await assistant.threads.export("answered")
        await assistant.threads.start("spare")
        await assistant.threads.delete("spare")  # which also gives free pages back
    folder.mkdir(parents=True)
    shutil.copy(project.db, folder / "threads.sqlite")
    (folder / "export.json").write_text(json.dumps(export, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(make(Project(Path(scratch)), FIXTURES / f"format-{FORMAT_VERSION}"))
