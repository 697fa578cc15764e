"""Drops the words that only pad a request, and settles those that have two senses."""

import re
from dataclasses import replace

from stepwell.timeseries import units
from stepwell.timeseries.english.asides import HEADS
from stepwell.timeseries.english.draft import Draft, Rules
from stepwell.timeseries.english.selecting import leaves_out_what_is_before
from stepwell.timeseries.english.tags import Built, Tag, made

_OPENS_A_FOLLOW_UP = ("and", "but", "or", "so", "ok", "okay")
_EXTREMES = ("measure:max", "measure:min")
_padding, _senses = Rules(), Rules()


def tidy(draft: Draft) -> None:
    _mark_the_present(draft)
    opening = draft.tags[0].before[:1]
    draft.goes_on = draft.has("again") or any(word in _OPENS_A_FOLLOW_UP for word in opening)
    draft.narrows = "but" in opening or any(tag.word in ("only", "just", "also") for tag in draft.all("again"))
    draft.narrows |= draft.says("at the same time|simultaneously")
    draft.widens = draft.has("include") or any(tag.word in ("too", "also", "as well") for tag in draft.all("again"))
    draft.goes_on |= draft.has("include") and not draft.has(*HEADS)
    _padding(draft)
    _senses(draft)
    draft.has_than = any(tag.after("than") for tag in draft.tags)
    _prefer_exact_measures(draft)


def _mark_the_present(draft: Draft) -> None:
    """ "Now the flow" goes on to another channel, but "the flow now" is a time."""
    for tag in draft.all("again"):
        is_present = draft.says("is|are|what's") or draft.has("compare")
        if tag.word == "now" and draft.previous(tag).kind == "channel" and is_present:
            draft.put(tag, tag.to("present"))


def _is_a_purpose(draft: Draft, daily: Tag | None, what: Tag) -> bool:
    """ "For my weekly report"."""
    return (daily or what).right_after("for", "a", "my") and (daily or what).after("for", "into")


def _is_replaced(draft: Draft, measure: Tag) -> bool:
    return draft.says(f"(?:rather than|instead of) (?:the )?{re.escape(measure.text)}")


def _only_counts_what_is_there(draft: Draft, count: Tag) -> bool:
    """ "Compare the two", "all four years"."""
    is_all = count.before[-1:] == ("all",) and draft.next(count).fits("period", "calendar")
    is_the = count.word in ("two", "three") and count.before[-1:] == ("the",)
    return is_all or (is_the and not draft.has(*_EXTREMES, "longest"))


_padding.drop("again")
_padding.drop(
    "compare:difference", lambda draft, word: word.word == "different" and draft.previous(word).kind == "count"
)
_padding.drop("measure", lambda draft, word: draft.goes_on and word.word in ("statistics", "stats"))
_padding.drop("periodic? purpose|task", _is_a_purpose)
_padding.drop("purpose")
_padding.drop("share", lambda draft, word: word.word == "relative" and draft.count("share") > 1)
_padding.drop("not:any", lambda draft, no: draft.place(no) == 0 and draft.next(no).after(",", "i", "i mean"))
_padding.drop("not:leave_out quality:gap,missing")  # a gap has no samples to leave out
_padding.drop("part_of_day:morning", lambda draft, _: re.match(r"morning[.,!]", draft.text, re.IGNORECASE))
_padding.drop("task:line", lambda draft, word: word.word == "draw" and draft.previous(word).kind == "channel")
_padding.drop("measure", _is_replaced)
_padding.drop("number", _only_counts_what_is_there)
_padding.drop("limit:any", lambda draft, word: word.word == "limit" and draft.next(word).word in ("it", "this", "that"))
_padding.drop(
    "start", lambda draft, _: draft.has("when") or (draft.has("longest") and not draft.has("calendar", "count"))
)


