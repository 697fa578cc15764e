"""What a turn's steps gave, and how it is shown with no model."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from stepwell.capability.registry.tool_result import ToolResult
from stepwell.context.base import CapabilityContext
from stepwell.context.context_manager import ContextManager
from stepwell.context.origin import Ref, ancestry, origin_of, refs_in
from stepwell.context.plain import for_display
from stepwell.context.rows import is_rows, is_stored, members, row_keys
from stepwell.context.store import PASSAGES
from stepwell.errors import describe
from stepwell.language.words import spell_out
from stepwell.models.prompts.budget import cut
from stepwell.planning.compiler.parameters import as_assignments
from stepwell.results.text import CLOSING, LEAD, MOST_SHOWN, AnswerTable, Quotations, as_lines, as_table, as_text
from stepwell.turn.execution.loops import element_values
from stepwell.turn.execution.progress import Outcome
from stepwell.turn.execution.running_turn import RunningTurn

_UNCOUNTABLE = re.findall(
    r"\w+",
    """access advice availability capacity data equipment evidence feedback hardware health help history info
    information inventory knowledge maintenance metadata news performance power progress research software space
    staff stock storage telemetry traffic uptime usage weather work""",
)


def summarise(manager: ContextManager, ref: Ref) -> dict[str, Any]:
    try:
        return manager.shown_summary(ref)
    except Exception as error:  # noqa: BLE001 - the result is stored, and the turn must still be recorded
        return {"error": f"`{ref}` is stored, but cannot be summarised. {describe(error)}"}


@dataclass(frozen=True)
class Summary:
    """One context, or one list of rows, as it is shown. An entry's value is JSON or a Table."""

    ref: Ref
    entries: dict[str, Any]
    label: str = ""
    """What tells it from others of its kind in the same answer."""
    closing: str = ""

    @classmethod
    def of(cls, ref: Ref, summary: dict[str, Any]) -> "Summary":
        entries = {name: as_table(value) or value for name, value in summary.items()}
        closing = entries.pop(CLOSING) if isinstance(entries.get(CLOSING), str) and LEAD in entries else ""
        return cls(ref, entries, closing=str(closing))

    @property
    def lead(self) -> str | None:
        if LEAD not in self.entries or isinstance(self.entries[LEAD], AnswerTable):
            return None
        return as_text(self.entries[LEAD]) + (f" ({self.label})" if self.label else "")

    @property
    def tables(self) -> dict[str, AnswerTable]:
        return {name: value for name, value in self.entries.items() if isinstance(value, AnswerTable)}

    def lines(self) -> list[str]:
        """Without the lead. The label is said once: beside a single entry, or above several."""
        label = self.label if self.lead is None else ""
        shown = {name: value for name, value in self.entries.items() if name != LEAD or self.lead is None}
        if label and len(shown) > 1:
            return [f"For {label}:", *(as_lines(name, value) for name, value in shown.items())]
        return [
            as_lines(f"{name} ({label})" if label and name != LEAD else name, value) for name, value in shown.items()
        ]


def result_of(manager: ContextManager, ref: Ref, turn: RunningTurn | None = None) -> Summary:
    store = manager.get_raw_data()
    if not is_rows(store, ref):
        return Summary.of(ref, whole_summary(manager, ref))
    rows, origin = members(store, [ref]), origin_of(store, ref)
    if ref.type == PASSAGES:
        passages = Quotations([summarise(manager, row) for row in rows], len(rows))
        return Summary(ref, {LEAD: passages if rows else "The documents have nothing on that."})
    noun = "result" if ref.type == ToolResult.CONTEXT_TYPE else spell_out(ref.type).casefold()
    noun += " result" if noun.rpartition(" ")[2] in _UNCOUNTABLE else ""
    asked = f" ({as_assignments(origin.parameters)})" if origin and origin.parameters else ""
    if not rows:
        return Summary(ref, {LEAD: f"No {_plural(noun)}{asked}."})
    elements = turn.elements_of(ref.key) if turn else []
    values = {row: element_values(turn, e) for e in elements if turn for row in members(store, refs_in(e.made))}
    table = AnswerTable([values.get(row, {}) | as_row(summarise(manager, row)) for row in rows[:MOST_SHOWN]], len(rows))
    return Summary(ref, {f"{len(rows):,} {noun if len(rows) == 1 else _plural(noun)}{asked}": table})


