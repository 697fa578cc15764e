"""Where the bundled application lives."""

from pathlib import Path


def starter_folder() -> Path:
    """The copy inside the installed package or, in a checkout, the repository's root."""
    package = Path(__file__).resolve().parent
    installed = package / "starter"
    return installed if installed.is_dir() else package.parents[1]
