"""NESTFUL's nested plans, with its tools as capabilities: can they be written, and are broken ones refused?

Run `python benchmarks/nestful.py DATA/nestful`. With `--model NAME`, a model plans 20 of the requests as well.
"""

import argparse
import asyncio
import copy
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal
from unittest.mock import patch

import nestful_data as data
from pydantic import BaseModel, ConfigDict, Field, create_model

from stepwell import Assistant, BaseCapability, CapabilityContext, Registry, capability_node
from stepwell.models.client import ModelClient

Plan = dict[str, list[dict[str, Any]]]
ran: list[tuple[str, dict[str, Any]]] = []


def annotation(spec: Any, *, is_output: bool) -> Any:
    kind = data.kind_of(spec)
    if is_output and kind == "object" and (fields := data.inside(spec, "properties")):
        return create_model("Part", **output_fields(fields))
    if is_output and kind == "array":
        return list[annotation(data.inside(spec, "items"), is_output=True)]
    if not is_output and spec.get("enum"):
        return Literal[tuple(spec["enum"])]
    return data.PYTHON_TYPES.get(kind, Any)


def output_fields(specs: dict[str, Any]) -> dict[str, Any]:
    return {name: (annotation(spec, is_output=True), ...) for name, spec in specs.items() if not name.startswith("_")}


def as_capability(tool: data.Tool) -> tuple[type[BaseCapability], type[CapabilityContext]]:
    named = type(
        "Output", (CapabilityContext,), {"__annotations__": {"CONTEXT_TYPE": ClassVar[str]}, "CONTEXT_TYPE": tool.name}
    )
    output = create_model("Output", __base__=named, **output_fields(tool.outputs))
    output.CONTEXT_TYPE = tool.name
    fields = {
        f"p{at}": (
            annotation(spec, is_output=False),
            Field(... if spec.get("required") is True else None, alias=name, description=spec.get("description")),
        )
        for at, (name, spec) in enumerate(tool.parameters.items())
    }
    parameters: type[BaseModel] = create_model("Parameters", __config__=ConfigDict(extra="forbid"), **fields)

    async def execute(self: BaseCapability) -> output:
        values = self.get_parameters()
        given = {name: values[f"p{at}"] for at, name in enumerate(tool.parameters) if values[f"p{at}"] is not None}
        ran.append((tool.name, given))
        return output.model_validate(data.output_of(tool, given))

    declared = {"name": tool.name, "description": tool.description, "provides": [tool.name], "execute": execute}
    return capability_node(type(tool.name, (BaseCapability,), declared | {"Parameters": parameters})), output


