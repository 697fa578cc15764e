"""The manual's examples, run as a reader would run them.

A Python block that starts with `# name.py` is a file of the page's project, and any other is a script. In a console
block, each `$` line is run, and must print the lines below it, where `...` stands for any text. `$ cat FILE`
shows a file that the reader is to make, so it is written.
"""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from stepwell import Assistant
from stepwell.cli.commands import app
from stepwell.settings import Settings
from support.forked import run_forked

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Their examples need a server or a tool of the reader's. The tests of those parts run the like against real ones.
NEED_SERVERS = {"langchain.md", "mcp.md", "server.md"}
ON_THE_BUNDLED_APPLICATION = {"python.md", "requests.md", "jobs.md"}


def blocks(page, *kinds):
    found = re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [(kind, text) for kind, text in found if kind in kinds]


def has_examples(page):
    return page.name in ON_THE_BUNDLED_APPLICATION or (blocks(page, "python") and page.name not in NEED_SERVERS)


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, project):
    folder = project.folder
    if page.name in ON_THE_BUNDLED_APPLICATION:
        folder = folder.parent
        project.env |= {"STEPWELL_DB": str(folder / "threads.db"), "STEPWELL_TZ": "UTC"}
    for kind, text in blocks(page, "python", "console"):
        if kind == "console":
            for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$).*\n)*)", text, re.MULTILINE):
                match shlex.split(command):
                    case ["cd", name]:
                        folder = project.folder = folder / name
                    case ["cat", name]:
                        project.write(name, output)
                    case ["stepwell", *arguments]:
                        printed = project.run(*arguments, status=None, cwd=folder).stdout
                        expected = re.escape(output).replace(re.escape("..."), ".*")
                        assert re.fullmatch(expected, printed, re.DOTALL), printed
        elif name := re.match(r"# (\S+\.py)\n", text):
            project.write(name[1], text)
        else:
            run = run_forked(["-c", text], cwd=folder)
            assert run.returncode == 0, run.stderr


async def test_the_readmes_first_command():
    request, answer = re.search(r'stepwell ask "(.*)" +# (.*)', (ROOT / "README.md").read_text("utf-8")).groups()
    async with Assistant.open(ROOT, db=":memory:") as assistant:
        assert (await assistant.ask(request)).answer.splitlines()[0] == answer


async def test_the_written_plan_and_the_routine(project, tmp_path):
    ((_, plan),), ((_, routine),) = (
        blocks(ROOT / "docs" / "plans.md", "json"),
        blocks(ROOT / "docs" / "routines.md", "toml"),
    )
    shutil.copytree(ROOT / "examples" / "maintenance", project.folder, dirs_exist_ok=True)
    project.write("routines/restock.toml", routine)
    async with project.open(data=tmp_path / "data") as assistant:
        turns = [await assistant.ask("restock", plan=json.loads(plan)), await assistant.run("restock")]
    assert [[action.parameters["count"] for action in turn.approvals] for turn in turns] == [[2, 1], [2]]


def test_every_command_and_setting_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    reference = (ROOT / "docs" / "command-line.md").read_text("utf-8")
    assert [name for name in typer.main.get_command(app).commands if f"`{name}" not in reference] == []
    variables = [field.validation_alias or f"STEPWELL_{name.upper()}" for name, field in Settings.model_fields.items()]
    assert [name for name in variables if name not in manual] == []


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings], (
                anchor
            )