def as_row(summary: dict[str, Any]) -> dict[str, Any]:
    summary.pop(CLOSING, None)
    return dict(summary[LEAD]) if list(summary) == [LEAD] and isinstance(summary[LEAD], dict) else summary


def _plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("ss", "us", "x", "ch", "sh")) else noun if noun.endswith("s") else f"{noun}s"


def whole_summary(manager: ContextManager, ref: Ref) -> dict[str, Any]:
    """The summary. The default one cuts a long list of records short, and a table has room for them."""
    summary = summarise(manager, ref)
    context = None if "error" in summary else manager.get_context(*ref)
    if isinstance(context, ToolResult):
        return summary | ({LEAD: context.value} if as_table(context.value) else {})
    if context is None or type(context).get_summary is not CapabilityContext.get_summary:
        return summary
    lists = {name for name in summary if isinstance(getattr(context, name, None), list)}
    whole = for_display(context.model_dump(include=lists)) if lists else {}
    return summary | {name: rows for name, rows in whole.items() if as_table(rows)}


@dataclass(frozen=True)
class Results:
    said: list[str] = field(default_factory=list)
    """What agents and capabilities said in their own words."""
    goals: list[Summary] = field(default_factory=list)
    others: list[Summary] = field(default_factory=list)
    """What was made or used on the way to the goals."""
    remarks: list[str] = field(default_factory=list)
    """About goals that were reached with nothing to show, and about the elements of loops."""
    idle: list[str] = field(default_factory=list)
    """About loops over an empty list. They come last, since the empty list is the news."""

    @classmethod
    def of(cls, turn: RunningTurn, manager: ContextManager) -> "Results":
        ended = [o for o in turn.current_outcomes() if o.status == "done" or o.elements is not None]
        said = [text for outcome in sorted(ended, key=lambda outcome: outcome.order) for text in outcome.said]
        reached = [o for o in ended if o.key in turn.progress.goal_keys and not o.said and not o.added]
        goals = [ref for outcome in reached for ref in _shown_refs(turn, outcome)]
        # Steps whose goal was missed count too: finished work is shown, not only kept.
        behind = ended if len(ended) < len(turn.steps) else reached + [o for o in ended if o.elements is not None]
        empty = {ref for o in ended for ref in refs_in(o.made) if ref not in _shown_refs(turn, o)}
        used = _sources(turn, behind)
        others = [ref for ref in used if ref not in goals and ref not in empty and is_stored(turn.store, ref)]
        # A long list that the user has seen in an earlier turn is not shown again.
        others = [ref for ref in others if ref.key in turn.outcomes or not row_keys(turn.store, ref)]
        idle = [f"`{o.capability}` had nothing to run on." for o in ended if o.elements == []]
        remarks = [remark for o in ended if (remark := _remark(turn, o, is_goal=o in reached))]
        shown = _told_apart([result_of(manager, ref, turn) for ref in goals], manager)
        return cls(said, shown, [result_of(manager, ref, turn) for ref in others], remarks, idle)

    @property
    def has_reached_a_goal(self) -> bool:
        return bool(self.goals or self.remarks)

    @property
    def closing(self) -> str:
        return "\n".join(dict.fromkeys(result.closing for result in self.goals if result.closing))

    @property
    def speak_for_themselves(self) -> bool:
        """A result that ends with the command to repeat it is a whole answer, which no model should reword."""
        return bool(self.goals) and all(result.closing for result in self.goals)

    def goals_only(self) -> "Results":
        return replace(self, others=[])

    def rendered(self) -> str:
        """The goals' `answer` entries on the first line, then every other entry that says something new."""
        leads = list(dict.fromkeys(result.lead for result in self.goals if result.lead is not None))
        lines = ["; ".join(leads)] if leads else []
        seen = set(leads)

        def new_lines(result: Summary, *, whole: bool) -> list[str]:
            own = [*filter(None, [result.lead]), *result.lines()]
            found = [line for line in own if whole or line not in seen]
            seen.update(own)
            return found if result.entries else [f"`{result.ref}` is stored."]

        # Two goals of one type may share a value, and each must still be shown whole.
        lines += [line for goal in self.goals for line in new_lines(goal, whole=goal.lead is None)]
        lines += self.remarks
        lines += [line for other in self.others for line in new_lines(other, whole=False)]
        return "\n".join([*lines, *self.idle]).strip("\n")


