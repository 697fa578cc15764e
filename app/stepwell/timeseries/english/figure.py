"""A query while its parts are being taken, and the parts that shape its signal and its groups."""

import re
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import count, pairwise

from stepwell.timeseries import units
from stepwell.timeseries.english.nodes import IT, about, function_of, levels_in, swapped, tested_in
from stepwell.timeseries.english.said import Role, Said, need
from stepwell.timeseries.english.selecting import AMOUNTS, Selected
from stepwell.timeseries.english.settling import one_channel, settled
from stepwell.timeseries.naming.calendars import sort_of
from stepwell.timeseries.naming.channels import Named, names_in
from stepwell.timeseries.query.formulas import Name, Node, Number, Text, call, calls_in, mapped, written
from stepwell.timeseries.query.scope import PERIODS

EXTREMES = ("max", "min")
_ALL, _MOST_BINS = 1000, 100


@dataclass
class Wanted:
    of: Selected
    total: str
    """The measure for how much of the subject there was, if it has one."""
    is_amount: bool
    """The words ask for so much of it, and not for a rate."""
    measures: list[tuple[str, ...]] = field(default_factory=list)
    """Each list of measures that is still to be placed, in the order of the words."""
    counted: str = ""
    """The measure of the condition."""
    per: list[str] = field(default_factory=list)
    picks: bool = False
    """One group is wanted, or a few, and not all."""
    is_over_groups: bool = False
    """The first measure is taken over the groups, as in "the highest daily …"."""
    tests_measure: bool = False
    """The measure stands right before what is tested, as in "days with mean wind above 6"."""
    of_days: str = ""
    """The same beside a figure of its own, as in "the power on days with mean wind above 6"."""
    is_set: bool = False
    is_usual: bool = False
    is_judged: bool = False
    """The best or the worst is wanted."""
    asks_when: bool = False
    in_longest: bool = False
    place: int | None = None
    top: int | None = None
    then: str | None = None
    unit: str | None = None
    weight: str | None = None
    way: str = ""
    """Of a change by which a set is ranked: `rise`, `drop` or `any`."""

    @property
    def extreme(self) -> str:
        return next((own[0] for own in self.measures if own[0] in EXTREMES and len(own) == 1), "")

    @property
    def is_ranked(self) -> bool:
        return bool(self.top or self.place)

    def tests(self, *functions: str) -> bool:
        return any(calls_in(one, *functions) for one in self.of.conditions)

    def take(self, *names: str) -> str:
        """The first of these measures that it has, which then counts as placed."""
        found = next((own for own in self.measures if len(own) == 1 and own[0] in names), None)
        return self.measures.pop(self.measures.index(found))[0] if found else ""


def figure_of(said: Said, chosen: Selected) -> Wanted:
    named = [one for one in chosen.subjects if isinstance(one, Named)]
    is_said = any(one.implied in ("total", "yield") for one in named)
    names = {one_channel(said, one) for one in named} if is_said and not chosen.names_members else names_in(*named)
    totals, unit = set(map(said.names.total_of, names)), said.peek("unit") or (said.peek("unit_per") or [""])[0]
    total = totals.pop() if len(totals) == 1 and named == chosen.subjects else ""
    is_said = units.quantity_of(unit) in AMOUNTS or (is_said and units.quantity_of(unit) not in ("power", "flow"))
    figure = Wanted(chosen, total, total == "sum" or bool(total and is_said))
    for read in (_read_measures, _read_set, _read_shape, _read_groups, _read_bins):
        read(said, figure)
    return figure


