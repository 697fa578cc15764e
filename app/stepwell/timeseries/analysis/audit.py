"""What is wrong with each channel's data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from stepwell.results.figures import Figure, Level, Table
from stepwell.results.formatting import plural, show_number
from stepwell.results.result import Finding, Remark
from stepwell.timeseries.analysis.findings import Findings, dated, described, listed
from stepwell.timeseries.analysis.limits import beyond_limits, chosen_channels
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.query.formulas import Name, call, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.result import QueryResult
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.files.doubts import AmbiguousFile, unasked
from stepwell.timeseries.sources.meters import Meter
from stepwell.timeseries.sources.sentinels import likely_sentinels

STUCK_FOR = 12
"""So many equal samples are worth a place in the first line. Zeros, states and counters never are."""
_MOST_IN_A_LINE = 12
_MOST_NAMED = 4


def audit(scope: Scope, names: Sequence[str], during: Sequence[str]) -> Findings:
    rows, faults = list[dict[str, Any]](), dict[str, list[Finding]]()
    notes = list(scope.recordings.refused[:10])
    channels = [channel for channel in chosen_channels(scope, names) if channel.is_recorded]
    for channel in channels:
        try:
            with unasked("sentinels"):  # they are what it looks for
                row, found, remarks = _audited(scope, channel, list(during))
        except AmbiguousFile:
            raise
        except RecordingError as error:
            row, found, remarks = (
                {"channel": channel.name},
                [Finding(channel.name, "no data", level="warning")],
                [str(error)],
            )
        rows.append(row)
        notes += remarks
        for fault in found:
            faults.setdefault(fault.text, []).append(fault)

    def named(own: list[Finding]) -> str:
        return "every channel" if 1 < len(own) == len(channels) else listed([one.subject for one in own], _MOST_NAMED)

    parts = [f"{fault} in {named(own)}" for fault, own in faults.items()]
    said = "; ".join(parts[:_MOST_IN_A_LINE]) + "; and more in the table" * (len(parts) > _MOST_IN_A_LINE)
    faulty = {one.subject for own in faults.values() for one in own}
    events = [one for own, part in zip(faults.values(), parts, strict=True) for one in _together(own, part)]
    return Findings(
        title="audit",
        answer=f"audit: {said or 'no fault found'}",
        headline=f"Faults in {len(faulty)} of {plural(len(channels), 'channel')}" if faulty else "No fault found",
        level="" if faulty else "fine",
        range="; ".join(during) or "the whole recording",
        events=sorted(events, key=lambda event: event.level != "alarm")[:_MOST_IN_A_LINE],
        tables=[Table.of("channels", rows)],
        notes=list(map(Remark, list(dict.fromkeys(notes))[:12])),
        about=described(scope, (channel.name for channel in channels)),
    )


def _together(faults: list[Finding], text: str) -> list[Finding]:
    """One event for a fault that several channels have. A few that have it at different times keep their own."""
    first, *others = faults
    if any((one.start, one.end) != (first.start, first.end) for one in others):
        return faults if len(faults) <= _MOST_NAMED else [Finding("", text, level=first.level)]
    return [replace(first, subject="", text=text) if others else first]


def _audited(scope: Scope, channel: Channel, during: list[str]) -> tuple[dict[str, Any], list[Finding], list[str]]:
    name, found = channel.name, list[Finding]()

    def longest(where: str) -> QueryResult:
        return answer(Query(measure=["episodes"], where=where, during=during, top=1), scope)

    def counted(result: QueryResult, noun: str, level: Level = "warning") -> Figure:
        """If there is just one, its event has its times."""
        if count := int(result.value or 0):
            edges = [dated(edge, result.in_days) for one in result.episodes[:1] for edge in (one.start, one.end)]
            start, end = edges if count == 1 and edges else (None, None)
            found.append(Finding(name, plural(count, noun), start, end, level))
        return Figure(count, level=level if count else "")

    gaps, stuck, repeated = (longest(written(call(test, Name(name)))) for test in ("gap", "stuck", "repeated"))
    row: dict[str, Any] = {"channel": name, "samples": gaps.samples[name], "missing": gaps.missing[name]}
    row |= {"limit breaches": None, "gaps": counted(gaps, "gap"), "longest gap": None, "longest stuck": None}
    for gap in gaps.episodes[:1]:
        length = dated(timedelta(hours=gap.hours), gaps.in_days)
        row["longest gap"] = replace(length, text=f"{length} from {dated(gap.start, gaps.in_days)}")
    for run in stuck.episodes[:1] if channel.kind != "state" else ():
        start, end = (dated(edge, gaps.in_days) for edge in (run.start, run.end))
        text = f"{run.samples} samples at {show_number(run.peak or 0)} from {start}"
        row["longest stuck"] = Figure(run.samples, "samples", text=text)
        if run.samples >= STUCK_FOR and run.peak and channel.kind != "counter":
            found.append(Finding(name, f"stuck for {run.samples} samples", start, end, "warning"))
    row["repeated times"] = counted(repeated, "repeated time")
    series = scope.series(channel, scope.ranges(during, [channel])[0])
    sentinels = likely_sentinels(series.sql) if channel.kind != "state" else []
    breaks = (
        Counter(one.what for one in Meter(series, *series.bounds).breaks_within) if channel.kind == "counter" else {}
    )
    texts = [plural(count, what) for what, count in breaks.items()]
    texts += [f"likely sentinel {show_number(value)}" for value, _ in sentinels]
    found += [Finding(name, text, level="warning") for text in texts]
    row["likely sentinels"] = ", ".join(f"{show_number(value)} ({plural(count, 'time')})" for value, count in sentinels)
    test = beyond_limits(scope, channel)
    row["limit breaches"] = counted(longest(test), "limit breach", "alarm") if test else Figure(None, text="no limits")
    return row, found, [note for note in gaps.notes if "repeats an earlier time" not in note]
