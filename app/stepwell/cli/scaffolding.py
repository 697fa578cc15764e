"""`init` and `new capability`. Neither overwrites a file."""

import keyword
import re
import shlex
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from string import Template

from stepwell.cli.terminal import only_answers_on_stdout, say, warn
from stepwell.errors import ConfigurationError
from stepwell.settings import find_project, starter_folder

_GRAPH_FILES = ("graph.py", "langgraph.json")
_FILES = ("registry.py", ".env.example", *_GRAPH_FILES)
_FOLDERS = ("capabilities", "context_classes", "data", "routines")
_IGNORED = ".env\n.stepwell/\n.langgraph_api/\n.pytest_cache/\n__pycache__/\n"
_CONFTEST = '"""With this file here, pytest lets tests import `capabilities` and `context_classes`."""\n'
_FIRST_ANSWER = """

def test_the_mean_of_the_bundled_recording():
    assert ask("What was the average flow in May 2025?").answer.startswith("mean flow: 204.306 l/min")
"""


def init(folder: Path, empty: bool) -> None:
    contents = _empty_project(folder) if empty else bundled_application()
    if taken := [name for name in contents if (folder / name).exists() and name != "pyproject.toml"]:
        raise ConfigurationError(f"{folder / taken[0]} exists already, so nothing was written. Choose another folder.")
    write_project(folder, contents | _extras(empty))
    say(f"Started a project in {folder}")
    warn(f"Next: cd {shlex.quote(str(folder))}, then `stepwell chat` or `stepwell new capability NAME`.")


def write_project(folder: Path, contents: dict[str, str | bytes]) -> None:
    try:
        for name, content in contents.items():
            if not (folder / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    except OSError as error:
        raise ConfigurationError(f"The project cannot be written to {folder}: {error.strerror}.") from None


def bundled_application() -> dict[str, str | bytes]:
    starter = starter_folder()
    sources = [starter / name for name in _FILES]
    sources += [file for name in _FOLDERS for file in (starter / name).rglob("*") if file.is_file()]
    return {str(one.relative_to(starter)): one.read_bytes() for one in sources if "__pycache__" not in one.parts}


def _empty_project(folder: Path) -> dict[str, str | bytes]:
    starter, templates = starter_folder(), Path(__file__).with_name("empty_project")
    name = re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower()).strip("-") or "assistant"
    texts = {
        str(file.relative_to(templates).with_suffix("")): Template(file.read_text("utf-8")).substitute(name=name)
        for file in templates.rglob("*.txt")
    }
    paragraphs = (starter / ".env.example").read_text("utf-8").split("\n\n")
    settings = "\n\n".join(one for one in paragraphs if "STEPWELL_DATA=" not in one)
    return {**texts, ".env.example": settings, **{one: (starter / one).read_bytes() for one in _GRAPH_FILES}}


def _extras(empty: bool) -> dict[str, str]:
    """Files that a folder may well have already, and then keeps."""
    tests = (files("stepwell.cli") / "test_project.py.txt").read_text(encoding="utf-8")
    return {
        ".gitignore": _IGNORED,
        "stepwell.toml": f'# For whoever upgrades this project later.\ncreated_with = "{version("stepwell")}"\n',
        "conftest.py": _CONFTEST,
        "tests/test_project.py": tests + ("" if empty else _FIRST_ANSWER),
    }


def new_capability(project: str | None, given: str) -> None:
    from stepwell.capability.registry.project import load_project

    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-\s]+", "_", given.strip()).lower()
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) or keyword.iskeyword(name):
        raise ConfigurationError(f"`{given}` cannot name a capability. Use letters, digits and `_`, as in read_gauge.")
    folder = find_project(project)
    if folder == starter_folder() and folder != Path.cwd() and not project:
        raise ConfigurationError("This folder is not a project. Start one with `stepwell init DIR`, and work in it.")
    file = folder / "capabilities" / f"{name}.py"
    with only_answers_on_stdout():
        registry, _ = load_project(folder)
    context_type = f"{name.upper()}_RESULT"
    if file.exists() or name in registry.capabilities or context_type in registry.context_classes:
        raise ConfigurationError(f"The project has `{name}` already, so nothing was written. Choose another name.")
    template = Template((files("stepwell.cli") / "capability.py.txt").read_text(encoding="utf-8"))
    words = name.replace("_", " ")
    names = {"name": name, "Class": words.title().replace(" ", ""), "TYPE": context_type, "words": words}
    file.parent.mkdir(exist_ok=True)
    file.write_text(template.substitute(names, Words=words.capitalize()), encoding="utf-8")
    say(f"Wrote {file}")
    warn(f'Try it with `stepwell ask "{words}"`, then fill in its description, examples and `execute`.')
