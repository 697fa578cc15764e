"""Reads the requests of benchmarks/requests.txt, whose first lines give its format."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from stepwell.errors import CapabilityError
from stepwell.planning.compiler.parameters import command_line
from stepwell.timeseries import Query
from stepwell.timeseries.english.reader import Interpretation, read
from stepwell.timeseries.query.earlier import Earlier
from stepwell.timeseries.query.result import singled_out
from stepwell.timeseries.query.run import answer

CORPUS = Path(__file__).parents[2] / "benchmarks" / "requests.txt"


@dataclass
class Line:
    request: str
    label: str
    found: Interpretation | None

    @property
    def reading(self):
        """As a label gives it."""
        if not self.found or self.found.question:
            return "?"
        return command_line(self.found.task, self.found.parameters).removeprefix("analyze ")


def conversations():
    """By the name of their data. Each is a list of requests with their labels."""
    found = {}
    for line in CORPUS.read_text("utf-8").splitlines():
        if line.startswith("["):
            own = found.setdefault(line.strip("[]"), [])
        elif line and not line.startswith("#"):
            own += [] if line.startswith("+ ") else [[]]
            own[-1].append(tuple(line.removeprefix("+ ").rsplit(" => ", 1)))
    return found


def query_in(found):
    return Query(**{name: value for name, value in found.parameters.items() if name in Query.model_fields})


def read_in_turn(turns, scope):
    """Each request is read after those before it, with what a thread would have kept of them."""
    earlier = Earlier()
    for number, (request, label) in enumerate(turns, 1):
        line = Line(request, label, read(request, scope, earlier))
        yield line
        if line.reading == "?":
            earlier = replace(earlier, unanswered=True)
        elif number < len(turns) and line.found.task in ("analyze", "plot", "export"):
            query, last, times = query_in(line.found), earlier.query, ()
            with suppress(CapabilityError):
                times = singled_out(answer(query, scope)) if line.found.task == "analyze" else ()
            earlier = Earlier(query, line.found.task, times, last, request=request, parameters=line.found.parameters)
