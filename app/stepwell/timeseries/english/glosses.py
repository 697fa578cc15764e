"""What a request explains by itself: a name of the user's own, or the level of a limit."""

from stepwell.timeseries.english.nodes import BEYOND, IT, LIMIT, THAT, function_of, negated, swapped
from stepwell.timeseries.english.said import Said, need
from stepwell.timeseries.naming.spelling import TIME_WORDS
from stepwell.timeseries.query.formulas import Number, call, walk
from stepwell.timeseries.query.scope import is_aggregate

_NAMES_FOR_A_CONDITION = (call("on", IT), call("off", IT), call("stuck", IT), call("<", IT, Number(0, "°C")))
_NOUNS = "periods episodes samples duration"
_DEFINITIONS = "Condition Test Lasting Measures Calculated share share_of"


def drop_names(said: Said) -> None:
    """In "frost days (min below 0)" and "surge hours, flow above 120", what comes first only names what follows."""
    marks, labels = {one.end for one in said.take_parts("defined")}, said.all("label")
    after = labels[-1].end if labels else 1
    found = [one for one in said.all(_DEFINITIONS) if one.start >= after]
    firm = [one for one in found if one.opens in marks or one.follows("( : -")]
    need(firm or not marks)
    if not (first := next(iter(firm or [one for one in found if one.follows(",")]), None)):
        return
    before = [one for one in said.parts if one.start < first.start]
    roles, rest = {one.role for one in before}, {one.role for one in said.parts if one not in before}
    # An unknown word may be a channel: in "mean torque, flow above 5", and in "torque, above 5".
    may_be_measured = "Measures" in roles and roles.isdisjoint({"Subjects", "unit", "yield"})
    has_a_subject = rest & {"Condition", "Subjects"} or ("Test" in rest and (firm or first.role != "Test"))
    is_a_remark = any(one.kind == "remark" and one.start < after <= one.end for one in said.tagged.tags)
    # Only a word with its noun, or one that is said to mean something, is a name: "Easter: the peak" has none.
    has_a_noun = any(one.start == after for one in said.all(_NOUNS)) or "count" in roles
    is_explained = bool(marks) or (first.follows("(") and first.role in ("Condition", "Test"))
    is_a_name = is_explained or (has_a_noun and bool(firm or roles.isdisjoint({"Condition", "Test", "Measures"})))
    is_a_name &= len(labels) < 4 and TIME_WORDS.isdisjoint(map(said.words, labels))
    said.take("label", when=is_a_name and has_a_subject and not (may_be_measured or is_a_remark))
    said.take("figure", when=rest & {"Calculated", "share_of"})
    if firm and rest & {"Condition", "Test"}:  # "good wind" and "rain days" are names too
        edges = {one.start for one in said.all("periods")} | {one.end for one in labels}
        named = [one for one in before if one.role == "Subjects" and "Condition" in rest and edges & {*one[2:4]}]
        said.drop(*named, *(one for one in before if one.value in _NAMES_FOR_A_CONDITION))


def state_limits(said: Said) -> None:
    """ "Time below cut-in, call it 3.5", "the spec is 80 to 100: how long was it out of spec?"."""
    tests, last = sorted(said.all("Test Condition"), key=lambda one: BEYOND in walk(one.value)), said.before
    for mark, test in ((mark, one) for one in tests for mark in (LIMIT, THAT) if mark in walk(one.value)):
        level, _ = said.one("number"), said.take("limit reference")
        if not level and mark == THAT:  # the last answer
            need(len(last.measure) == 1 and is_aggregate(last.measure[0]) and not (last.per or last.where))
            need(not said.has("Times Subjects Condition") and last.measure != ["std"])
            level, said.points_back = call(last.measure[0], IT), "many"
        said.put(test, test.role, swapped(test.value, mark, level or mark))
    match tests:
        case [band, test] if function_of(band.value) == "between" and BEYOND in walk(test.value) and said.take("limit"):
            said.drop(test)
            said.put(band, band.role, negated(band.value) if test.value == BEYOND else band.value)
