"""Follow-ups that mean another channel than the last answer had, without naming all that they mean."""

import re
from collections.abc import Sequence

from stepwell.timeseries.findings import Figure
from stepwell.timeseries.vocabulary import concepts
from stepwell.timeseries.wording import Wording

_OPPOSITE = {"max": "min", "min": "max"}


def with_channels_named(wording: Wording, earlier: Sequence[Figure]) -> str:
    """The follow-up in full; empty if it needs no more."""
    if len(earlier) != 1:
        return ""
    return (_other_partner if earlier[0].measure == "correlation" else _other_extreme)(wording, earlier[0])


def _other_partner(wording: Wording, figure: Figure) -> str:
    """ "And with the wind?", after a correlation."""
    opening = re.match(
        r"(?:(?:and|now|what about|how about|same) )*(?:with|against) (?:the )?(?=§)", wording.rest, re.I
    )
    if not opening or wording.terms or len(wording.matches) != 1 or wording.unexplained:
        return ""
    return f"correlation of {figure.channel.partition(' and ')[0]} and {wording.text[opening.end() :]}"


def _other_extreme(wording: Wording, figure: Figure) -> str:
    """ "And the lowest?", after the highest `temp_max`, is about `temp_min`."""
    kind, words = figure.measure[:3], concepts(figure.channel)
    if kind not in words or wording.matches or [term.rule for term in wording.terms] != [_OPPOSITE.get(kind)]:
        return ""
    wanted = [_OPPOSITE[kind] if word == kind else word for word in words]
    twin = next((channel.name for channel in wording.recordings.channels if concepts(channel.name) == wanted), "")
    end = wording.terms[0].end
    return twin and f"{wording.text[:end]} {twin}{wording.text[end:]}"
