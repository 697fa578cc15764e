"""Answers in a model's words. Their figures are checked, and the results that they rest on are shown beneath."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage

from stepwell.context.origin import origin_of
from stepwell.context.plain import json_or_text
from stepwell.documents.instructions import project_instructions
from stepwell.models.prompts.budget import Section, as_line, cut, instructions, render, size, with_project_words
from stepwell.models.prompts.sections import listing
from stepwell.planning.embedded.wording import meaningful
from stepwell.planning.model.planner import UngroundedText
from stepwell.planning.model.prompt import Prompt
from stepwell.planning.proposal import Proposal
from stepwell.results.text import LEAD, AnswerTable, Quotations
from stepwell.turn.answers.results import Results, Summary, labelled, result_of
from stepwell.turn.answers.shortfalls import shortfalls
from stepwell.turn.execution.runtime import TurnRuntime
from stepwell.turn.grounding import (
    GivenFigure,
    Grounding,
    SentenceGate,
    Support,
    figures_in,
    reference_figures,
    row_count,
)

_SHARE_OF_BUDGET = 0.23  # so that a turn's two requests stay within 40 KB
_SHARE_OF_PASSAGES = 0.55
_MOST_REFERENCES = 12
_MOST_STORED_SHOWN = 3
_DRAWN = re.compile("[\\u2580-\\u259f\\u2801-\\u28ff]")  # blocks and Braille dots
_NOT_SHOWN = "The model's answer {fault}, so the results are shown in its place."
_UNSUPPORTED, _NOT_PROSE = "had a figure that no result gave", "was JSON"


async def answer_by_model(runtime: TurnRuntime, results: Results, missing: str) -> str:
    """Raises ModelError or BudgetError. A text with a figure that no result gave gives way to the results."""
    background = await runtime.background()
    plain, results = results, _with_labels(runtime, results)
    grounding = _grounding(runtime, results)
    text = await _written(runtime, results, missing, grounding, background)
    filled = grounding.filled(text)
    if _is_json(text) or filled is None or (support := grounding.support(filled)).unsupported:
        runtime.notice(_NOT_SHOWN.format(fault=_NOT_PROSE if _is_json(text) else _UNSUPPORTED))
        return plain.rendered()
    return _with_sources(runtime, filled, support, results)


def planners_words(runtime: TurnRuntime, text: str, prompt: Prompt, is_question: bool) -> str:
    """What the planning model says to the user, checked against all that it was shown. Raises UngroundedText."""
    request, plain = runtime.progress.request, Results.of(runtime.turn, runtime.contexts)
    results = _with_labels(runtime, plain)
    own = {result.ref for result in (*results.goals, *results.others)}
    earlier = [result_of(runtime.contexts, ref) for ref in prompt.stored if ref not in own]
    capabilities = [runtime.registry.capabilities[name] for name in prompt.shown]
    described = [f"{one.name} {one.description}" for one in capabilities]
    # A question may repeat what the user has just said. An answer that did so would be confirming it.
    asked = figures_in(request if is_question else "", "")
    told = [*({one.name: " ".join([one.description, *one.examples])} for one in capabilities), *prompt.guidance]
    figures = [
        *(f for one in earlier for f in _figures_of(one)),
        *asked,
        *reference_figures(told),
    ]
    names = [str(value) for item in prompt.guidance if isinstance(item, dict) for value in list(item.values())[:1]]
    grounding = _grounding(
        runtime,
        results,
        figures,
        set(meaningful(" ".join([*described, *names]))) or {""},
        [prompt.guidance, [one.entries for one in earlier]],
    )
    support = grounding.support(text)
    if not (support.unsupported or _is_json(text)):
        used = [_from_earlier_turn(runtime, one) for one in earlier if str(one.ref) in support.sources]
        has_results = runtime.progress.continues and not is_question
        shown = _with_sources(runtime, text, support, results if has_results else Results())
        return "\n\n".join(filter(None, [shown, "\n".join(used)]))
    opening = _NOT_SHOWN.format(fault=_UNSUPPORTED if support.unsupported else _NOT_PROSE)
    if runtime.progress.continues:
        instead = Proposal(request, status="answered", text=plain.rendered(), notices=[opening])
    else:
        stored = [_from_earlier_turn(runtime, one) for one in earlier[:_MOST_STORED_SHOWN]]
        ending = stored or ["There are none yet. Ask in another way."]
        instead = Proposal(request, status="needs_input", text="\n".join([opening, *ending]))
    if not support.unsupported:
        raise UngroundedText("`text` must be plain sentences, not JSON.", instead)
    problem = f"No result gives {', '.join(support.unsupported[:5])}."
    raise UngroundedText(f"{problem} Copy figures with their units, leave one out, or plan what finds it.", instead)


def _with_labels(runtime: TurnRuntime, results: Results) -> Results:
    asked = (runtime.progress.request, runtime.state["task_current_task"] or "")
    return replace(results, goals=[labelled(goal, runtime.contexts, asked) for goal in results.goals])


def _grounding(
    runtime: TurnRuntime,
    results: Results,
    more: Iterable[GivenFigure] = (),
    subjects: Collection[str] = (),
    told: Any = None,
) -> Grounding:
    shown, gathered = [*results.goals, *results.others], runtime.run.gathered
    about_the_run = [*results.remarks, shortfalls(runtime.turn), *(result.label for result in shown)]
    provided = [json_or_text(as_line(values)) for values in (gathered.values.values() if gathered else ())]
    provided += [project_instructions(runtime.settings.project), *_notes_of(runtime)]
    figures = [figure for result in shown for figure in _figures_of(result)]
    figures += [
        f for part in (*about_the_run, *provided, *[len(results.goals)] * bool(shown)) for f in figures_in(part, "")
    ]
    grounding = Grounding([*figures, *more], runtime.progress.request, subjects)
    grounding.describe(" ".join(f"{result.ref.type} {result.label}" for result in shown))
    grounding.steps = [str(goal.ref) for goal in results.goals]
    found = [[*_plain_entries(one).values(), *(table.rows for table in one.tables.values())] for one in shown]
    grounding.hold_times_to(as_line(found), as_line([runtime.progress.request, provided, runtime.turn.steps, told]))
    return grounding


def _notes_of(runtime: TurnRuntime) -> Sequence[str]:
    notebook = runtime.services.notebook_of(runtime.asker)
    return notebook.lines(runtime.run.notes or []) if notebook else []


async def _written(
    runtime: TurnRuntime, results: Results, missing: str, grounding: Grounding, background: list[Section]
) -> str:
    model, request = runtime.model, runtime.progress.request
    assert model is not None
    single = [figure for result in results.goals for figure in figures_in(_plain_entries(result), str(result.ref))]
    grounding.referable = single[:_MOST_REFERENCES]
    labels = {str(result.ref): f", {result.label}" for result in results.goals if result.label}
    references = [
        f"{{{number}}} = {as_line(figure.text)} ({as_line(figure.label + labels.get(figure.source, ''))})"
        for number, figure in enumerate(grounding.referable, start=1)
    ]
    found = result_sections(results, numbered=runtime.progress.continuations > 0)
    sections = [
        *found,
        Section("figures", references, weight=3, longest=200),
        listing("remarks", results.remarks, 2),
        listing("what is missing", missing.splitlines(), 2),
        *background,
    ]
    task = runtime.state["task_current_task"]
    meaning = f"\nIn full: {task}" if task and task != request else ""
    data = render(sections, int(runtime.settings.prompt_budget * _SHARE_OF_BUDGET))
    if found[0].shown != list(found[0].lines):
        runtime.notice("The model saw only the start of a long result. STEPWELL_PROMPT_BUDGET sets how much.")
    system = with_project_words(instructions("responder"), project_instructions(runtime.settings.project))
    text = f"{data}\n{passages_for_model(runtime, results)}Request: {request}{meaning}"
    messages = [SystemMessage(system), HumanMessage(text)]
    runtime.run.begin_paragraph()
    gate = SentenceGate(grounding, runtime.run.speak) if runtime.run.listener else None
    return await runtime.client(model).write(messages, gate)


def result_sections(results: Results, *, numbered: bool) -> list[Section]:
    """A model gets as many rows as there is room for, and is told how many there are."""
    steps = {goal.ref: {"step": at} for at, goal in enumerate(results.goals, start=1) if numbered}
    sections = []
    for name, group, weight in (("results", results.goals, 8), ("what they were made from", results.others, 2)):
        entries = [{str(one.ref): steps.get(one.ref, {}) | _plain_entries(one) | _about(one)} for one in group]
        sections.append(listing(name, entries, weight))
        for one in group:
            whose = f"step {steps[one.ref]['step']}" if one.ref in steps else one.ref.type
            sections += [
                Section(f"rows of {whose}", [*map(as_line, table.rows)], weight / 4, longest=1000, total=table.count)
                for table in one.tables.values()
                if not isinstance(table, Quotations)
            ]
    return sections


def passages_for_model(runtime: TurnRuntime, results: Results) -> str:
    """Whole passages, each search's best first, in a budget of their own. One that has no room is left out, not cut."""
    tables = [table for one in (*results.goals, *results.others) for table in one.tables.values()]
    found = [table.rows for table in reversed(tables) if isinstance(table, Quotations)]
    if not (lines := list(dict.fromkeys(as_line(row) for rows in zip_longest(*found) for row in rows if row))):
        return ""
    section = Section("passages of documents", lines, longest=max(map(size, lines)))
    data = render([section], max(int(runtime.settings.prompt_budget * _SHARE_OF_PASSAGES), size(lines[0]) + 100))
    if len(section.shown) < len(lines):
        runtime.notice(
            f"The model saw {len(section.shown)} of {len(lines)} passages. STEPWELL_PROMPT_BUDGET sets that."
        )
    return f"{data}\n{instructions('citing')}\n"


