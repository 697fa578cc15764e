"""How long, how often and when a condition held, and what share of a whole it made."""

from stepwell.timeseries import units
from stepwell.timeseries.english.figure import EXTREMES, Wanted
from stepwell.timeseries.english.nodes import IT, function_of, is_a_figure, side_of
from stepwell.timeseries.english.said import Misfit, Said, need
from stepwell.timeseries.english.settling import over_periods, settled
from stepwell.timeseries.naming.calendars import sort_of
from stepwell.timeseries.naming.lookup import usual
from stepwell.timeseries.query.formulas import Name, Number, Operation, Text, call, joined, written
from stepwell.timeseries.query.scope import CYCLES

_UNITS = {"second": "s", "minute": "min", "hour": "h"}
_OF_TIME = "periods:second periods:minute periods:hour"


def read_counting(said: Said, figure: Wanted) -> None:
    """Sets the measure of the condition, if the words ask for one. The first noun that fits says what is counted."""
    chosen = figure.of
    _complete_condition(said, figure)
    if said.has("much:far") and len(chosen.conditions) == 1 and not chosen.names_subject:
        _read_distance(said, figure)
    for state in chosen.subjects[:1] if ("distinct",) in figure.measures else ():  # "batches that stayed below 3"
        name = written(settled(said, state))
        chosen.conditions = [over_periods(said, one, name, "", []) for one in chosen.conditions]
    is_most = figure.picks and figure.measures == [(figure.extreme,)]  # "the year with the most days above 25"
    is_most |= bool(figure.per) and figure.measures == [("mean",)] and not figure.tests_measure  # "wet days per year"
    is_most &= any(not one.lead for one in said.all("periods"))
    need(not (figure.is_usual and figure.picks and any(not one.lead for one in said.all("periods"))))
    is_of_values = (figure.measures not in ([], [("total",)]) and not is_most) or chosen.names_subject
    is_unbroken = said.take("unbroken", when=chosen.conditions) or (figure.tests("gap") and not figure.tests("not"))
    has_a_noun = said.has("periods") and not said.is_led_by("on in during for", "periods")
    if said.has("share share_of"):
        _read_share(said, figure)
    elif not chosen.conditions:
        _without_a_condition(said, figure)
    elif said.has("longest") or (figure.extreme and is_unbroken and not chosen.names_subject):
        _read_longest(said, figure)
    elif not (chosen.names_subject or said.has("duration")) and (end := figure.take("first", "last")):
        said.parts += [one._replace(role="edge") for one in said.all("when:start")]
        said.take("time when episodes samples period:day")
        figure.counted, figure.per, figure.picks = f"{end}_time", figure.per * (not figure.picks), False
    elif figure.take("time_between"):
        need(not are_events(said, figure))  # events in a row would count as one episode
        figure.counted, _ = "time_between", (said.take("episodes"), figure.take("mean"))
    elif figure.tests_measure and is_of_values and not figure.per and has_a_noun:  # "days with mean wind above 6"
        _read_periods(said, figure, "count")
    elif said.has(f"duration time {_OF_TIME}"):
        _read_duration(said, figure)
    elif _asks_how_often(said, figure, is_of_values):
        need(not (said.has("when") and figure.measures))  # "when did the total reach 500" needs a running total
        said.parts += [one._replace(role="edge") for one in said.all("when:start") if chosen.calendar]
        is_one_day = said.take("when") and (chosen.is_one_day or [one.end for one in chosen.within] == [None])
        said.take("often episodes count separate samples:one" + " periods:day" * chosen.is_daily)
        figure.counted = "first_time" if is_one_day else "count" if are_events(said, figure) else "episodes"
    elif said.has("periods listed"):
        was_of_values = said.last.subjects and said.before.measure[:1] != ["count"]
        _read_periods(said, figure, "count" * (said.has("count listed") or not (is_of_values or was_of_values)))
    elif said.has("count") and figure.is_amount and chosen.names_subject and not said.has("samples"):
        said.take("count")  # "how many kWh"
    elif said.take("count") or (said.has("samples:any") and not (is_of_values or figure.is_ranked)):
        figure.counted, _ = _counted(said, figure), said.take("often")
    elif figure.is_ranked and said.take("episodes"):  # "rank the episodes by their peak"
        figure.per, figure.picks = ["episode"], True
    elif figure.is_ranked and said.before.measure == ["episodes"] and not (is_of_values or said.has("samples")):
        figure.counted = "episodes"  # "longest first"
    said.take("episodes", when=said.points_back or chosen.lasting or (is_of_values and not figure.counted))
    said.take("separate", when=figure.counted and (chosen.conditions or figure.per))
    said.take("recorded")
    if said.take("edge") and not (chosen.lasting or figure.in_longest):
        _read_edge(said, figure)
    figure.asks_when = bool(said.take("when time", when=said.has("when")))


