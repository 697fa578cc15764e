"""The two ways in which a request about recordings stops short of a number."""

from collections.abc import Sequence

from stepwell.errors import CapabilityError


class RecordingError(CapabilityError):
    """A file that cannot be read without guessing, or data that is not there."""


class Unclear(CapabilityError):
    """Words with several readings, or none. The message is a question; each choice can stand in for the words."""

    def __init__(self, question: str, choices: Sequence[str] = ()) -> None:
        super().__init__(question)
        self.choices = list(choices)
