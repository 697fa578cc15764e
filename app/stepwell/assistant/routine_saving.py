"""Makes a routine's file from the plans of a thread's turns."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import tomli_w

from stepwell.capability.registry import Registry
from stepwell.context.expressions.references import Reference, plan_expression, split_reference, with_names_replaced
from stepwell.context.origin import Ref, as_inputs, refs_in
from stepwell.context.plain import for_display, from_plain
from stepwell.context.records import TurnRecord, thread_head
from stepwell.errors import ConfigurationError, did_you_mean
from stepwell.planning.compiler.parameters import parameter_names
from stepwell.planning.embedded.wording import changes_world
from stepwell.settings import Settings
from stepwell.storage.context_log import changes_by_turn
from stepwell.storage.database import Transaction
from stepwell.storage.thread_list import demand_thread

Document = dict[str, Any]
_FIELD_ORDER = "context_key capability task_objective for_each when after not_before inputs parameters bind".split()  # noqa: SIM905


@dataclass(frozen=True)
class DraftTurn:
    number: int
    request: str
    is_replaced: bool
    """Later turns have run all its steps again, with other values."""


@dataclass(frozen=True)
class DraftParameter:
    name: str
    """As `save` takes it."""
    capability: str
    parameter: str
    value: Any


@dataclass(frozen=True)
class RoutineDraft:
    turns: list[DraftTurn]
    parameters: list[DraftParameter]
    problem: str = ""
    """Why the chosen turns cannot be saved."""


@dataclass(frozen=True)
class _Ran:
    """A step of one of the thread's turns."""

    turn: int
    step: dict[str, Any]


def other_data(transaction: Transaction, thread: str, settings: Settings) -> dict[int, Path]:
    """The file or folder of each turn that was not about the settings' own data."""
    count = demand_thread(transaction, thread).turns
    heads = {
        n: thread_head(stored) for n, (_, stored) in changes_by_turn(transaction, thread, count + 1, count).items()
    }
    named = {n: head.attached or head.data for n, head in heads.items() if head.attached or head.data}
    return {n: data for n, path in named.items() if (data := settings.upload_here(path) or Path(path)) != settings.data}


def routine_draft(records: Sequence[TurnRecord], chosen: Collection[int] | None, registry: Registry) -> RoutineDraft:
    kept = {number for number, _ in _latest_steps(records, None)}
    turns = [DraftTurn(one.number, one.request, one.number not in kept) for one in records if _can_be_saved(one)]
    try:
        steps = _Collector(records, chosen, registry).steps
    except ConfigurationError as error:
        return RoutineDraft(turns, [], str(error))
    parameters = []
    for name in dict.fromkeys(name for step in steps for name in (*step["parameters"], *step.get("bind", ()))):
        takers = [one for one in steps if name in open_to_change(one, registry) and _default_of(one, name)]
        differ = any(_default_of(one, name) != _default_of(takers[0], name) for one in takers)
        for step in takers if differ else takers[:1]:
            [value] = _default_of(step, name).values()
            wanted = f"{step['context_key']}.{name}" if differ else name
            parameters.append(DraftParameter(wanted, step["capability"], name, for_display(value)))
    return RoutineDraft(turns, parameters)


def _can_be_saved(record: TurnRecord) -> bool:
    return record.status == "answered" and bool(record.steps)


def _latest_steps(records: Sequence[TurnRecord], chosen: Collection[int] | None) -> list[tuple[int, str]]:
    """The turn and key of each step of the chosen turns. One that was run again takes the place of the earlier."""
    first, latest = dict[int, int](), dict[tuple[int, str], tuple[int, str]]()
    for record in records:
        origin = first[record.number] = first.get(record.replaces, record.number)
        if _can_be_saved(record) and (chosen is None or record.number in chosen):
            latest |= {(origin, key): (record.number, key) for step in record.steps for key in [step["context_key"]]}
    return list(latest.values())


def routine_document(
    records: Sequence[TurnRecord],
    chosen: Collection[int] | None,
    opened: Sequence[str],
    registry: Registry,
    data_by_turn: Mapping[int, Path],
) -> Document:
    """The steps of the `chosen` turns, and the earlier ones that they go on from, with some parameters left open.

    `data_by_turn` is what `other_data` gives.
    """
    collector = _Collector(records, chosen, registry)
    if not collector.steps:
        raise ConfigurationError("None of those turns ran a plan to its end, so there is nothing to save.")
    data, *others = {data_by_turn.get(number) for number in collector.turns()}
    if others:
        raise ConfigurationError(
            "Those turns were about different data, and a routine runs on one. Choose fewer turns."
        )
    parameters = {name: table for wanted in opened for name, table in [_opened(wanted, collector.steps, registry)]}
    steps = [{name: step[name] for name in _FIELD_ORDER if step.get(name)} for step in collector.steps]
    description = "; ".join(dict.fromkeys(" ".join(request.split()) for request in collector.requests))[:300]
    return {
        "description": description,
        "examples": [],
        **({"asks_for_data": data.name} if data else {}),
        **({"parameters": parameters} if parameters else {}),
        "steps": steps,
    }


