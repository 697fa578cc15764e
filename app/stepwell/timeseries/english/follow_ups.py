"""A request's selection as an edit of the last query's: it changes the parts that it names, and keeps the rest."""

from dataclasses import replace

from stepwell.errors import Unclear
from stepwell.language.times.phrases import Phrase
from stepwell.timeseries import units
from stepwell.timeseries.english.dating import WHOLE_WEEK, Dates, sort_of
from stepwell.timeseries.english.nodes import IT, function_of, levels_in, names_in, negated, swapped, tested_in
from stepwell.timeseries.english.said import COUNTING, HEADS, MOST_CHOICES, Said, need
from stepwell.timeseries.english.selecting import Selected, any_channel, named_in
from stepwell.timeseries.english.settling import settled
from stepwell.timeseries.naming.channels import Named
from stepwell.timeseries.query.formulas import Node, Number, Operation, Text, call, joined, parts_of, walk, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.vocabulary import CONDITION_MEASURES

_OF_A_VALUE = "Measures shown members Condition Test samples each per often episodes"
COUNTED = (*CONDITION_MEASURES, "count")


def select(said: Said, *, needs_subject: bool = True) -> Selected:
    for unwanted in (one for own in said.take("unwanted") for one in own):
        is_a_test = not isinstance(unwanted, Phrase) and (IT in walk(unwanted) or said.channels_in([unwanted]))
        said.add(
            *("not_then", unwanted)
            if isinstance(unwanted, Phrase)
            else ("Condition" if is_a_test else "Days", negated(unwanted))
        )
    if said.take("otherwise"):
        need(last := said.last.calendar or said.last.conditions)
        said.add("Days" if said.last.calendar else "Condition", call("not", joined("and", list(last))))
    if len(own := said.all("Subjects")) == 1 and not said.has(_OF_A_VALUE) and _is_text(said, own[0].value):
        is_counted = not said.scope.series(said.channels_in(own[0].value)[0]).is_log and said.take("count")
        said.add(*("Measures", ("distinct",)) if is_counted else ("members", own[0].value[0]))  # "the downtime reasons"
    for part in said.all("members"):  # "which phase" and "by product" are groups, and "which pump" is a set
        if all(said.names.by_name[name].kind == "state" for name in names_in(part.value)):
            said.parts = [one for one in said.parts if one != part and one[:2] != ("Subjects", (part.value,))]
            said.add("pick" if said.words(part).startswith("wh") else "each", written(settled(said, part.value)))
            needs_subject = False
    found = named_in(said)
    found.is_whole = said.has(f"{HEADS} {COUNTING}") and bool(found.nodes) and not (said.goes_on or said.points_back)
    if not found.is_whole:
        _keep_conditions(said, found)
    found.subjects = _edited(said, found.subjects) if found.subjects else _unnamed(said, found, needs_subject)
    found.is_daily = abs(said.step_of(found.nodes) / 86400 - 1) < 0.05
    for part in [one for one in said.all("Days") if function_of(one.value) == "part" and found.is_daily]:
        said.parts.remove(part)  # a night is a row, and "the overnight low" is the low
        said.parts += [part._replace(role="periods", value="day")] * (said.words(part) == "nights")
    dates = Dates(said, said.channels_in(found.nodes) or list(said.scope.recordings.channels[:MOST_CHOICES]))
    found.calendar, found.within = dates.calendar, dates.within
    found.during = (
        [*said.before.during * (said.goes_on == "too"), *dates.during] if dates.is_said else _last_range(said, found)
    )
    if not found.is_whole and not said.take("unfiltered"):
        found.calendar = _with_last_calendar(said, found.calendar, has_range=dates.is_said)
    return found


def _is_text(said: Said, nodes: tuple[Node, ...]) -> bool:
    return len(nodes) == 1 and [one.is_text and bool(one.parts) for one in said.channels_in(nodes)] == [True]


def _only_channel(nodes: list[Node] | tuple[Node, ...]) -> Node | None:
    found = {one for node in nodes for one in walk(node) if isinstance(one, Named)}
    return found.pop() if len(found) == 1 else None


def _keep_conditions(said: Said, found: Selected) -> None:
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
    is_of_all = said.has("Measures degree much") and not (said.has(f"{COUNTING} when") or said.points_back)
    if not last or (was_counted and is_of_all and said.before.per != "episode"):
        return
    changed, adds = {name for one in found.conditions for name in names_in(one)}, said.goes_on in ("only", "too")
    if not found.conditions:
        last = _with_new_level(said, last, found)
    elif not (adds or said.points_back or any(names_in(one) & changed for one in last)):
        last = []
    is_a_band = adds and {function_of(one)[:1] for one in (*last, *found.conditions)} == {"<", ">"}
    found.conditions[:0], found.lasting = (
        [one for one in last if is_a_band or names_in(one).isdisjoint(changed)],
        lasting,
    )
    is_only_a_name = len(found.subjects) == 1 and not (found.names_condition or said.has(HEADS))
    if was_counted and is_only_a_name and (old := _only_channel(last)):  # "and the wind?"
        found.conditions = [swapped(one, old, found.subjects[0]) for one in found.conditions]
        found.subjects, found.names_subject = [], False


def _with_new_level(said: Said, last: list[Node], found: Selected) -> list[Node]:
    """ "Make that 1500", "and below?"."""
    if sign := said.one("bare_sign"):
        need(len(last) == 1 and function_of(last[0])[:1] in ("<", ">"))
        return [replace(one, function=sign) for one in last if isinstance(one, Operation)]
    if not said.has("number") or said.has("Measures judged longest") or said.says(r"on (the )?\d+"):
        return last
    new, named = said.one("number"), {name for one in found.subjects for name in names_in(one)}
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
        return [said.choose("Which channel shall I measure?", tested if is_measured else tested[:1])]
    if not is_needed or (found.conditions and not said.has("Measures")):
        return []
    names = said.names.of_quantity(units.quantity_of(said.peek("unit") or ""))
    return [any_channel(said, names, [], of_rows=said.has("samples covered") and not said.has("Measures"))]


def _last_range(said: Said, found: Selected) -> list[str]:
    """ "The first one" and "then" are times that the last answer gave, and leave only its channels to go on from."""
    times, before = said.earlier.found, said.before
    if said.has("nth:first nth:last") and said.has("when") and found.conditions:
        said.add("Measures", (said.one("nth"),))
    if len(both := [*said.earlier.ranges_before, *before.during]) == 2 and said.take("together"):
        found.calendar.append(joined("or", [call("during", Text(one)) for one in both]))
        return []
    is_then = said.points_back and len(times) == 1 and not (said.says("those|these|them") or said.has("longest"))
    is_then &= bool(before.then or not said.last.conditions) and (found.names_subject or said.has("Measures degree"))
    if not (nth := said.one("nth") or "first" * is_then):
        return list(before.during)
    if (
        not 0
        < (place := {"first": 1, "last": len(times), "next": 0}.get(nth, nth.isdigit() and int(nth)))
        <= len(times)
    ):
        raise Unclear("The last answer has no such one. Which time do you mean?")
    found.conditions, found.lasting = found.conditions * found.names_condition, None
    said.earlier = replace(said.earlier, query=Query(of=before.of))
    return [times[place - 1]]


def _with_last_calendar(said: Said, own: list[Node], *, has_range: bool) -> list[Node]:
    """Days replace days and hours replace hours. "Too" adds to them, and what is left out is taken from them."""
    gone = {"during" * has_range, "days" * said.says("(all|every|any) (the )?days?")}
    last = [one for one in said.last.calendar if sort_of(one) not in gone]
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