@_senses.on("time|period|calendar time|calendar")
def _all_but(draft: Draft, whole: Tag, part: Tag) -> Built:
    is_it = "but" in part.before and set(part.before) <= {"but", "the", "for", "on"} and not draft.narrows
    return [whole, Tag("not", "leave_out", "but"), part.led_by()] if is_it else None


@_senses.on("period not:leave_out")
def _all_days_except(draft: Draft, noun: Tag, word: Tag) -> Built:
    """ "On every day except" groups nothing, although "for every day except" does."""
    is_all = noun.right_after("all", "any") or (noun.right_after("every") and noun.after("on", "across", "in"))
    return word if is_all and not draft.has("count") else None


@_senses.on("calendar|time")
def _weekends_off(draft: Draft, days: Tag) -> Built:
    is_it = draft.says(rf"{re.escape(days.text)} (?:out|off)(?! of)")
    return [days, Tag("not", "leave_out", "out", (), days.clause)] if is_it else None


@_senses.on("not:leave_out")
def _sundays_aside(draft: Draft, word: Tag) -> Built:
    """The word is put before the list of days that it follows."""
    first, following = draft.previous(word), draft.next(word)
    if not first.fits("calendar", "time") or not leaves_out_what_is_before(draft, word):
        return None
    while first.after("and", "or", "/") and draft.previous(first).fits("calendar", "time"):
        first = draft.previous(first)
    draft.put(following, following.led_by(",", *(one for one in following.before if one not in ("and", "or"))))
    draft.drop(word)
    draft.put(first, word.led_by(*first.before), first.led_by())
    return None


@_senses.on("share period")
def _share_of_the_month(draft: Draft, share: Tag, noun: Tag) -> Built:
    return share if noun.before == ("of", "the") and not noun.is_plural else None


@_senses.on("channel measure:max,min")
def _at_the_moment_of(draft: Draft, name: Tag, extreme: Tag) -> Built:
    """ "At the moment the power peaked" is "when the power peaked"."""
    is_it = name.after("at") and name.after("moment", "time", "point")
    return [name.led_by("when"), extreme] if is_it else None


@_senses.on("channel")
def _verb_in_a_name(draft: Draft, name: Tag) -> Built:
    """In "the return flow" and "the mean set temperature", the word is no verb, and may mean another channel."""
    *others, word = name.before or ("",)
    is_inside = others[-1:] == ["the"] or (not others and draft.previous(name).kind == "measure")
    is_a_verb = word in draft.names.lexicon.tables["filler"]["verbs"] and not re.search(
        r"(ed|ing)$|^(is|was|of)$", word
    )
    return [Tag("unknown", None, word, tuple(others), name.clause), name.led_by()] if is_inside and is_a_verb else None


@_senses.on("pointer calendar")
def _that_weekend(draft: Draft, that: Tag, days: Tag) -> Built:
    return [] if that.word == "that" and not days.before and not days.is_plural else None


@_senses.on("period|episodes:one time")
def _noun_before_a_time(draft: Draft, noun: Tag, time: Tag) -> Built:
    """ "On the day 3 May", "for the period 3 to 7 May"."""
    if noun.right_after("in", "on", "for", "during", "over") and not time.before and _is_its_unit(noun, time):
        return time.led_by(*noun.before)
    return None


@_senses.on("time period")
def _noun_after_a_time(draft: Draft, time: Tag, noun: Tag) -> Built:
    return time if not noun.before and _is_its_unit(noun, time) else None


def _is_its_unit(noun: Tag, time: Tag) -> bool:
    return noun.kind == "episodes" or bool(time.value.first and time.value.first.unit == noun.value)


@_senses.on("measure:max,min time")
def _more_high_than(draft: Draft, word: Tag, time: Tag) -> Built:
    return [word.to("comparative", ">" if word.value == "max" else "<"), time] if time.after("than") else None


@_senses.on("period")
def _a_days_value(draft: Draft, word: Tag) -> Built:
    return word.to("periodic") if word.text.endswith("'s") else None