def _measure_words(said: Said, figure: Wanted) -> list[Role]:
    """A vague word gives way to an exact one: "a typical value, the median"."""
    verbs = [one for one in said.all("Measures") if said.words(one) == "last" and said.has("duration")]  # "did it last"
    said.drop(*(one for one in verbs if not (one.follows("the") or said.is_before(one, "episodes"))))
    parts = said.take_parts("Measures")
    starts = {(one.start, one.kind) for one in said.tagged.tags}
    named = {edge for one in said.tagged.tags if one.kind == "Atom" for edge in one[:2]}
    is_timed = said.has("duration share share_of often") and not (figure.of.names_subject and figure.total)
    is_a_running_total = is_timed and any(one.value == ("total",) and named & {one.start, one.end} for one in parts)
    is_a_running_total |= said.has("each per periodic") and any("cumul" in said.words(one) for one in parts)
    need(not is_a_running_total)
    after = [next(at for at in count(one.end) if at not in said.tagged.light) for one in parts[:1]]
    is_before_a_test = any({(at, "Atom"), (at, "sign")} & starts for at in after)
    figure.tests_measure = is_before_a_test and figure.of.names_condition and not figure.of.names_subject
    exact = [one for one in parts if said.words(one) not in said.names.lexicon.tables["vague"]["any"]]
    are_means = {one.value for one in parts} == {("mean",)}
    if are_means or any(one.value[0] not in (*EXTREMES, "mean", "total") for one in exact):
        parts = exact or parts
    for word in said.take_parts("judged"):  # the worst drop is the largest, and the worst output the lowest
        figure.is_judged = True
        is_bad = said.has("move step duration time") or figure.total == "sum" or figure.tests("gap")
        options = ["max"] if is_bad or word.value == "max" else ["min"] if figure.total else EXTREMES
        is_open = (word.value == "max" and said.has("time")) or any(map(said.is_a_counter, figure.of.subjects))
        end = said.choose(f"Is the {said.words(word)} the highest or the lowest?", EXTREMES if is_open else options)
        parts.append(word._replace(value=(end,)))
    for word in said.take_parts("degree"):  # "how hot did it get" asks for an extreme, and "how hot was it" does not
        is_extreme = said.take("move") or not said.take("lasts") or said.names.pair(word.value.names)
        own = word.value.leaning if is_extreme else "total" if figure.total == "sum" else "mean"
        parts += [] if parts or said.has("on_average") else [word._replace(value=(own,))]
    return sorted(parts, key=lambda one: one.start)


def _read_measures(said: Said, figure: Wanted) -> None:
    chosen, parts, pair = figure.of, _measure_words(said, figure), said.names.high_and_low
    swings = [one for one in parts if one.value == ("spread",) or said.words(one) == "range"]
    is_measured = swings and (parts != swings or said.has("periodic"))
    if pair and is_measured and names_in(*chosen.subjects[:1]) >= {*pair.values()}:
        swing = call("-", *(Named("", (pair[end],)) for end in EXTREMES))  # "the daily range"
        chosen.conditions = [swapped(one, chosen.subjects[0], swing) for one in chosen.conditions]
        chosen.subjects, parts = [swing], [one for one in parts if one not in swings]
    is_of_days = chosen.names_subject and chosen.names_condition and said.has("periods") and not chosen.is_daily
    figure.of_days = parts.pop().value[0] if is_of_days and parts and parts[-1].follows("with when where") else ""
    for one, other in pairwise(parts):  # with "and" they are side by side, and not one over the other
        need(one.value == other.value or said.has("pick period top") or not other.follows("and"))
    need(not (len(parts) > 2 and parts[0].value == parts[-1].value != parts[1].value))  # which is over which?
    for first, word in zip(parts, said.all("periodic"), strict=False):
        figure.is_over_groups = 0 <= word.start - first.end <= 2 and not word.follows(", for in")
    own = [("total",) if one.value == ("sum",) and parts[1:] else one.value for one in parts]
    figure.measures = list(dict.fromkeys(own))
    figure.measures.sort(key=lambda one: one in (("first",), ("last",)) and not chosen.conditions)  # never over groups
    is_ranked_by = said.has("top") and len(figure.measures) == 1 and parts[0].follows("by for")  # "top 3 days by peak"
    is_twice = len(own) == 2 > len(figure.measures)
    is_twice = is_twice and (figure.is_over_groups or parts[1].follows("of by for") or chosen.names_members)
    figure.measures *= 2 if is_twice or (is_ranked_by and figure.extreme) else 1  # "the mean of the daily means"
    figure.is_usual = said.has("on_average") or any(
        one.lead[-1:] == ("on",) or said.words(one)[-2:] == "ly" for one in parts
    )
    if said.take("on_average") and ("mean",) not in figure.measures:
        figure.is_over_groups |= said.has("per unit_per periodic")
        figure.measures.insert(len(figure.measures) if said.has("pick period top") else 0, ("mean",))
    is_added_up = figure.is_amount or said.has("episodes time periods:hour periods:minute")
    is_added_up = not chosen.conditions if said.has("duration") else is_added_up
    is_outer = figure.measures == [("mean",)] or (said.has("time") and len(figure.measures) == 1)
    figure.is_over_groups |= is_added_up and said.has("per unit_per") and is_outer


def _read_set(said: Said, figure: Wanted) -> None:
    """ "Which AHU", "each pump": the channels that differ only in their numbers become one pattern."""

    def as_set(node: Node) -> Node | None:
        shapes: dict[str, list[str]] = {}
        for name in getattr(node, "names", ()):
            shapes.setdefault(re.sub(r"\d+", "", name), []).append(name)
        return replace(node, names=tuple(map(said.names.as_one, shapes.values()))) if isinstance(node, Named) else None

    chosen = figure.of
    if chosen.names_members:
        chosen.subjects = [mapped(one, as_set) for one in chosen.subjects]
        chosen.conditions = [mapped(one, as_set) for one in chosen.conditions]
    is_of_all = (
        chosen.names_members and "all" in said.tagged.text.split() and len(said.channels_in(chosen.subjects)) > 1
    )
    if is_of_all and figure.take("total", "sum"):
        members = said.channels_in([settled(said, one) for one in chosen.subjects])
        every: list[Node] = [Name(one.name) for one in members]
        chosen.subjects = [said.names.in_formula(reduce(partial(call, "+"), every))]
        figure.measures += [("total",)] * figure.is_amount
    figure.way = "".join(said.take("either_way", when=("slope",) in figure.measures))
    figure.is_set = any(said.scope.recordings.like(name) for name in names_in(*chosen.nodes))


