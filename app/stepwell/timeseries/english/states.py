"""What a request means by columns of text: groups, a machine that runs, and alarms that come in and clear."""

import re

from stepwell.timeseries.english.nodes import BEYOND, IT, function_of, negated, tested_in
from stepwell.timeseries.english.said import Said, need
from stepwell.timeseries.english.settling import settled
from stepwell.timeseries.naming.channels import names_in
from stepwell.timeseries.query.formulas import Name, Node, Text, call, joined, walk, written

_OF_A_VALUE = "Measures shown Condition Test samples each per often episodes"


def read_states(said: Said) -> bool:
    """Gives whether a state groups the answer, which then needs no other channel."""
    subjects, tested = said.all("Subjects"), {name for one in said.all("Condition") for name in names_in(one.value)}
    is_plain = said.is_only("Subjects Condition Test yield Times")
    is_of_an_instant = said.asks_anew and len(said.earlier.found) == 1 and said.is_only("Subjects members which")
    for part in subjects if not said.has("members") else ():
        own = said.channels_in(part.value)
        is_a_state = [one.is_text and bool(one.parts) for one in own] == [True] and not function_of(part.value[0])
        if not is_a_state or tested & names_in(part.value[0]) or is_of_an_instant:
            continue
        is_ranked = said.peek("Measures") in (("max",), ("min",)) or said.has("judged")
        is_ranked &= not said.has("count pick period")
        is_ranked |= is_plain and said.words(part).endswith("s")  # "batches with …"
        is_counted = said.has("separate") or not (said.are_of_a_log(part.value) or said.has("samples episodes"))
        if is_counted and not said.has("Measures") and said.take("count"):  # "how many batches"
            said.add("Measures", ("distinct",))
            said.take("separate episodes")
        elif len(subjects) == 1 and (is_ranked or said.has("which duration time") or not said.has(_OF_A_VALUE)):
            said.put(part, "members", part.value[0])  # "the downtime reasons", "the biggest cause of downtime"
            said.parts += [part._replace(role="which")] * is_ranked
    for part in said.all("Condition") if said.has("Subjects yield") and is_plain else ():
        if function_of(part.value) == "or" and " and " in said.words(part):  # "the yield of B1, B2 and B3"
            said.add("members", tested_in(part.value))
    known = said.names.by_name  # "which phase" and "by product" are groups, and "which pump" is a set
    groups = [one for one in said.all("members") if all(known[name].kind == "state" for name in names_in(one.value))]
    need(not (groups and is_of_an_instant))  # "what was the weather?"
    for part in groups:
        said.drop(*(one for one in said.all("Subjects") if one.value == (part.value,)))
        role = "each" if said.words(part).startswith(("each", "every", "by", "all")) else "per"
        said.put(part, "pick" if said.take("which") else role, written(settled(said, part.value)))
    _read_switches(said)
    is_of_text = tested and all(one.is_text for one in said.channels_in(map(Name, tested)))
    for part in said.all("Subjects") if is_of_text and said.has("duration time share_of") else ():  # "TIC101 in manual"
        numbers = re.findall(r"\d+", said.words(part))
        if (numbers or len(names_in(*part.value)) > 1) and all(one in "".join(tested) for one in numbers):
            said.drop(part)
    return bool(groups)


def _read_switches(said: Said) -> None:
    """ "The line stops" and "alarms" are values of a state, where nothing else is named to be off or in alarm."""
    is_free = not said.has("Subjects") or said.peek("Measures") == ("distinct",)
    for test in said.all("Test Condition") if is_free else ():
        if test.value in (call("on", IT), call("off", IT)) and (running := said.state("running")):
            need(not any(one[:3] == (test.start, test.end, "value") for one in said.tagged.tags))  # one is so called
            said.put(test, test.role, running if test.value == call("on", IT) else negated(running))
        elif (test.value == BEYOND or said.words(test) == "active") and (raised := said.state("raised")):
            said.put(test, test.role, raised)


def of_alarms(said: Said, tests: list[Node]) -> list[Node]:
    """In a log of alarms, a tag comes in with one row and stands until another clears it."""
    is_a_log = tests and said.are_of_a_log(tests)
    if not (is_a_log and (raised := said.state("raised")) and (cleared := said.state("cleared"))):
        return tests
    own = [one for one in tests if one != raised]
    files = {one.recording for one in said.channels_in([*own, raised])}
    is_timed = said.has("duration longest Lasting periods:hour periods:minute")
    if not own or len(files) > 1 or names_in(*own) & names_in(raised):
        need(not own or not (is_timed or (said.has("time") and not said.has("when"))))  # one row has no length
        return tests
    values = [one for test in own for one in walk(test) if isinstance(one, Text)]
    need(not is_timed or len(values) == len(names_in(*own)))  # the row that clears one tag leaves another standing
    if said.has("share share_of"):
        said.add("whole", raised)
        said.add("samples")
        return own
    return [call("latched", *(joined("and", [*own, one]) for one in (raised, cleared)))] if is_timed else [*own, raised]
