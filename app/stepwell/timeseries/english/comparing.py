"""Two sides of a request, as in "weekdays vs weekends". Each takes from the other what it does not say itself."""

from collections.abc import Set
from dataclasses import replace

from stepwell.language.times.phrases import ends_of
from stepwell.timeseries.english.follow_ups import COUNTED
from stepwell.timeseries.english.nodes import about, tested_in
from stepwell.timeseries.english.reckoning import reckoned, share_between
from stepwell.timeseries.english.said import Role, Said, need
from stepwell.timeseries.naming.channels import names_in
from stepwell.timeseries.query.formulas import Node, Text, call, joined, parts_of, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.scope import is_aggregate

# A side that has one part of a sort takes none of that sort from the other.
_SORTS = {
    "within": "Subjects", "yield": "Subjects", "Test": "Condition", "adjective": "Condition", "unwanted": "Days",
    "otherwise": "Days", "judged": "Measures", "on_average": "Measures", "degree": "Measures",
}  # fmt: skip


def compared(said: Said) -> Query:
    """The query of a request, with one side or two. A comparison is of the second side against the first."""
    is_of_a_range = len(said.all("Times")) == 2 and not said.has("number Condition Test time samples periods period")
    if is_of_a_range and said.is_led_by("as", "share_of"):  # "June as a percentage of May"
        return share_between(said, *_sides(said, said.take_parts("share_of")[0]))
    need(len(dividers := said.take_parts("versus minus and")) < 2)
    named = [*(said.peek("Subjects") or ()), *(one.value for one in said.all("within"))]
    own = names_in(*named or said.last.subjects or said.last.conditions)
    is_rain = own and own <= {*said.names.of_quantity("precipitation")}
    said.take("move:drop", when=is_rain and not said.has("share compare step much:far"))  # it falls, and does not drop
    word, is_a_move = "".join(one.value for one in dividers), _is_a_move(said, bool(dividers))
    had_two = said.before.compare or (len(said.before.during) == 2 and not said.before.where)
    is_in_percent = said.has("share") and had_two and len(said.parts) < 3
    if not (dividers or is_a_move or is_in_percent or said.has("compare comparative")):
        return reckoned(said)
    is_of_a_level = any(said.words(one) not in ("more", "less", "extra") for one in said.all("comparative"))  # "higher"
    need(not any(said.is_before(one, "share") for one in said.all("Subjects") if dividers))  # "waste %, a vs b"
    need(not any(said.is_before(one, "compare") for one in said.all("Test Condition")))  # "at least 15 apart"
    kinds, moves, sense = said.take("compare"), said.take("move", when=is_a_move), said.one("comparative")
    is_by_how_much = said.has("much count unit") or not (dividers or said.has("Times"))
    is_asked = word == "minus" or is_a_move or (sense and is_by_how_much)
    need(not any(said.tagged.pieces[one.end].word == "of" for one in said.all("share")))
    asked = next((one for one in kinds if one != "any"), "difference" if is_asked else None)
    how = "percent" if said.take("share") else asked
    is_less = how == "difference" and (sense == "<" or "drop" in moves)
    said.take("count", when=how == "difference" and not said.has("periods samples episodes Test Condition"))
    said.take("much", when=is_a_move or is_of_a_level)
    need(not any(said.words(one).startswith("by") for one in said.all("much:far")))  # here that asks for a difference
    said.add("side")
    if dividers:
        sides = _sides(said, dividers[0])
        is_turned = word == "minus" or how == "ratio" or (word == "any" and not _run_forward(said, sides))
        is_turned = word == "than" or (is_turned and bool(how))
        need(how or kinds or word != "and" or sides[0].as_query(where=None) != sides[1].as_query(where=None))
        return _merged(said, *sides[:: -1 if is_turned != is_less else 1]).as_query(compare=how)
    is_dated, found = said.has("Times"), reckoned(said)
    need(not sense or said.earlier.query)
    if (one := said.earlier.query_before) and found == said.before and one.during == found.during and len(one.of) < 2:
        return _merged(said, one, found).as_query(compare=how)  # "on weekdays", "at weekends", "the difference"
    if len(found.during) == 1 and len(found.of) < 2:  # it is held against the last query, or the last two are
        before = said.before.during if found.during != said.before.during else said.earlier.ranges_before
        found = found.as_query(during=[*before, *found.during])
    need(max(len(found.during), len(found.of), len(found.measure)) > 1)
    return found.as_query(compare=how, during=found.during[:: -1 if is_less or (how == "ratio" and is_dated) else 1])


