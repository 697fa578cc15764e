"""Holds a model's text against the figures of the results."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from decimal import Decimal

from stepwell.language.words import STOP_WORDS, terms
from stepwell.turn.grounding.counts import counts_meant
from stepwell.turn.grounding.figures import GivenFigure
from stepwell.turn.grounding.generalities import is_general, is_talk
from stepwell.turn.grounding.quantities import UNIT, Quantity, quantities_in
from stepwell.turn.grounding.units import TIME_UNITS, canonical

_REFERENCE = re.compile(rf"\{{\{{?(\d{{1,3}})\}}\}}?(?: ({UNIT}))?")
_LOOSE_UNIT = re.compile(rf"\b(?:in|as) \(?({UNIT})|(?<![\w/])((?:[^\W\d_]\w{{0,6}}/|°)[^\W\d_]\w{{0,6}})(?![\w/])")
_SENTENCE_END = re.compile(r"(?<=[^\d\s])[.!?]+(?=\s)|(?<=\d\d\d)[.!?]+(?=\s)|\n")
_LIMITS = frozenset(
    ["above", "below", "over", "under", "than", "last", "past", "next", "top", "first", "exceed", "exceeds"]
)
_ASKS_A_FIGURE = re.compile(r"\bhow (?!are|is|do|can|about)\w+|\bcosts?\b|^\W*(?:and|what about)\b", re.IGNORECASE)
_COUNTED_WORDS = 5  # a number, and the words after it in which the thing that it counts may stand
_LABEL_WORDS = 4  # of the text that leads up to a figure
_CITATION = re.compile(r" ?\[\d\d?(?:, ?\d\d?)*\]")
_IDENTIFIER = re.compile(r"(?:\w+_)?id", re.IGNORECASE)
_LEVEL = re.compile(r"[<>]|\bbetween\b")
_STOP = re.compile(r"[.!?]+(?=\s+[^\sa-z])|\n")
_TIME = re.compile(r"(?<![\d:+])0?(\d\d?:\d\d)(?! ?[ap]\.?m\b)")


@dataclass
class Support:
    """What the figures of a text rest on."""

    sources: list[str] = field(default_factory=list)
    """The results that they come from."""
    cited: list[int] = field(default_factory=list)
    general: list[str] = field(default_factory=list)
    """Those that no result gives, in sentences that are not about the user's data. They are shown with a mark."""
    unsupported: list[str] = field(default_factory=list)
    """Any others that no result gives. A text that has one is not shown."""

    @property
    def mark(self) -> str:
        return f"Not from your data: {', '.join(dict.fromkeys(self.general))}." if self.general else ""


