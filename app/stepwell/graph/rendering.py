"""Results, failures and approvals as text, with no model."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from stepwell.context.base import shown_summary
from stepwell.context.context_manager import ContextManager
from stepwell.context.origin import Ref, ancestry, refs_in
from stepwell.context.records import Approval
from stepwell.errors import describe
from stepwell.execution.ledger import Ledger

_LEAD = "answer"


def summarise(manager: ContextManager, ref: Ref) -> dict[str, Any]:
    try:
        return shown_summary(manager.get_context(*ref), ref.key)
    except Exception as error:  # noqa: BLE001 - the result is stored, and the turn must still be recorded
        return {"error": f"`{ref}` is stored, but cannot be summarised. {describe(error)}"}


@dataclass(frozen=True)
class Findings:
    said: list[str]
    """What agents and capabilities said in their own words."""
    goals: dict[Ref, dict[str, Any]]
    others: dict[Ref, dict[str, Any]]
    """What was made or used on the way to the goals."""
    silent: list[str]
    """Goals that were reached with nothing to show."""

    @classmethod
    def of(cls, ledger: Ledger, manager: ContextManager) -> "Findings":
        done = [outcome for outcome in ledger.current_outcomes() if outcome.status == "done"]
        said = [text for outcome in sorted(done, key=lambda outcome: outcome.order) for text in outcome.said]
        reached = [o for o in done if o.key in ledger.progress.goal_keys and not o.said and not o.added]
        goals = [ref for outcome in reached for ref in refs_in(outcome.made)]
        # Steps whose goal was missed count too: finished work is shown, not only kept.
        behind = done if len(done) < len(ledger.steps) else reached
        inputs = [ref for outcome in behind for ref in refs_in(outcome.inputs)]
        made = [ref for outcome in behind if not outcome.said for ref in refs_in(outcome.made)]
        used = [ref for ref, _ in ancestry(ledger.store, [*inputs, *made])]
        present = [ref for ref in used if ref not in goals and ref.key in ledger.store.get(ref.type, ())]
        return cls(
            said,
            {ref: summarise(manager, ref) for ref in goals},
            {ref: summarise(manager, ref) for ref in present},
            [outcome.capability for outcome in reached if not outcome.made],
        )

    def rendered(self) -> str:
        """The goals' `answer` entries on the first line, then every other entry that says something new."""
        leads = [_text(summary[_LEAD]) for summary in self.goals.values() if _LEAD in summary]
        lines = ["; ".join(dict.fromkeys(leads))] if leads else []
        seen = set(leads)
        for ref, summary in {**self.goals, **self.others}.items():
            own = [_line(name, value) for name, value in summary.items()]
            # Two goals of one type may share a value, and each must still be shown whole.
            whole = ref in self.goals and _LEAD not in summary
            lines += [line for line in own if whole or line not in seen] or ([] if summary else [f"`{ref}` is stored."])
            seen.update(own)
        return "\n".join([*lines, *(f"`{name}` is done." for name in self.silent)])


def _line(name: str, value: Any) -> str:
    text = _text(value)
    return text if name == _LEAD else f"{name}:\n{text}" if "\n" in text else f"{name}: {text}"


def _text(value: Any) -> str:
    if isinstance(value, list) and value and all(isinstance(item, str) and "," not in item for item in value):
        return ", ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def shortfalls(ledger: Ledger) -> list[str]:
    """A line for each step that did not do its work."""
    lines = []
    for outcome in ledger.current_outcomes():
        name = f"`{outcome.capability}`" + ("" if outcome.key.startswith(outcome.capability) else f" ({outcome.key})")
        if outcome.status == "failed":
            lines.append(f"{name} failed: {outcome.error}")
        elif outcome.status in ("skipped", "rejected"):
            lines.append(f"{name} {'was not run' if outcome.status == 'rejected' else 'was skipped'}. {outcome.error}")
    if lines and (cycle := _handoff_cycle(ledger)):
        lines.append(f"The handoffs went round in a cycle: {' -> '.join(cycle)}.")
    return lines


def _handoff_cycle(ledger: Ledger) -> list[str]:
    handoffs = sorted((o for o in ledger.current_outcomes() if o.added), key=lambda outcome: outcome.order)
    if not any("budget" in (outcome.error or "") for outcome in ledger.current_outcomes()) or not handoffs:
        return []
    path = [outcome.capability for outcome in handoffs] + [handoffs[-1].added[-1]["capability"]]
    starts = [at for at, name in enumerate(path[:-1]) if name == path[-1]]
    return path[starts[-1] :] if starts else []


def approvals_text(approvals: Sequence[Approval]) -> str:
    """The exact values, uncut. JSON keeps a value from passing itself off as another line."""
    lines = []
    for action in approvals:
        if action.capability:
            lines.append(f"`{action.capability}` needs approval (step {action.step}, digest {action.digest}).")
            shown = {"objective": action.objective} if action.objective else {}
            shown |= {f"input {name}": value for name, value in action.inputs.items()}
            shown |= {f"parameter {name}": value for name, value in action.parameters.items()}
            shown |= {"replies": action.replies} if action.replies else {}  # type: ignore[dict-item]
            lines += [f"  {_exact(name)[1:-1]}: {_exact(value)}" for name, value in shown.items()]
        else:
            lines.append(f"The plan needs approval (digest {action.digest}).")
            lines += _plan_lines(action.parameters["steps"])
        lines += [f"  {action.note}"] if action.note else []
    return "\n".join(lines)


def _plan_lines(steps: Iterable[dict[str, Any]]) -> list[str]:
    lines = []
    for number, step in enumerate(steps, start=1):
        extras = [f"{name} {_exact(step[name])}" for name in ("inputs", "parameters") if step[name]]
        lines.append(f"  {number}. {step['context_key']}: {step['capability']} {_exact(step['task_objective'])}")
        lines += [f"     {extra}" for extra in extras]
    return lines


def _exact(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in text)
