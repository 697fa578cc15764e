"""From the parts of a request to its query: which measure is of the samples, and which is over the groups."""

from dataclasses import replace
from datetime import timedelta

from stepwell.timeseries import units
from stepwell.timeseries.english.counting import are_events, read_counting
from stepwell.timeseries.english.figure import EXTREMES, Wanted, figure_of
from stepwell.timeseries.english.follow_ups import COUNTED, select
from stepwell.timeseries.english.nodes import IT, about, function_of, is_a_figure
from stepwell.timeseries.english.said import Said, need
from stepwell.timeseries.english.settling import settled
from stepwell.timeseries.naming.channels import Named, names_in
from stepwell.timeseries.query.formulas import Name, Node, Text, call, calls_in, joined, text_of, walk, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.scope import CYCLES
from stepwell.timeseries.query.selection import can_hold
from stepwell.timeseries.query.vocabulary import CONDITION_MEASURES, OF_A_LINE, OVER_GROUPS

_YES_OR_NO, _LONG = [("was",), ("is",), ("did",), ("were",)], ("shift", "week", "month", "year")
_OF_TEXT = ("", "first", "last", "samples", "distinct", *COUNTED)
_SUMMARY, _OF_GROUPS = ["mean", "min", "max"], ("mean", "median", "sum")
_RANKED, _TIMED = 10, {"min_time", "max_time", "first", "last", *COUNTED}


def query_of(said: Said) -> Query:
    for one in said.all("periodic") if said.has("count") else ():  # "how many hourly means" counts hours
        said.put(one, "periods" if said.is_before(one, "Measures") else "periodic", one.value)
    figure = figure_of(said, select(said))
    is_plotted, kept = said.has("shown") and figure.measures and not said.has("side"), Query()
    read_counting(said, figure)
    figure.weight = "time" if said.take("weighted") else figure.weight
    if formula := said.one("Calculated"):  # "mean + 3 sigma"
        figure.of.subjects = [about(formula, one) for one in figure.of.subjects] if IT in walk(formula) else [formula]
    is_formula = bool(figure.of.subjects) and all(map(is_a_figure, figure.of.subjects))
    outer = _outer(said, figure, is_formula)
    need(len(figure.measures) <= (not (figure.counted or is_formula)) and not (figure.counted and formula))
    measures = [figure.counted] if figure.counted else [] if is_formula else _inner(said, figure, outer)
    if measures and not figure.per:
        measures = _keep_groups(said, figure, measures) or measures
    elif not (measures or is_formula):
        kept = _keep_measures(said, figure)
        measures = kept.measure or (_usual(said, figure) if figure.per or not said.has("shown") else [])
    measures = ["duration"] if (measures, figure.per) == (["episodes"], ["episode"]) else measures
    measures = _with_outer(figure, measures, outer) if outer else measures
    measures = [f"{one}_time" if one in EXTREMES and figure.asks_when and not figure.per else one for one in measures]
    need(not figure.asks_when or figure.then or figure.top or {*measures} & _TIMED)
    need(not is_plotted or figure.per or figure.counted or figure.top)
    said.take("samples side shown much")  # "the highest reading", "and how much was it?"
    said.take("which", when=figure.per or figure.is_set or figure.top or figure.asks_when or said.has_rows)
    for span in figure.of.within if measures == ["change"] and len(figure.of.within) == 1 else ():
        if span.end and span.end.minute % 5 == 0 and ":" in span.phrase:  # "from 08:00 to 20:00" takes in 20:00
            figure.of.during = [replace(span, end=span.end + timedelta(minutes=1)).phrase]
    found = _written(said, figure, measures, outer)
    compare = kept.compare if 2 in (len(found.during), len(found.of)) else None
    return found.as_query(against=found.against or kept.against, compare=compare)


