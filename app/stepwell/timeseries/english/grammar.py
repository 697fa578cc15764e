"""The productions. Each makes one typed phrase of its neighbours, and none depends on another's order.

A kind in small letters is a tag, and most are tables of `words.toml`. One with `+` is a part of a request, and parts
stand in any order. A production with no function passes its one value on.
"""

from dataclasses import replace
from typing import Any

from stepwell.language.chart import Grammar, Production
from stepwell.language.times.phrases import Phrase
from stepwell.timeseries.english.nodes import IT, LIMIT, THAT, about, function_of, narrowed, side_of, tested_in
from stepwell.timeseries.naming.calendars import hours_of, months_of, sort_of
from stepwell.timeseries.naming.channels import Named, names_in
from stepwell.timeseries.query.formulas import Name, Node, Number, Operation, call, joined, walk
from stepwell.timeseries.query.scope import is_aggregate

_UNITS = {"second": "s", "minute": "min", "hour": "h", "day": "d", "week": "week"}
_SIGNS = {"max": ">", "min": "<", "rise": ">", "drop": "<"}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "**": 3}
_LEVEL, _AMOUNT = "number|Series|Statistic|Level", "number|Statistic"
_EXTREME, _TO, _WHEN = "measure:max|measure:min", "'to|-|–|..'", "'when|while|where'"
_APART, _NOUN = "~compare:difference|measure:spread|quality:gap 'between'", "~episodes|samples|periods|pointer"


def _parts(**roles: Any) -> tuple[tuple[str, Any], ...]:
    """Several parts that are said in one phrase."""
    return tuple(roles.items())


def _listed(one: Any, others: tuple[Any, ...] | None = None) -> tuple[Any, ...] | None:
    return (one, *(others or ())) if len(others or ()) < 24 else None


def _measure(name: str, series: Node | None = None, period: str = "") -> Node | None:
    """ "Max temp" beside a channel of highs is that channel."""
    is_a_name = name in _SIGNS and len(names_in(series or IT)) == 2
    is_called = (is_aggregate(name) or name == "total") and not is_a_name
    return call(name, series or IT, *[Name(period)] * bool(period)) if is_called else None


def _multiple(count: Number, figure: Node) -> Node | None:
    """ "3 sigma", "90% of the maximum"."""
    if count.unit == "%":
        return call("*", Number(count.value / 100), figure)
    return call("*", count, figure) if figure == call("std", IT) else None


def _calculated(left: Node, sign: str, right: Node) -> Node | None:
    """None where the usual order of operations joins them in another way."""
    if isinstance(left, Number) and isinstance(right, Number):
        return None
    before, after = (_BINDING.get(function_of(one), 4) for one in (left, right))
    return call(sign, left, right) if before >= _BINDING[sign] < after else None


def _of_figures(left: Node, sign: str, right: Node) -> Node | None:
    """ "Min/max" is a list."""
    return None if sign == "/" and IT in walk(right) and function_of(left) != "std" else _calculated(left, sign, right)


def _between(low: Number, high: Number) -> Node:
    """A unit after the second number is that of both."""
    return call("between", IT, Number(low.value, low.unit or high.unit), high)


def _compared(sign: str, level: Node) -> Node | None:
    """ "It hit its minimum" asks for the minimum."""
    return call(sign, IT, level) if sign == "==" or function_of(level) not in _SIGNS else None


def _apart(sign: str, amount: Node, side: str, level: Node) -> Node | None:
    """ "More than 5 above the setpoint". With "from", it is on either side."""
    gaps = {">": call("-", IT, level), "<": call("-", level, IT), "f": call("abs", call("-", IT, level))}
    return (gap := gaps.get(side[0])) and call(sign, gap, amount)


def _latched(test: Node, level: Number) -> Node | None:
    """ "An alarm at 100 that resets at 95"."""
    match test:
        case Operation(">" | ">=" | "<" | "<=" | "beyond" as sign, (_, Number(start, unit))):
            way, back = "><" if start > level.value else "<>"
            if level.unit in ("", unit) and sign[0] in (way, "b"):
                own = call(way if sign == "beyond" else sign, IT, Number(start, unit))
                return call("latched", own, call(back, IT, Number(level.value, unit)))
    return None


