"""What one check means: an alert's next state, its history and its news. Nothing here reads or writes."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from stepwell.results.formatting import show_duration
from stepwell.unattended.records import Alert, Occurrence, Trouble
from stepwell.unattended.watching import Excursion, Sighting


@dataclass(frozen=True)
class News:
    headline: str
    text: str
    level: Literal["success", "warning", "failure"]
    episode: Occurrence | None = None
    """One that has fired."""
    about: str = ""
    """The same in the news that something has begun and in the news that it has ended."""


class Judgement:
    """It changes `alert` in place. `known` is what its history has open, and all since the start of the sighting."""

    def __init__(self, alert: Alert, known: list[Occurrence], time: datetime) -> None:
        self.alert, self._time = alert, time
        self.news: list[News] = []
        self.changed: list[Occurrence] = []
        self.dropped: list[Occurrence] = []
        self._episodes = [one for one in known if one.kind == "episode"]
        self._trouble = next((one for one in known if one.kind in ("no_data", "failing") and not one.end), None)
        self._pending: Excursion | None = None

    def of_failure(self, cause: str) -> None:
        self._set_state(self._note_trouble("failing", self._time, f"It cannot be checked. {cause}"))

    def of_sighting(self, seen: Sighting) -> None:
        alert = self.alert
        self._follow(seen, self._time - self._heard("", seen.newest) if seen.holds else timedelta())
        alert.newest, overdue, stale = seen.newest, list[tuple[datetime, str]](), ""
        for one in seen.sampled:
            # Silence is timed by when samples came, and not by their own times, so a logger that lags is heard.
            heard, wait = self._heard(one.channel, one.newest), alert.no_data_after or one.longest_wait
            text = f"There is no data: {one.channel} has had no sample since {alert.shown(one.newest)}."
            overdue += [(heard + wait, text)] * (self._time > heard + wait)
            stale = text if one.channel not in alert.heard and self._time > one.newest + wait else stale
        overdue += [(self._time, f"There is no data: {seen.absent}")] * bool(seen.absent)
        if overdue:
            self._set_state(self._note_trouble("no_data", *min(overdue)))
            return
        self._end_trouble()
        self._set_state("")
        if stale and alert.state == "ok":  # it was so when the alert was made
            alert.state, alert.detail = "no_data", stale

    def _heard(self, channel: str, newest: datetime) -> datetime:
        """When its newest sample was first found."""
        known, time = self.alert.heard.get(channel, (self.alert.origin, self.alert.created))
        if newest > known or (newest < known and channel in self.alert.heard):
            self.alert.heard[channel] = newest, (time := self._time if newest > known else time)
        return time

    def _follow(self, seen: Sighting, held: timedelta) -> None:
        """Each known episode goes on as the excursion that it overlaps. Those that are left are new."""
        left = {(one.member, one.start, at): one for at, one in enumerate(seen.excursions)}
        by_start = {key[:2]: key for key in left}
        for known in sorted(self._episodes, key=lambda one: (one.end is None, one.start), reverse=True):
            last = max(known.start, self.alert.newest or known.start, seen.since)
            key = by_start.get((known.member, known.start))
            key = key if key in left else next((at for at, one in left.items() if _overlaps(known, last, one)), None)
            if key:
                self._update(known, left.pop(key), seen)
            elif not known.end:  # its samples are gone
                self._update(known, Excursion(known.start, last), seen)
            elif any(_overlaps(known, last, one) for one in seen.excursions):  # late samples have joined it to the next
                self.dropped.append(known)
        for one in (one for one in left.values() if one.end > self.alert.origin):
            if one.end - one.start + held * one.is_open >= self.alert.pending:
                known = self._entry("episode", one.start, one.extreme)
                known.end, known.size, known.member = None if one.is_open else one.end, one.size, one.member
                self._episodes.append(known)
                self._fire(known)
            elif one.is_open:
                self._pending = one

    def _update(self, known: Occurrence, found: Excursion, seen: Sighting) -> None:
        before, is_whole = known.model_copy(), found.start > seen.since
        known.start, known.end = min(known.start, found.start), None if found.is_open else found.end
        if found.size is not None and (known.size is None or found.size > known.size or (is_whole and before.end)):
            known.size, known.text = found.size, found.extreme
        if known != before:
            self.changed.append(known)
        if known.end and not before.end:
            span = self._span(known) if known.end > known.start else "is not so in the samples that have come since"
            text = f"It has ended: {known.member or self.alert.meaning}, {span}."
            self.news.append(News("ended", text, "success", about=known.id))
        elif before.end and not known.end:
            self._fire(known)

    def _fire(self, episode: Occurrence) -> None:
        meaning = episode.member or self.alert.meaning
        text = f"{meaning}, {self._span(episode)}.{'' if episode.end else ' It is still going on.'}"
        self.news.append(News(meaning, text, "failure", episode, "" if episode.end else episode.id))

    def _span(self, episode: Occurrence) -> str:
        start, end = self.alert.shown(episode.start), episode.end
        start += " or before" * (episode.start == self.alert.origin)
        length = show_duration((end - episode.start).total_seconds()) if end else ""
        when = f"from {start} to {self.alert.shown(end)} ({length})" if end else f"since {start}"
        return ", ".join(filter(None, [when, episode.text]))

    def _entry(self, kind: Literal["episode"] | Trouble, start: datetime, text: str) -> Occurrence:
        self.changed.append(
            Occurrence(id=secrets.token_hex(8), source=self.alert.id, kind=kind, start=start, text=text)
        )
        return self.changed[-1]

    def _note_trouble(self, kind: Trouble, since: datetime, text: str) -> str:
        alert = self.alert
        alert.troubled = alert.troubled or since
        if alert.told != kind and self._time - alert.troubled >= alert.pending:
            self._close_trouble()
            self._entry(kind, self._time if alert.told else alert.troubled, text)
            headline = "no data" if kind == "no_data" else "cannot be checked"
            self.news.append(News(headline, text, "warning", about="" if alert.told else "trouble"))
            alert.told = kind
        return text

    def _close_trouble(self) -> None:
        if self._trouble:
            self.changed.append(self._trouble.model_copy(update={"end": self._time}))

    def _end_trouble(self) -> None:
        self._close_trouble()
        if self.alert.told:
            self.news.insert(
                0, News("has data again", "The data is back, and is being checked.", "success", about="trouble")
            )
        self.alert.told = self.alert.troubled = None

    def _set_state(self, trouble: str) -> None:
        alert, firing = self.alert, sorted((one for one in self._episodes if not one.end), key=lambda one: one.start)
        if alert.told:
            alert.state, alert.detail = alert.told, trouble
        elif firing:
            more = f", and {len(firing) - 1} more" * (len(firing) > 1)
            alert.state, alert.detail = (
                "firing",
                f"{firing[0].member or 'Firing'} {self._span(firing[0])}{more}. {trouble}".strip(),
            )
        elif self._pending:
            alert.state, alert.detail = "pending", f"It has held since {alert.shown(self._pending.start)}."
        else:
            alert.state, alert.detail = "pending" if trouble else "ok", trouble


def _overlaps(known: Occurrence, last: datetime, found: Excursion) -> bool:
    """An open episode is known to have gone on until `last`."""
    starts_in_time = found.start < known.end if known.end else found.start <= last
    return known.member == found.member and known.start < found.end and starts_in_time