def _outer(said: Said, figure: Wanted, is_formula: bool) -> str:
    """The measure that is over the groups, or the end from which they are ranked."""
    figure.take(*("total", "sum") * bool(figure.counted))
    has_inner = len(figure.measures) > 1 or bool(figure.counted) or is_formula
    ranks_a_set = figure.is_set and not figure.per and (has_inner or figure.is_amount or said.has("which"))
    if figure.extreme and (figure.picks or figure.is_ranked or ranks_a_set):
        return figure.take(figure.extreme)
    is_of_totals = figure.total == "integral" and getattr(figure.of.subjects[0], "implied", "") == "total"
    is_outer = has_inner or figure.is_over_groups or is_of_totals  # an energy has no median, but each day's have
    if figure.per and figure.measures and len(figure.measures[0]) == 1 and is_outer:
        return "" if figure.measures == [("total",)] else figure.measures.pop(0)[0]
    was_from_below = not figure.of.is_whole and (said.before.then == "min" or (said.before.top or 0) < 0)
    need(figure.is_ranked or not (figure.picks and figure.of.is_whole))
    return ("min" if was_from_below else "max") * figure.is_ranked


def _inner(said: Said, figure: Wanted, outer: str) -> list[str]:
    """The measures of the samples. None if the words ask for none."""
    chosen = figure.of
    word = next((one for one in chosen.subjects[:1] if isinstance(one, Named) and chosen.names_subject), Named(""))
    if figure.top and figure.measures in ([("mean",)], [("total",)]) and not (figure.per or figure.is_set):
        figure.then = figure.measures.pop()[0].replace("total", "sum")  # "the mean of the 10 lowest"
        return ["samples"]
    if figure.measures:
        total = "sum" if said.has("samples") else figure.total or "sum"
        found = [total if one == "total" else one for one in figure.measures.pop()]
        need(word.implied != "total" or figure.total != "integral" or found == [total])  # an energy has no mean
        return ["spread"] if found == ["min", "max"] and outer else found
    if figure.is_ranked and not (figure.per or figure.is_set):
        return [] if said.before.per and not (chosen.names_subject or said.has("samples")) else ["samples"]
    is_asked = chosen.names_subject or figure.unit or said.has("much unit")
    if figure.is_amount and is_asked and not _is_an_instant(figure):
        if figure.total == "sum" and not outer and (said.has("samples:one") or "reading" in word.text):
            return ["last"]  # a meter's reading is not its increase
        is_kept = said.goes_on == "any" and said.before.measure and figure.total == "sum" and not said.has("much")
        return [] if is_kept else [figure.total]
    if figure.total and said.has("much") and chosen.names_subject and not (outer or _is_an_instant(figure)):
        return [figure.total]
    if outer and chosen.subjects and (chosen.names_subject or not said.before.per):  # "the windiest day"
        is_usual = word.leaning or not figure.picks or figure.per[0] in CYCLES or figure.is_judged
        is_usual = is_usual or (figure.is_ranked and figure.per != ["episode"])
        if not (is_usual or figure.is_amount or word.implied) and figure.per[0] in _LONG and outer == "min":
            is_usual = said.choose("By its mean, or by its one most extreme sample?", [True, False])
        return [figure.total if figure.is_amount else "mean" if is_usual else outer]
    is_a_follow_up = said.before.measure[:1] not in ([], ["max"], ["min"]) and not chosen.within
    return [word.implied] if word.implied in EXTREMES and not (is_a_follow_up or word.text.endswith("s")) else []


def _with_outer(figure: Wanted, measures: list[str], outer: str) -> list[str]:
    sign = -1 if (outer == "min") != (figure.way == "drop") else 1
    if figure.place:
        figure.top, figure.then = sign * figure.place, "last"
    elif figure.top or (figure.is_set and not figure.per):
        figure.top = sign * abs(figure.top or _RANKED)
    else:
        figure.then = outer.replace("total", "sum")
        need(figure.then in OVER_GROUPS or outer[1:].isdigit())
    if figure.of.is_daily and figure.per == ["day"] and not figure.counted:  # a day is one sample
        figure.per, figure.asks_when, figure.then = [], outer in EXTREMES, figure.then if figure.top else None
        return ["samples"] if figure.top else [outer]
    return measures