def _shown_refs(turn: RunningTurn, outcome: Outcome) -> list[Ref]:
    """A loop that ran nothing is explained by a remark. "No results" would pass for something that it found."""
    ran = outcome.elements is None or any(element.status == "done" for element in turn.elements_of(outcome.key))
    return refs_in(outcome.made) if ran else []


def _sources(turn: RunningTurn, outcomes: Sequence[Outcome]) -> list[Ref]:
    """What some steps took, read and made, and what that came from in turn."""
    pending = list(outcomes)
    for outcome in pending:
        makers = (turn.outcomes.get(ref.key) for ref in refs_in([*outcome.inputs, *outcome.read]))
        pending += [maker for maker in makers if maker and maker.read and maker not in pending]
    taken = [ref for outcome in pending for ref in refs_in([*outcome.inputs, *outcome.read])]
    made = [ref for outcome in outcomes if not outcome.said for ref in refs_in(outcome.made)]
    return [ref for ref, _ in ancestry(turn.store, [*taken, *made])]


def _remark(turn: RunningTurn, outcome: Outcome, *, is_goal: bool) -> str | None:
    name = f"`{outcome.capability}`"
    if outcome.elements is None:
        return f"{name} is done." if is_goal and not outcome.made else None
    elements = turn.elements_of(outcome.key)
    done, unmet = [e for e in elements if e.status == "done"], sum(element.unmet for element in elements)
    sentences = []
    if unmet:
        condition = turn.steps[turn.position(outcome.key)].get("when")
        sentences.append(f"{name} was skipped for {unmet:,} of {len(elements):,}, where `{condition}` is false.")
    if done and not outcome.made and not outcome.said:
        table = AnswerTable([element_values(turn, e) or {"step": e.key} for e in done[:MOST_SHOWN]], len(done))
        sentences.append(f"{name} is done for {len(done):,}:\n\n{table}\n")
    return "\n".join(sentences) or None


def _told_apart(results: list[Summary], manager: ContextManager) -> list[Summary]:
    """Results that read the same but for their numbers each get what sets them apart."""
    forms = [(r.ref.type, re.sub(r"[-\d.,]+", "", r.lead or "") if r.lead else tuple(r.entries)) for r in results]
    alike = [result for result, form in zip(results, forms, strict=True) if forms.count(form) > 1]
    traits = [traits_of(manager, result.ref) for result in alike]
    shared = {trait for found in traits[:1] for trait in found if all(trait in other for other in traits)}
    return [labelled(result, manager, shared) if result in alike else result for result in results]


def labelled(result: Summary, manager: ContextManager, leaving_out: Collection[str] = ()) -> Summary:
    """The result with what it was made for, as far as its own words do not say that."""
    text = " ".join([as_text(result.entries.get(LEAD, "")) if result.lead else "", *result.entries]).casefold()
    traits = [trait for trait in traits_of(manager, result.ref) if trait not in leaving_out]
    unsaid = [trait for trait in traits if not _is_said(trait.casefold(), text)]
    return replace(result, label="" if result.closing else cut(", ".join(unsaid), 160))


def _is_said(words: str, text: str) -> bool:
    return words in text and bool(re.search(rf"(?<![\w.]){re.escape(words)}(?!\w)", text))  # slow to compile


def traits_of(manager: ContextManager, ref: Ref) -> list[str]:
    """What a context was made for: its step's parameters or, with none, those of what it came from."""
    traits: list[str] = []
    for _, origin in ancestry(manager.get_raw_data(), [ref]):
        if origin and origin.parameters:
            traits += [as_assignments({name: value}) for name, value in origin.parameters.items()]
        elif origin and origin.objective and not origin.inputs:
            traits.append(origin.objective)
    return list(dict.fromkeys(traits))
