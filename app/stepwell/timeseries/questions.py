"""What a request asks of its series: which measures, per what period, past which threshold."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

from stepwell.timeseries.problems import Unclear
from stepwell.timeseries.qualifiers import refuse_qualifiers
from stepwell.timeseries.terms import LEVELS, TASKS, Term
from stepwell.timeseries.wording import Wording

COUNTING = ("count", "time", "days", "share")
_PLAIN = ("mean", "median", "min", "max", "sum", "std", "variance", "iqr", "first", "last")
_SEVERAL = {"extremes": ("min", "max"), "summary": ("mean", "min", "max", "std", "count")}
_PERIODS = {"daily": "day", "date": "day", "annual": "year", "annually": "year", "weekday": "day of week"}
_DIRECTIONS = {">": "above", ">=": "at or above", "<": "below", "<=": "at or below", "=": "at"}
_COORDINATES = re.compile(r"[,/&+;]|\b(and|or|plus|with|vs|versus|against|to|than|well|then)\b", re.I)
_CONDITION = re.compile(r"\b(when|whenever|while|where|with|if|for|at(?! least| most| or))\b", re.I)
_FOLLOWS_ON = re.compile(r"^\W*(?:and|what about|how about|same|now)\b|\b(?:too|as well|instead|also)\b", re.I)


@dataclass(frozen=True)
class Measure:
    kind: str
    rank: float = 0  # of a percentile
    unit: str = ""  # of a duration; or what a share is of: "days", "time", or else samples


@dataclass(frozen=True)
class Threshold:
    operator: str  # one of > >= < <= = between; or empty, for that of the last turn
    level: float
    low: float = 0
    unit: str = ""
    channel: str = ""  # the channel that it applies to, if that is not the one measured
    presumed: bool = False  # "hit 20" and "past 20" are taken to mean upwards

    @property
    def sql(self) -> str:
        if self.operator == "between":
            return f"v BETWEEN '{self.low!r}'::DOUBLE AND '{self.level!r}'::DOUBLE"
        return f"v {self.operator} '{self.level!r}'::DOUBLE"

    @property
    def direction(self) -> str:
        return _DIRECTIONS.get(self.operator, "within")

    @classmethod
    def stated(cls, text: str) -> "Threshold | None":
        """The threshold that an answer's detail states: its channel, if any, then its `str`."""
        number = r"-?\d[\d.e+-]*"
        found = re.fullmatch(
            rf"(?:(.*?) )??({'|'.join(_DIRECTIONS.values())}|from ({number}) to) ({number}) ?(.*)", text
        )
        if not found:
            return None
        operator = next((sign for sign, words in _DIRECTIONS.items() if words == found[2]), "between")
        return cls(operator, float(found[4]), float(found[3] or 0), found[5], found[1] or "")

    def __str__(self) -> str:
        if self.operator == "between":
            return f"from {self.low:.12g} to {self.level:.12g} {self.unit}".rstrip()
        return f"{self.direction} {self.level:.12g} {self.unit}".rstrip()


