"""Requests that work, offered after a greeting or in the place of what cannot be done."""

from contextlib import suppress
from dataclasses import replace

from stepwell.capability.calling import call_anywhere
from stepwell.context.records import Question
from stepwell.errors import CapabilityError
from stepwell.language.words import terms
from stepwell.planning.catalog import Catalog
from stepwell.planning.compiler.parameters import missing_parameters
from stepwell.planning.embedded.lexicon import ProjectWords
from stepwell.planning.hooks import Hooks
from stepwell.planning.proposal import Proposal

_MOST = 3
_LOOKED_AT = 8


async def with_suggestions(proposal: Proposal, catalog: Catalog, hooks: Hooks) -> Proposal:
    """Those that share most words with the request come first."""
    said = set(terms(proposal.task))
    found = [*await hooks.suggestions(), *await call_anywhere(_examples, proposal.task, catalog, hooks)]
    nearest = sorted(dict.fromkeys(found), key=lambda text: -len(said.intersection(terms(text))))[:_MOST]
    requests = nearest or ["What can you do?"]
    question = Question(text=proposal.text, choices=requests, requests=requests, request=proposal.task)
    return replace(proposal, text=question.text + question.listing, question=question)


def _examples(request: str, catalog: Catalog, hooks: Hooks) -> list[str]:
    """One for each near capability that only looks. An example that its own `parse` cannot read here is left out."""
    types, found = catalog.registry.types, []
    for name in catalog.index.rank(request, _LOOKED_AT):
        capability = catalog.registry.capabilities[name]
        if capability.requires_approval or catalog.derived(ProjectWords).acts(name) or name in types.readers:
            continue
        described = [] if missing_parameters(capability, ()) else [catalog.purpose(name)]
        for example in [*capability.examples, *described][:1]:
            with suppress(CapabilityError):
                if name not in types.with_parse or isinstance(hooks.parsed(name, example, None), dict):
                    found.append(example)
    return found
