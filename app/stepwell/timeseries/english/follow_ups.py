"""A request's selection as an edit of the last query's: it changes the parts that it names, and keeps the rest."""

import re
from dataclasses import replace

from stepwell.errors import Unclear
from stepwell.language.times.phrases import Phrase
from stepwell.timeseries import units
from stepwell.timeseries.english.dating import WHOLE_WEEK, Dates
from stepwell.timeseries.english.nodes import IT, function_of, levels_in, narrowed, negated, swapped, tested_in
from stepwell.timeseries.english.said import COUNTING, HEADS, INSTANTS, Said, need
from stepwell.timeseries.english.selecting import Selected, named_in
from stepwell.timeseries.english.states import of_alarms, read_states
from stepwell.timeseries.naming.calendars import sort_of
from stepwell.timeseries.naming.channels import Named, names_in
from stepwell.timeseries.query.formulas import Name, Node, Number, Operation, Text, call, joined, parts_of, walk
from stepwell.timeseries.query.model import Query, rank_of
from stepwell.timeseries.query.scope import CYCLES, PERIODS
from stepwell.timeseries.query.vocabulary import CONDITION_MEASURES

COUNTED = (*CONDITION_MEASURES, "count")


def select(said: Said, *, needs_subject: bool = True) -> Selected:
    last, is_narrowing = said.before, said.has("unwanted")
    for one in said.all("place Times") if rank_of("".join(last.measure)) else ():  # "the 5th", after a percentile
        if (rank := re.fullmatch(r"(?:the )?(\d+)\D\D", said.words(one))) and not one.follows("on"):
            said.put(one, "Measures", (f"p{rank[1]}",))
    is_of_a_state = last.then in ("max", "min") and last.per not in (*PERIODS, *CYCLES, "episode")  # a batch, say
    is_of_a_state |= bool(last.top) and any(map(said.scope.recordings.like, last.of))  # or one of a set
    is_meant = said.points_back or any(one.follows("its it that") for one in said.parts)
    if is_of_a_state and is_meant and said.has("Condition Subjects yield much"):
        raise Unclear("If that is about the one that I found, ask again with its name.")
    if last.top and said.is_only("number") and not said.last.conditions:  # "make it 10"
        said.add("top", said.one("number"))
    _read_opposites(said)
    is_needed = not read_states(said) and needs_subject
    _mark_the_whole(said)
    found = named_in(said)
    found.conditions = found.conditions if found.subjects else of_alarms(said, found.conditions)
    found.is_whole = said.has(f"{HEADS} {COUNTING}") and bool(found.nodes) and not (said.goes_on or said.points_back)
    if not found.is_whole:
        _keep_conditions(said, found, is_narrowing)
    found.subjects = _edited(said, found.subjects) if found.subjects else _unnamed(said, found, is_needed)
    found.is_daily = abs(said.step_of(found.nodes) / 86400 - 1) < 0.05
    for part in [one for one in said.all("Days") if function_of(one.value) == "part" and found.is_daily]:
        low = Named("", (said.names.high_and_low.get("min" if "night" in said.words(part) else "max", ""),))
        need(names_in(*found.nodes) & names_in(low))  # a night is a row, and its temperature is the low
        noun = {"nights": "periods", "night": "period"}.get(said.words(part))
        said.put(part, noun, "day") if noun else said.drop(part)
        found.subjects = [narrowed(one, low) for one in found.subjects]
        found.conditions = [narrowed(one, low) for one in found.conditions]
    need(not any(said.is_before(one, "Days") for one in said.all("count")) or said.has("periods"))  # "how many nights"
    for part in [one for one in said.all("periods") if said.words(one).endswith("weekends")]:
        said.put(part, "periods", "week")
    is_only_the_whole = said.is_only("Times") and any(one.value[0].kind in ("whole", "enclosing") for one in said.parts)
    need(not (is_only_the_whole and last.per and "overall" in said.tagged.text))  # it may as well end the groups
    need(not (last.measure in INSTANTS and said.is_only("time Times") and said.has("time")))  # "the time before"
    dates = Dates(said, found.nodes, is_daily=found.is_daily)
    need(said.points_back != "any" or all(one.start and one.end for one in dates.within))  # not "the one before that"
    found.calendar, found.within = dates.calendar, dates.within
    need(not WHOLE_WEEK.issubset(found.calendar))
    kept = last.during * (said.goes_on == "too")
    found.during = [*dict.fromkeys([*kept, *dates.during])] if dates.is_said else _last_range(said, found)
    is_widened = said.last.calendar and is_only_the_whole and said.choose("On all days, or as before?", [1, 0])
    if not found.is_whole and not is_widened and (dropped := said.one("unfiltered")) in (None, Name("days")):
        found.calendar = _with_last_calendar(said, found.calendar, {"during" * dates.is_said, "days" * bool(dropped)})
    return found