def _read_edge(said: Said, figure: Wanted) -> None:
    """A start is an instant. What was running when the range began did not start in it."""
    chosen, counted = figure.of, figure.counted
    test = next((one for one in chosen.conditions if function_of(one) in ("on", "off") or side_of(one)), IT)
    names = [one.name for one in said.channels_in([settled(said, test)]) if not one.is_text]
    if counted == "last_time" and (side_of(test) or not names):
        figure.counted, figure.per, figure.measures = "duration", ["episode"], [("last",)]
    elif len(names) == 1 and counted in ("", "episodes", "first_time", "last_time"):
        firsts = [] if side_of(test) else usual(said.scope, names[0], "first", during=tuple(chosen.during))
        was_so = chosen.calendar or any((one > 0) == (function_of(test) == "on") for one in firsts)
        if was_so or counted in ("", "last_time"):
            chosen.conditions = [call("back", one) if one == test else one for one in chosen.conditions]
            figure.counted = counted.replace("episodes", "count")


def _read_distance(said: Said, figure: Wanted) -> None:
    """ "How far below the limit did it get?"."""
    test = settled(said, figure.of.conditions[0])
    if not isinstance(test, Operation) or test.function[0] not in "<>" or figure.extreme == "min":
        raise Misfit
    figure.of.subjects = [call("-", *test.arguments[:: 1 if test.function[0] == ">" else -1])]
    figure.of.names_subject, figure.measures = True, figure.measures or [("max",)]


def _complete_condition(said: Said, figure: Wanted) -> None:
    """How long it must last; and a subject that is timed, as in "how long did it rain", is one."""
    chosen = figure.of
    if said.take("covered"):
        chosen.conditions, chosen.names_subject = [call("not", call("missing", chosen.subjects[0]))], False
        said.add("share")
    if test := said.one("Lasting"):
        need(test[0] in (">", ">=") and (chosen.is_daily or not said.has("periods:day")))
        length = test[1] if units.seconds_in(test[1].unit) else Number(said.seconds_in(test[1], chosen.nodes), "s")
        chosen.lasting = "longer" if test[0] == ">" else "lasting", length
    is_timed = said.has(f"duration time longest often episodes:any when unbroken {_OF_TIME}")
    is_timed |= said.has("periods") and said.has("count share_of") and not said.has("much")
    is_timed |= said.has("share_of") and said.has("period:day") and not chosen.conditions  # "the odds of rain on a day"
    is_a_state = any(one.kind == "state" and not one.is_text for one in said.channels_in(chosen.subjects))
    is_timed &= said.has("unbroken") or {*figure.measures} <= {("total",), ("first",), ("last",)} or is_a_state
    if (is_timed or (is_a_state and said.has("share"))) and chosen.names_subject and len(chosen.subjects) == 1:
        is_how_much = said.has("much unit recorded") or ("total",) in figure.measures
        is_a_verb = getattr(chosen.subjects[0], "implied", "") == "rate"  # "it was producing"
        is_in_episodes = said.has("when") and not figure.measures
        is_in_episodes |= bool(chosen.conditions) and said.has("longest episodes")
        if is_a_state or ((figure.is_amount or is_a_verb) and not (is_how_much or is_in_episodes)):
            chosen.conditions.append(call("on" if is_a_state else "some", chosen.subjects[0]))
            chosen.names_subject = False


