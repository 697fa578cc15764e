"""The productions. Each makes one typed phrase of its neighbours, and none depends on another's order.

A kind in small letters is a tag, and most are tables of `words.toml`. One with `+` is a part of a request, and parts
stand in any order. A production with no function passes its one value on.
"""

from typing import Any

from stepwell.language.chart import Grammar, Production
from stepwell.timeseries.english.dating import months_of
from stepwell.timeseries.english.nodes import IT, LIMIT, about, calculated, function_of, names_in, tested_in
from stepwell.timeseries.naming.channels import Named
from stepwell.timeseries.query.formulas import Name, Node, Number, Operation, call, joined, walk
from stepwell.timeseries.query.scope import is_aggregate

_UNITS = {"second": "s", "minute": "min", "hour": "h", "day": "d", "week": "week"}
_SIGNS = {"max": ">", "min": "<", "rise": ">", "drop": "<"}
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


def _of_figures(left: Node, sign: str, right: Node) -> Node | None:
    """ "Min/max" is a list."""
    return None if sign == "/" and IT in walk(right) else calculated(left, sign, right)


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


def _also(test: Node, word: str, other: Node) -> Node | None:
    """The second test is about the channel of the first."""
    subject = tested_in(test) if function_of(test) not in ("and", "or") else None
    return subject and joined(word, [test, about(other, subject)])


def _is_value(state: Node, sign: str | None, test: Operation) -> Node | None:
    return (test if sign in (None, "==") else call("not", test)) if names_in(test) & names_in(state) else None


def _at_its_extreme(before: Node | None, end: str, after: Node | None) -> Node | None:
    """ "When the flow was highest", "at the time of the peak flow"."""
    series = before or after
    return call("==", series, call(end, series)) if series and not (before and after) else None


def _length(count: Number, noun: str) -> Number | None:
    unit = "samples" if noun in ("any", "one") else _UNITS.get(noun)
    return Number(count.value, unit) if unit and not count.unit else None


def _either(one: Node, other: Node) -> Node | None:
    return joined("or", [one, other]) if function_of(one) != "or" else None


def _price(before: str | None, amount: Number, after: str | None, unit: str) -> tuple[float, str, str] | None:
    money = before or after or amount.unit
    return None if money == "°C" else (amount.value / 100, "", unit) if money == "cent" else (amount.value, money, unit)


def _edges(low: Number, high: Number, rest: tuple[Number, ...] | None) -> tuple[Number, ...] | None:
    return (low, high) if not rest else (low, *rest) if rest[0].value == high.value else None


