"""The order in which a request is rephrased, and when it is left alone."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from stepwell.context.records import recent_turns
from stepwell.timeseries.findings import Figure
from stepwell.timeseries.matching import blank
from stepwell.timeseries.recordings import Recordings, open_recordings
from stepwell.timeseries.rephrasing.asides import is_read, without_asides
from stepwell.timeseries.rephrasing.dates import DATES
from stepwell.timeseries.rephrasing.ellipsis import in_full
from stepwell.timeseries.rephrasing.idiom import without_idioms
from stepwell.timeseries.rephrasing.levels import LEVELS
from stepwell.timeseries.rephrasing.measures import MEASURES
from stepwell.timeseries.rephrasing.quantities import QUANTITIES
from stepwell.timeseries.rephrasing.ranges import with_plain_ranges
from stepwell.timeseries.rephrasing.spelling import respelt
from stepwell.timeseries.rephrasing.talk import TALK
from stepwell.timeseries.vocabulary import FUNCTION_WORDS
from stepwell.timeseries.wording import Wording, wording_of

if TYPE_CHECKING:
    from stepwell.base import BaseCapability

_IDIOMS = (*TALK, *MEASURES, *LEVELS, *QUANTITIES, *DATES)
_LONGEST = 600
_VERBATIM = re.compile(r'["“`]|\b[a-z_]+=[a-z]', re.I)


def rephrased(capability: "BaseCapability", text: str, earlier: Sequence[Figure] = ()) -> str:
    """The request without slips, idioms and asides. One that is not about the recordings comes back as it is.

    `earlier` are the figures of the last answer, to which a follow-up may refer.
    """
    if len(text) > _LONGEST or _VERBATIM.search(text):
        return text
    recordings = open_recordings(capability.settings.data)
    last_request = "".join(turn.request for turn in recent_turns(capability.context.get_raw_data(), 1))
    plain = _rephrased(text, recordings)
    return in_full(wording_of(plain, recordings), earlier, last_request) or plain


@lru_cache(maxsize=64)
def _rephrased(text: str, recordings: Recordings) -> str:
    def tidied(words: str) -> str:
        words = respelt(wording_of(without_idioms(words, _IDIOMS, recordings), recordings))
        return with_plain_ranges(without_idioms(words, _IDIOMS, recordings))

    spaced = " ".join(text.replace("’", "'").split())
    wording = wording_of(without_asides(spaced, tidied, recordings), recordings)
    if not wording.terms and (not is_read(wording) or not (wording.matches or wording.phrases)):
        return text
    plain = wording.text if wording.terms else _as_follow_up(wording)
    return text if plain == spaced else plain


def _as_follow_up(wording: Wording) -> str:
    """A request with only channels and ranges, less the words that say "do it again"."""
    text = blank(wording.text, 0, wording.correction, " ")
    for word in re.finditer(r"\w+(?:'\w+)?", wording.rest):
        text = text if text[word.start() : word.end()].lower() in FUNCTION_WORDS else blank(text, *word.span(), " ")
    if text == wording.text:
        return text
    marks = re.search(r"[§¤](?:.*[§¤])?", wording.rest)
    if not marks or re.search(
        r"^\W*(?:what|how|show|display)\b(?! about)|§ (?:\w+ )?(?:now|then)\b", wording.rest, re.I
    ):
        return " ".join(text.split())
    return f"And {' '.join(text[marks.start() : marks.end()].split())}?"