@_senses.on("measure:max operator:- periodic? measure:min")
def _max_minus_min(draft: Draft, high: Tag, _: Tag, daily: Tag | None, low: Tag) -> Built:
    return made("measure", "spread", high, low) if _is_of_one_channel(draft, high) else None


@_senses.on("compare:difference|measure:spread|quality:gap measure:max channel? measure:min channel?")
def _between_max_and_min(draft: Draft, word: Tag, high: Tag, one: Tag | None, low: Tag, other: Tag | None) -> Built:
    if high.after("between") and _is_of_one_channel(draft, high):
        return [made("measure", "spread", word, low), other or one]
    return None


def _is_of_one_channel(draft: Draft, high: Tag) -> bool:
    """ "The high minus the low" may be of two."""
    channels = {tag.value.channels for tag in draft.all("channel")}
    return high.word == "highest" or (len(channels) < 2 and not high.word.startswith("high"))


@_senses.on("sign:<=")
def _at_most_with_no_level(draft: Draft, sign: Tag) -> Built:
    is_it = sign.word == "at most" and not draft.next(sign).fits("number", "length")
    return sign.to("measure", "max") if is_it else None


@_senses.on("measure:last")
def _how_long_did_it_last(draft: Draft, verb: Tag) -> Built:
    """What lasts is an episode, so "on average" is over those."""
    if not draft.has("duration") or verb.word != "last" or verb.after("the", "its", "their"):
        return None
    return verb.to("episodes", "any") if draft.has("measure:mean", "measure:median") else []


@_senses.on("measure:min step? channel|length? move|step|quality:gap")
def _the_worst_drop(draft: Draft, word: Tag, *rest: Tag | None) -> Built:
    """The worst of something that is bad in itself is its largest."""
    return [word.to("measure", "max"), *rest] if word.word in ("worst", "deepest") else None


@_senses.on("count episodes time")
def _so_many_times_another(draft: Draft, count: Tag, times: Tag, other: Tag) -> Built:
    """ "May's flow was how many times April's"."""
    follows_one = any(tag.kind == "time" for tag in draft.tags[: draft.place(count)])
    is_it = follows_one and times.word == "times" and set(other.before) <= {"the", "of"} and not draft.has("sign")
    return [times.to("compare", "ratio"), other] if is_it else None


@_senses.on("time|calendar comparative:< measure? channel? time|calendar")
def _one_less_another(draft: Draft, one: Tag, word: Tag, *rest: Tag | None) -> Built:
    is_it = word.word == "less" and not word.before and not any(tag and tag.after("than") for tag in rest)
    return [one, word.to("operator", "-"), *rest] if is_it else None


@_senses.on("measure:max|longest number? unbroken? samples")
def _time_between_samples(draft: Draft, head: Tag, two: Tag | None, run: Tag | None, noun: Tag) -> Built:
    """ "The longest time between two readings" is a gap."""
    is_it = (two or run or noun).before[-2:] in (("time", "between"), ("interval", "between"))
    return [head, Tag("quality", "gap", "gap")] if is_it and head.value == "max" else None


@_senses.on("time")
def _each_of_the_months(draft: Draft, time: Tag) -> Built:
    is_it = time.value.kind == "all" and time.after("each", "by")
    return time.to("period", time.value.unit).led_by("each") if is_it else None


@_senses.on("calendar:weekday time?")
def _per_weekday(draft: Draft, word: Tag, days: Tag | None) -> Built:
    """ "Per weekday (Monday to Sunday)"."""
    if word.is_plural or not word.right_after("per", "by", "which", *["each"] * (not days or "sunday" in days.word)):
        return None
    return [word.to("period", "day_of_week"), None if days and "sunday" in days.word else days]


