"""Joins a range that a request gives in two pieces, or gives twice."""

import re
from itertools import pairwise

from stepwell.timeseries.time_phrases import Phrase, find_phrases
from stepwell.timeseries.time_points import MONTHS

_THAT_IS = r"(?: months)?,? ?(?:\(|, |: | - )(?:(?:i\.?e\.?|that is|so|say|meaning|i mean),? )?"
_DAYS = re.compile(
    rf"{_THAT_IS}(?:from )?(?:the )?(\d\d?)(?:st|nd|rd|th)? ?(?:-|–|to|through|thru) ?(?:the )?(\d\d?)(?:st|nd|rd|th)?"
    r"(?=\)|[,.?!]|$)\)?",
    re.I,
)
_SETS_APART = re.compile(r"\b(?:and|or|but|vs|versus|than|compar\w+|against|to|with|differ\w*)\b|\?", re.I)


def with_plain_ranges(text: str) -> str:
    phrases = find_phrases(text)
    for phrase in phrases:  # "the last week of June (24th to 30th)"
        days, month = _DAYS.match(text, phrase.end), phrase.first and phrase.first.month
        if days and month and phrase.kind in ("head", "tail", "remainder"):
            return (
                f"{text[: phrase.start]}{days[1]} to {days[2]} {MONTHS[month - 1]}{_year(phrase)}{text[days.end() :]}"
            )
    for first, second in pairwise(phrases):
        link = re.fullmatch(_THAT_IS, text[first.end : second.start], re.I)
        if link and _is_loose(first) and second.kind == "between" and second.first and second.first.clock is None:
            year = "" if _year(second) else _year(first)  # "summer 2013 (June to August)"
            return f"{text[: first.start]}{second.text}{year}{text[second.end :].removeprefix(')')}"
    if len(phrases) == 2 and not _SETS_APART.search(text[phrases[0].end : phrases[1].start]):
        for wide, narrow in (phrases, phrases[::-1]):
            if joined := _within(wide, narrow):
                parts = sorted([(wide.start, wide.end, ""), (narrow.start, narrow.end, joined)], reverse=True)
                for start, end, words in parts:
                    text = text[:start] + words + text[end:]
                return " ".join(text.split())
    return text


def _year(phrase: Phrase) -> str:
    year = next((point.year for point in (phrase.second, phrase.first) if point and point.year), None)
    return f" {year}" if year else ""


def _is_loose(phrase: Phrase) -> bool:
    """Whether it is a name that the user may go on to define."""
    if phrase.kind == "point" and phrase.first:
        return phrase.first.unit in ("quarter", "half")
    return phrase.kind in ("head", "tail", "remainder", "preceding", "following", "whole", "all", "half")


def _within(wide: Phrase, narrow: Phrase) -> str:
    """The one range of "in 2013 ... in March", and of "on 3 May ... from 9:00 to 17:00"."""
    points = [point for point in (narrow.first, narrow.second) if point]
    if wide.kind != "point" or not wide.first or wide.first.clock is not None or not points:
        return ""
    if wide.first.unit == "year" and narrow.kind in ("point", "between", "head", "tail", "remainder"):
        return f"{narrow.text}{_year(wide)}" if points[-1].month and not _year(narrow) else ""
    if wide.first.unit == "day" and not any(point.dated for point in points):
        return f"{wide.text} {'at ' * (narrow.kind == 'point')}{narrow.text}"
    return ""
