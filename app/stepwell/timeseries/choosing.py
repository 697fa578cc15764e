"""From the words of a request to channels, and to the stretch of time that those cover."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path

from stepwell.timeseries.intervals import Interval
from stepwell.timeseries.matching import LazyEmbeddings, match_by_meaning
from stepwell.timeseries.problems import RecordingError, Unclear
from stepwell.timeseries.recordings import Channel
from stepwell.timeseries.series import Series
from stepwell.timeseries.wording import Wording, read_wording
from stepwell.timeseries.zones import from_micros

MOST_CHANNELS = 24
_VAGUE_TIME = re.compile(
    r"\b(recent(ly)?|lately|earlier|ago|tomorrow|(to|over)?nights?|mornings?|afternoons?|evenings?|weekends?|weekdays"
    r"|shifts?|holidays?|christmas|easter|seasons?|early|late|mid|week \d+)\b",
    re.I,
)


def choose_channels(words: str, request: str, data: Path, embeddings: LazyEmbeddings = lambda: None) -> list[Channel]:
    """The channels that `words`, a part of `request`, name. Raises `Unclear` with the candidates rather than guess."""
    wording = read_wording(words, data)
    recordings = wording.recordings
    for match in wording.matches:
        if match.channels and match.only_live:
            raise RecordingError(f"“{match.text}” is live, but not recorded, so it has only its present value.")
    recordings.require_channels()
    if exact := [channel for channel in recordings.channels if channel.name == words.strip()]:
        around = [match for match in read_wording(request, data).matches if match.text == words]
        if words == request or all(match.sure for match in around):
            return exact
    matches = [match for match in read_wording(request, data).channel_matches if match.text == words][:1]
    matches = matches or wording.channel_matches
    if not matches:
        matches = match_by_meaning(wording.rest, recordings, embeddings)
    texts = [name for name in recordings.texts if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", words, re.I)]
    if texts and all(match.file_only for match in matches):
        names = [channel.name for channel in recordings.channels]
        raise Unclear(
            f"`{texts[0]}` holds text, and I can only measure numbers. Which channel do you want?",
            names[:MOST_CHANNELS],
        )
    if not matches and len(recordings.channels) == 1 and not wording.unexplained:
        return list(recordings.channels)
    if not matches:
        names = [channel.name for channel in recordings.channels]
        skipped = "".join(f" {refusal}" for refusal in recordings.refused[:2])
        raise Unclear(f"Which channel do you mean?{skipped}", names[:MOST_CHANNELS])
    for match in matches:
        if not match.sure:
            names = [channel.name for channel in match.channels]
            raise Unclear(f"Which channel do you mean by “{match.text}”?", names[:MOST_CHANNELS])
    channels = list({channel.name: channel for match in matches for channel in match.channels}.values())
    if len(channels) > MOST_CHANNELS:
        raise RecordingError(f"That is {len(channels)} channels; one request can take {MOST_CHANNELS}.")
    return channels


def refuse_vague_times(wording: Wording) -> None:
    """Raise `Unclear` if words about time are left over: they must not pass for "no range named"."""
    if wording.text.lower() == "now":
        raise Unclear("A recording has no value for “now”. Name a range, or ask again for the latest sample.")
    if wording.text.lower() == "then":
        raise Unclear("I cannot tell which time “then” is. Which range do you mean?")
    only_a_range = not (wording.terms or wording.matches)
    if found := _VAGUE_TIME.search(wording.rest) or (
        only_a_range and wording.phrases and re.search(r"\S*\d\S*", wording.rest)
    ):
        raise Unclear(f"I cannot place “{found[0]}” in time. Which range do you mean?")


def coverage(wording: Wording, earlier: Sequence[str], zone: tzinfo) -> Interval | None:
    """The span of the channels that a request names, or else of the `earlier` ones, or else of each recording."""
    every = wording.recordings.channels
    channels = [channel for match in wording.channel_matches for channel in match.channels if channel.parts]
    channels = channels or [channel for channel in every if channel.name in earlier]
    channels = channels or list({channel.recording: channel for channel in every}.values())
    spans = []
    for channel in channels[:MOST_CHANNELS]:
        with suppress(RecordingError):  # the step that retrieves this channel reports it
            series = Series(channel, zone)
            spans.append((series.extent[0], series.extent[1] + max(1, series.cadence[0])))
    if not spans:
        return None
    return Interval(
        from_micros(min(start for start, _ in spans), zone), from_micros(max(end for _, end in spans), zone)
    )
