"""Follow-ups that leave out a word, which the last answer supplies."""

import re
from collections.abc import Sequence

from stepwell.timeseries.findings import Figure
from stepwell.timeseries.vocabulary import concepts
from stepwell.timeseries.wording import Wording

_OPPOSITE = {"max": "min", "min": "max"}


def in_full(wording: Wording, earlier: Sequence[Figure], last_request: str) -> str:
    """The follow-up in full; empty if it needs no more."""
    if len({figure.range for figure in earlier}) > 1:
        return _same_ranges(wording)
    if len(earlier) != 1:
        return ""
    if re.fullmatch(r"p[\d.]+", earlier[0].measure):
        return _other_rank(wording, earlier[0])
    if earlier[0].measure == "correlation":
        return _other_partner(wording, earlier[0])
    return "" if earlier[0].channel in last_request else _other_extreme(wording, earlier[0])


def _same_ranges(wording: Wording) -> str:
    """With no range named, all of the last answer's are kept."""
    if [phrase.kind for phrase in wording.phrases] != ["same"] or not (wording.terms or wording.matches):
        return ""
    before, after = wording.text[: wording.phrases[0].start], wording.text[wording.phrases[0].end :]
    return re.sub(r",? ?\b(?:for|in|on|over|during) $", "", before) + after


def _other_partner(wording: Wording, figure: Figure) -> str:
    """ "And with the wind?", after a correlation."""
    opening = re.match(
        r"(?:(?:and|now|what about|how about|same) )*(?:with|against) (?:the )?(?=§)", wording.rest, re.I
    )
    if not opening or wording.terms or len(wording.matches) != 1 or wording.unexplained:
        return ""
    return f"correlation of {figure.channel.partition(' and ')[0]} and {wording.text[opening.end() :]}"


def _other_rank(wording: Wording, figure: Figure) -> str:
    """ "And the 5th?" after a percentile is one too, unless that was of a single day."""
    ranks = [phrase for phrase in wording.phrases if re.fullmatch(r"(?:the )?\d\d?(?:st|nd|rd|th)", phrase.text, re.I)]
    if len(ranks) != 1 or wording.terms or re.match(r"\d{4}-\d\d-\d\d(?! to)", figure.range):
        return ""
    return (
        ""
        if re.search(r"\b(on|for) $", wording.text[: ranks[0].start])
        else f"{wording.text[: ranks[0].end]} percentile{wording.text[ranks[0].end :]}"
    )


def _other_extreme(wording: Wording, figure: Figure) -> str:
    """ "And the lowest?", after "the highest temperature" picked `temp_max`, is about `temp_min`."""
    kind, words = figure.measure[:3], concepts(figure.channel)
    if kind not in words or wording.matches or [term.rule for term in wording.terms] != [_OPPOSITE.get(kind)]:
        return ""
    wanted = [_OPPOSITE[kind] if word == kind else word for word in words]
    twin = next((channel.name for channel in wording.recordings.channels if concepts(channel.name) == wanted), "")
    end = wording.terms[0].end
    return twin and f"{wording.text[:end]} {twin}{wording.text[end:]}"