def _keep_measures(said: Said, figure: Wanted) -> Query:
    """Where the words have none: the last query's, with its groups, if they fit what is now measured."""
    chosen, last = figure.of, said.before
    fits = not chosen.names_subject or last.measure not in (["sum"], ["integral"]) or [figure.total] == last.measure
    fits = bool(chosen.conditions) and not chosen.names_subject if set(last.measure) & set(CONDITION_MEASURES) else fits
    fits &= not (chosen.names_condition and said.opening[:1] in _YES_OR_NO) or said.has("side")
    fits &= last.measure == ["sum"] or not chosen.names_subject or not any(map(said.is_a_counter, chosen.subjects))
    is_new = chosen.names_subject and (said.asks_anew or (said.has("shown") and said.goes_on != "too"))
    if not last.measure or not fits or is_new or (said.has("shown") and last.then and chosen.within):
        return Query()
    regroups = bool(figure.per) and figure.per != last.groupings
    if not figure.is_ranked and not (regroups and (last.per == "episode" or last.then in ("count", "share"))):
        figure.then, figure.top = last.then, last.top
    figure.unit = figure.unit or (last.unit if not chosen.names_subject or last.measure == ["integral"] else None)
    figure.per, figure.weight = figure.per or last.groupings, last.weight
    return last.as_query(measure=[one[:3] if regroups and one[:3] in EXTREMES else one for one in last.measure])


def _keep_groups(said: Said, figure: Wanted, measures: list[str]) -> list[str]:
    """Where the words have only a measure. After a ranking, "and the lowest?" turns it round, and keeps its measure."""
    chosen, last, own, pair = figure.of, said.before, measures[0], said.names.high_and_low
    if chosen.names_subject or chosen.names_condition or not last.measure:
        return []
    was = last.measure[0][:3] * (last.of[:1] != [] and last.of[0] not in said.earlier.request)  # not by its own name
    if {was, own} == set(EXTREMES) and list(map(names_in, chosen.subjects)) == [{pair.get(was)}]:
        chosen.subjects = [Named("", (pair[own],))]  # after the highest of the highs, the lowest of the lows
        figure.asks_when |= last.measure[0] != was
    figure.unit = figure.unit or (last.unit if measures == last.measure else None)
    is_plain = not (figure.counted or last.then or last.top or {*last.measure} & {*COUNTED})
    if said.goes_on == "too" and is_plain and chosen.subjects == said.last.subjects:
        figure.per = last.groupings
        return [*dict.fromkeys([*last.measure, *measures])]
    has_groups = last.per or (last.top and (last.measure != ["samples"] or own in EXTREMES))
    if not has_groups or last.then in ("count", "share") or figure.in_longest or own == "samples":
        return []
    are_amounts = last.measure[0] in ("sum", "integral", *COUNTED) and last.per != "episode"
    ranks = own in EXTREMES or ((are_amounts or last.per == "episode") and own in _OF_GROUPS and not said.points_back)
    if (last.then or last.top or are_amounts or said.has("which")) and ranks and len(measures) == 1:
        figure.per, figure.unit, figure.then = last.groupings, figure.unit or last.unit, own
        if last.top and own in EXTREMES:
            figure.top, figure.then = abs(last.top) * (1 if own == "max" else -1), last.then
        return last.measure
    if last.per != "episode" and not said.points_back and bool(figure.counted) == (last.measure[0] in COUNTED):
        figure.per, figure.then, figure.top = last.groupings, last.then, last.top
    return []


def _is_an_instant(figure: Wanted) -> bool:
    return any(one.start and one.end and (one.end - one.start).total_seconds() <= 60 for one in figure.of.within)


def _usual(said: Said, figure: Wanted) -> list[str]:
    """With no measure at all: the episodes of a condition, the mean of a selection, or else a summary."""
    chosen, channels = figure.of, said.channels_in(figure.of.subjects)
    if chosen.conditions and not (chosen.names_subject or figure.picks):
        is_timed = said.has("much") or any(one.kind == "timed" for one in said.tagged.tags)
        is_counted = chosen.is_daily or are_events(said, figure)
        need(not (is_counted and said.has("much")))
        return ["count" if is_counted else "duration" if is_timed else "episodes"]
    if not chosen.subjects or any(one.is_text for one in channels):
        need(not chosen.subjects or not (figure.per or chosen.conditions))
        return []
    if _is_an_instant(figure):
        return ["first" if any(one.kind in ("counter", "state") for one in channels) else "mean"]
    if channels and all(one.kind == "state" for one in channels):
        return ["duration"]
    is_narrowed = figure.per or chosen.conditions or len(chosen.during) > 1 or said.has("side")
    is_narrowed = is_narrowed or (chosen.is_daily and chosen.is_one_day)
    need(is_narrowed or chosen.names_subject or said.has("samples"))
    is_listed = chosen.conditions and said.has("samples:any") and not figure.per
    return ["samples"] if is_listed else ["sum"] if figure.total == "sum" else ["mean"] if is_narrowed else _SUMMARY


