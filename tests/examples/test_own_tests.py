import subprocess
from pathlib import Path

import pytest

from support.programs import PYTEST


@pytest.mark.parametrize(("name", "count"), [("maintenance", 4), ("it_desk", 2)])
def test_its_own_tests_pass(name, count):
    example = Path(__file__).parents[2] / "examples" / name
    command = [*PYTEST, "-p", "no:cacheprovider", "-c", "/dev/null", "tests"]
    run = subprocess.run([*command, f"--rootdir={example}"], cwd=example, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0 and f"{count} passed" in run.stdout, run.stdout