def _asks_how_often(said: Said, figure: Wanted, is_of_values: bool) -> bool:
    if said.has("count") and said.has("episodes often"):
        return not said.has("samples:any")
    if said.has("episodes") and not figure.of.names_subject and (figure.picks or figure.is_over_groups):
        return True  # "the day with the most dips"
    is_timed = figure.of.names_condition or (said.before.measure == ["duration"] and not said.before.per)
    return said.has("often") or (said.has("episodes" + " when" * is_timed) and not is_of_values)


def are_events(said: Said, figure: Wanted) -> bool:
    """A log's rows and a signal's steps are events by themselves. Other times are episodes."""
    return figure.tests("diff") or (said.are_of_a_log(figure.of.conditions) and not figure.of.lasting)


def _counted(said: Said, figure: Wanted) -> str:
    """What "how many" counts, where no noun says so."""
    chosen = figure.of
    if said.take("samples:any") and not figure.tests("repeated"):
        return "count"
    if not chosen.names_condition and said.before.measure in (["episodes"], ["duration"]):
        return said.before.measure[0]
    is_of_states = any(one.is_text for one in said.channels_in(chosen.conditions)) and not are_events(said, figure)
    is_of_episodes = said.take("separate") or chosen.lasting or figure.tests("gap", "repeated")
    nouns = [one for one in said.tagged.tags if one[2:4] in (("limit", "beyond"), ("episodes", "any"))]
    is_of_episodes = is_of_episodes or nouns  # "alarms at 55" and "drops below 45" are read as tests
    return "episodes" if is_of_episodes or (is_of_states and not chosen.is_daily) else "count"


def _read_duration(said: Said, figure: Wanted) -> None:
    unit, is_measured = _UNITS.get(said.one(_OF_TIME)), figure.measures not in ([], [("total",)])
    need(unit or not (said.has("count") and said.has("episodes")))  # "how many times, and how long" are two things
    said.take("duration time count episodes samples" + " periods:day" * bool(unit or figure.of.is_daily))
    need(not figure.tests("back"))  # a crossing has no length
    figure.counted, figure.unit, chosen = "duration", unit or figure.unit, figure.of
    need(chosen.conditions or not said.are_of_a_log(map(Name, figure.per)))  # one row has no length
    if figure.per and is_measured and not (figure.picks or figure.is_over_groups):  # "the mean length by month"
        test = joined("and", chosen.conditions or [call("not", call("missing", said.scope.read(figure.per[0])))])
        need(figure.take("mean") and not chosen.lasting)
        chosen.subjects, chosen.conditions = [call("/", call("duration", test), call("episodes", test))], []
        figure.counted = ""
    figure.per += ["episode"] * (not (figure.per or figure.is_set) and (figure.is_ranked or is_measured))


def _without_a_condition(said: Said, figure: Wanted) -> None:
    chosen, rows = figure.of, "samples" + " periods:day" * figure.of.is_daily
    is_listed = said.has("samples:any") and not (figure.measures or figure.top or said.has("shown"))
    is_listed &= bool(figure.per) or not (chosen.names_subject or said.earlier.query)
    if figure.per and not chosen.subjects and said.has("longest often"):  # "the longest batch"
        figure.counted = "episodes" if said.take("often") else "duration"
        figure.measures += [(one,) for one in said.take("longest")]
        said.take("time duration")
    elif figure.per and not chosen.subjects and said.has(f"duration time {_OF_TIME}"):  # "the time in each state"
        _read_duration(said, figure)
    elif figure.is_amount and not said.has("samples periods count:samples"):
        said.take("count")  # "how many kWh"
    elif (said.has("count") or is_listed) and (said.has(f"{rows} count:samples") or not chosen.subjects):
        need(figure.total != "sum" or said.has("samples recorded") or not said.has("periods"))  # perhaps those with any
        figure.counted, _ = "count", said.take(f"count {rows}" + " episodes" * (not chosen.subjects))
    said.take("periods:day", when=chosen.calendar or said.is_led_by("all", "periods"))  # "on weekend days"


