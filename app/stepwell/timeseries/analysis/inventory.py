"""What there is to ask about."""

import math
from collections.abc import Sequence

from stepwell.capability.page import ListedChannel
from stepwell.results.figures import Figure
from stepwell.results.formatting import show_duration
from stepwell.timeseries.analysis.findings import Findings
from stepwell.timeseries.analysis.matches import channel_list, matches
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.files.doubts import unasked

_MOST_LISTED = 100


def browsed(scope: Scope, search: str) -> Findings:
    """The channels whose name or description has each word; failing that, those that the words describe."""
    if not search:
        return inventory(scope)
    if not (found := _with_words(scope, search)):
        return matches(scope, search)
    listed = inventory(scope, found)
    return listed.model_copy(update={"notes": [note for note in listed.notes if note.label == "more"]})


def _with_words(scope: Scope, search: str) -> list[Channel]:
    words, every = search.casefold().split(), (*scope.recordings.channels, *scope.recordings.texts)
    return [one for one in every if all(word in f"{one.name} {one.description}".casefold() for word in words)]


def listed_channels(scope: Scope, search: str) -> list[ListedChannel]:
    """The first of those that `browsed` finds."""
    from stepwell.timeseries.sources.catalog.recorded import catalog_of  # it needs NumPy

    recordings, listed = scope.recordings, []
    names = [one.name for one in _with_words(scope, search)]
    names += [name for name in recordings.site.calculated if search.casefold() in name.casefold()]
    if not names and recordings.channels:
        names = list(catalog_of(recordings).find(search).names)
    for name in names[:_MOST_LISTED]:
        own = recordings.by_name.get(name) or recordings.site.calculated[name]
        limits = {side: level for side, level in scope.limits_of(name) if math.isfinite(level)}
        listed.append(ListedChannel(name=name, description=own.description, **limits))
    return listed


def inventory(scope: Scope, only: Sequence[Channel] = ()) -> Findings:
    """Each channel with its unit and span, the site's own names, and each file that was not read with the reason."""
    recordings, site = scope.recordings, scope.recordings.site
    recordings.require_channels()
    channels, refused = only or (*recordings.channels, *recordings.texts), list(recordings.refused)
    rows: list[dict[str, object]] = []
    spans: dict[object, tuple[str, str]] = {}
    for channel in channels[:_MOST_LISTED]:
        own = tuple((part.table, part.key) for part in channel.parts)  # a table's columns share their times
        if not own:  # to find an archive's span takes many requests
            spans[own] = "", ""
        elif own not in spans:
            try:
                with unasked("sentinels"), unasked("flags"):
                    series = scope.series(channel)
                    spans[own] = series.coverage, show_duration(series.timing.step / 1e6, in_days=series.is_daily)
            except RecordingError as error:
                spans[own] = "unreadable", ""
                refused.append(str(error))
        about = channel.description or channel.recording
        rows.append(
            {
                "channel": channel.name,
                "unit": "text" if channel.is_text else channel.unit,
                "span": Figure(spans[own][0], text=spans[own][0]),
                "every": spans[own][1],
                "about": about,
            }
        )
    found = channel_list([channel.name for channel in channels], rows)
    if len(steps := {step for _, step in spans.values()}) == 1 and all(steps):
        found.answer += f"; a sample every {steps.pop()}"
    found.note("; ".join(f"{name} = {entry.formula}" for name, entry in site.calculated.items()), "calculated")
    found.note("; ".join(f"{name}: {entry.where}" for name, entry in site.conditions.items()), "conditions")
    found.note("; ".join(f"{n} {start:%H:%M} to {end:%H:%M}" for n, (start, end) in scope.shifts.items()), "shifts")
    found.note("\n".join(refused[:10]), "not read", "warning")
    return found