def _read_shape(said: Said, figure: Wanted) -> None:
    """Steps from one sample to the next and rolling windows, which change the signal before it is measured."""
    for part in said.all("Length") if figure.extreme and not said.has("rolling unbroken move step Lasting") else ():
        is_plural, text = not part.lead and said.words(part).endswith(("days", "weeks")), said.tagged.text
        if is_plural and said.choose("Are those the top ones, or so many in a row?", [1, 0][: 2 - (" by " in text)]):
            said.put(part, "top", part.value)
    chosen, length = figure.of, said.one("Length")
    shape: Node = call("unit", IT, Text(stated)) if (stated := said.one("stated")) else IT
    if error := said.one("error"):  # from a level that is stated, or from the setpoint
        loop, _ = said.names.loop(names_in(*chosen.subjects[:1]) or {*said.names.by_name}), said.take("reference")
        need(loop or said.has("number"))
        aim = said.one("number") or Named("", (loop or ())[1:])
        chosen.subjects = [Named("", loop[:1])] if loop and isinstance(aim, Named) else chosen.subjects
        said.take("against")
        shape = call("abs", call("-", shape, aim)) if error == "abs" or figure.extreme else call("-", shape, aim)
    length = length if length and abs(said.seconds_in(length, chosen.nodes) - said.step_of(chosen.nodes)) > 1 else None
    is_tested = chosen.names_condition and not chosen.names_subject and not figure.extreme
    is_counted = chosen.conditions and said.has("periods episodes:any time duration samples:any")
    said.take("move:drop", when=figure.extreme == "min" and not (figure.is_set or said.has("step")))
    if said.has("step") or (said.has("move") and not figure.is_set and figure.extreme == "max"):
        shape = _step(said, figure, shape, length)
    elif said.has("move"):
        need(not length and (chosen.names_subject or said.has("much move:any")) and not said.points_back)
        has_ends = figure.is_set or figure.total == "sum" or said.has("move:any")
        moved = said.choose("From highest to lowest, or from first to last?", ["spread", "change"][bool(has_ends) :])
        figure.way, figure.measures = said.one("move"), [*figure.measures, (moved,)]
    elif length and figure.extreme and is_counted and not chosen.names_subject:  # "the most hours in one day"
        said.doubt("I count in fixed periods of that length.", when=length != Number(1, "d"))
        figure.per, figure.picks = [written(length)], True
    elif length and figure.measures:
        inner = figure.take("mean", "total", "sum", "std") or ("sum" if figure.total == "sum" else "mean")
        is_rolling = said.take("rolling episodes:one") or chosen.is_daily
        if is_rolling or said.choose("Is that a rolling window, or fixed periods?", [1, 0]):
            is_a_rate = figure.total == "integral" and (inner == "total" or (figure.is_amount and inner != "std"))
            shape = call(f"rolling_{'mean' if is_a_rate else inner.replace('total', 'sum')}", shape, length)
            shape = call("*", shape, Number(said.seconds_in(length, chosen.nodes) / 3600, "h")) if is_a_rate else shape
        else:
            figure.per, figure.measures = [written(length)], [*figure.measures, (inner,)]
    elif length:  # "use a 12h window"
        old = [one for node in chosen.subjects for one in levels_in(node) if units.seconds_in(one.unit)]
        need(len(old) + bool(chosen.lasting) == 1)
        chosen.subjects = [swapped(one, old[0], length) if old else one for one in chosen.subjects]
        chosen.lasting, _ = chosen.lasting and (chosen.lasting[0], length), said.take("rolling episodes:one")
    if shape != IT:
        for own in chosen.subjects[:1] if is_tested or function_of(shape) == "unit" else ():
            chosen.conditions = [swapped(one, own, about(shape, own)) for one in chosen.conditions]
        chosen.subjects = [about(shape, one) for one in chosen.subjects]
        figure.is_amount &= function_of(shape) == "unit"


