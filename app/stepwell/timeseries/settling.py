"""Settle what a question leaves to the data: the measure that it implies, and whether its unit fits."""

from collections.abc import Sequence
from dataclasses import replace

from stepwell.timeseries.findings import Figure
from stepwell.timeseries.measuring import PERIOD_LENGTHS, Selection, measure_name, measure_named
from stepwell.timeseries.problems import Unclear
from stepwell.timeseries.questions import COUNTING, Measure, Question, Threshold
from stepwell.timeseries.recordings import Channel
from stepwell.timeseries.series import Series
from stepwell.timeseries.units import agrees, quantity_of
from stepwell.timeseries.vocabulary import ADDS_UP, MEASURE_CONCEPTS, concepts


def adds_up(channel: Channel) -> bool:
    return not ADDS_UP.isdisjoint(concepts(channel.label))


def with_earlier_measures(question: Question, series: Sequence[Series], earlier: Sequence[Figure]) -> Question:
    """A follow-up, with the measures of the last turn's figures where it means to keep them."""
    again = tuple(dict.fromkeys(measure for figure in earlier if (measure := measure_named(figure.measure))))
    kept = [measure for measure in again if measure.kind in ("mean", "median", "sum", "std")]
    if question.implied and question.follows_on and kept:
        named = {word for figure in earlier for word in concepts(figure.channel)} & MEASURE_CONCEPTS
        names_a_channel = named and question.measures[0].kind not in named  # "the average high", then "and the low?"
        if question.repeated or names_a_channel:
            return replace(question, measures=tuple(kept), implied=False)
        choices = [measure_name(kept[0]), measure_name(question.measures[0])]
        raise Unclear(f"Do you want the {' or the '.join(choices)} of {series[0].channel.name}?", choices)
    goes_on = question.follows_on and (question.period or question.threshold)  # "and per month?", "and above 12?"
    if question.measures or question.outer or not (goes_on or (question.compare and question.keeps_measure)):
        return question
    counts = bool(question.threshold and not question.threshold.channel)
    return replace(question, measures=tuple(m for m in again if (m.kind in COUNTING) == counts))


def settle(question: Question, series: Series, among: Sequence[Series]) -> tuple[Question, Selection]:
    """The question as it applies to one series, with its measures stated. Raises `Unclear` if they cannot be."""
    channel = series.channel
    if question.threshold and not question.threshold.operator:
        raise Unclear(f"Above or below {question.threshold.level:g}? Ask again with one of the two.")
    if question.on_days and series.cadence[0] < 0.95 * PERIOD_LENGTHS["day"]:
        raise Unclear("I can select the samples that meet a condition, but not their whole days. Can you reword it?")
    if question.unit and not recorded_unit(channel):
        raise Unclear(
            f"{channel.name} has no stated unit, so I cannot give it in {question.unit}. Can you ask without it?"
        )
    _check_unit(question.unit, channel)
    if question.own.keys() == {other.channel.name for other in among}:
        question = replace(question, measures=question.own[channel.name])
    elif question.implied and (own := MEASURE_CONCEPTS.intersection(concepts(channel.label))):
        question = replace(question, measures=(Measure(min(own)),))
    if question.period:
        question = _settle_period(question, series)
    question = replace(question, measures=question.measures or _implied(question, series, len(among) > 1))
    threshold, measures = question.threshold, question.measures
    if question.compare and len(among) == len(measures) == 1 and not question.period and not threshold:
        raise Unclear("What shall I compare it with? Ask again with two ranges or two channels.")
    recorded_days = question.of_data and measures == (Measure("days"),)
    if not threshold and not recorded_days and any(measure.kind in ("time", "days", "share") for measure in measures):
        if not adds_up(channel):
            raise Unclear(
                f"Above or below which value of {channel.name}? Ask again with a threshold, such as “above 5”."
            )
        threshold = Threshold(">", 0)  # "on how many days did it rain"
    condition = None
    if threshold and threshold.channel:
        condition = next((s for s in among if s.channel.name == threshold.channel and s.label == series.label), None)
        if not condition:
            raise Unclear(f"Should {threshold.channel} still be {threshold}? Ask again with the whole condition.")
    _check_unit(threshold.unit if threshold else "", (condition or series).channel)
    daily = None
    plain = [measure for measure in measures if measure.kind not in COUNTING]
    if plain and any(measure.kind == "days" or measure.unit == "days" for measure in measures):
        if len(plain) > 1 or condition:
            raise Unclear("I can count days, or measure the samples, but not both at once. Can you reword it?")
        daily, measures = plain[0], tuple(measure for measure in measures if measure.kind in COUNTING)
    if question.period == "day" and not question.outer and any(measure.kind == "days" for measure in measures):
        question = replace(question, period="")  # "on how many days was the daily mean above 5"
    return replace(question, measures=measures, threshold=threshold), Selection(series, threshold, condition, daily)


