"""A name that a release has exported stays. Add to the list; never take from it."""

from pathlib import Path

import stepwell


def test_the_exports_are_the_promised_ones_and_all_load():
    assert stepwell.__all__ == (Path(__file__).parent / "public_names.txt").read_text().split()
    assert all(getattr(stepwell, name).__name__ == name for name in stepwell.__all__)
