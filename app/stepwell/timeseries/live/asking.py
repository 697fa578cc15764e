"""Which requests are about live channels. With none configured no request is, and in doubt recordings keep it."""

import re
from functools import lru_cache
from pathlib import Path

from stepwell.errors import Unclear
from stepwell.language.chart import Edge, longest
from stepwell.language.times.phrases import find_phrases
from stepwell.language.tokens import Tokenised, pieces_of
from stepwell.timeseries.live.channels import LiveChannel, LiveError, known_channels, required_channels
from stepwell.timeseries.naming.channels import Names, names_of
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.recordings import Recordings, open_recordings

LONGEST_REQUEST = 4000
_PRESENT = re.compile(
    r"\b(?:right now|live|currently|presently|present|at the moment|real[- ]?time|read|caget|alarms?)\b", re.I
)
_NOW = re.compile(r"§.*\bnow\b", re.I)  # before the channel, as in "now the flow", it only means "next"
_SAYS_NOW = re.compile(r"\b(?:now|current)\b", re.I)
_BREAK = re.compile(r"(?:(?:[.;?!,]+(?=\s)|\b(?:and|then|also|but|plus|as well as)\b)\s*)+", re.I)
_MOST_CLAUSES = 12
_TASKS = {"measure", "shape", "task", "count", "share", "longest", "percentile", "sign", "amount"}
_EVERYTHING = re.compile(r"\b(?:live|alarms?|pvs)\b", re.I)
# No past tense and no measure: a request with any other word is left to the recordings.
_PLAIN = frozenset(
    """a about again all also and any are at back both can channel channels check could current do does doing epics
    for get give have how i in is it its just list look me my now of on our please pv pvs reading readings reads right
    running s say says see set show state status tell the their there to us value values we what whats which with
    you""".split()  # noqa: SIM905
)
_CURRENT = re.compile(r"\bcurrent(?= +(?!(?:and|now|right|at|in|is|on|set|please)\b)\w)", re.I)
_AS_AN_ORDER = r"(?:^|[.,;:!] |\b(?:and|then|please|now|to|i|we|you|not|never|dont|just|ok|okay) |n['’]t )\s*"
_SETS = re.compile(rf"{_AS_AN_ORDER}(?:set|caput)\b", re.I)
_MOVES = re.compile(
    rf"{_AS_AN_ORDER}(?:write|put|change|adjust|raise|lower|increase|decrease|reduce|ramp|turn|move|bring|bump|open|close)"
    r"\b(?! (?:in|of|over|from|between|than|to|quartile|a|an)\b)"
    r"(?:(?!.*\bfrom\b).*(?:\bto |\bby |= ?)[-+−]?\.?\d| [-+−]?\.?\d.* (?:to|into) \w)",
    re.I,
)
_SWITCHES = re.compile(rf"{_AS_AN_ORDER}(?:close|shut|stop|(?:turn|switch) (?:on|off)) the\b", re.I)
_ABOUT_FILES = re.compile(r"\b(?:report|csv|file|spreadsheet|export|plot|chart|graph|png|threshold)\b", re.I)


def asks_to_read(text: str, data: Path, *, follow_up: bool = False) -> bool:
    """Whether a whole request asks for present values: it says so, follows one that did, or has no other reading."""
    if not (channels := known_channels(data)) or len(text) > LONGEST_REQUEST:
        return False
    recorded = open_recordings(data)
    matches, rest = _matches(text, channels, recorded)
    current = _CURRENT.search(text) and re.search(r"\bcurrent\b", rest, re.I)
    present = bool(current or _PRESENT.search(rest) or _NOW.search(rest))
    if not _PLAIN.issuperset(re.findall(r"\w+", _PRESENT.sub(" ", rest).lower())) or _SETS.search(text):
        return False
    if not matches:
        return bool(_EVERYTHING.search(rest))
    if not all(_live(match, channels) for match in matches):
        return False
    labels = {channel.label.casefold() for channel in recorded.channels}
    only_live = all(channel.label.casefold() not in labels for match in matches for channel in match.value)
    return present or follow_up or only_live