@dataclass(frozen=True)
class Question:
    measures: tuple[Measure, ...] = ()
    own: dict[str, tuple[Measure, ...]] = field(default_factory=dict)  # in "mean wind and max power", by channel
    period: str = ""
    outer: str = ""  # the measure taken over the periods: "max" in "the highest daily mean"
    adjective: bool = False  # "daily", which says nothing new of a daily recording
    loosely: bool = False  # "the average daily ...", where the period may only describe the data
    implied: bool = False  # the only measure is a word that also picked a channel
    follows_on: bool = False  # "and ...", "what about ..."
    threshold: Threshold | None = None
    unit: str = ""
    of_data: bool = False  # "days of rain data" are not days of rain
    repeated: bool = False  # it is asked again, for another range
    on_days: bool = False  # the condition is on whole days
    which: bool = False  # the period itself is asked for
    when: bool = False
    compare: bool = False
    difference: bool = False
    keeps_measure: bool = False  # "compare that with June"
    amount: bool = False  # "how much", "the most"
    superlative: bool = False  # "the windiest month"

    @property
    def moves_a_level(self) -> bool:
        """As in "make that 20"."""
        return self.threshold is not None and not self.threshold.operator

    def following(self, stated: str) -> "Question":
        """As a follow-up to an answer with this threshold: a condition stays, and so does a level that is needed."""
        return replace(self._with_threshold(Threshold.stated(stated)), repeated=True)

    def _with_threshold(self, earlier: Threshold | None) -> "Question":
        if self.threshold and self.moves_a_level and earlier:
            level, unit = self.threshold.level, self.threshold.unit
            return self if earlier.low else replace(self, threshold=replace(earlier, level=level, unit=unit))
        if self.threshold:  # "and when it is over 12?"
            counts = any(measure.kind in COUNTING for measure in self.measures)
            channel = self.threshold.channel or (earlier.channel if earlier and not counts else "")
            return replace(self, threshold=replace(self.threshold, channel=channel))
        needed = any(measure.kind in ("time", "days", "share") for measure in self.measures)
        needed = needed or (self.compare and not self.measures)
        return replace(self, threshold=earlier) if earlier and (earlier.channel or needed) else self


def read_question(wording: Wording) -> Question:
    """Raises `Unclear` if the words ask for something that has no single reading."""
    refuse_qualifiers(wording)
    terms = list(wording.terms)
    named = [term for term in terms if _measures(term)]
    if any(term.rule in COUNTING for term in named):  # "how many hours in total"
        named = [term for term in named if term.rule != "sum" or not wording.has(*LEVELS) or wording.has("days")]
        named = [term for term in named if not re.search(r"\bin total$", wording.text[: term.end], re.I)]
    question = Question(
        threshold=_threshold(wording),
        unit=next((term.groups["unit"] for term in terms if term.rule == "unit"), ""),
        follows_on=bool(_FOLLOWS_ON.search(wording.text)) or not (wording.phrases or wording.matches),
        of_data=bool(re.search(r"\b(data|records|readings|observations|measurements|entries)\b", wording.rest, re.I)),
        on_days=wording.has("on days"),
        keeps_measure=len(wording.phrases) == 1 and not wording.matches,
        when=wording.has("when"),
        compare=wording.has("compare", "difference"),
        difference=wording.has("difference"),
        amount=wording.has("how much", "most"),
        superlative=any("superlative" in term.groups for term in terms),
    )
    if question.threshold and all(term.rule in ("min", "max") for term in named) and _asked_apart(wording, named):
        question = replace(question, threshold=None)
    if not question.threshold and re.search(r"how (often|many times)", wording.text, re.I) and not wording.has(*TASKS):
        raise Unclear("How often was it above or below which value? Ask again with a threshold, such as “above 5”.")
    if not question.threshold and not wording.has(*TASKS):
        _refuse_lookups(wording)
    question = _with_period(question, wording, terms, named)
    stacked = [
        (a, b)
        for a, b in pairwise(named)
        if not _COORDINATES.search(wording.text[a.end : b.start]) and (a.rule != b.rule or question.period)
    ]
    if question.which and named:
        outer = next((term for term in named if _measures(term)[0].kind in ("max", "min")), None)
        if not outer:
            raise Unclear(f"Do you mean the {question.period} with the highest or the lowest value? Can you reword it?")
        question, named = (
            replace(question, outer=_measures(outer)[0].kind),
            [term for term in named if term is not outer],
        )
    elif stacked and question.period and len(named) == 2 and named[0].rule in ("max", "min", "mean", "median", "most"):
        outer, inner = named[::-1] if named[1].rule == "mean" and "on average" in wording.text.lower() else named
        question, named = replace(question, outer=_measures(outer)[0].kind, loosely=False), [inner]
    elif stacked and not (question.threshold and wording.has("days", "share") and len(named) == 2):
        a, b = stacked[0]
        raise Unclear(
            f"Over what periods do you mean “{a.text}” and “{b.text}”? Say, for example, “the highest daily mean”."
        )
    measures = tuple(dict.fromkeys(measure for term in named for measure in _measures(term)))
    picked = [match.measure for match in wording.matches if match.measure]
    if not measures and not question.outer and not question.threshold and picked:
        if question.which:
            return replace(question, outer=picked[0])
        if not (question.compare and len(set(picked)) > 1):
            return replace(question, measures=tuple(map(Measure, dict.fromkeys(picked))), implied=True)
    _check_threshold(question, measures, wording)
    return replace(question, measures=measures, own=_paired(wording, named))


