"""What the next shift must know besides the data: the alerts, and what waits for approval."""

from datetime import datetime, tzinfo

from stepwell.results.figures import Figure, Level
from stepwell.results.formatting import plural
from stepwell.results.result import Finding, Result
from stepwell.storage.access import list_threads
from stepwell.storage.thread_list import WAITING
from stepwell.turn.graph.driver import Driver
from stepwell.unattended import tables
from stepwell.unattended.alerts import Alerts, remarks_on
from stepwell.unattended.records import Occurrence

_WORDS = {"episode": "fired", "no_data": "had no data", "failing": "could not be checked"}
_MOST_LISTED = 50


async def handover(driver: Driver, start: datetime, end: datetime, zone: tzinfo) -> Result:
    """The alerts' episodes and outages in a range; and as of now, the alerts that need someone, and the approvals."""

    def local(time: datetime | None) -> Figure | None:
        return Figure(time.astimezone(zone).replace(microsecond=0)) if time else None

    roster, result = Alerts(driver), Result()
    alerts = {one.id: one for one in await roster.list()}
    test = "kind IN ('episode', 'no_data', 'failing') AND began < ? AND (ended IS NULL OR ended > ?)"
    ends = tables.stamp(end), tables.stamp(start)
    past = await driver.database.run(lambda transaction: tables.entries(transaction, Occurrence, test, *ends))
    past = [one for one in reversed(past) if one.source in alerts]
    for one in past[-_MOST_LISTED:]:
        text = ", ".join(filter(None, [_WORDS[one.kind], one.member, one.text]))
        level: Level = "alarm" if one.kind == "episode" else "warning"
        result.events.append(Finding(f"Alert {alerts[one.source].name}", text, local(one.start), local(one.end), level))
    result.note(f"Of {len(past):,} events of alerts, the last {_MOST_LISTED} are listed." * (len(past) > _MOST_LISTED))
    result.note("" if past else "None fired in that time." if alerts else "None is set up.", "alerts")
    open_now = [one for one in alerts.values() if one.is_bad or one.silenced or one.state == "stopped"]
    for alert in open_now:
        text = f"The alert {alert.name} is now {alert.state.replace('no_data', 'without data')}. {remarks_on(alert)}"
        result.note(text.strip(), "now", "alarm" if alert.state == "firing" else "warning")
    result.note((await roster.upkeep()).warning if alerts else "", "now", "warning")
    waiting = await driver.database.run(lambda tx: list_threads(tx, driver.user, None, 0, "", WAITING))
    for info in waiting:
        what = ", ".join(dict.fromkeys(one.capability or "a plan" for one in await driver.pending(info.id)))
        result.note(f"Waiting for approval: {what}, asked by {info.owner or 'someone'} in {info.id}.", "now", "warning")
    result.note("" if waiting else f"Nothing waits that {driver.user.name} may see.", "approvals")
    counts = {"alert event": len(past), "open alert": len(open_now), "waiting approval": len(waiting)}
    result.headline = ", ".join(plural(count, noun) for noun, count in counts.items() if count)
    return result