def _read_opposites(said: Said) -> None:
    """What is left out, what is not, and "the rest of the time"."""
    for word in said.take_parts("includes"):
        filters, edges = said.all("Days Test Condition"), {word.opens, word.end}
        beside = [one for one in filters if edges & {one.opens, one.end}]
        need(beside or said.has("Times"))
        if said.earlier.query and not said.has(HEADS) and (said.last.calendar or not beside):
            said.goes_on = "too"
        elif beside:  # "including weekends" selects nothing
            need(len(filters) == 1)
            said.drop(*beside)
    for one in (one for own in said.take("unwanted") for one in own):
        if isinstance(one, Phrase):
            said.add("not_then", one)
        else:
            said.add("Condition" if IT in walk(one) or said.channels_in([one]) else "Days", negated(one))
    if said.take("otherwise"):
        need(last := said.last.calendar or said.last.conditions)
        said.add("Days" if said.last.calendar else "Condition", call("not", joined("and", list(last))))


def _mark_the_whole(said: Said) -> None:
    """A share is of the time in a condition that stands before it or next to it, or perhaps after "when"."""
    shares = said.all("share share_of")
    for verb in said.all("yield") if shares and said.has("Test") and "of" in said.opening else ():
        said.add("whole", call("some", verb.value))  # "of the time that it is generating, …"
    tests = said.all("Condition Test")
    need(not (tests and shares and said.is_led_by("were", "Times")))  # "what share of them were in May"
    is_restated = len(tests) == 2 and tests[1].follows("(") and not tests[0].follows("when while of")
    if len(tests) > 1 and shares and not (said.has("whole") or is_restated):
        is_named = shares[0].end <= tests[0].start and [one.follows("is was are were") for one in tests] == [0, 1]
        whole = tests[:1] * (is_named or tests[0].start < shares[0].start < tests[-1].start)
        is_a_part = whole and not is_named and said.has("share_of") and "of" not in said.opening  # "a is what % of b"
        if (is_a_part and not said.has("time samples periods")) or tests[-1].follows("during"):
            whole = tests[-1:]
        elif not whole and tests[-1].follows("when where"):
            whole = tests[-1:] * said.choose("Is that a share of the time after “when”, or of all?", [1, 0])
        need(not any(IT in walk(one.value) for one in whole))
        for one in whole:
            said.put(one, "whole", one.value)


def _only_channel(nodes: list[Node] | tuple[Node, ...]) -> Node | None:
    measured = [one.arguments[0] if isinstance(one, Operation) and one.function == "only" else one for one in nodes]
    found = {one for node in measured for one in walk(node) if isinstance(one, Named)}
    return found.pop() if len(found) == 1 else None


def _keep_conditions(said: Said, found: Selected, is_narrowing: bool) -> None:
    """A new condition replaces the last one on the same channel. Beside one on another it stands only if it says so."""
    last, lasting = list(said.last.conditions), None
    match last:
        case [Operation("lasting" | "longer" as function, (inner, length))]:
            last, lasting = list(parts_of(inner)), (function, length)
    if dropped := said.peek("unfiltered"):
        last = [one for one in last if dropped != IT and names_in(one).isdisjoint(names_in(dropped))]
        said.take("unfiltered", when=names_in(dropped))
    was_counted = not set(said.before.measure).isdisjoint(COUNTED)
    # After "how long was it above 5", "and the mean?" is about all samples, and "the mean then" about those.
    is_of_all = said.has("Measures degree much") and not (said.has(f"{COUNTING} when which") or said.points_back)
    if not last or (was_counted and is_of_all and said.before.per != "episode"):
        return
    changed, adds = names_in(*found.conditions), said.goes_on in ("only", "too")
    if not found.conditions:
        last = _with_new_level(said, last, found)
    elif not (adds or is_narrowing or said.points_back or any(names_in(one) & changed for one in last)):
        last = []
    is_a_band = adds and {function_of(one)[:1] for one in (*last, *found.conditions)} == {"<", ">"}
    found.conditions[:0] = [one for one in last if is_a_band or names_in(one).isdisjoint(changed)]
    found.lasting = lasting
    is_only_a_name = len(found.subjects) == 1 and not (found.names_condition or said.has(HEADS) or said.points_back)
    if was_counted and is_only_a_name and (old := _only_channel(last)):  # "and the outlet?" keeps the level
        both = said.channels_in([old, *found.subjects])
        need(len({one.name if one.is_text else (one.unit, one.kind) for one in both}) == 1)
        found.conditions = [swapped(one, old, found.subjects[0]) for one in found.conditions]
        found.subjects, found.names_subject = [], False


def _with_new_level(said: Said, last: list[Node], found: Selected) -> list[Node]:
    """ "Make that 1500", "and below?"."""
    if sign := said.one("bare_sign"):
        need(len(last) == 1 and function_of(last[0])[:1] in ("<", ">"))
        return [replace(one, function=sign) for one in last if isinstance(one, Operation)]
    if not said.has("number") or said.has("Measures judged longest") or said.is_led_by("on", "number"):
        return last
    need(said.words(said.all("number")[0]) != "one")
    new, named = said.one("number"), names_in(*found.subjects)
    levels = [(one, level) for one in last if named <= names_in(one) for level in levels_in(one)]
    need(len(levels := [own for own in levels if units.same(own[1].unit or new.unit, new.unit or own[1].unit)]) == 1)
    (test, level), found.subjects, found.names_subject = levels[0], [], False
    said.take("limit")
    return [swapped(one, level, Number(new.value, new.unit or level.unit)) if one == test else one for one in last]