def _also(test: Node, word: str, other: Node) -> Node | None:
    """The second test is about the channel of the first."""
    subject = tested_in(test) if function_of(test) not in ("and", "or") else None
    return subject and joined(word, [test, about(other, subject)])


def _at_its_extreme(before: Node | None, end: str, after: Node | None) -> Node | None:
    """ "When the flow was highest", "at the time of the peak flow"."""
    series = before or after
    return call("==", series, call(end, series)) if series and not (before and after) else None


def _at_its_peak(word: Named, series: Node | None, period: str, measure: str = "mean") -> Node:
    """ "The hottest day" has the highest mean, and "the day with the highest temperature" the highest sample."""
    return call("peak", narrowed(word, series or word), *map(Name, (word.leaning, period * (period != "one"), measure)))


def _at_an_end(at: Phrase) -> tuple[tuple[str, Any], ...] | None:
    """ "The meter at the end of May" is its last sample in May."""
    end = {"start": "first", "end": "last"}.get(at.first.edge) if at.kind == "point" and at.first else None
    return _parts(Measures=(end,), Times=(replace(at, first=replace(at.first, edge="")),)) if end and at.first else None


def _length(count: Number, noun: str) -> Number | None:
    unit = "samples" if noun in ("any", "one") else _UNITS.get(noun)
    return Number(count.value, unit) if unit and not count.unit else None


def _either(one: Node, other: Node) -> Node | None:
    is_covered = function_of(one) == "not" and names_in(one) == names_in(other) != set()  # "not rain or sun"
    return joined("or", [one, other]) if function_of(one) != "or" and not is_covered else None


def _rate(before: str | None, amount: Number, after: str | None, per: str) -> tuple[float, str, str] | None:
    money, per = before or after or amount.unit, {"one": "episode"}.get(per) or _UNITS.get(per, per)
    return None if money == "°C" else (amount.value / 100, "", per) if money == "cent" else (amount.value, money, per)


