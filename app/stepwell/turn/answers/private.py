"""Whether a turn shows a private note in a way that none of its steps has told of."""

import json

from stepwell.context.privacy import marked_private
from stepwell.context.records import TurnRecord
from stepwell.context.store import PRIVATE, Changes, combine
from stepwell.documents.notes import NotesCapability
from stepwell.language.words import terms
from stepwell.turn.answers.results import Results
from stepwell.turn.execution.runtime import TurnRuntime

_RECENT_MARKS = 8
_PLAN = "(plan)"


def marks_of_plan(runtime: TurnRuntime) -> Changes:
    """Until it ends, a turn that is to keep or change a note counts as private. Its request has the note's words."""
    planned = (runtime.registry.capabilities.get(step["capability"], object) for step in runtime.turn.steps)
    notes = [runtime.progress.request] * any(issubclass(one, NotesCapability) for one in planned)
    return marked_private(runtime.progress.number, _PLAN, runtime.asker, notes, was_asked=True)


def private_marks(runtime: TurnRuntime, record: TurnRecord) -> Changes:
    """For a turn that has ended. They take the place of `marks_of_plan`."""
    key = f"{record.number} {_PLAN}"
    withdrawn: Changes = {PRIVATE: {key: None}} if key in runtime.turn.store.get(PRIVATE, ()) else {}
    return combine(withdrawn, _marks_at_the_end(runtime, record))


def _marks_at_the_end(runtime: TurnRuntime, record: TurnRecord) -> Changes:
    """A request about a note that failed or was asked back about has the note's words all the same."""
    unfinished = [result.capability for result in record.results if result.status != "done"]
    unfinished += [record.question.subject] if record.question else []
    if any(issubclass(runtime.registry.capabilities.get(name, object), NotesCapability) for name in unfinished):
        return marked_private(record.number, "", runtime.asker, [record.request], was_asked=True)
    return _for_models_words(runtime, record) if record.usage.model_calls else {}


def _for_models_words(runtime: TurnRuntime, record: TurnRecord) -> Changes:
    """They may pass on a note that the model knew, if they have a word of it that neither request nor result has."""
    owner = runtime.asker
    marks = list(runtime.turn.store.get(PRIVATE, {}).values())[-_RECENT_MARKS:]
    earlier = [note for mark in marks if mark["owner"] == owner.identity for note in mark["notes"]]
    if not (known := list(dict.fromkeys([*(n.text for n in runtime.run.notes or () if not n.shared), *earlier]))):
        return {}
    plain = set(terms(f"{record.request} {Results.of(runtime.turn, runtime.contexts).rendered()}"))
    values = [[step.get("task_objective"), *step.get("parameters", {}).values()] for step in record.steps]
    planned = set(terms(json.dumps(values, ensure_ascii=False))) - plain
    written = planned | set(terms(record.response)) - plain
    notes = [note for note in known if not written.isdisjoint(terms(note))]
    is_in_plan = any(not planned.isdisjoint(terms(note)) for note in notes)
    return marked_private(record.number, "", owner, notes, was_asked=is_in_plan)
