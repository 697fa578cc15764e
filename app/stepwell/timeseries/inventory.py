"""What there is to ask about."""

from datetime import tzinfo

from stepwell.timeseries.findings import MOST_ROWS, Findings, table
from stepwell.timeseries.numerals import plural
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.recordings import Recordings
from stepwell.timeseries.series import Series
from stepwell.timeseries.zones import show_duration


def inventory(recordings: Recordings, zone: tzinfo) -> Findings:
    """Each channel with its unit and span, and each file that was not read with the reason."""
    recordings.require_channels()
    channels, refused = recordings.channels, list(recordings.refused)
    rows, spans = [], dict[object, tuple[str, str]]()
    for channel in channels[:MOST_ROWS]:
        rows_of = tuple((part.table.scanned, part.key) for part in channel.parts)  # a table's columns share their times
        if rows_of not in spans:
            try:
                series = Series(channel, zone)
                spans[rows_of] = series.coverage, show_duration(series.cadence[0])
            except RecordingError as error:
                spans[rows_of] = "unreadable", ""
                refused.append(str(error))
        rows.append([channel.name, channel.unit or "-", *spans[rows_of], channel.description or channel.recording])
    more = f"\nand {len(channels) - len(rows)} more" if len(channels) > len(rows) else ""
    names = ", ".join(channel.name for channel in channels[:12]) + (", ..." if len(channels) > 12 else "")
    details = {"channels": table([["channel", "unit", "span", "every", "about"], *rows], numeric=False) + more}
    if recordings.texts:
        details["columns without numbers"] = ", ".join(list(dict.fromkeys(recordings.texts))[:12])
    if refused:
        details["not read"] = "\n".join(refused[:10])
    return Findings([f"{plural(len(channels), 'channel')}: {names}"], details)
