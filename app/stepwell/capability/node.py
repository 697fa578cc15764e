"""`@capability_node`, and one run of a capability on a state."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, cast, overload

from langchain_core.messages import AIMessage
from pydantic import BaseModel

from stepwell.capability.base import BaseCapability
from stepwell.capability.calling import call_anywhere
from stepwell.capability.dependencies import declared_dependencies
from stepwell.capability.host import Host
from stepwell.capability.parts import ANY_APPROVER, ApprovalPolicy, takes_self
from stepwell.context.base import CapabilityContext
from stepwell.context.context_manager import latest_refs
from stepwell.context.origin import as_inputs
from stepwell.context.plain import from_plain, to_plain
from stepwell.context.requirement import parse_requirements
from stepwell.context.rows import leftovers
from stepwell.context.state import AgentState, PlannedStep, StateManager
from stepwell.context.store import (
    FIELD,
    ROWS,
    VARIABLES,
    Changes,
    ContextData,
    combine,
    is_reserved,
    merge_context,
    written_since,
)
from stepwell.errors import CapabilityError, ConfigurationError
from stepwell.people import ROLES
from stepwell.settings import LONGEST_APPROVAL_TIMEOUT

Capability = type[BaseCapability]
Declared = TypeVar("Declared", bound=Callable[..., Any])
FUNCTION_OPTIONS = "_stepwell_options"


@overload
def capability_node(declared: Declared, /, **options: Any) -> Declared: ...
@overload
def capability_node(**options: Any) -> Callable[[Declared], Declared]: ...
def capability_node(declared: Any = None, /, **options: Any) -> Any:
    """Mark a class or a plain function for discovery. A function takes the options of `Registry.register`."""
    if declared is None:
        return partial(capability_node, **options)
    if inspect.isfunction(declared):
        setattr(declared, FUNCTION_OPTIONS, options)
        return declared
    if options:
        raise ConfigurationError(f"`{next(iter(options))}=` is for a function. Set it in the class itself.")
    return _with_node(declared)


def options_of(function: Any) -> dict[str, Any]:
    """Those that `capability_node` was given. They hold wherever the function is used, or its approval would not."""
    inner = next((one for name in ("func", "coroutine") if (one := getattr(function, name, None))), None)
    return dict(getattr(function, FUNCTION_OPTIONS, None) or (options_of(inner) if inner else {}))


def _with_node(cls: Capability) -> Capability:
    check_declaration(cls)

    async def langgraph_node(state: AgentState, **_: Any) -> dict[str, Any]:
        return await _run_as_node(cls, state)

    langgraph_node.__name__ = cls.name
    cls.langgraph_node = staticmethod(langgraph_node)
    return cls


def check_declaration(cls: Capability) -> None:
    def refuse(problem: str) -> ConfigurationError:
        return ConfigurationError(f"The capability `{getattr(cls, '__name__', cls)}` {problem}.")

    if not (isinstance(cls, type) and issubclass(cls, BaseCapability)):
        raise refuse("must be a subclass of BaseCapability")
    for attribute in ("name", "description"):
        if not isinstance(text := getattr(cls, attribute), str) or not text.strip():
            raise refuse(f"needs a `{attribute}`")
    for attribute in ("examples", "requires", "provides", "makes_stale"):
        if not isinstance(items := getattr(cls, attribute), Sequence) or isinstance(items, str):
            raise refuse(f"must give `{attribute}` as a list")
    if not all(isinstance(item, str) for item in (*cls.examples, *cls.provides, *cls.makes_stale)):
        raise refuse("must list strings in `examples`, `provides` and `makes_stale`")
    required = [requirement.type for requirement in parse_requirements(cls.requires)]
    if len(set(required)) < len(required):
        raise refuse('names a type twice in `requires`. For two of a kind, write ("TYPE", "multiple")')
    if any(map(is_reserved, (*required, *cls.provides))):
        raise refuse("names a context type that starts with `_`; such names are reserved")
    execute = inspect.getattr_static(cls, "execute")
    if execute is BaseCapability.execute or isinstance(execute, classmethod | property) or not callable(cls.execute):
        raise refuse("needs `async def execute(self)`")
    if hasattr(cls, "Parameters") and not (isinstance(cls.Parameters, type) and issubclass(cls.Parameters, BaseModel)):
        raise refuse("must make `Parameters` a subclass of pydantic's BaseModel")
    if cls.timeout is not None and not (isinstance(cls.timeout, int | float) and cls.timeout > 0):
        raise refuse("must give `timeout` as a positive number of seconds")
    policy = ApprovalPolicy.of(cls)
    if policy.approver_role not in ROLES[1:]:
        raise refuse(f"must give `approver_role` as one of {', '.join(ROLES[1:])}")
    wait = policy.approval_timeout
    if wait is not None and not (isinstance(wait, int | float) and 0 < wait <= LONGEST_APPROVAL_TIMEOUT):
        raise refuse("must give `approval_timeout` as a positive number of seconds, of at most ten years")
    if cls.requires_approval is False and policy != ANY_APPROVER:
        cls.requires_approval = True  # a rule about who approves must never leave the action unguarded


def hook(capability: BaseCapability, name: str) -> Any:
    """An attribute, where a plain function in the class body is bound only if it takes `self`."""
    found = getattr(capability, name)
    is_bound = inspect.ismethod(found) and found.__self__ is capability and inspect.isfunction(found.__func__)
    return found.__func__ if is_bound and not takes_self(found.__func__) else found


def instantiate(cls: Capability, state: Mapping[str, Any], step: PlannedStep | None, host: Host) -> BaseCapability:
    """An instance with a state of its own, so that what it stores is seen by no other step until it is returned."""
    capability = cls()
    capability._state = cast(AgentState, {**state, FIELD: merge_context(state.get(FIELD), None)})
    capability._step = step
    capability._host = host
    for name, kind in declared_dependencies(cls).items():
        if step or kind in host.dependencies:  # `stepwell check` tries `parse` with none opened
            setattr(capability, name, host.dependency(kind))
    return capability


@dataclass(frozen=True)
class Output:
    contexts: Changes
    said: list[str]
    """What the capability said to the user in its own words."""
    update: Mapping[str, Any]


async def run_once(capability: BaseCapability) -> Output:
    """Call `execute`, and hold what it returned against what it declared and stored."""
    state = capability._state
    before = state["capability_context_data"]
    execute: Callable[..., Any] = hook(capability, "execute")
    takes_state = any(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in _parameters(execute))
    update = await (call_anywhere(execute, state) if takes_state else call_anywhere(execute))
    if isinstance(update, CapabilityContext | list):
        update = capability.store_output_context(update)
    if update is not None and not isinstance(update, Mapping):
        raise CapabilityError(
            f"`{capability.name}` returned a {type(update).__name__}. Return `self.store_output_context(...)`."
        )
    update = update or {}
    returned = written_since(before, update.get(FIELD) or {})
    for context_type, entries in written_since(before, state["capability_context_data"]).items():
        for key in entries.keys() - returned.get(context_type, {}).keys():
            if not is_reserved(context_type):
                raise CapabilityError(
                    f"`{capability.name}` stored `{context_type}.{key}` but did not return the update. "
                    "End `execute` with `return self.store_output_context(...)`."
                )
    contexts: Changes = {}
    for context_type, entries in returned.items():
        if not is_reserved(context_type):
            capability.check_provided(context_type)
            contexts[context_type] = {k: _storable(v, f"{context_type}.{k}") for k, v in entries.items()}
    if ROWS in returned:
        contexts[ROWS] = returned[ROWS]
    said = [str(message.text) for message in update.get("messages", ()) if isinstance(message, AIMessage)]
    return Output(contexts, said, update)


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def _storable(fields: Any, where: str) -> Any:
    """Fields from `store_context` are frozen and checked already; an update written by hand is checked here."""
    if fields is None or type(fields) is not dict:
        if isinstance(fields, dict) or fields is None:
            return fields
        raise CapabilityError(f"`{where}` must be a dict of fields. Use `self.store_output_context(...)`.")
    return {name: to_plain(from_plain(value), f"{where}.{name}") for name, value in fields.items()}


async def _run_as_node(cls: Capability, state: Mapping[str, Any]) -> dict[str, Any]:
    """Run in any StateGraph: on the plan's current step if there is a plan, else on the latest stored inputs."""
    if cls.requires_approval:
        raise CapabilityError(
            f"`{cls.name}` requires approval, which only Stepwell's executor can ask for. Run it through an Assistant."
        )
    store = state.get(FIELD) or {}
    planned = bool(StateManager.get_execution_plan(state))
    if planned:
        step = StateManager.get_current_step(state)
    else:
        inputs = as_inputs(ref for r in parse_requirements(cls.requires) for ref in latest_refs(store, r.type))
        objective = StateManager.get_current_task(state) or StateManager.get_user_query(state) or ""
        step = PlannedStep(context_key=cls.name, capability=cls.name, task_objective=objective, inputs=inputs)
    host = Host(state, step)
    capability = instantiate(cls, state, step, host)
    before = capability._state["capability_context_data"]
    output = await run_once(capability)
    changes = written_since(before, output.update.get(FIELD) or {})
    changes = combine(leftovers(store, output.contexts), changes)
    if edits := host.variable_edits():
        changes[VARIABLES] = edits
    # A state without Stepwell's reducer would replace its store with the changes, so it gets the whole.
    update = {**output.update, FIELD: changes if isinstance(store, ContextData) else merge_context(before, changes)}
    if planned:
        update["planning_current_step_index"] = StateManager.get_current_step_index(state) + 1
    return update
