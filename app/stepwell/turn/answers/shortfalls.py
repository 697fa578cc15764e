"""What a turn did not do, and why."""

from stepwell.turn.execution.closing import INTERRUPTED
from stepwell.turn.execution.running_turn import RunningTurn

_VERBS = {"failed": "failed:", "skipped": "was skipped.", "rejected": "was not run.", "partial": "ran in part."}


def shortfalls(turn: RunningTurn) -> str:
    """A line for each step that did not do its work."""
    lines = []
    for outcome in turn.current_outcomes():
        name = f"`{outcome.capability}`" + ("" if outcome.key.startswith(outcome.capability) else f" ({outcome.key})")
        if outcome.status in _VERBS:
            verb = "did not run for every element." if outcome.elements is not None else _VERBS[outcome.status]
            lines.append(f"{name} {'was cut off.' if outcome.error == INTERRUPTED else verb} {outcome.error}")
    if lines and (cycle := _handoff_cycle(turn)):
        lines.append(f"The handoffs went round in a cycle: {' -> '.join(cycle)}.")
    return "\n".join(lines)


def _handoff_cycle(turn: RunningTurn) -> list[str]:
    handoffs = sorted((o for o in turn.current_outcomes() if o.added), key=lambda outcome: outcome.order)
    if not any("budget" in (outcome.error or "") for outcome in turn.current_outcomes()) or not handoffs:
        return []
    path = [outcome.capability for outcome in handoffs] + [handoffs[-1].added[-1]["capability"]]
    starts = [at for at, name in enumerate(path[:-1]) if name == path[-1]]
    return path[starts[-1] :] if starts else []
