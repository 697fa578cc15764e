"""A real model fills the query for 20 requests: as Stepwell runs, with only its check, and with no check.

python benchmarks/requests_by_model.py TABLES MODEL [CASES...] [--unread] [--seed N] [--show]

The model is served at OPENAI_BASE_URL. The runs of a request share the model's first reply.
"""

import argparse
import asyncio
import json
import random
import tempfile
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import work_scoring
from requests_answered import conversations

from stepwell import Assistant, BaseCapability
from stepwell.models.client import ModelClient
from stepwell.planning.model.review import Reviewer
from stepwell.timeseries.capabilities.base import RecordingsCapability

ROOT = Path(__file__).parents[1]
RUNS = {
    "as Stepwell runs": [],
    "with the check, but never the reader's query": [(Reviewer, "own_reading", lambda self: None)],
    "with no check": [(RecordingsCapability, "review", BaseCapability.review)],
}


async def ask(data, request, model="none", patches=()):
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        for change in patches:
            stack.enter_context(patch.object(*change))
        settings = {"db": Path(scratch, "db"), "data": data, "tz": "UTC", "model_timeout": 900, "turn_timeout": 3000}
        async with Assistant.open(ROOT, model=model, **settings) as assistant:
            return await assistant.ask(request)


async def ask_model(data, request, model, patches, replies):
    """The turn, and the bytes of prompt and schema of each planning call. `replies` is shared by a request's runs."""
    sent, fill_in = [], ModelClient.fill_in

    async def counted(client, messages, schema):
        texts = [message.text for message in messages]
        sent.append(len("".join([*texts, json.dumps(schema, separators=(",", ":"))]).encode()))
        if (feedback := tuple(texts[2:])) not in replies:
            replies[feedback] = await fill_in(client, messages, schema)
        return replies[feedback]

    return await ask(data, request, model, [*patches, (ModelClient, "fill_in", counted)]), sent


async def main(given):
    requests = [(table, *turns[0]) for cases in given.cases for table, turns in conversations(cases)]
    tallies, calls, sizes = defaultdict(Counter), Counter(), Counter()
    for table, request, label in random.Random(given.seed).sample(requests, len(requests)):
        data, replies = given.tables.resolve() / table, {}
        alone = await ask(data, request)
        verdicts = {"with no model": work_scoring.verdict(alone.status, alone.answer, label)}
        if given.unread and verdicts["with no model"] != "asked":
            continue
        for run, patches in RUNS.items():
            turn, sent = await ask_model(data, request, given.model, patches, replies)
            verdicts[run] = work_scoring.verdict(turn.status, turn.answer, label)
            calls[run], sizes[run] = max(calls[run], len(sent)), max(sizes[run], sum(sent))
        for run, verdict in verdicts.items():
            tallies[run][verdict] += 1
        print(f"{', '.join(verdicts.values())}: {request}", flush=True)
        for feedback, reply in replies.items() if given.show else ():
            print(*(f"    {' '.join(text.split())}" for text in (*feedback[-1:], reply)), sep="\n", flush=True)
        if tallies["with no model"].total() == given.count:
            break
    for run, tally in tallies.items():
        counts = ", ".join(f"{tally[verdict]} {verdict}" for verdict in ("right", "asked", "wrong"))
        print(f"{run}: {counts}; at most {calls[run]} planning calls and {sizes[run]} bytes in a turn")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("model")
    parser.add_argument("cases", type=Path, nargs="*", default=[ROOT / "benchmarks/work/requests.jsonl"])
    parser.add_argument("--unread", action="store_true", help="take only requests that get a question with no model")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", action="store_true", help="print the model's replies, and what was sent back to it")
    asyncio.run(main(parser.parse_args()))