class Grounding:
    def __init__(self, figures: Iterable[GivenFigure], request: str, subjects: Collection[str] = ()) -> None:
        """`subjects` are the terms that this assistant's work is about."""
        self.figures = list(figures)
        self.referable: list[GivenFigure] = []
        """Those that the model was told to write as `{1}`, `{2}`, …"""
        self.steps: list[str] = []
        """The results that the text may cite, as `[1]`, `[2]`, …"""
        self._asked = list(quantities_in(request))
        labels = {figure.label for figure in self.figures if figure.source}
        self._subjects = {*subjects, *terms(" ".join(labels))}
        self._labels = {term for label in labels for term in terms(" ".join(label.split()[-_LABEL_WORDS:]))}
        """What the results give figures of."""
        self._years = set(re.findall(r"\b(?:19|20)\d\d\b", request)) - {str(asked.value) for asked in self._asked}
        self._is_about_work = not self._subjects.isdisjoint(terms(request)) or bool(_ASKS_A_FIGURE.search(request))
        self._times: set[str] = set()
        self._units = {unit for figure in self.figures for unit in figure.units}

    def describe(self, words: str) -> None:
        """More words that the work is about. They may follow a figure without being its unit."""
        self._subjects.update(terms(words))

    def filled(self, text: str) -> str | None:
        """The text with each reference replaced by its figure. None if one refers to nothing."""

        def figure(match: re.Match[str]) -> str:
            found = self.referable[int(match[1]) - 1 if int(match[1]) else len(self.referable)]
            said_twice = match[2] and found.text.endswith(match[2])
            same_unit = match[2] and found.states_unit and canonical(match[2]) in found.units
            if said_twice or same_unit or not match[2]:
                return found.text
            # Another unit goes right after the number, where the check finds it.
            return f"{found.value if canonical(match[2]) else found.text} {match[2]}"

        try:
            return _REFERENCE.sub(figure, text)
        except IndexError:
            return None

    def support(self, text: str) -> Support:
        found, ends = Support(), [0, *(stop.end() for stop in _STOP.finditer(text)), len(text)]
        citations = {one.start(): steps for one in _CITATION.finditer(text) if (steps := self._steps_in(one[0]))}
        found.cited = [step for steps in citations.values() for step in steps]
        text = _CITATION.sub(lambda one: " " * len(one[0]) if one.start() in citations else one[0], text)
        quantities = list(quantities_in(text))
        for said in quantities:
            start, end = max(at for at in ends if at <= said.start), min(at for at in ends if at > said.start)
            sentence, written = text[start:end], text[said.start : said.end]
            cited = {self.steps[step - 1] for at, steps in citations.items() if said.start < at < end for step in steps}
            sources = self._sources_of(said, sentence, said.start - start)
            if sources and cited and set(sources) <= set(self.steps) - cited:
                found.unsupported.append(f"{written} in the step that is cited")
            elif sources:
                found.sources += [source for source in dict.fromkeys(sources) if source not in found.sources]
            elif not self._repeats_the_request(said) and not is_talk(said, sentence, self._subjects):
                (found.general if self._is_general(said, sentence) else found.unsupported).append(written)
        allowed = {None, *self._units, *TIME_UNITS, *(quantity.unit for quantity in quantities)}
        loose = [one or other for one, other in _LOOSE_UNIT.findall(text) if _could_be_unit(one or other)]
        found.unsupported += [unit for unit in loose if found.sources and canonical(unit) not in allowed]
        found.unsupported += [time for time in _TIME.findall(text) if self._times and time not in self._times]
        return found

    def hold_times_to(self, results: str, other: str) -> None:
        """If the results have times of day, a text may have only those, and those of what else the model was told."""
        self._times = set(_TIME.findall(f"{results} {other}")) if _TIME.search(results) else set()

    def _steps_in(self, citation: str) -> list[int]:
        numbers = [int(number) for number in re.findall(r"\d+", citation)]
        return numbers if all(0 < number <= len(self.steps) for number in numbers) else []

    def _sources_of(self, said: Quantity, sentence: str, at: int) -> list[str]:
        """Where the sentence counts a table's rows, only that count backs it, and not a cell that has the number."""
        tables = [one for one in self.figures if one.rows and said.is_whole and not said.unit]
        counted = set(terms(" ".join(sentence[at:].split()[1:_COUNTED_WORDS]))) if said.noun else set()
        counts = [(table, counts_meant(table.rows, sentence, at)) for table in tables]
        sources = [table.source for table, meant in counts if int(said.value) in meant]
        is_a_count, is_the_whole = False, sentence[:at].casefold().endswith(("of ", "of the "))
        for table, meant in counts:
            is_named = not counted.isdisjoint(terms(table.label)) and not said.follows_a_name
            is_a_count |= bool(meant and said.is_subject) or is_named
            sources += [table.source] * (table.value == said.value and (is_the_whole or not meant))
        words = set(terms(sentence))
        return sources + [
            one.source
            for one in self.figures
            if not (one.rows and tables) and self._backs(one, said)
            if not (one.needs_label or is_a_count) or words.intersection(terms(f"{one.label} {one.noun or ''}"))
        ]

    def _backs(self, figure: GivenFigure, said: Quantity) -> bool:
        if said.before in _LIMITS and not figure.units and said.unit in self._units:  # a condition's level has none
            said = replace(said, unit=None) if _LEVEL.search(figure.label) else said
        if _IDENTIFIER.fullmatch(figure.label) and (said.is_subject or (said.noun and not said.follows_a_name)):
            return False  # "17 orders" and "2 are open" are not about the rows 17 and 2
        return _gives(figure, said, self._subjects)

    def _is_general(self, said: Quantity, sentence: str) -> bool:
        is_definite = self._is_about_work and bool(re.match(r"\W*the\b", sentence, re.IGNORECASE))
        if not (self._labels or self._is_about_work or len(terms(sentence)) > 2):  # no data, and a sum or the like
            sentence = f"In general, {sentence}"
        is_about_work = is_definite or said.unit in self._units or said.before in _LIMITS
        is_about_work |= bool(self.steps) and not (said.follows_a_name and not said.noun)  # it answers from results
        return is_general(said, sentence, self._labels, None if is_about_work else self._subjects)

    def _repeats_the_request(self, said: Quantity) -> bool:
        """As "pump 1" and "above 500" do, which claim nothing."""
        for asked in self._asked:
            if (asked.value, asked.before) == (said.value, said.before) and said.unit in (None, asked.unit):
                is_a_name = said.before and said.before not in STOP_WORDS and asked.unit is None and said.is_whole
                if (is_a_name and self._labels.isdisjoint(terms(said.before))) or said.before in _LIMITS:
                    return True
        return said.unit is None and str(said.value) in self._years


def _could_be_unit(text: str) -> bool:
    """ "And/or" is none, nor is the "A" of "in A"."""
    return len(text) > 1 and all(canonical(part) for part in re.split(r"/| per ", text))


def _gives(figure: GivenFigure, said: Quantity, subjects: Collection[str]) -> bool:
    """Whether the figure, rounded as finely as the quantity is written, is that quantity."""
    exponent = said.value.as_tuple().exponent
    if not isinstance(exponent, int) or abs(figure.value - said.value) > Decimal(5).scaleb(exponent - 1):
        return False
    if said.unit:
        return said.unit in figure.units or (said.unit == "°" and any(u.startswith("°") for u in figure.units))
    # After a figure that has a unit, an unknown word may well be another one.
    is_described = said.noun is None or all(term in subjects for term in terms(said.noun))
    return is_described or not figure.states_unit or (said.noun or "").casefold() in figure.units


class SentenceGate:
    """Passes a streamed text on a sentence at a time, and stops for good at the first that is not grounded."""

    def __init__(self, grounding: Grounding, on_text: Callable[[str], None]) -> None:
        self._grounding = grounding
        self._on_text = on_text
        self._raw = ""
        self._checked = 0
        self._passed = ""
        self._is_shut = False

    def __call__(self, piece: str) -> None:
        self._raw += piece
        ends = [] if self._is_shut else [match.end() for match in _SENTENCE_END.finditer(self._raw, self._checked)]
        if ends:
            self._checked = ends[-1]
            text = self._grounding.filled(self._raw[: ends[-1]].rstrip())
            self._is_shut = (
                text is None or text.startswith(("{", "[{", "```")) or bool(self._grounding.support(text).unsupported)
            )
            if text and not self._is_shut and len(text) > len(self._passed):
                self._on_text(text[len(self._passed) :])
                self._passed = text