def _step(said: Said, figure: Wanted, signal: Node, length: Number | None) -> Node:
    ways, is_daily = set(said.take("move step")), figure.of.is_daily
    need(not (figure.extreme and any(said.words(one).startswith("per ") for one in said.all("each"))))  # "per 10 min"
    if (said.is_led_by("a an", "period") or said.has("per:minute per:hour")) and not (is_daily or length):
        length = Number(1, units.symbol_of(said.one("period per")) or "")
        need(length.unit)
    length = length or (Number(1, "d") if "day" in ways and not is_daily else None)
    step = call("-", signal, call("shift", signal, length)) if length else call("diff", signal)
    if rate := said.one("unit_per"):
        step, figure.unit = call("rate", signal), f"per {rate[1]}"
    said.take("unbroken samples place:next" + " period:day" * is_daily)
    ways = set() if said.take("either_way") else ways & {"rise", "drop"}
    return step if ways == {"rise"} else call("neg" if ways == {"drop"} else "abs", step)


def _read_groups(said: Said, figure: Wanted) -> None:
    chosen, (unit, period) = figure.of, said.one("unit_per") or ("", "")
    is_a_rate = function_of(next(iter(chosen.subjects), IT)) == "rate" and said.has("per:second per:minute per:hour")
    if (is_a_rate or ("slope",) in figure.measures) and (period := period or said.one("per")):
        figure.unit = f"per {period}"
    elif unit:  # "kWh per day"
        need(figure.is_amount and not said.has("unit"))
        figure.unit, figure.per = unit, [*figure.per, period]
    picked, is_daily_said = _read_ranks(said, figure), said.has("periodic period per samples")
    if chosen.is_daily and (figure.measures or said.has("count side") or chosen.conditions):  # a day is one sample
        said.take("periodic:day period:day" + " per:day" * (figure.measures == [("mean",)]))
    figure.per = list(dict.fromkeys([*picked, *figure.per, *said.take("periodic per each")]))
    figure.picks |= bool(picked)
    if picked == ["month"] and chosen.is_daily and figure.is_usual and not chosen.during:  # "the wettest on average"
        figure.per = ["month_of_year"]
    need(sum(one in PERIODS for one in figure.per) < 2)
    is_of_months = list(map(sort_of, chosen.calendar)) == ["months"] and not (is_daily_said or chosen.conditions)
    if is_of_months and figure.total == "sum" and ("mean",) in figure.measures and not figure.per:
        figure.per, figure.is_over_groups = ["year"], True  # "the average October rainfall" is of each year's total
    said.take("grouped", when=figure.per or (figure.top or 0) > 1 or said.has("bins"))


def _read_ranks(said: Said, figure: Wanted) -> list[str]:
    """Gives the groups of which only the first few are wanted."""
    top = said.one("top" + " number" * bool(figure.extreme or said.has("longest")))
    need(not top or (top.value >= 1 and not top.value % 1 and top.unit in ("", "d", "h", "week")))
    is_ranked, place = said.take("rank"), said.one("place")
    has_an_order = figure.extreme or said.before.then or said.has("longest")
    need(not place or has_an_order or (place != "next" and not figure.of.is_whole))
    figure.top = int(top.value) if top else _ALL if is_ranked else None
    figure.place = place and (abs(said.before.top or 1) + 1 if place == "next" else int(float(place)))
    picked = [*said.take("pick"), *([{"d": "day", "h": "hour"}.get(top.unit, top.unit)] if top and top.unit else [])]
    is_alone = len(said.parts) == 1 and not figure.measures and said.before.measure in (["max"], ["min"])  # "date?"
    if figure.extreme or figure.is_ranked or is_alone or {("first",), ("last",)} & {*figure.measures}:
        picked += said.take("period")
    for noun in said.all("periods listed")[:1] if figure.top and not (picked or said.has("longest")) else ():
        picked = [noun.value]
        said.drop(noun)
    return picked


def _read_bins(said: Said, figure: Wanted) -> None:
    """Of the channel that is named beside them, or else of the one that is tested."""
    if not (bins := said.one("bins")):
        return
    chosen, edges = figure.of, list(bins[1]) if isinstance(bins[1], tuple) else [bins[1]]
    others = [said.one("against"), *map(tested_in, reversed(chosen.conditions)), *chosen.subjects * said.has("count")]
    need(subject := next(filter(None, [bins[0], *others]), None))
    spans = [one for one in chosen.conditions if function_of(one) == "between" and tested_in(one) == subject]
    need(len(spans) < 2)
    for test in spans if len(edges) == 1 and edges[0].value > 0 else ():  # "from 2 to 12 in steps of 2"
        (low, high), width = (one.value for one in levels_in(test)), edges[0].value
        edges = [Number(low + at * width) for at in range(min(round((high - low) / width), _MOST_BINS) + 1)]
        chosen.conditions.remove(test)
    figure.per.append(written(call("bins", settled(said, subject or IT), *(Number(one.value) for one in edges))))