def expression(value: Any, kind: str = "any") -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(expression, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{name!r}: {expression(item)}' for name, item in value.items())}}}"
    if not isinstance(value, str) or not data.REFERENCE.search(value):
        return repr(value)
    if kind == "number" or data.REFERENCE.fullmatch(value):
        return data.REFERENCE.sub(r"${\1\2}", value)
    parts = re.split(r"\$(var\d+[^$]*)\$", value)
    return " + ".join(f"str(${{{part}}})" if at % 2 else repr(part) for at, part in enumerate(parts) if part)


def written(sample: data.Sample) -> Plan:
    steps = []
    for call in sample.calls:
        assert call.tool is not None
        reads = {name for name, value in call.arguments.items() if data.REFERENCE.search(json.dumps(value))}
        bind = {name: expression(call.arguments[name], data.kind_of(call.tool.parameters[name])) for name in reads}
        literal = {name: value for name, value in call.arguments.items() if name not in reads}
        steps.append({"context_key": call.label, "capability": call.tool.name, "parameters": literal, "bind": bind})
    return {"steps": steps}


def corruptions(sample: data.Sample, plan: Plan) -> Iterator[tuple[str, Plan]]:
    """For the first bound parameter: a field that does not exist, a value of a wrong type, and a cycle."""
    for at, (call, step) in enumerate(zip(sample.calls, plan["steps"], strict=True)):
        for name in sorted(step["bind"]):
            assert call.tool is not None
            source = re.search(r"var\d+", step["bind"][name])[0]
            maker = next(index for index, other in enumerate(sample.calls) if other.label == source)
            wanted, outputs = data.kind_of(call.tool.parameters[name]), sample.calls[maker].tool.outputs
            unlike = {"string": ("number", "boolean", "array", "object")}.get(wanted, ("string",))
            other = next(
                (f"${{{source}.{field}}}" for field, spec in outputs.items() if data.kind_of(spec) in unlike), None
            )
            changes = {
                "a wrong field": (at, "bind", step["bind"] | {name: f"${{{source}.no_such_field}}"}),
                "a wrong type": (
                    at,
                    "bind",
                    step["bind"] | {name: other or (f"${{{source}}}" if wanted != "object" else "1")},
                ),
                "a cycle": (maker, "when", f"${{{call.label}}} != None"),
            }
            for kind, (index, field, value) in changes.items():
                broken = copy.deepcopy(plan)
                broken["steps"][index][field] = value
                yield kind, broken
            return


def same_calls(expected: list[tuple[str, dict[str, Any]]]) -> bool:
    return len(ran) == len(expected) and all(ran.count(call) == expected.count(call) for call in expected)


async def check_written(registry: Registry, samples: list[data.Sample], tally: Counter[str]) -> None:
    async with Assistant.open(registry, db=":memory:", model="none", embeddings="none") as assistant:
        for sample in samples:
            ran.clear()
            turn = await assistant.ask(sample.request, plan=(plan := written(sample)))
            right = turn.status == "answered" and same_calls(data.expected_calls(sample))
            tally["valid plans that ran on the right values" if right else "FAULT: valid plans that did not"] += 1
            if not right:
                print(f"  {sample.request[:80]}\n    {turn.answer[:300]}")
            for kind, broken in corruptions(sample, plan):
                ran.clear()
                turn = await assistant.ask(sample.request, plan=broken)
                refused = turn.status == "failed" and not ran and "was refused" in turn.answer
                if not refused:
                    print(f"  not refused, {kind}: {[step['bind'] for step in broken['steps']]}")
                tally[f"refused before any step: {kind}" if refused else f"FAULT: not refused: {kind}"] += 1


async def check_model(registry: Registry, samples: list[data.Sample], given: Any, tally: Counter[str]) -> None:
    """Only the plan is judged, so the model is spared the writing of the answer."""
    fill_in, replies, known = ModelClient.fill_in, list[str](), {}

    async def recorded(client: ModelClient, messages: list[Any], schema: dict[str, Any]) -> str:
        replies.extend(message.text for message in messages[3:])
        if (prompt := tuple(message.text for message in messages)) not in known:  # at a temperature of 0
            known[prompt] = await fill_in(client, messages, schema)
        replies.append(known[prompt])
        return replies[-1]

    settings = {"db": ":memory:", "model": given.model, "model_timeout": 900, "turn_timeout": 3000}
    with patch.object(ModelClient, "fill_in", recorded), patch.object(ModelClient, "write", return_value="Done."):
        async with Assistant.open(registry, **settings) as assistant:
            for sample in samples:
                ran.clear()
                replies.clear()
                turn = await assistant.ask(sample.request)
                tally[f"the model's plans: {(verdict := judged(sample))}"] += 1
                print(f"  {verdict}, {turn.usage.model_calls} calls: {sample.request}", flush=True)
                for text in [*replies, turn.answer[:300], data.expected_calls(sample), ran] if given.show else ():
                    print(f"    {' '.join(str(text).split())}", flush=True)


def judged(sample: data.Sample) -> str:
    expected = data.expected_calls(sample)
    if same_calls(expected):
        return "right"
    if Counter(name for name, _ in ran) == Counter(name for name, _ in expected):
        return "right tools, other values"
    return "other tools" if ran else "nothing ran"


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", help="served at OPENAI_BASE_URL")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--show", action="store_true", help="print the model's replies, and what was sent back to it")
    given, tally = parser.parse_args(), Counter[str]()
    for prefix in ("non-executable-glaive", "executable"):
        tools, samples = data.read(given.folder, prefix)
        registry = Registry(*zip(*map(as_capability, tools), strict=True))
        first_faults = [next(data.faults(sample), None) for sample in samples]
        tally.update(f"not valid against its spec: {fault}" for fault in first_faults if fault)
        valid = [sample for sample, fault in zip(samples, first_faults, strict=True) if fault is None]
        tally["labelled plans"] += len(samples)
        if given.model:
            await check_model(registry, random.Random(given.seed).sample(valid, 10), given, tally)
        else:
            await check_written(registry, valid, tally)
    print("\n".join(f"{count:4}  {what}" for what, count in sorted(tally.items())))
    return any(what.startswith("FAULT") for what in tally)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