_TABLE: list[tuple[Any, ...]] = [
    # Signals
    ("Series", "Atom"),
    ("Series", "'(' Series ')'", lambda inner: call("brackets", inner) if function_of(inner) else None),
    ("Series", "Series|number adding|times|hyphen Series|number", _calculated),
    ("Series", "Series power_of", lambda base, power: _calculated(base, "**", Number(int(power)))),
    ("Series", "'previous' Atom", lambda it: call("brackets", call("-", it, call("diff", it)))),
    ("Series", "function 'of'? Series", call),
    ("Series", f"{_APART} Series 'and' Series", lambda one, other: call("brackets", call("-", one, other))),
    ("Series", "period ''s' measure 'of'? Atom", lambda period, name, series: _measure(name, series, period)),
    ("Subjects", "Series 'one'?", _listed),
    ("Subjects", "Series ','? 'and|,|or' Subjects", _listed),
    ("Parts", "Series ~versus:any|'with' Series", lambda y, x: _parts(Subjects=(y,), against=x)),
    ("Parts", "~move:rise|move:any? 'per' ~unit 'of' Atom", lambda x: _parts(against=x, Measures=("slope",))),
    ("+members", "'each|every|per|by|all' Atom"),
    ("Parts", "'which|what' Atom", lambda members: _parts(members=members, which="any")),
    ("Parts", "Atom 'data'", lambda series: _parts(Subjects=(series,), recorded="any")),
    ("Parts", "Atom 'at'? 'now'", lambda series: _parts(Subjects=(series,), task="show_status")),
    ("+quotient", "unit|Atom 'per' unit|Atom", lambda *both: both),
    # Figures within formulas
    ("Statistic", "measure|side|superlative", lambda word: _measure(word if type(word) is str else word.leaning)),
    ("Statistic", "measure 'of'? Atom", _measure),
    ("Statistic", "number 'of'? Statistic", _multiple),
    ("Statistic|+Calculated", f"Statistic adding|times|hyphen {_AMOUNT}", _of_figures),
    ("+Calculated", f"{_APART} Statistic 'and' Statistic", lambda one, other: call("-", one, other)),
    ("+Calculated", "measure 'over' measure",
     lambda a, b: (x := _measure(a)) and (y := _measure(b)) and call("/", x, y)),
    ("+Calculated", "~z_score 'of' Statistic ~samples?",
     lambda own: call("/", call("-", own, call("mean", IT)), call("std", IT))),
    ("+Calculated", "~variation", lambda: call("/", call("std", IT), call("mean", IT))),
    ("Level", "number? 'high|low|upper|lower'? ~limit:any", lambda level: level or LIMIT),
    ("Level", "'a|an' unit", lambda unit: Number(1, unit)),
    ("Level", "'that'", lambda: THAT),
    ("Level", "~freezing", lambda: Number(0, "°C")),
    # Tests, which leave their channel open
    ("Test", f"sign 'of'? {_LEVEL}", _compared),
    ("Test", f"~reach {_LEVEL}", lambda level: (test := _compared(">=", level)) and call("reached", test)),
    ("Test", "~sign:>=|reach? number sign_after", lambda level, sign: call(sign, IT, level)),
    ("Test", "against_zero", lambda sign: call(sign, IT, Number(0))),
    ("Test", "'between' number 'and' number", _between),
    ("Test", f"~'between|from|inside|within'|range? number {_TO} number ~range|'bin|sector'?", _between),
    ("Test", f"sign {_AMOUNT} sign|from {_LEVEL}", _apart),
    ("Test", f"sign {_LEVEL} 'by' sign number", lambda side, level, sign, amount: _apart(sign, amount, side, level)),
    ("Test", f"'within' {_AMOUNT} 'of' {_LEVEL}", lambda amount, level: _apart("<=", amount, "from", level)),
    ("Test", "~outside|'beyond' ~limit:any", lambda: call("beyond", IT)),
    ("Test", "'within|inside|in' ~limit:any", lambda: call("not", call("beyond", IT))),
    ("Test", "~freezing", lambda: call("<", IT, Number(0, "°C"))),
    ("Test", "quality|switched", lambda state: call(state, IT)),
    ("Test", "move 'to'? Test", lambda move, test: test if function_of(test)[:1] == _SIGNS.get(move) else None),
    ("Test", "~back 'up|down'? 'to'? Test", lambda test: call("back", test) if side_of(test) else None),
    ("Test", "side? ~limit:any|limit:beyond|starts:off 'set'? 'at' number",
     lambda side, level: call(_SIGNS.get(side, "beyond"), IT, level)),
    ("Test", "Test ','? 'and|but'? ~resets ~'at'|sign? number", _latched),
    ("Test", "~stays|always Test", lambda test: call("stays", test)),
    ("Test", "~not ~range? Test", lambda test: call("not", test)),
    ("Test", "~outside ~range? Test", lambda test: None if side_of(test) else call("not", test)),
    ("Test", "Test 'or' Test", _either),
    # Conditions
    ("Condition", "Series|sided Test", lambda series, test: about(test, series)),
    ("Condition", "Test 'of|in'? Atom|yield",
     lambda test, it: about(test, it) if function_of(test) not in ("on", "off") else None),
    ("Condition", "exceeding 'than' number", lambda word, level: call(_SIGNS[word.leaning], word, level)),
    ("Condition", "'zero|no|without' Atom|yield", lambda series: call("none", series)),
    ("Condition", "'any' Atom", lambda series: call("some", series)),
    ("Condition", "~while yield", lambda word: call("some", word) if word.implied == "rate" else None),
    ("Condition", "~not yield", lambda word: call("none", word)),
    ("Parts", "periods 'it' Atom", lambda noun, it: _parts(periods=noun, Condition=call("some", it))),
    ("Values", "value"),
    ("Values", "value ','? 'or|and|,' Values",
     lambda one, rest: joined("or", [one, rest]) if names_in(one) == names_in(rest) else None),
    ("Condition", "'tagged|labelled|labeled|marked|classed|flagged'? 'as'? Values"),
    ("Condition", "value Atom", lambda test, it: test if names_in(test) & names_in(it) else None),
    ("Condition", "Atom sign:==|sign:!=|not|leave_out? Values",
     lambda it, no, own: (own if no in (None, "==") else call("not", own)) if names_in(own) & names_in(it) else None),
    ("Condition", "Condition conjunction Test", _also),
    ("Condition", "Atom 'and' Atom 'both' Test", lambda a, b, test: joined("and", [about(test, a), about(test, b)])),
    ("Condition", f"Condition 'or' {_WHEN}|'either'? Condition", _either),
    ("Condition", "'no|not|non|without' Condition", lambda test: call("not", test)),
    ("Condition", f"~while|'at' ~time? 'of'? Atom? 'at'? {_EXTREME} Atom?", _at_its_extreme),
    ("+anchor", "~while superlative Atom?", lambda word, it: _at_its_peak(word, it, "one")),
    ("+anchor", "'on|in|during|at' 'the' superlative Atom? period|samples:one", _at_its_peak),
    ("+anchor", f"'on|in|during' 'the' period 'with|of' {_EXTREME} Atom|sided",
     lambda period, end, it: _at_its_peak(replace(it, leaning=end), None, period, end) if type(it) is Named else None),
    ("Condition", "number 'of'? Atom sign_after", lambda level, it, sign: call(sign, it, level)),
    ("Condition", "number Atom", lambda zero, it: call("none", it) if zero == Number(0) else None),
    ("Parts", "~limit:beyond", lambda: _parts(Test=call("beyond", IT), episodes="any")),
    ("Parts", "Atom? timed", lambda it, state: _parts(Condition=call(state, it or IT), time="any")),
    ("Parts", "Atom? starts", lambda it, state: _parts(Condition=call(state, it or IT), episodes="any", edge="any")),
    ("+defined", "~defines|'='"),
    ("Parts", "periods 'with' Atom",
     lambda noun, it: _parts(periods=noun, adjective=Named("", (*names_in(it),), leaning="max"))),
    ("Whole", f"'of' 'the' ~time {_WHEN}|'that|with'"),
    ("+whole", "~Whole|'whenever|provided|given' Condition"),
    # What is left out
    ("Unwanted", "Condition|Test|Days|phrase", _listed),
    ("Unwanted", "Condition|Test|Days|phrase ','? 'and|or' Unwanted", _listed),
    ("Unwanted", "Days|phrase ','? Unwanted", lambda one, rest: _listed(one, rest) if len(rest) > 1 else None),
    ("+unwanted", f"~leave_out {_NOUN}|'everything'? {_WHEN}|'with|on|in|for|during'? Unwanted {_NOUN}?"),
    ("+unwanted", "Condition|Test|Days|phrase ~left_out", _listed),
    ("+unwanted", "~not|'outside' 'on|in|of'? Days|phrase", _listed),
    ("+unwanted", "~outside Days", _listed),
    ("+unwanted", "~outside|leave_out Days ';'? phrase",
     lambda days, hours: (joined("and", [days, hours_of(hours)]),) if hours.is_hours and hours.second else None),
    ("+unfiltered", "~leave_out|not Atom|Days? ~filter", lambda series: series or IT),
    ("+unfiltered", "'for|at' 'any' Atom"),
    # Lengths of time
    ("Length", "length"),
    ("Length", "number ~unbroken? samples|periods", _length),
    ("Span", "Length"),
    ("Span", "'a|an' period", lambda period: Number(1, _UNITS[period]) if period in _UNITS else None),
    ("Lasting", "~lasting? sign Span", lambda *test: test),
    ("Lasting", "~lasting? Span sign_after", lambda length, sign: (sign, length)),
    ("Lasting", "~lasting? number sign_after ~unbroken? periods",
     lambda count, sign, one: (sign, Number(count.value, _UNITS.get(one, "")))),
    ("Lasting", "lasting? Span unbroken?", lambda word, length, other: (">=", length) if word or other else None),
    ("Lasting", f"~leave_out {_NOUN}? Lasting", lambda test: ({"<": ">=", "<=": ">"}.get(test[0], "<"), test[1])),
    # The calendar
    ("Days", "calendar", Name),
    ("Days", "part_of_day", lambda part: call("part", Name(part))),
    ("Days", "'every|each|any' phrase", months_of),
    ("Days", "Days 'and|,|or|/' 'on|in'? Days", _either),
    ("Times", "phrase", _listed),
    ("Parts", "~samples:one? phrase", _at_an_end),
    ("Times", "'by' phrase",
     lambda end: (replace(end, kind="until"),) if end.kind == "point" and end.first.day else None),
    ("Times", "phrase 'every|each'? ~periodic:day|period:day|part_of_day",
     lambda hours: (hours,) if hours.is_hours else None),
    ("Parts", "phrase 'but' phrase", lambda whole, part: _parts(Times=(whole,), unwanted=(part,))),
    ("+unfiltered", "'all|every|any' ~period:day|periods:day '.|?'", lambda: Name("days")),
    ("Times", "phrase ','? 'and|,|or|+' 'in|on|for|of'? Times",
     lambda one, rest: (one, *rest) if one.is_hours == rest[0].is_hours else None),
    # Measures and units
    ("Measure", "measure|side", lambda names: tuple(names.split())),
    ("measure", "ordinal ~percentile", lambda rank: f"p{rank:g}" if rank <= 100 else None),
    ("Measure", "~sign:> 'on|for|in'? 'only'? number 'of' ~time|samples|periods",
     lambda share: (f"p{100 - share.value:g}",) if share.unit == "%" and share.value < 100 else None),
    ("Measures", "Measure"),
    ("Measures", "Measure ','? 'and|,|/' Measures", lambda own, others: (*own, *others)[:12]),
    ("Measures", "ordinal 'and|,' Measures",
     lambda rank, rest: (f"p{rank:g}", *rest) if rest[0][1:].isdigit() else None),
    ("Measures", "~measure:min ~measure:max Measures?", lambda own: (*dict.fromkeys(("min", "max", *(own or ()))),)),
    ("Measures", "Measure Measure Measure",
     lambda *own: sum(own, ()) if {("min",), ("max",)} < {*own} or all(one[0][1:].isdigit() for one in own) else None),
    ("Measures", "~range", lambda: ("min", "max")),
    ("Measures", "measure:correlation|measure:r2 'between'", _listed),
    ("Parts", "superlative", lambda word: _parts(Measures=(word.leaning,), within=word)),
    ("Parts", "exceeding", lambda word: _parts(comparative=_SIGNS[word.leaning], within=word)),
    ("Parts", f"{_EXTREME} adjective",
     lambda end, word: _parts(Measures=("max" if end == word.leaning else "min",), within=word)),
    ("Parts", "~drift", lambda: _parts(Measures=("slope",), either_way="any")),
    ("+error", "error ~versus:any|'from|about|around'"),
    ("+degree", "'how' adjective"),
    ("Parts", "'how' adjective 'was|is|were|are'",
     lambda word: _parts(degree=word, lasts="any") if word.text.lower() not in ("high", "low") else None),
    ("+share_of", "~share 'of'"),
    ("+when", "'when' '?|.'"),
    ("+unit", "'in|to|as|into' unit"),
    ("+unit", "'in' periods", _UNITS.get),
    ("+unit_per", "unit 'per|/|a' period|periods|minute", lambda *both: both),
    ("+stated", "'data|file|table|column|logged|recorded|it|its|readings|values|sensor|source' 'in'? unit"),
    ("+stated", "unit 'in' 'data|file|table|log'"),
    ("Parts", "Atom 'is|are' 'in'? unit", lambda series, unit: _parts(within=series, stated=unit)),
    ("+rate", "currency? number currency? 'per|/|a|an' unit|period:hour|period:day|episodes:one", _rate),
    ("+given", "number? input 'of|='? number?", lambda a, name, b: (name, a or b) if bool(a) != bool(b) else None),
    # Steps from one sample to the next
    ("Parts", "~function:abs ~move|step", lambda: _parts(move="any", either_way="any")),
    ("Parts", "move 'by|of' Test", lambda way, test: _parts(step=way, Test=test)),
    ("+step", "'between' 'two|2'? ~adjacent? ~samples"),
    ("+step", "'from|between'? 'one'? ~samples 'to|and' ~samples|place:next ~samples?"),
    ("+step", "'from'? 'one'? period:day 'to|on|over' ~period:day|place:next"),
    # Groups and ranks
    ("+per", "'per|/' period"),
    ("+each", "'down'? ~each period"),
    ("+each", "~each|'per' length", lambda length: f"{length.value:g}{length.unit}"),
    ("+each", "period 'by' period", lambda one, other: one if one == other else None),
    ("+each", "~each|'per' calendar:weekday|episodes:one|number|time",
     {"weekday": "day_of_week", "one": "episode", "any": "episode", Number(1): "episode"}.get),
    ("+pick", "'which|what' period|calendar:weekday", lambda own: own.replace("weekday", "day_of_week")),
    ("+period", "'in|on' 'one|any' 'one'? period"),
    ("+listed", "'which|what' periods"),
    ("Parts", "~count Days",
     lambda days: _parts(count="any", periods="day", Days=days) if sort_of(days) == "days" else None),
    ("+nth", "measure:first|measure:last|place 'one'"),
    ("+top", "'top' number|length"),
    ("+samples", "'at' 'least' 'one' samples:one"),
    ("+place", "ordinal", lambda place: f"{place:g}"),
    ("Edges", f"number {_TO} number ',|and'? Edges?",
     lambda low, high, rest: (low, high) if not rest else (low, *rest) if rest[0].value == high.value else None),
    ("Bins", "~bins 'of|into'? Edges|number"),
    ("Bins", "Edges|number 'wide'? ~bins"),
    ("+bins", "Bins", lambda bins: None if isinstance(bins, tuple) and len(bins) == 2 else (None, bins)),
    ("+bins", "number Atom ~bins", lambda *both: both[::-1]),
    ("+bins", "~each|'per'? Atom 'in|into'? Bins", lambda *both: both),
    # Comparisons, and words that only go on from the last request or give a purpose
    ("+compare", "compare 'between|of'"),
    ("+compare", "'by' ~count|much", lambda: "difference"),
    ("+versus", "~sign:> 'that|those' 'of|in'", lambda: "than"),
    ("Parts", "'is|was' ~count 'times'", lambda: _parts(versus="than", compare="ratio")),
    ("Parts", "'before' 'and|vs|versus' phrase",
     lambda date: _parts(task="compare_to_baseline", Times=(date,), around="any")),
    ("Parts", "'weather' 'normalised|normalized|adjusted|corrected'",
     lambda: _parts(task="compare_to_baseline", adjusted="any")),
    ("Parts", "task 'it|that'", lambda task: _parts(task=task, pointer="any")),
    ("Parts", "Atom 'ok|okay|fine|alright'", lambda it: _parts(task="show_status", Subjects=(it,))),
    ("Parts", "'how' Atom? 'doing'", lambda it: _parts(task="show_status", Subjects=(it,) if it else ())),
    ("+again", "'not' ~measure|phrase ','"),
    ("+again", "'instead|rather' 'of|than' ~measure|Atom|phrase|Days|number|length"),
    ("+remark", "'for|in' 'the|my|our|this|her|his|their|a' ~task|shape:export|purpose", tuple),
]  # fmt: skip
GRAMMAR = Grammar([Production(kind, *rest) for kinds, *rest in _TABLE for kind in kinds.split("|")])