_TABLE: list[tuple[Any, ...]] = [
    # Signals
    ("Series", "Atom"),
    ("Series", "'(' Series ')'", lambda inner: call("brackets", inner) if function_of(inner) else None),
    ("Series", "Series|number adding|times|hyphen Series|number", calculated),
    ("Series", "Series power_of", lambda base, power: calculated(base, "**", Number(int(power)))),
    ("Series", "function 'of'? Series", call),
    ("Series", f"{_APART} Series 'and' Series", lambda one, other: call("brackets", call("-", one, other))),
    ("Series", "period ''s' measure 'of'? Atom", lambda period, name, series: _measure(name, series, period)),
    ("Subjects", "Series", _listed),
    ("Subjects", "Series ','? 'and|,|or' Subjects", _listed),
    ("Parts", "Series ~versus:any|'with' Series", lambda y, x: _parts(Subjects=(y,), against=x)),
    ("Parts", "~move:rise|move:any? 'per' ~unit 'of' Atom", lambda x: _parts(against=x, Measures=("slope",))),
    ("+members", "'which|what|each|every|per|by|all' Atom"),
    ("+quotient", "unit|Atom 'per' unit|Atom", lambda *both: both),
    # Figures within formulas
    ("Statistic", "measure|side|superlative", lambda word: _measure(word if type(word) is str else word.leaning)),
    ("Statistic", "measure 'of'? Atom", _measure),
    ("Statistic", "number 'of'? Statistic", _multiple),
    ("Statistic|+Calculated", f"Statistic adding|times|hyphen {_AMOUNT}", _of_figures),
    ("+Calculated", f"{_APART} Statistic 'and' Statistic", lambda one, other: call("-", one, other)),
    ("+Calculated", "~variation", lambda: call("/", call("std", IT), call("mean", IT))),
    ("Level", "'high|low|upper|lower'? ~limit:any", lambda: LIMIT),
    ("Level", "~freezing", lambda: Number(0, "°C")),
    # Tests, which leave their channel open
    ("Test", f"sign {_LEVEL}", _compared),
    ("Test", "~sign:>=? number sign_after", lambda level, sign: call(sign, IT, level)),
    ("Test", "against_zero", lambda sign: call(sign, IT, Number(0))),
    ("Test", "'between' number 'and' number", _between),
    ("Test", f"~'between|from|inside|within'|range? number {_TO} number ~range|'bin'?", _between),
    ("Test", f"sign {_AMOUNT} sign|from {_LEVEL}", _apart),
    ("Test", f"sign {_LEVEL} 'by' sign number", lambda side, level, sign, amount: _apart(sign, amount, side, level)),
    ("Test", f"'within' {_AMOUNT} 'of' {_LEVEL}", lambda amount, level: _apart("<=", amount, "from", level)),
    ("Test", "~outside|'beyond' ~limit:any", lambda: call("beyond", IT)),
    ("Test", "'within|inside|in' ~limit:any", lambda: call("not", call("beyond", IT))),
    ("Test", "~freezing", lambda: call("<", IT, Number(0, "°C"))),
    ("Test", "quality|switched", lambda state: call(state, IT)),
    ("Test", "move 'to'? Test", lambda move, test: test if function_of(test)[:1] == _SIGNS.get(move) else None),
    ("Test", "~stays|always Test", lambda test: call("stays", test)),
    ("Test", "~not|outside ~range? Test", lambda test: call("not", test)),
    ("Test", "Test 'or' Test", _either),
    # Conditions
    ("Condition", "Series|sided Test", lambda series, test: about(test, series)),
    ("Condition", "Test 'of|in'? Atom",
     lambda test, it: about(test, it) if function_of(test) not in ("on", "off") else None),
    ("Condition", "exceeding 'than' number", lambda word, level: call(_SIGNS[word.leaning], word, level)),
    ("Condition", "'zero|no|without' Atom|yield", lambda series: call("none", series)),
    ("Condition", "'any' Atom", lambda series: call("some", series)),
    ("Condition", "~while yield", lambda word: call("some", word) if word.implied == "rate" else None),
    ("Condition", "value"),
    ("Condition", "Atom sign:==|sign:!=|not|leave_out? value", _is_value),
    ("Condition", "Condition conjunction Test", _also),
    ("Condition", f"Condition 'or' {_WHEN}|'either'? Condition", _either),
    ("Condition", "'no|not|non' Condition", lambda test: call("not", test)),
    ("Condition", f"~while|'at' ~time? 'of'? Atom? 'at'? {_EXTREME} Atom?", _at_its_extreme),
    ("Parts", "~limit:beyond", lambda: _parts(Test=call("beyond", IT), episodes="any")),
    ("Parts", "Atom? starts", lambda series, state: _parts(Condition=call(state, series or IT), episodes="any")),
    ("Parts", "~defines|'(|:|-' Condition|Test", lambda test: _parts(defined="any", Condition=test)),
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
    ("+unfiltered", "~leave_out|not Atom|Days? ~filter", lambda series: series or IT),
    ("+unfiltered", "'for|at' 'any' Atom"),
    # Lengths of time
    ("Length", "length"),
    ("Length", "number ~unbroken? samples|periods", _length),
    ("Span", "Length"),
    ("Span", "'a|an' period", lambda period: Number(1, _UNITS[period]) if period in _UNITS else None),
    ("Lasting", "~lasting? sign Span", lambda *test: test),
    ("Lasting", "~lasting? Span sign_after", lambda length, sign: (sign, length)),
    ("Lasting", "~lasting? number sign_after periods",
     lambda count, sign, one: (sign, Number(count.value, _UNITS.get(one, "")))),
    ("Lasting", "lasting? Span unbroken?", lambda word, length, other: (">=", length) if word or other else None),
    ("Lasting", f"~leave_out {_NOUN}? Lasting", lambda test: ({"<": ">=", "<=": ">"}.get(test[0], "<"), test[1])),
    # The calendar
    ("Days", "calendar", Name),
    ("Days", "part_of_day", lambda part: call("part", Name(part))),
    ("Days", "'every|each|any' phrase", months_of),
    ("Days", "Days 'and|,|or|/' 'on|in'? Days", _either),
    ("Times", "phrase", _listed),
    ("Times", "phrase ','? 'and|,|or|+' 'in|on|for|of'? Times",
     lambda one, rest: (one, *rest) if one.is_hours == rest[0].is_hours else None),
    # Measures and units
    ("Measure", "measure|side", lambda names: tuple(names.split())),
    ("Measure", "ordinal ~percentile", lambda rank: (f"p{rank:g}",) if rank <= 100 else None),
    ("Measures", "Measure"),
    ("Measures", "Measure ','? 'and|,|/' Measures", lambda own, others: (*own, *others)[:12]),
    ("Measures", "ordinal 'and|,' Measures",
     lambda rank, rest: (f"p{rank:g}", *rest) if rest[0][1:].isdigit() else None),
    ("Measures", "~measure:min ~measure:max Measures?", lambda others: ("min", "max", *(others or ()))),
    ("Measures", "'(' ~measure:max ~adding:-|hyphen ~measure:min", lambda: ("spread",)),
    ("Measures", "~range", lambda: ("min", "max")),
    ("Measures", "measure:correlation|measure:r2 'between'", _listed),
    ("Parts", "superlative", lambda word: _parts(Measures=(word.leaning,), within=word)),
    ("Parts", "exceeding", lambda word: _parts(comparative=_SIGNS[word.leaning], within=word)),
    ("Parts", f"{_EXTREME} adjective",
     lambda end, word: _parts(Measures=("max" if end == word.leaning else "min",), within=word)),
    ("+degree", "'how' adjective"),
    ("+share_of", "~share 'of'"),
    ("+when", "'when' '?|.'"),
    ("+unit", "'in|to|as|into' unit"),
    ("+unit", "'in' periods", _UNITS.get),
    ("+unit_per", "unit 'per|/|a' period|periods|minute", lambda *both: both),
    ("+stated", "'data|file|table|column|logged|recorded|it|its|readings|values' 'in'? unit"),
    ("Parts", "Atom 'is|are' 'in'? unit", lambda series, unit: _parts(Subjects=(series,), stated=unit)),
    ("+price", "currency? number currency? 'per|/|a' unit", _price),
    ("+given", "number? input 'of|='? number?", lambda a, name, b: (name, a or b) if bool(a) != bool(b) else None),
    # Steps from one sample to the next
    ("Parts", "~function:abs ~move|step", lambda: _parts(move="any", either_way="any")),
    ("+step", "'between' 'two|2'? ~adjacent? ~samples"),
    ("+step", "'from|between'? 'one'? ~samples 'to|and' ~samples|place:next ~samples?"),
    ("+step", "'from'? 'one'? period:day 'to|on|over' ~period:day|place:next"),
    # Groups and ranks
    ("+per", "'per|/' period"),
    ("+each", "'down'? ~each period"),
    ("+each", "~each|'per' length", lambda length: f"{length.value:g}{length.unit}"),
    ("+each", "period 'by' period", lambda one, other: one if one == other else None),
    ("+each", "~each|'per' calendar:weekday|episodes:one|number",
     {"weekday": "day_of_week", "one": "episode", Number(1): "episode"}.get),
    ("+pick", "'which|what' period"),
    ("+period", "'in|on' 'one|any' 'one'? period"),
    ("+listed", "'which|what' periods"),
    ("Parts", "~count Days", lambda days: _parts(count="any", periods="day", Days=days)),
    ("+nth", "measure:first|measure:last|place 'one'"),
    ("+top", "'top' number|length"),
    ("+place", "ordinal", lambda place: f"{place:g}"),
    ("Edges", f"number {_TO} number ',|and'? Edges?", _edges),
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
    ("Parts", "'before' 'and|vs|versus' phrase", lambda date: _parts(task="compare_to_baseline", Times=(date,))),
    ("+again", "'instead' 'of' ~measure|Atom|phrase|Days|number|length"),
    ("+remark", "'for|in' 'the|my|our|this' ~task|shape:export", tuple),
]  # fmt: skip


def _production(kind: str, pattern: str, build: Any = lambda value="any": value) -> Production:
    return Production(kind, pattern, build)


GRAMMAR = Grammar([_production(kind, *rest) for kinds, *rest in _TABLE for kind in kinds.split("|")])