def _asked_apart(wording: Wording, named: list[Term]) -> bool:
    """As in "Did it go below 0? What was the lowest?", where the extreme answers both."""
    level = next(term for term in wording.terms if term.rule in LEVELS)
    return (
        bool(named and re.match(r"did|was|were", wording.text, re.I))
        and "?" in wording.text[level.end : named[0].start]
    )


def _refuse_lookups(wording: Wording) -> None:
    """ "The wind at peak power" does not ask for the peak of each."""
    for a, b in pairwise(wording.channel_matches):
        between = wording.text[a.end : b.start]
        between = between if wording.has("compare", "difference") else re.sub(r"\b(with|to)\b", "", between)
        if a.channels != b.channels and not _COORDINATES.search(between):
            raise Unclear(
                f"How do “{a.text}” and “{b.text}” go together? I can measure each, or one where the other passes a "
                "threshold."
            )


def _measures(term: Term) -> list[Measure]:
    groups = term.groups
    if term.rule in _SEVERAL:
        return [Measure(kind) for kind in _SEVERAL[term.rule]]
    if term.rule == "most":
        return [Measure("max" if "max" in groups else "min")]
    if term.rule == "percentile":
        numbers = re.findall(r"\d+(?:\.\d+)?", groups.get("ranks") or groups.get("rank") or groups.get("after", ""))
        ranks = [float(number) for number in numbers] or (
            [25] if "lower" in groups else [75] if groups else [25, 50, 75]
        )
        if "quantile" in term.text.lower() and "%" not in term.text:
            ranks = [rank * 100 if rank < 1 else rank for rank in ranks]
        if max(ranks) > 100:
            raise Unclear("A percentile lies between 0 and 100. Which do you mean?")
        return [Measure("percentile", rank) for rank in ranks]
    if term.rule in COUNTING:
        of = re.search(r"(days|time)$", term.text.lower()) if term.rule == "share" else None
        return [Measure(term.rule, unit=of[0] if of else groups.get("unit", "").lower())]
    return [Measure(term.rule)] if term.rule in _PLAIN else []


def _with_period(question: Question, wording: Wording, terms: list[Term], named: list[Term]) -> Question:
    found = []
    for term in terms:
        before = wording.text[: term.start].lower()
        after_a_name = any(match.end + 1 == term.start for match in wording.matches)
        extreme = any(other.rule in ("max", "min", "most") for other in named)
        if (
            term.rule == "period"
            and extreme
            and (after_a_name or re.search(r"(est|peak|\ba|\bone|single|\bany) $", before))
        ):
            found.append(replace(term, rule="which"))
        elif term.rule == "period" and re.search(r"\ban? $", before):  # "how many hours a day"
            found.append(replace(term, rule="per"))
        elif term.rule == "period" and not re.search(r"\b(that|this|same|the|whole|entire) $", before):
            raise Unclear(f"What do you mean by “{term.text}”? Say “per {term.text}”, or name one.")
        elif term.rule in ("per", "periodic", "which"):
            found.append(term)
    periods = {_period(term) for term in found}
    if len(periods) > 1:  # "which month had the highest daily mean" has two levels; the daily one decides
        raise Unclear(f"I can group by one period at a time. Which: {' or '.join(sorted(periods))}? Can you reword it?")
    if not found:
        return question
    question = replace(question, adjective=found[0].rule == "periodic" and bool(named or question.compare))
    loosely = question.adjective and any(term.end <= found[0].start for term in named)
    return replace(question, period=periods.pop(), loosely=loosely, which=any(term.rule == "which" for term in found))


def _period(term: Term) -> str:
    word = next(iter(term.groups.values())).lower().replace("the ", "").replace("time of", "hour of")
    return _PERIODS.get(word, word.removesuffix("ly"))