def _about(result: Summary) -> dict[str, Any]:
    counts = {
        name: f"{table.count} passages" if isinstance(table, Quotations) else f"a table of {table.count} rows"
        for name, table in result.tables.items()
    }
    counts = {name: f"{what}, shown below your answer" for name, what in counts.items()}
    drawings = {name: "shown below your answer" for name, value in result.entries.items() if _is_drawing(value)}
    return counts | drawings | ({"for": result.label} if result.label else {})


def _plain_entries(result: Summary) -> dict[str, Any]:
    return {n: one for n, one in result.entries.items() if not (isinstance(one, AnswerTable) or _is_drawing(one))}


def _figures_of(result: Summary) -> Iterator[GivenFigure]:
    source = str(result.ref)
    yield from figures_in(_plain_entries(result), source)
    for name, table in result.tables.items():
        yield row_count(table.rows, table.count, f"{name} {result.ref.key}", source)
        yield from (figure for row in table.rows for figure in figures_in(row, source))


def _with_sources(runtime: TurnRuntime, text: str, support: Support, results: Results) -> str:
    """The text, the results that it took figures from, and the goals' tables and drawings, which it cannot hold."""
    sources, mark = support.sources, support.mark
    if not sources and re.search(r"\d", text) and not support.general:  # a date or a name may be meant as a value
        sources = [str(goal.ref) for goal in results.goals]
    quoted = [result for result in (*results.goals, *results.others) if str(result.ref) in sources]
    remarks = [remark for remark in results.remarks if not remark.endswith("is done.")]
    if support.cited or runtime.progress.continues or runtime.progress.continuations:
        steps = [
            _as_step(number, goal, is_whole=goal in quoted or number in support.cited)
            for number, goal in enumerate(results.goals, start=1)
        ]
        rest = Results(goals=[one for one in quoted if one not in results.goals], remarks=remarks).rendered()
        return "\n\n".join(filter(None, [text, mark, *steps, rest]))
    unquoted = [result for result in results.goals if result not in quoted]
    tables = [replace(result, entries=dict(result.tables)) for result in unquoted if result.tables]
    drawings = [value for result in unquoted for value in result.entries.values() if _is_drawing(value)]
    beneath = Results(goals=[*quoted, *tables], remarks=remarks).rendered()
    return "\n\n".join(filter(None, [text, mark, beneath, *drawings]))