def _read_periods(said: Said, figure: Wanted, then: str) -> None:
    """ "How many days had …"; or with no `then`, "on days when …"."""
    chosen, is_listed, period = figure.of, said.has("listed"), said.one("periods listed")
    said.take("count separate samples:one" + " periodic:day" * (period == "day"))
    figure.per = [one for one in figure.per if not (then and one == period)]
    need(period not in (*CYCLES, "shift") and not (then and chosen.names_subject and not figure.is_amount))
    chosen.names_subject &= not then
    if said.take("always", when=chosen.is_daily) or (chosen.is_daily and period == "day"):
        figure.counted = "samples" if is_listed else then
        return
    need(not (then and figure.per) and not figure.tests("gap", "missing"))
    own = figure.measures.pop()[0] if then and figure.measures else figure.of_days
    hours = [one for one in chosen.calendar if period != "day" or sort_of(one) == "hours"]  # "the mean at night"
    how = {"always": bool(said.take("always")), "must": not then}
    chosen.conditions = [over_periods(said, one, period, own, hours, **how) for one in chosen.conditions]
    if then:
        figure.counted, figure.per, figure.then = "count", [period], None if is_listed else then


def _read_longest(said: Said, figure: Wanted) -> None:
    longest, in_days = said.one("longest") or figure.take(*EXTREMES), said.take("periods:day")
    said.take("episodes when duration time count")
    if figure.measures or (figure.of.names_subject and (figure.is_amount or said.points_back)):  # "… during it"
        need(longest == "max" and not (figure.is_ranked or figure.per))
        figure.in_longest = True  # "the mean power during the longest one"
        return
    figure.unit = _UNITS.get(said.one(_OF_TIME)) or ("d" if in_days else figure.unit)
    if figure.per and longest == "max" and not figure.picks:
        figure.counted = "longest"
    else:
        figure.counted, figure.measures = "duration", [(longest,)]
        figure.per, figure.picks = figure.per or ["episode"], True


def _read_share(said: Said, figure: Wanted) -> None:
    """Of the time, of the samples, of the days, or of an amount."""
    chosen = figure.of
    said.take("share share_of count" + " period:day" * (chosen.is_daily or said.is_led_by("the", "period")))
    was_a_total = said.before.measure == [figure.total] and not chosen.is_whole
    if said.has("Calculated") or (chosen.subjects and all(map(is_a_figure, chosen.subjects))):
        figure.unit = "%"
    elif figure.total and (chosen.names_subject or was_a_total) and not said.has("time samples periods"):
        if not (part := [*chosen.conditions, *chosen.calendar]) and chosen.within:
            need(((last := chosen.within[-1]).start or last.end) and len(chosen.during) == 1)
            part, chosen.during = [call("during", Text(last.phrase))], [one.phrase for one in chosen.within[:-1]]
        need(part and len(chosen.subjects) == 1 and (figure.is_amount or was_a_total))
        own = call(figure.total, call("only", chosen.subjects[0], joined("and", part)))
        chosen.subjects = [call("/", own, call(figure.total, *chosen.subjects))]
        chosen.conditions, chosen.calendar, figure.unit = [], [], "%"
        said.take("episodes"), figure.take("total")
    elif chosen.conditions and said.has("periods") and not said.has(_OF_TIME):
        _read_periods(said, figure, "share")
    else:
        need(chosen.conditions or figure.per)
        of_time = said.take(f"time duration often {_OF_TIME}") or figure.tests("missing")
        of_samples = (said.take("samples") or said.before.measure == ["count"]) and not of_time
        of_samples |= bool(figure.per) and not chosen.conditions and said.are_of_a_log(map(Name, figure.per))
        need(of_samples or of_time or not (chosen.conditions and said.are_of_a_log(chosen.conditions)))
        figure.counted, figure.weight = "share", "samples" if of_samples else None