def _number(text: str) -> float:
    return float(text.lower().replace("minus ", "-").replace("−", "-").replace(",", "").replace("zero", "0"))


def _threshold(wording: Wording) -> Threshold | None:
    levels = [term for term in wording.terms if term.rule in LEVELS]
    if not levels:
        return None
    if len(levels) > 1:
        raise Unclear("I can take one threshold at a time, or “between … and …”. Can you reword it?")
    term = levels[0]
    signs = {"gt": ">", "ge": ">=", "lt": "<", "le": "<=", "eq": "=", "kept": ""}
    operator = next((sign for name, sign in signs.items() if name in term.groups), "between")
    level, low = (_number(term.groups.get(name, "0")) for name in ("level", "low"))
    if operator == "between":
        low, level = sorted((low, level))
    presumed = term.text.lower().startswith(("beyond", "as far as"))
    threshold = Threshold(operator, level, low, term.groups.get("unit", ""), presumed=presumed)
    matches = wording.channel_matches
    if len(matches) > 1 and re.match(r"\w+y days\b", wording.text[matches[0].start :], re.I):
        raise Unclear(f"“{matches[0].text} days” is a second threshold, and I can take one. Can you reword it?")
    if len({match.channels for match in matches}) < 2:
        return replace(threshold, channel=matches[0].channels[0].name) if wording.bare_condition() else threshold
    # In "mean power when the wind is above 5", the threshold belongs to the channel after "when".
    condition = [found for found in _CONDITION.finditer(wording.text) if matches[0].start < found.start() < term.start]
    condition = condition or list(
        re.finditer(r"^\W*(when|while|if|at|(?:on|for) (?:the )?days)\b(?=[^,]*,)", wording.text, re.I)
    )
    opened = condition[-1].start() if condition else len(wording.text)
    inside = [match for match in matches if opened < match.start < term.start]
    inside = inside or [match for match in matches if opened < term.end <= match.start <= term.end + len(" of ")]
    if len(inside) == 1 and inside[0].sure and len(inside[0].channels) == 1:
        return replace(threshold, channel=inside[0].channels[0].name)
    listed = all(_COORDINATES.search(wording.text[a.end : b.start]) for a, b in pairwise(matches))
    if listed and not condition and not matches[0].start < term.start < matches[-1].start:
        return threshold
    raise Unclear(f"Which channel must be {threshold}? Say, for example, “the mean of A when B is {threshold}”.")


def _check_threshold(question: Question, measures: tuple[Measure, ...], wording: Wording) -> None:
    """ "Was the mean above 5?" does not ask for the mean of the samples above 5."""
    threshold = question.threshold
    if (
        not threshold
        or not threshold.operator
        or threshold.channel
        or not measures
        or any(measure.kind in COUNTING for measure in measures)
    ):
        return
    if not re.search(r"\b(when|while|where|values|readings|samples)\b(?! (was|did))", wording.text, re.I):
        raise Unclear(
            f"Do you mean the {measures[0].kind} of all samples, or only of those {threshold}?",
            [f"{measures[0].kind} of all samples", f"{measures[0].kind} of the samples {threshold}"],
        )


def _paired(wording: Wording, named: list[Term]) -> dict[str, tuple[Measure, ...]]:
    """Each channel's own measures, if every channel follows some."""
    matches, own = wording.channel_matches, dict[str, tuple[Measure, ...]]()
    if len(matches) < 2 or any(term.start > matches[-1].start for term in named):
        return {}
    for start, match in zip([0, *(match.end for match in matches)], matches, strict=False):
        before = [measure for term in named if start <= term.start < match.end for measure in _measures(term)]
        shared = named and named[0].rule in ("mean", "median") and match.measure  # "mean max and min temperature"
        before = before or ([Measure(match.measure)] if match.measure and not shared else [])
        if not before or not match.sure:
            return {}
        for channel in match.channels:
            own[channel.name] = tuple(dict.fromkeys([*own.get(channel.name, ()), *before]))
    return own