def _as_step(number: int, result: Summary, *, is_whole: bool) -> str:
    """A step that the answer does not rest on shows only its first line and its drawings."""
    if not is_whole and result.lead is not None:
        result = replace(result, entries={n: one for n, one in result.entries.items() if n == LEAD or _is_drawing(one)})
    shown = Results(goals=[result]).rendered()
    return "\n".join(
        filter(None, [f"[{number}]{chr(10) if shown.startswith(('|', 'From ')) else ' '}{shown}", result.closing])
    )


def _from_earlier_turn(runtime: TurnRuntime, result: Summary) -> str:
    ref, origin = result.ref, origin_of(runtime.turn.store, result.ref)
    brief = replace(result, entries=_plain_entries(result))
    lines = [*filter(None, [brief.lead]), *brief.lines(), *(name for name in result.tables if name != LEAD)]
    place = f"turn {origin.turn} ({cut(origin.objective or str(ref), 100)})" if origin else f"`{ref}`"
    return f"From {place}: {cut('; '.join(' '.join(line.split()) for line in lines), 600)}"


def _is_json(text: str) -> bool:
    return isinstance(json_or_text(text.strip().removeprefix("```json").strip("`\n ")), dict | list)


def _is_drawing(value: object) -> bool:
    """A model cannot read one, and garbles it in copying."""
    return isinstance(value, str) and "\n" in value and bool(_DRAWN.search(value))
