"""Mends slips in the words of the grammar. Channels' names are mended where they are matched."""

import re

from stepwell.timeseries.time_points import MONTHS
from stepwell.timeseries.vocabulary import CONCEPTS
from stepwell.timeseries.wording import Wording

_WORDS = (
    *(month.lower() for month in MONTHS),
    *"""average median maximum minimum highest lowest strongest total standard deviation variance percentile percent
    percentage correlation correlated compare compared comparison difference anomalies between above below under over
    exceed exceeded before after since until during through following previous yesterday hours minutes month months week
    quarter daily hourly monthly readings samples number count latest whole entire about what which when much many long
    the and from were with please show give hottest coldest warmest wettest windiest first second recorded happened
    everything mean peak days gaps year""".split(),  # noqa: SIM905
)
# Each is one slip from a word above, but means something of its own.
_REAL = frozenset(
    """county courter counter meant medial media moth mouth mount monty marsh marc apron under udder wonder lover cover
    oven oval ever sine sin wince hole while weak wee wit width form fro hour ours tours how shoe sow lone log man
    may mandy pea peek perk yea ear gas gap day wet wettest latent lastest total tonal vale hat wheat wat thou though
    thorough trough throughout night seconds seconded minute minuet fist compact deviations dan tie he them then
    tee an ad nad below blow bellow belong recorder reading heading sample simple simples""".split()  # noqa: SIM905
)
_VOWELS = "aeiouy"


def respelt(wording: Wording) -> str:
    """The text, with each word that nothing has taken replaced by the one word that it is a slip for."""
    text, strange = wording.text, set(wording.unexplained) - _REAL - CONCEPTS.keys()
    for found in reversed(list(re.finditer(r"\b[a-z]{3,}\b", wording.rest, re.I))):
        if (word := found[0].lower()) in strange and word not in _WORDS:
            meant = [known for known in _WORDS if _is_slip(word, known, 1)]
            meant = meant or [known for known in _WORDS if len(known) > 7 and _is_slip(word, known, 2)]
            if len(set(meant)) == 1:
                text = text[: found.start()] + meant[0] + text[found.end() :]
    return text


def _is_slip(word: str, known: str, slips: int) -> bool:
    """Letters left out, doubled or swapped, or a wrong vowel. Other changes make other words too often."""
    if word == known or not slips or abs(len(word) - len(known)) > slips or word[0] != known[0]:
        return word == known
    mended = {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)}
    mended |= {word[:at] + letter + word[at:] for at in range(1, len(word) + 1) for letter in set(known)}
    long = len(known) > 5
    for at, letter in enumerate(word[1:], 1):
        if long or letter == word[at - 1]:
            mended.add(word[:at] + word[at + 1 :])
        if len(known) > 6 or (long and letter in _VOWELS) or (letter == "s" and "c" in known):
            mended |= {word[:at] + other + word[at + 1 :] for other in set(known)}
    return known in mended or (slips > 1 and any(_is_slip(other, known, slips - 1) for other in mended))
