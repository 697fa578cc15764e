"""The ways in which a request about recordings stops short of a number."""

from collections.abc import Iterator
from contextlib import contextmanager

from stepwell.errors import CapabilityError, Unclear


class RecordingError(CapabilityError):
    """A file that cannot be read without guessing, or data that is not there."""


class NoSamples(RecordingError):
    """A channel can be read, and has nothing in the range."""


class QueryError(CapabilityError):
    """A query that makes no sense. The message names the field and the fix."""


class QueryTooLarge(CapabilityError):
    """A query past the memory limit. It is no `RecordingError`, so no job goes on as if the data were not there."""


@contextmanager
def in_field(name: str) -> Iterator[None]:
    """Say which field of a query a problem is in."""
    try:
        yield
    except Unclear as problem:
        choices = f" It can be: {'; '.join(problem.choices)}." if problem.choices else ""
        raise QueryError(f"In `{name}`: {problem}{choices}") from None
    except QueryError as problem:
        raise problem if str(problem).startswith("In `") else QueryError(f"In `{name}`: {problem}") from None