def _written(said: Said, figure: Wanted, measures: list[str], outer: str) -> Query:
    chosen, first = figure.of, "".join(measures[:1]).replace("max_time", "max").replace("min_time", "min")
    subjects = [settled(said, one, outer if first == "samples" else first) for one in chosen.subjects]
    tests = [said.with_blanks(settled(said, one)) for one in chosen.conditions]
    whole = [settled(said, one) for one in (*said.take("whole"), *chosen.calendar)]
    if first == "slope" and not (figure.per or said.has("against")):  # a counter always rises, but its rate need not
        subjects = [call("rate", one) if said.is_a_counter(one) else one for one in subjects]
    is_tested = {*said.channels_in(subjects)} <= {*said.channels_in(tests)}
    is_tested &= all(isinstance(one, Name) or any(one in walk(test) for test in tests) for one in subjects)
    need(figure.per or figure.is_set or not (figure.top and first == "count"))
    need(can_hold(tests) and (tests or not (chosen.lasting or figure.in_longest or "episode" in figure.per)))
    tests = [call(chosen.lasting[0], joined("and", tests), chosen.lasting[1])] if chosen.lasting else tests
    tests = [call("longest", joined("and", tests))] if figure.in_longest else tests
    if tests and first in COUNTED:
        need(is_tested or not chosen.names_subject)
        subjects, tests = ([joined("and", tests)], []) if first == "share" and whole else ([], tests)
    elif tests and first:  # "was the mean above 5?" is no mean of what was above 5, and a gap has no samples
        need(not (is_tested and chosen.names_condition and said.opening[:1] in _YES_OR_NO))
        need(not any(calls_in(one, "gap", "missing") and function_of(one) != "or" for one in tests))
    need(first in _OF_TEXT or not any(one.is_text for one in said.channels_in(subjects)))
    if against := said.one("against"):
        need(first in OF_A_LINE)
        subjects.append(settled(said, against))
    has_an_x = len(subjects) == 2 and first in OF_A_LINE[:3] and (against or first != "slope")
    x = written(subjects.pop()) if has_an_x else None
    subjects, unit = _in_unit(said, subjects, said.one("unit") or figure.unit, first)
    where = written(joined("and", [*tests, *whole])) if tests or whole else None
    fields = {"per": figure.per, "then": figure.then, "top": figure.top, "weight": figure.weight, "against": x}
    found = Query(of=list(map(text_of, subjects)), measure=measures, where=where, during=chosen.during, unit=unit)
    return found.as_query(**fields, by_size=bool(figure.top) and figure.way == "any")


def _in_unit(said: Said, subjects: list[Node], unit: str | None, measure: str) -> tuple[list[Node], str | None]:
    """A unit must be one of what is measured. A channel that states none cannot be converted without a guess."""
    is_of_time = measure in ("duration", "longest", "time_between")
    need(not unit or (bool(units.seconds_in(unit)) == is_of_time and (is_of_time or measure not in COUNTED)))
    if not unit or is_of_time or len(subjects) != 1 or not isinstance(subjects[0], Name) or unit.startswith("per "):
        return subjects, unit
    own, usual = said.unit_of(subjects[0]), units.usual_unit(units.quantity_of(unit))
    if unit == "°" or (measure != "integral" and units.same(unit, own)):
        return subjects, None
    need(not own or units.are_alike(units.integral_unit(own)[0] if measure == "integral" else own, unit))
    if own or measure == "integral" or units.same(unit, usual):
        return subjects, unit
    need(units.quantity_of(unit) not in ("power", "energy"))
    said.doubt(f"{subjects[0].text} has no stated unit, and I take it to be in {usual}.")
    return [call("unit", subjects[0], Text(usual))], unit