def _is_a_move(said: Said, is_divided: bool) -> bool:
    """Whether a word such as "change" is from one range to another. "From April to May" is then split in two."""
    times = [one.value for one in said.all("Times")]
    ends = ends_of(times[0][0]) if len(times) == 1 == len(times[0]) and not is_divided else ()
    is_a_move = said.has("move") and not said.has("step")
    if ends and is_a_move:  # "the change from 1 to 7 May" is last less first, and "the largest drop" is a step
        is_a_step = said.peek("Measures") in (("max",), ("min",)) and said.all("Measures move")[0].role == "Measures"
        is_of_days = any(one.first and one.first.unit == "day" for one in ends)
        is_a_move = not is_a_step and (said.has("share Measures periods unit duration") or not is_of_days)
    elif not (is_divided or [len(one) for one in times] == [2]):  # "what is the change?"
        had_two = len(said.before.during) == 2 or bool(said.earlier.ranges_before)
        is_a_move &= had_two and not said.has("Subjects Times Measures")
    if ends and (is_a_move or said.has("compare")):
        said.put(said.all("Times")[0], "Times", ends)
    return is_a_move


def _run_forward(said: Said, sides: list[Query]) -> bool:
    """A change runs forward in time, whichever range is named first."""
    starts = [one.start for one in said.scope.ranges([*sides[0].during, *sides[1].during], []) if one.start]
    return len(starts) == 2 and starts[0] < starts[1]


def _sides(said: Said, divider: Role) -> list[Query]:
    left, right = ([one for one in said.parts if (one.start < divider.start) == is_left] for is_left in (True, False))
    need(any(one.role not in ("side", "shown") for one in right))
    need(not any(one.role == "Subjects" and said.is_before(one, "periods") for one in right))  # "than rain days"
    tested = [tested_in(one.value) for one in left if one.role == "Condition"]
    if tested and tested[-1] and all(_sort(one) != "Subjects" for one in right):  # "flow above 200 vs below 200"
        right = [one._replace(value=about(one.value, tested[-1])) if one.role == "Test" else one for one in right]
    ours, theirs = (names_in(*(one.value for one in own if _sort(one) == "Condition")) for own in (left, right))
    is_measured, found, said.parts = said.has("Measures on_average"), list[Query](), []
    for own, other in ((left, right), (right, left)):
        sorts = {_sort(one, ours & theirs) for one in own}
        if own is left and sorts <= {"much", "count"}:  # "is that higher than in May?"
            need(said.earlier.query and divider.role != "and")
            found.append(said.before.as_query(compare=None))
            continue
        beside = [phrase for one in other if _sort(one) == "Times" for phrase in one.value]
        taken = [one for one in other if _sort(one, ours & theirs) not in sorts]
        found.append(reckoned(side := replace(said, parts=[*own, *taken], beside=beside)))
        said.parts += side.parts
    is_energy = sorted(one.measure for one in found) == [["integral"], ["mean"]] and not is_measured  # "a vs b energy"
    return [one.as_query(measure=["integral"]) for one in found] if is_energy else found


def _sort(part: Role, tested: Set[str] = frozenset()) -> str:
    if part.role == "Condition" and tested and tested.isdisjoint(names_in(part.value)):
        return "a condition on a channel that only one side tests"
    return "hours" if part.role == "Times" and part.value[0].is_hours else _SORTS.get(part.role, part.role)


def _merged(said: Said, first: Query, second: Query) -> Query:
    """Sides that differ in one list share a query. Others are each written as a formula."""
    differ = {name for name in Query.model_fields if getattr(first, name) != getattr(second, name)}
    for name in differ if differ in ({"during"}, {"of"}, {"measure"}) else ():
        both = [own for one in (first, second) for own in getattr(one, name) or ["all time"]]
        return first.as_query(**{name: list(dict.fromkeys(both))})
    need(differ and differ <= {"of", "measure", "where", "during"})
    tests = [list(parts_of(said.scope.read(one.where))) if one.where else [] for one in (first, second)]
    is_counted = all(one.measure[:1] and one.measure[0] in COUNTED and not one.of for one in (first, second))
    common, formulas = [one for one in tests[0] if one in tests[1] and not is_counted], list[Node]()
    for query, own in zip((first, second), tests, strict=True):
        ranges = query.during if "during" in differ else []
        own = [*(one for one in own if one not in common), *(call("during", Text(one)) for one in ranges)]
        need(len(query.measure) == 1 and len(query.of) < 2 and len(ranges) < 2 and (own or query.of))
        node = said.scope.read(query.of[0]) if query.of else joined("and", own)
        node = call("only", node, joined("and", own)) if query.of and own else node
        need(is_aggregate(measure := query.measure[0].removesuffix("_time")) or "measure" not in differ)
        formulas.append(call(measure, node) if "measure" in differ else node)
    cleared = {name: [] for name in differ & {"measure", "during"}}  # type: ignore[var-annotated]
    return first.as_query(of=list(map(written, formulas)), where=common and written(joined("and", common)), **cleared)