class _Collector:
    def __init__(self, records: Sequence[TurnRecord], chosen: Collection[int] | None, registry: Registry) -> None:
        self._registry = registry
        self._ran = [
            _Ran(record.number, step)
            for record in records
            for step in record.steps
            if record.status == "answered"
            or any(r.context_key == step["context_key"] and r.status == "done" for r in record.results)
        ]
        self._keys: dict[int, str] = {}
        self._last_turn: list[dict[str, Any]] = []
        self.steps: list[dict[str, Any]] = []
        self.requests: list[str] = []
        places = {(ran.turn, ran.step["context_key"]): at for at, ran in enumerate(self._ran)}
        requests: dict[int, list[str]] = {}
        for record in records:  # a turn that replaces another says only what it changed
            requests[record.number] = requests.get(record.replaces, []) + [record.request] * _can_be_saved(record)
        for number, own in groupby(_latest_steps(records, chosen), itemgetter(0)):
            self._add_turn([places[one] for one in own])
            self.requests += requests[number]

    def _add_turn(self, places: list[int]) -> None:
        first = len(self.steps)
        for at in places:
            self._add(at)
        added = self.steps[first:]
        # Turns ran one after another. An action that failed stops what follows; anything else is only waited for.
        for step in added:
            for earlier in self._last_turn:
                is_sure_action = self._acts(earlier) and not any("when" in one for one in self._last_turn)
                step.setdefault("after" if is_sure_action else "not_before", []).append(earlier["context_key"])
        self._last_turn = added or self._last_turn

    def turns(self) -> set[int]:
        """Those that it has taken steps from."""
        return {self._ran[at].turn for at in self._keys}

    def _acts(self, step: dict[str, Any]) -> bool:
        capability = self._registry.capabilities[step["capability"]]
        return bool(capability.requires_approval) or changes_world(capability)

    def _add(self, at: int, for_another: bool = False) -> str:
        """The key that a step has in the routine. What it reads is added before it."""
        if at in self._keys:
            return self._keys[at]
        ran = self._ran[at]
        name, step = ran.step["capability"], from_plain(ran.step)
        if name not in self._registry.capabilities or self._registry.is_agent(name):
            why = "is an agent, which needs a model" if self._registry.is_agent(name) else "is no longer in the project"
            raise ConfigurationError(f"Turn {ran.turn} ran `{name}`, which {why}. Choose other turns.")
        if for_another and self._acts(step):
            raise ConfigurationError(
                f"Those turns use what the action `{name}` gave in turn {ran.turn}. To repeat it, choose that turn too."
            )
        step["inputs"] = as_inputs(Ref(ref.type, self._maker(at, ref.key)) for ref in refs_in(step.get("inputs")))
        step |= with_names_replaced(step, lambda read: self._renamed(at, read))
        for field in ("after", "not_before"):
            step[field] = [self._maker(at, key) for key in step.get(field, ())]
        taken = set(self._keys.values())
        key = step["context_key"].removesuffix(f"_t{ran.turn}")
        step["context_key"] = self._keys[at] = key if key not in taken else f"{key}_{len(taken) + 1}"
        self.steps.append(step)
        return self._keys[at]

    def _maker(self, before: int, key: str) -> str:
        found = [at for at, ran in enumerate(self._ran[:before]) if ran.step["context_key"] == key]
        if not found:
            raise ConfigurationError(f"Turn {self._ran[before].turn} used `{key}`, and no recorded step made that.")
        return self._add(found[-1], for_another=True)

    def _renamed(self, at: int, name: str) -> str:
        known = {ran.step["context_key"] for ran in self._ran[:at]}
        reference = split_reference(name, known.__contains__) or Reference(name, ())
        return f"${{{reference._replace(key=self._maker(at, reference.key))}}}"


def _opened(wanted: str, steps: list[dict[str, Any]], registry: Registry) -> tuple[str, dict[str, Any]]:
    """Bind a parameter, `NAME` or `KEY.NAME`, to one of the routine's. What it was becomes the default."""
    key, _, name = wanted.rpartition(".")
    offered = {step["context_key"]: open_to_change(step, registry) for step in steps}
    takers = [step for step in steps if name in offered[step["context_key"]] and key in ("", step["context_key"])]
    takers = [step for step in takers if name in step["parameters"] or name in step.get("bind", ())] or takers
    if not takers:
        names = list(dict.fromkeys(one for found in offered.values() for one in found))
        hint = did_you_mean(name, names) or f" They have: {', '.join(names) or 'none'}."
        raise ConfigurationError(f"No step of those turns has a parameter `{wanted}` that can be left open.{hint}")
    defaults = [_default_of(step, name) for step in takers]
    if any(default != defaults[0] for default in defaults):
        choices = ", ".join(f"{step['context_key']}.{name}" for step in takers)
        raise ConfigurationError(f"`{name}` had different values in different steps. Name one of: {choices}.")
    own = f"{key}_{name}" if key else name
    for step in steps:
        if step["context_key"] == own:
            raise ConfigurationError(
                f"`{own}` is also the key of a step. Use --param {takers[0]['context_key']}.{name}."
            )
    for step in takers:
        step["parameters"].pop(name, None)
        step["bind"] = {**step.get("bind", {}), name: f"${{{own}}}"}
    return own, defaults[0]


def open_to_change(step: dict[str, Any], registry: Registry) -> list[str]:
    """Its parameters, but for those that come from another step."""
    derived = [name for name, text in step.get("bind", {}).items() if plan_expression(text).variable_names]
    names = [*parameter_names(registry.capabilities[step["capability"]]), *step["parameters"]]
    return [name for name in names if name not in derived]


def _default_of(step: dict[str, Any], name: str) -> dict[str, Any]:
    if name in step.get("bind", ()):
        return {"default_expression": step["bind"][name]}
    return {"default": step["parameters"][name]} if name in step["parameters"] else {}


def routine_text(document: Document, suffix: str) -> tuple[str, bytes]:
    """A suffix and the data: TOML; or JSON if `suffix` asks for that, or for a null, which TOML cannot hold."""
    data = for_display(document)
    try:
        text = "" if suffix == ".json" else tomli_w.dumps(data)
    except TypeError:
        text = ""
    suffix, text = (".toml", text) if text else (".json", json.dumps(data, indent=2, ensure_ascii=False) + "\n")
    return suffix, text.encode()
