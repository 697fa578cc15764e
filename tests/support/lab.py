"""Capabilities made in a line, for tests that stay in one process."""

import inspect
from contextlib import asynccontextmanager
from typing import Any

from stepwell import Assistant, BaseCapability, CapabilityContext, Registry, capability_node


class Value(CapabilityContext):
    value: Any = None

    def get_summary(self):
        return {"value": self.value}


class Lab:
    """`ran` lists `(name, objective)` for each run of each capability."""

    def __init__(self):
        self.capabilities = []
        self.classes = {}
        self.ran = []

    def kind(self, context_type, **attributes):
        if context_type not in self.classes:
            namespace = {"CONTEXT_TYPE": context_type, "__module__": __name__, **attributes}
            self.classes[context_type] = type(context_type.title(), (Value,), namespace)
        return self.classes[context_type]

    def add(self, name, requires=(), provides=None, work=None, **attributes):
        """`work(self)` gives the value to store. By default that is the objective, or else the inputs' values."""
        lab, output = self, provides and self.kind(provides)

        async def execute(self):
            lab.ran.append((name, self.get_task_objective()))
            value = work(self) if work else values(self) if requires else self.get_task_objective()
            value = await value if inspect.isawaitable(value) else value
            return self.store_output_context(output(value=value)) if output else None

        declared = {"name": name, "description": name.replace("_", " "), "requires": list(requires), "execute": execute}
        declared |= {"provides": [provides] if provides else [], **attributes}
        self.capabilities.append(capability_node(type(name, (BaseCapability,), declared)))
        return self.capabilities[-1]

    def runs(self, name):
        return [objective for ran, objective in self.ran if ran == name]

    def registry(self, **options):
        return Registry(self.capabilities, self.classes.values(), **options)

    @asynccontextmanager
    async def open(self, db=":memory:", registry=None, **settings):
        async with Assistant.open(registry or self.registry(), db=db, **settings) as assistant:
            yield assistant


def values(capability):
    def value(context):
        return [item.value for item in context] if isinstance(context, list) else context and context.value

    return [value(context) for context in capability.get_required_contexts()]


def words(*known):
    """A `mentions` that takes these words."""
    return staticmethod(lambda text: [word for word in known if word.casefold() in text.casefold()])


def made(turn, context_type):
    return [summary["value"] for summary in turn.contexts.get(context_type, {}).values()]


def raising(error):
    def work(_):
        raise error

    return work