@_senses.on("move:drop|not channel|calendar? filter|limit:any|end")
def _drop_the_filter(draft: Draft, verb: Tag, which: Tag | None, noun: Tag) -> Built:
    if noun.kind == "end":
        return [Tag("unfilter", which, ""), noun] if which and draft.says("condition") else None
    return Tag("unfilter", which, "") if noun.kind == "filter" or (which and draft.place(verb) == 0) else None


@_senses.on("channel|period:day,hour")
def _at_any_level(draft: Draft, noun: Tag) -> Built:
    """ "For any wind" and "all days" take away the last limit on that."""
    if not noun.right_after("any", "all") or len(draft.tags) > 2:
        return None
    if noun.kind == "period":
        return Tag("unfilter", noun.to("calendar"), "") if draft.last.calendar else None
    is_tested = set(noun.value.channels) & set(draft.channels_in(draft.last.conditions))
    return Tag("unfilter", noun, "") if is_tested else None


@_senses.on("measure:max,min adjective")
def _least_windy(draft: Draft, word: Tag, adjective: Tag) -> Built:
    """It is read as "calmest" is."""
    if word.word not in ("most", "least") or adjective.before:
        return None
    side = "max" if (word.value == "max") == (adjective.value.leaning == "max") else "min"
    name = replace(adjective, kind="channel", value=replace(adjective.value, leaning=side), text="")
    return [made("measure", side, word, adjective), name]


@_senses.on("move period")
def _broken_down_by(draft: Draft, words: Tag, noun: Tag) -> Built:
    return noun.led_by("by") if words.word in ("down by", "up by") and not noun.before else None


@_senses.on("measure:max,min channel? calendar")
def _the_windiest_sunday(draft: Draft, rank: Tag, name: Tag | None, days: Tag) -> Built:
    """It ranks days, and not samples."""
    is_an_adjective = (name and not name.text) or (not name and rank.word in ("best", "worst"))
    if not is_an_adjective or days.before or not str(days.value).endswith("day"):
        return None
    return [rank, name, Tag("period", "day", "day", (), days.clause), days]


@_senses.on("move:drop")
def _drop_as_an_order(draft: Draft, verb: Tag) -> Built:
    """ "Drop the short ones"; but "the drop in flow"."""
    is_first = draft.place(verb) == 0 or verb.is_joined
    is_a_noun = verb.after("the", "a", "any") or draft.next(verb).after("in", "of") or draft.next(verb).kind == "sign"
    return verb.to("not", "leave_out") if verb.word == "drop" and is_first and not is_a_noun else None


@_senses.on("limit:beyond")
def _alarms_of_all_channels(draft: Draft, word: Tag) -> Built:
    """With no channel and no measure, "the alarms in June" are those that a report lists."""
    is_bare = all(tag is word or tag.fits("time", "end") for tag in draft.tags) and not draft.earlier.query
    return word.to("task", "report") if is_bare else None


@_senses.on("count unit|channel|amount|yield")
def _how_many_kwh(draft: Draft, word: Tag, unit: Tag) -> Built:
    is_a_unit = not unit.before and (unit.kind == "unit" or units.symbol_of(unit.text))
    return [word.to("much"), unit] if is_a_unit and draft.next(unit).kind != "samples" else None


def _prefer_exact_measures(draft: Draft) -> None:
    """In "a typical value, the median" the first word gives way. A day's "range" is one number, and not two."""
    vague = [tag for tag in draft.all("measure") if tag.word in draft.names.lexicon.tables["vague"]["any"]]
    if any(tag not in vague and not tag.fits(*_EXTREMES) for tag in draft.all("measure", "percentile")):
        draft.drop(*(tag for tag in vague if not (draft.has("periodic") and tag.value in ("spread", "min max"))))
    for tag in draft.all("measure:min max"):
        if tag.word == "range" and (draft.previous(tag, "channel").fits("measure", "periodic") or draft.has("period")):
            draft.put(tag, tag.to("measure", "spread"))
