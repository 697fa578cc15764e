"""Replies, with no model, to greetings, thanks, and questions about the assistant and its last answer."""

import re

from stepwell.context.records import Goal, recent_turns
from stepwell.planning.catalog import Catalog
from stepwell.planning.embedded.questions import Questions
from stepwell.planning.proposal import Proposal
from stepwell.turn.answers.explanation import explanation
from stepwell.turn.execution.runtime import TurnRuntime

_HELLO = r"(?:hi|hello|hey|hiya|howdy|(?:good )?(?:morning|afternoon|evening))(?: there| all| again)?"
_HELP = (
    r"help(?: me)?|i need help|(?:can you|please) help(?: me)?|what (?:else )?(?:can|do) you (?:do|help(?: me)? with)"
    r"|what can i (?:ask|do|say)(?: you)?|how can you help(?: me)?|(?:who|what) are you|what are you (?:able to do|for)"
    r"|how does this work|(?:what are|list|show)(?: me)? (?:your|the) (?:capabilities|commands|options)"
)
_THANKS = r"(?:many )?thanks(?: a lot)?|thank you|thx|ty|cheers|(?:good)?bye|that'?s (?:all|it|great|helpful)"
_PRAISE = r"ok|okay|great|perfect|cool|nice|good|awesome|(?:very|so) much|for (?:the|your) help|for now"
_IT = r"(?:it|(?:this|that|these|those|the|your)(?: last)?(?: (?:answer|number|figure|result|value|calculation)s?)?)"
_FOUND = (
    r"calculated?|computed?|derived?|obtain(?:ed)?|measured?|work(?:ed)? out|arrived? at|c[oa]me up with|get|got|find"
)
_HOW = (
    rf"how (?:(?:was|is|were|are) {_IT}|{_IT} (?:was|is|were|are)) (?:{_FOUND}|found|done|made)"
    rf"|how (?:did |do |have )?you (?:(?:{_FOUND}|do|know|get to) {_IT}|(?:work(?:ed)?|figured?) {_IT} out|know)"
    rf"|where (?:did|does|do) {_IT} come from|where did you get {_IT}(?: from)?|what(?:'s| is| was| are) {_IT} based on"
    rf"|explain(?: {_IT})?|show (?:me )?(?:your|the) (?:work(?:ings?)?|calculations?|steps|method)"
    r"|what (?:data|method|formula) (?:did you use|was used)"
)
_GREETS = re.compile(rf"(?:{_HELLO})(?: how are you)?|how are you")
_ASKS_FOR_HELP = re.compile(rf"(?:(?:{_HELLO}|so|ok) )?(?:{_HELP})(?: here| for me| please)?")
_ASKS_HOW = re.compile(
    rf"(?:(?:and|but|so|ok|thanks|please|(?:can|could) you|explain|(?:tell|show) me) ){{0,3}}"
    rf"(?:{_HOW})(?: exactly| please)?"
)
_CLOSES = re.compile(rf"(?:(?:{_PRAISE}) ){{0,2}}(?:{_THANKS})(?: (?:{_THANKS}|{_PRAISE})){{0,3}}")
_AGREES = re.compile(rf"(?:(?:{_PRAISE}|got it|i see|understood|makes sense|all ?right|noted) ?){{1,3}}")
_LISTED = 15


def small_talk(runtime: TurnRuntime) -> Proposal | None:
    """None for any other request, and for one that a capability has among its examples."""
    request, catalog = runtime.progress.request, runtime.services.catalog
    said = " ".join(re.findall(r"[\w']+", request.casefold().replace("’", "'")))
    if catalog.owner_of_example(request) or not catalog.registry.types.listed:
        return None
    if _CLOSES.fullmatch(said):
        return Proposal(request, status="answered", text="Goodbye." if said.endswith("bye") else "You are welcome.")
    if _AGREES.fullmatch(said) and all(one.status == "answered" for one in recent_turns(runtime.turn.store, 1)):
        return Proposal(request, status="answered", text="What would you like to know next?")
    if _GREETS.fullmatch(said):
        return Proposal(request, status="answered", text="Hello! Ask in your own words, or try:", suggests=True)
    if _ASKS_HOW.fullmatch(said):
        return Proposal(request, status="answered", text=explanation(runtime))
    if not _ASKS_FOR_HELP.fullmatch(said):
        return None
    if own := catalog.owner_of_example("what can you do"):
        return Questions(catalog).complete(request, [Goal(capability=own, objective=request)])
    return Proposal(request, status="answered", text=_overview(catalog))


def _overview(catalog: Catalog) -> str:
    """What the project can do, in its authors' words, each with a request to try."""
    registry, lines = catalog.registry, ["I can do these:"]
    for name in list(registry.types.listed)[:_LISTED]:
        example = "".join(f": “{example}”" for example in list(registry.capabilities[name].examples)[:1])
        lines.append(f"- {catalog.purpose(name)}{example}")
    if (more := len(registry.types.listed) - _LISTED) > 0:
        lines.append(f"There are {more:,} more, which `stepwell capabilities` lists.")
    return "\n".join(lines)