def _edited(said: Said, own: list[Node]) -> list[Node]:
    """A name alone, as in "and for the wind?", goes into the last formula or the last correlation."""
    last = list(said.last.subjects)
    if said.goes_on == "too" and len(last) == 1 and last[0] not in own:
        return [*last, *own]
    if len(own) > 1 or not isinstance(new := own[0], Named) or said.has(f"{HEADS} periodic") or new.implied == "total":
        return own
    if "correlation" in said.before.measure and len(last) == 2:
        return [last[last[0] == new], new]
    return [swapped(one, old, new) for one in last] if (old := _only_channel(last)) else own


def _unnamed(said: Said, found: Selected, is_needed: bool) -> list[Node]:
    """The last subjects, or else what is tested, or else any channel."""
    is_new = found.names_condition and not said.goes_on and said.has(f"{HEADS} {COUNTING}".replace(" periods", ""))
    if said.last.subjects and not is_new:
        return list(said.last.subjects)
    if tested := list(dict.fromkeys(filter(None, map(tested_in, found.conditions or said.last.conditions)))):
        is_measured = said.has("Measures") and not said.has(f"{COUNTING} when")
        is_by_its_unit = found.names_condition and not (said.tagged.channels or said.last.conditions)
        if is_measured and is_by_its_unit:  # "the most that we got below 6 m/s"
            return [said.any_channel((), [], of_rows=False)]
        return [said.choose("Which channel shall I measure?", tested if is_measured else tested[:1])]
    if not is_needed or (found.conditions and not said.has("Measures")):
        return []
    names = said.names.of_quantity(units.quantity_of(said.peek("unit") or ""))
    return [said.any_channel(names, [], of_rows=said.has("samples covered") and not said.has("Measures"))]


def _last_range(said: Said, found: Selected) -> list[str]:
    """ "The first one" and "then" are times that the last answer gave, and leave only its channels to go on from."""
    times, before = said.earlier.found, said.before
    if said.has("nth:first nth:last") and said.has("when") and found.conditions:
        said.add("Measures", (said.one("nth"),))
        said.put(said.all("when")[0], "duration" if before.measure != ["count"] else "when", "any")
    elif before.measure in INSTANTS and said.points_back and not found.names_condition:
        need(found.names_subject or not said.has("Measures degree"))  # an instant has no peak
        if said.has("duration"):
            said.add("Measures", (before.measure[0].removesuffix("_time"),))
            return list(before.during)
    if before.top and before.per in PERIODS and said.take("each:episode"):  # "for each one", of the top days
        said.go_on_from(Query(of=before.of))
        return list(times)
    is_a_sum = [one.value for one in said.parts] == [("total",)] and before.measure in (["sum"], ["integral"])
    if len(both := [*said.earlier.ranges_before, *before.during]) == 2 and (said.take("together") or is_a_sum):
        found.calendar.append(joined("or", [call("during", Text(one)) for one in both]))
        return []
    is_then = said.points_back == "any" and len(times) == 1 and not said.has("longest")
    is_then &= bool(before.then or not said.last.conditions)
    is_then &= found.names_subject or found.names_condition or said.has("Measures degree duration")
    if len(times) == 1 and found.names_subject and said.is_only("much") and said.asks_anew and not is_then:
        is_then = said.choose("Is that at the time that I found, or over the whole range?", [True, False])
    if not (nth := said.one("nth") or "first" * is_then):
        return list(before.during)
    place = {"first": 1, "last": len(times), "next": 0}.get(nth, nth.isdigit() and int(nth))
    if not 0 < place <= len(times):
        raise Unclear("The last answer has no such one. Which time do you mean?")
    if not said.has("duration"):
        found.conditions, found.lasting = found.conditions * found.names_condition, None
    said.go_on_from(Query(of=before.of))
    found.within = said.scope.ranges([times[place - 1]], [])
    return [times[place - 1]]


def _with_last_calendar(said: Said, own: list[Node], gone: set[str]) -> list[Node]:
    """Days replace days and hours replace hours. "Too" adds to them, and what is left out is taken from them."""
    others = [one for node in own if function_of(node) == "not" for one in walk(node)]  # "outside those hours"
    last = [one for one in said.last.calendar if sort_of(one) not in gone and one not in others]
    kept = [one for one in last if sort_of(one) not in map(sort_of, own)]
    for node in own:
        alike = [one for one in last if sort_of(one) == sort_of(node) and one != node]
        if function_of(node) == "not":
            kept += [*(one for one in alike if one != negated(node) and {one, negated(node)} != WHOLE_WEEK), node]
        elif said.goes_on != "too" or not alike:
            kept.append(node)
        elif alike != [negated(node)] and {node, *alike} != WHOLE_WEEK:
            kept.append(joined("or", [joined("and", alike), node]))
    return kept
