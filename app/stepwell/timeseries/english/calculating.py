"""Constructions that make a formula of subjects: arithmetic, rolling means and changes between samples."""

from collections.abc import Callable
from functools import partial

from stepwell.timeseries.english.draft import Draft, Rules
from stepwell.timeseries.english.tags import UNNAMED, Built, Subject, Tag, made
from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.query.formulas import Node, Number, call, parse, written

_OPERANDS = ("subject", "number")
_ROLLED = "measure:mean,sum,total,min,max,std"
_functions, _pairs, _windows, _steps = Rules(), Rules(), Rules(), Rules()


def read_formulas(draft: Draft) -> None:
    _functions(draft)
    _read_arithmetic(draft)
    _pairs(draft)
    _windows(draft)
    for tag in draft.all("window"):
        _transform(draft, tag, partial(_rolled, draft, *tag.value))
    _steps(draft)
    _read_change(draft)


# Arithmetic


def _applied(word: Tag, subject: Tag) -> Tag:
    name, *power = word.value.split()
    node = call(name, subject.value.node, *(Number(float(one)) for one in power))
    return made("subject", Subject(node), subject, word)


@_functions.on("subject function")
def _squared(draft: Draft, subject: Tag, word: Tag) -> Built:
    return _applied(word, subject) if word.word.endswith("ed") else None


@_functions.on("function subject")
def _square_of(draft: Draft, word: Tag, subject: Tag) -> Built:
    return _applied(word, subject).led_by(*word.before)


def _read_arithmetic(draft: Draft) -> None:
    """Operands and the operators between them are written out, and read as any formula is."""
    at = 0
    while at < len(draft.tags):
        run, text = [first := draft.tags[at]], ""
        if first.kind in _OPERANDS:
            text = "(" * first.before[-3:].count("(") + _written(first)
            while step := _next_operand(draft.tags[at + len(run) : at + len(run) + 2]):
                run, text = run + step[0], text + step[1]
        if len(run) > 1 and any(tag.kind == "subject" for tag in run):
            opened = text.count("(") - text.count(")")
            try:
                node = parse("(" * -opened + text + ")" * opened)
                draft.tags[at : at + len(run)] = [made("subject", Subject(node), *run)]
            except QueryError as error:
                draft.doubt(str(error))
        at += 1


def _written(tag: Tag) -> str:
    return f"({written(tag.value if tag.kind == 'number' else tag.value.node)})"


def _marks(tag: Tag) -> str:
    return "".join(word for word in tag.before if word in "()-/")


def _next_operand(tags: list[Tag]) -> tuple[list[Tag], str] | None:
    """The tags of an operator and its operand, and both as a formula has them. `-` and `/` have no tag."""
    if not tags:
        return None
    word, operand = tags[0], tags[-1]
    if word.kind in _OPERANDS and _marks(word).strip("()") in ("-", "/") and len(_marks(word)) == len(word.before):
        return [word], _marks(word) + _written(word)
    if operand is word or operand.kind not in _OPERANDS or operand.is_joined or word.is_joined:
        return None
    worded = {"times": "*", "over": "/" * (operand.kind == "subject"), "less": "-" * (not operand.after("than"))}
    is_bare = not word.before and operand.before in ((), ("(",), ("the",))  # not so in "when it was over the limit"
    sign = word.value if word.kind == "operator" else worded.get(word.word) if is_bare else None
    return (tags, _marks(word).strip("-") + sign + _marks(operand).strip("-") + _written(operand)) if sign else None


@_pairs.on("compare:difference,ratio|quality:gap|measure:spread periodic:day? subject subject")
def _difference_between(draft: Draft, word: Tag, daily: Tag | None, one: Tag, other: Tag) -> Built:
    is_a_pair = other.after("and", "to", "-", "/") and (word.kind == "compare" or (daily or one).after("between"))
    if not is_a_pair or "integral" in (one.value.implied, other.value.implied):
        return None
    node = call("/" if word.value == "ratio" else "-", one.value.node, other.value.node)
    return made("subject", Subject(node, implied="mean"), word, one, other)


