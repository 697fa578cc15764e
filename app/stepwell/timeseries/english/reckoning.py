"""Arithmetic between the figure that a request asks for and one of the user's own: a price, or a budget."""

from stepwell.timeseries import units
from stepwell.timeseries.english.measuring import query_of
from stepwell.timeseries.english.nodes import swapped
from stepwell.timeseries.english.said import Said, need
from stepwell.timeseries.query.formulas import Node, Number, Text, call, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.scope import is_aggregate

_COUNTED_BY = {"d": ("periods", "day"), "episode": ("often", "any")}


def reckoned(said: Said) -> Query:
    if rate := said.one("rate"):
        return _at_a_rate(said, *rate)
    if not (said.has("reference share_of") and said.has("number") and said.has("share share_of shortfall")):
        return query_of(said)
    level, way, _ = said.one("number"), said.one("shortfall"), said.take("reference much")
    need(bool(way) != bool(said.take("share share_of")))
    if units.quantity_of(level.unit) in ("energy", "volume") and not said.has("unit"):
        said.add("unit", level.unit)
    query, figure = _as_formula(said, query_of(said))
    need(query.of and not query.then and (level.unit or query.measure != ["integral"]))
    level = Number(level.value, level.unit or said.unit_of(said.scope.read("".join(query.of) or "0")))
    need(way or said.has_a_true_zero(figure))
    own = call("-", *(level, figure)[:: 1 if way == "<" else -1]) if way else call("/", figure, level)
    own = own if way or level.unit else call("*", Number(100), own)  # with no unit to cancel, "%" only labels it
    return query.as_query(of=[written(own)], measure=[], unit=query.unit if way else "%")


def _at_a_rate(said: Said, amount: float, of: str, per: str) -> Query:
    """So much for each kWh, hour, day or episode."""
    need(said.take("money currency") or not (units.seconds_in(per) or per == "episode"))  # "25 mm a day" is a level
    said.take("much" + " unit" * (said.peek("unit") == of))
    said.add(*_COUNTED_BY.get(per, ("duration", "any") if units.seconds_in(per) else ("unit", per)))
    query, figure = _as_formula(said, query_of(said))
    need(query.measure[0] in ("integral", "sum", "duration", "count", "episodes"))
    per = "" if query.measure[0] in ("count", "episodes") else per
    rate: Node = call("unit", Number(amount), Text("/".join(filter(None, [of, per])))) if of else Number(amount)
    rate = call("/", rate, Number(1, per)) if per and not of else rate
    return query.as_query(of=[written(call("*", figure, rate))], measure=[], unit=None)


def share_between(said: Said, part: Query, whole: Query) -> Query:
    need(part.as_query(during=[]) == whole.as_query(during=[]) and len(part.during) == len(whole.during) == 1)
    query, figure = _as_formula(said, part)
    need(query.of and not query.per and said.has_a_true_zero(figure))
    own = said.scope.read(query.of[0])
    sides = [swapped(figure, own, call("only", own, call("during", Text(one.during[0])))) for one in (part, whole)]
    return query.as_query(of=[written(call("/", *sides))], measure=[], during=[], unit="%")


def _as_formula(said: Said, query: Query) -> tuple[Query, Node]:
    """Its one measure as a formula, and what is then left of it."""
    need(len(query.measure) == 1 > len(query.of) - 1 and is_aggregate(query.measure[0]) and query.then != "count")
    figure = call(query.measure[0], said.scope.read("".join(query.of) or query.where or ""))
    return query.as_query(where=query.where if query.of else None), figure
