"""The conditions that an alert can have: those of a query, and `unusual(...)`."""

import math
import re
from collections.abc import Iterable

from stepwell.language.times.instants import DAY
from stepwell.timeseries.analysis.limits import chosen_channels
from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.query.formulas import Name, Node, Number, Operation, call, joined, parts_of, walk, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.needs import needs_of
from stepwell.timeseries.query.scope import Scope, duration_of, is_aggregate
from stepwell.timeseries.query.selection import Prepared
from stepwell.timeseries.sources.channel import Channel

FURTHEST_BACK = 30 * DAY
_UNUSUAL = re.compile(r"(?:anything |something )?unusual(?: ?\( ?\))?", re.I)
_STOPS = re.compile(r"(?:the )?data stops|no data", re.I)
_OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}
_MOST_RECORDINGS = 12


class AlertCondition:
    """Raises QueryError for one that cannot be read."""

    def __init__(self, where: str, scope: Scope) -> None:
        self.where = where
        self.unusual: list[str] | None = None
        """The names in `unusual(...)`. None of them stands for all channels."""
        self.nodes: list[Node] = []
        node = None if _UNUSUAL.fullmatch(where) else scope.read(where)
        if node is None or (isinstance(node, Operation) and node.function == "unusual"):
            self.unusual = [
                one.text if isinstance(one, Name) else written(one) for one in (node.arguments if node else ())
            ]
            chosen = [one for one in chosen_channels(scope, self.unusual) if self.unusual or one.is_recorded]
            self.channels = scope.channels_in(scope.expanded(Name(one.name)) for one in chosen)
        else:
            prepared = Prepared(Query(where=where), scope)
            self.channels, self.nodes = prepared.channels, [*prepared.formulas.values(), *prepared.shared]
        self.needs = needs_of(self.nodes, lambda phrase: (0, 0))

    @property
    def is_about_gaps(self) -> bool:
        """Whether it holds just when a channel has no data."""
        parts = [part for node in self.nodes for part in parts_of(node, "or")]
        return bool(parts) and all(isinstance(one, Operation) and one.function in ("missing", "gap") for one in parts)

    @property
    def lead_in(self) -> int:
        """How long before an instant a query must start, so that cutting its range changes nothing from there on."""
        calls = [one for node in self.nodes for one in walk(node) if isinstance(one, Operation)]
        if any(is_aggregate(one.function) or one.function == "longest" for one in calls):
            return FURTHEST_BACK + 2 * DAY
        lasting = (one.arguments for one in calls if one.function in ("lasting", "longer") and len(one.arguments) == 2)
        return sum(2 * duration_of(length, "lasting(x > 5, 1h)") for _, length in lasting)


def written_in_full(where: str, deadband: float | None, scope: Scope) -> str:
    """As a formula, with "the data stops" and a deadband written out."""
    if not (where := where.strip()):
        raise QueryError("Give a condition, such as `flow < 160`, `the data stops` or `anything unusual`.")
    if _STOPS.fullmatch(where):
        where = written(joined("or", [call("missing", Name(one.name)) for one in _one_of_each_recording(scope)]))
    if not deadband:
        return "unusual()" if _UNUSUAL.fullmatch(where) else where
    if not 0 < deadband < math.inf:
        raise QueryError("A deadband is a number above 0, in the unit of the level.")
    parts = parts_of(node := scope.read(where), "or")
    return written(call("latched", node, joined("and", [_cleared(part, deadband) for part in parts])))


def _cleared(test: Node, deadband: float) -> Node:
    match test:
        case Operation(sign, (value, Operation("neg", (Number(level, unit),)))) if sign in _OPPOSITES:
            return _cleared(call(sign, value, Number(-level, unit)), deadband)
        case Operation(sign, (value, Number(level, unit))) if sign in _OPPOSITES:
            moved = float(f"{level - deadband if sign[0] == '>' else level + deadband:.12g}")
            return call(_OPPOSITES[sign], value, Number(moved, unit))
    raise QueryError("A deadband goes with a level, as in `x > 5`. For anything else, write `latched(set, clear)`.")


def _one_of_each_recording(scope: Scope) -> Iterable[Channel]:
    scope.recordings.require_channels()
    found = {one.recording: one for one in scope.recordings.channels[::-1] if not one.change_only}
    if not 0 < len(found) <= _MOST_RECORDINGS or any(one.source for one in found.values()):
        raise QueryError("Name the channels whose data may stop, as in `missing(flow) or missing(level)`.")
    return reversed(found.values())