@_pairs.on("subject subject compare:ratio,difference")
def _a_to_b_ratio(draft: Draft, one: Tag, other: Tag, word: Tag) -> Built:
    return None if word.before else _difference_between(draft, word.led_by(*one.before), None, one, other)


@_pairs.on("subject subject")
def _per_unit_of(draft: Draft, one: Tag, other: Tag) -> Built:
    quotient = Subject(call("/", one.value.node, other.value.node))
    return made("subject", quotient, one, other) if other.after("per") and other.after("unit") else None


def _transform(draft: Draft, words: Tag, change: Callable[[Node], Node]) -> None:
    """Apply a function to the subject that stands nearest to its words. With none, it is for the request's own."""
    before = draft.previous(
        words, "time", "samples", "measure", "sign", "loose_sign", "number", "pointer", "unit", "episodes", "period"
    )
    after = draft.next(words, "time", "samples", "measure")
    follows = after.kind == "subject" and not after.after("when", "while", "where")
    is_attached = draft.previous(words) is before and not words.is_joined
    # The result takes the earlier of the two places, where a measure or a comparison looks for it.
    if before.kind == "subject" and (is_attached or not follows):
        draft.put(before, before.to("subject", Subject(change(before.value.node))))
        draft.drop(words)
    elif follows:
        draft.put(words, after.to("subject", Subject(change(after.value.node))).led_by(*words.before))
        draft.drop(after)
    else:
        draft.put(words, words.to("subject", Subject(change(UNNAMED))))


# Rolling windows


def _window(first: Tag, length: Tag, measure: Tag | None) -> Tag:
    """`first` is the one of its tags that stands first."""
    return first.to("window", (length.value, measure.value if measure else ""))


def _rolled(draft: Draft, length: Number, measure: str, node: Node) -> Node:
    adds_up = any(map(draft.names.adds_up, draft.channels_in([node])))
    return call(f"rolling_{measure.replace('total', 'sum') or ('sum' if adds_up else 'mean')}", node, length)


@_windows.on("length measure:mean")
def _running_mean(draft: Draft, length: Tag, mean: Tag) -> Built:
    return _window(length, length, mean) if mean.after("running") else None


@_windows.on(f"rolling length {_ROLLED}?")
@_windows.on(f"length rolling {_ROLLED}?")
def _rolling(draft: Draft, first: Tag, second: Tag, measure: Tag | None) -> Built:
    return _window(first, first if first.kind == "length" else second, measure)


@_windows.on(f"rolling {_ROLLED} subject? loose_sign? length episodes:one?")
def _rolling_over(
    draft: Draft, word: Tag, measure: Tag, subject: Tag | None, over: Tag | None, length: Tag, noun: Tag | None
) -> Built:
    return [_window(word, length, measure), subject]


@_windows.on(f"window subject {_ROLLED}")
def _measure_after_the_subject(draft: Draft, window: Tag, subject: Tag, measure: Tag) -> Built:
    length, has_measure = window.value
    return None if has_measure or measure.before else [window.to("window", (length, measure.value)), subject]


@_windows.on(f"measure:max,min subject? length subject? {_ROLLED}|episodes|unbroken")
def _extreme_window(draft: Draft, extreme: Tag, one: Tag | None, length: Tag, other: Tag | None, noun: Tag) -> Built:
    """ "The highest 3-day total", "the wettest 7-day stretch"."""
    if set(length.before) - {"-"} or noun.is_joined or draft.has("move", "step"):
        return None
    return [extreme, one, _window(length, length, noun if noun.kind == "measure" else None), other]


@_windows.on("loose_sign? length unbroken? episodes:one?")
def _over_any(draft: Draft, over: Tag | None, length: Tag, run: Tag | None, noun: Tag | None) -> Built:
    is_it = (over or length).after("any") or (length.after("any") and not draft.has("move", "step"))
    return _window(over or length, length, None) if is_it else None


# Changes between samples


@_steps.on("move sign|loose_sign|against_zero")
def _drops_below(draft: Draft, verb: Tag, sign: Tag) -> Built:
    """The verb says nothing here, as it does in "drops by more than 5"."""
    is_by = sign.after("by", "of") or sign.word.startswith(("more", "greater", "larger", "bigger", "at least"))
    sign = sign.to("sign", "<") if verb.value == "drop" and sign.fits("loose_sign:>") and sign.word != "over" else sign
    return None if is_by else [sign.led_by(*verb.before, *sign.before)]