def _settle_period(question: Question, series: Series) -> Question:
    period, name = question.period, series.channel.name
    step = series.cadence[0]
    if period in PERIOD_LENGTHS and step > 1.2 * PERIOD_LENGTHS[period]:
        raise Unclear(f"{name} has less than one sample per {period}. Can you name a longer period?")
    one_each = period in PERIOD_LENGTHS and step >= 0.95 * PERIOD_LENGTHS[period]
    if question.outer and not question.measures and not question.threshold:
        if one_each or (period in ("minute", "hour", "day") and not question.amount and not question.superlative):
            return replace(question, period="", outer="", measures=(Measure(question.outer),), when=True)
        if adds_up(series.channel) and (question.amount or question.superlative):
            return replace(question, measures=(Measure("sum"),))
        if question.superlative or " of " in period:
            return replace(question, measures=(Measure("mean"),))
        extreme = "highest" if question.outer == "max" else "lowest"
        choices = [f"which {period} had the {extreme} {inner}" for inner in ("mean", "total")]
        raise Unclear(f"By which measure of each {period}?", [*choices, f"when was the {extreme} sample"])
    averaged = {measure.kind for measure in question.measures} == {"mean"}  # "the average rain per day"
    if (question.adjective or averaged) and one_each and not question.outer:
        return replace(question, period="")
    if averaged and question.amount and adds_up(series.channel) and " of " not in period and not question.outer:
        return replace(question, outer="mean", measures=(Measure("sum"),))  # "how much rain a year, on average"
    if question.loosely and len(question.measures) == 1 and not question.threshold:
        measure = measure_name(question.measures[0])
        if adds_up(series.channel) and question.measures[0].kind in ("min", "max", "mean", "median"):
            return replace(question, outer=question.measures[0].kind, measures=(Measure("sum"),))
        if measure not in ("total", "mean"):
            adjective = f"{period}ly".replace("dayly", "daily")
            choices = [f"{measure} of the {adjective} {inner}" for inner in ("means", "totals")]
            raise Unclear(
                f"Which do you mean by the {measure} {adjective} {name}?", [*choices, f"{measure} per {period}"]
            )
    return question


def _implied(question: Question, series: Series, several: bool) -> tuple[Measure, ...]:
    if question.threshold:
        return (Measure("mean" if question.threshold.channel else "time"),)
    if question.amount and adds_up(series.channel):
        return (Measure("sum"),)
    if question.period and adds_up(series.channel):
        raise Unclear(
            f"Which measure per {question.period}?", [f"total per {question.period}", f"mean per {question.period}"]
        )
    if (question.compare and several) or question.period:
        return (Measure("mean"),)
    if question.compare:
        raise Unclear("What shall I compare it with? Ask again with two ranges or two channels.")
    if series.census().samples == 1:
        return (Measure("value"),)
    if adds_up(series.channel):
        return (Measure("sum"),)
    choices = ["mean", "median", "minimum", "maximum", "total", "summary"]
    raise Unclear(f"Which measure of {series.channel.name} do you want?", choices)


def recorded_unit(channel: Channel) -> str:
    """The unit that is stated, or else the one in a name such as `kw` or `flow_gpm`."""
    return channel.unit or next((word for word in concepts(channel.label) if len(word) > 1 and quantity_of(word)), "")


def _check_unit(written: str, channel: Channel) -> None:
    recorded = recorded_unit(channel)
    if written and recorded and not agrees(written, recorded):
        raise Unclear(
            f"{channel.name} is recorded in {recorded}, and I do not convert {written}. Can you ask in {recorded}?"
        )