def live_part(text: str, data: Path) -> slice:
    """The opening or closing clauses that ask for present values, in a request that also has a task for recordings."""
    if not known_channels(data) or len(text) > LONGEST_REQUEST or asks_to_write(text, data):
        return slice(0, 0)
    lexicon = names_of(open_recordings(data)).lexicon
    tasks = [one.start for one in pieces_of(text) if lexicon.kinds_of(one.word) & _TASKS]
    edges = [0, *(edge for gap in _BREAK.finditer(text) for edge in gap.span()), len(text)]
    clauses = [slice(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True)][:_MOST_CLAUSES]
    present = [clause for clause in clauses if _PRESENT.search(text[clause]) or _SAYS_NOW.search(text[clause])]
    parts = [*(slice(0, one.stop) for one in reversed(present)), *(slice(one.start, len(text)) for one in present)]
    for part in parts if tasks else ():
        if not any(part.start <= start < part.stop for start in tasks) and asks_to_read(text[part], data):
            return part
    return slice(0, 0)


def _struck_out(text: str, start: int, end: int) -> str:
    return text[:start] + "§" * (end - start) + text[end:]


def asks_to_write(text: str, data: Path) -> bool:
    """Whether a request speaks of writing, well formed or not, so that a refusal can give its reason."""
    if not (channels := known_channels(data)) or len(text) > LONGEST_REQUEST:
        return False
    matches, rest = _matches(text, channels, open_recordings(data))
    if _ABOUT_FILES.search(rest) or not any(_live(match, channels) for match in matches):
        return False
    return bool(_SETS.search(text) or _MOVES.search(text) or _SWITCHES.search(text))


def channels_to_read(words: str, data: Path, chosen: str = "") -> list[LiveChannel]:
    """The live channels that `words` name. Raises `Unclear` rather than guess; `chosen` is the user's reply."""
    channels = required_channels(data)
    matches, rest = _matches(words[:LONGEST_REQUEST], channels, open_recordings(data))
    if phrases := find_phrases(rest):
        raise LiveError(f"A live channel has only its present value, so “{phrases[0].text}” needs a recording.")
    picked = [channel for channel in channels if channel.name == chosen]
    if not matches and not picked and not _EVERYTHING.search(rest):
        raise Unclear("Which live channel do you mean?", [channel.name for channel in channels])
    found = []
    for match in matches:
        if not (live := _live(match, channels)):
            raise LiveError(
                f"“{words[match.start : match.end]}” is recorded, but not live: it has no `pv` in channels.toml."
            )
        if len(match.value) > 1 and not (picked and picked[0] in live):
            raise Unclear(
                f"Which live channel do you mean by “{words[match.start : match.end]}”?",
                [channel.name for channel in live],
            )
        found += picked if len(match.value) > 1 else live
    return list(dict.fromkeys(found or picked or channels))


def _live(match: Edge, channels: tuple[LiveChannel, ...]) -> list[LiveChannel]:
    names = {channel.name for channel in match.value if not channel.is_recorded}
    return [channel for channel in channels if channel.name in names]


def _matches(text: str, channels: tuple[LiveChannel, ...], recorded: Recordings) -> tuple[list[Edge], str]:
    """The words that name channels, and the text with those struck out."""
    every = _with_recorded(channels, recorded)
    rest = searched = re.sub(r"\s", " ", text)
    names = [name.casefold().replace("_", " ") for c in every.measurable for name in (c.label, *c.aliases)]
    for word in _CURRENT.finditer(rest):  # an adjective in "the current flow", but a name in "the current limit"
        before, after = rest[: word.end()].casefold(), rest[word.start() :].casefold()
        if not any(name != "current" and (after.startswith(name) or before.endswith(name)) for name in names):
            searched = _struck_out(searched, *word.span())
    matches = _named(searched, every) or _named(rest, every)
    for match in matches:
        rest = _struck_out(rest, match.start, match.end)
    return matches, rest


def _named(text: str, names: Names) -> list[Edge]:
    """Each has the places of its characters, and its channels."""
    own = Tokenised(text)
    found = longest([one for one in names.tags(own) if one.kind == "Atom"])
    spans = ((own.pieces[one.start].start, own.pieces[one.end - 1].end, one.value.names) for one in found)
    return [Edge(start, end, "channel", [names.by_name[name] for name in named]) for start, end, named in spans]


@lru_cache(maxsize=8)
def _with_recorded(channels: tuple[LiveChannel, ...], recorded: Recordings) -> Names:
    """Recorded channels compete for a name too, or the recorded `flow` would pass for a live `flow_setpoint`."""
    live = [Channel(c.name, c.name, "", (), c.unit, c.description, (*c.aliases, c.pv)) for c in channels]
    names = {channel.name.casefold() for channel in channels}
    others = [channel for channel in recorded.channels if channel.label.casefold() not in names]
    return Names(Recordings(recorded.data, (*live, *others)))