@_steps.on("move number")
def _drops_to(draft: Draft, verb: Tag, level: Tag) -> Built:
    return [verb.to("sign", "<=" if verb.value == "drop" else ">="), level] if level.before == ("to",) else None


@_steps.on("episodes")
def _drops_of(draft: Draft, noun: Tag) -> Built:
    """ "Drops of more than 5"."""
    is_a_change = draft.has("step", "unbroken") or any(tag.after("by", "of") for tag in draft.all("sign"))
    return [noun.to("move", "drop"), noun.led_by()] if is_a_change and noun.word in ("drops", "dips") else None


@_steps.on("pointer:one samples|period? step|place:next")
def _from_one_to_the_next(draft: Draft, one: Tag, noun: Tag | None, step: Tag) -> Built:
    if step.kind == "place":  # "between one reading and the next"
        return step.to("step", "any").led_by() if one.after("between") and noun and noun.kind == "samples" else None
    return step.led_by()


@_steps.on("number? unbroken length? samples|period")
def _between_consecutive(draft: Draft, two: Tag | None, word: Tag, length: Tag | None, noun: Tag) -> Built:
    return word.to("step", "any") if (two or word).after("between") else None


@_steps.on("pointer:one? length? samples|step")
def _in_a_single_step(draft: Draft, one: Tag | None, length: Tag | None, noun: Tag) -> Built:
    is_it = draft.has("move") and (one or (length or noun).after("single"))
    return noun.to("step", "any").led_by() if is_it else None


def _read_change(draft: Draft) -> None:
    """ "The largest drop from one reading to the next", "a rise of 5 within an hour"."""
    steps = draft.all("step")
    moves = draft.all("move", "compare:difference") if steps else draft.all("move")
    lengths = _lengths_of_a_change(draft, moves, steps) if moves or steps else {}
    is_extreme = any(draft.previous(tag, "subject", "length").value in ("max", "min") for tag in moves)
    if not (steps or lengths or is_extreme):
        return
    marker, way = (moves or steps)[0], next((t.value for t in moves + steps if t.value in ("rise", "drop")), "")
    is_unsure = not (steps or lengths) or (not moves and marker.value == "day")
    draft.doubt(f"I take “{marker.text}” to be the change from one sample to the next.", when=is_unsure)
    draft.drop(*(tag for tag in (*moves, *steps, *lengths) if tag is not marker))
    for word in draft.all("against_zero"):  # "the largest negative jump"
        way = "" if way == "rise" and marker.kind == "step" else way
        if not way and draft.next(word, "subject") is marker:
            way = "drop" if word.value == "<" else "rise"
            draft.drop(word)
    way = "" if draft.take("function:abs") else way
    _transform(draft, marker, partial(_changed, draft, way, next(iter(lengths.values()), None)))
    draft.rewrite("subject number", _by_so_much)


def _lengths_of_a_change(draft: Draft, moves: list[Tag], steps: list[Tag]) -> dict[Tag, Number]:
    """ "Within an hour", "the hourly rise", "day to day"."""
    found = {t: t.value for t in draft.all("length") if draft.previous(t).kind != "sign" and not t.after("for")}
    for tag in draft.all("periodic:hour", "periodic:day"):
        if moves and draft.next(tag, "subject") is moves[0]:
            found[tag] = Number(1, tag.value[0])
    return found | {tag: Number(1, "d") for tag in steps if tag.value == "day"}


def _changed(draft: Draft, way: str, length: Number | None, node: Node) -> Node:
    is_one_step = not length or draft.is_one_step(length, [node])
    change = call("-", node, call("shift", node, length)) if length and not is_one_step else call("diff", node)
    return change if way == "rise" else call("neg" if way == "drop" else "abs", change)


def _by_so_much(change: Tag, level: Tag) -> Built:
    return [change, level.to("sign", ">="), level] if level.right_after("by", "of") else None
