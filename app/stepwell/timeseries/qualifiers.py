"""Words that would change an answer, and that no measure can honour."""

import re

from stepwell.timeseries.problems import Unclear
from stepwell.timeseries.terms import LEVELS
from stepwell.timeseries.vocabulary import FUNCTION_WORDS, UNDERSTOOD
from stepwell.timeseries.wording import Wording

_UNHONOURED = re.compile(
    r"\b(?:\S*\d\S*|not|no|non\w*|never|\w+n['’]t|except|exclud\w+|without|ignor\w+|unless|outside|apart|only"
    r"|weekends?|weekdays"
    r"|\w+days|(?:over|to)?nights?|night\w+|mornings?|afternoons?|evenings?|daytime|early|late|mid|end|start"
    r"|beginning|half"
    r"|rolling|moving|weighted|geometric|harmonic|circular|absolute|rms|squared?|ratio|second|third|next|previous"
    r"|before|after"
    r"|since|until|ago|last|past|top|bottom|consecutive|longest|shortest|streak|(?<=in a )row|combined|together"
    r"|minus|divided|twice|double"
    r"|percent\w*"
    r"|above|below|under|than(?! (?:in |on |the )*[¤§])|between(?! *(?:the |·+ )*[¤§])"
    r"|(?<!how )(?:strong|hard|fast|big|large)|(?:little|lot of)(?= §)|days|weeks|months|years|hours|minutes"
    r"|convert\w*|mode|common|frequent"
    r"|distinct|unique|will|forecast|predict\w*|tomorrow|freezing|chang\w+|(?:in|de)creas\w+|why)\b|%",
    re.I,
)
# "The biggest drop in power" and "the peak pressure drop" are not the channel's own extremes.
_MOVEMENT = re.compile(
    r"· (?:§+ )?((?:drop|dip|rise|fall|climb|plunge)s?)\b(?! (?:to|‡))|\b(take to|(?<=¤ )but(?: for| not)?(?= ¤))\b",
    re.I,
)
# A word that is idle anywhere else picks a channel when it stands before a name: "the return temperature".
_BEFORE_A_NAME = re.compile(
    r"(?:\b(?:the|an?|its|our|my|of)|·) ([a-z]+) (?=§)|\b(return|feed|base|available) (?=§)", re.I
)
_ANY_CHANNEL = frozenset(
    """recorded measured observed logged reported registered stored archived captured collected produced generated
    actual exact overall whole entire full complete same single individual specific general historical raw real valid
    channel column sensor signal variable series tag value reading sample data scada plant site station unit system
    city equipment very level between whose regarding concerning""".split()  # noqa: SIM905
)
_MAY_PICK = UNDERSTOOD - FUNCTION_WORDS - _ANY_CHANNEL
_WHILE_RUNNING = re.compile(
    r"\b(?:while|whenever|with|when(?! (?:was|were|did|is|does)\b)) (?:\w+ ){0,3}?"
    r"(?:operat\w+|running|ran|working|produc(?:ing|ed)|generat(?:ing|ed)|blowing|available|down|up"
    r"|(?<=was )on|(?<=is )on|turned|switched)\b",
    re.I,
)
_PHRASES = re.compile(
    r"during the day\b(?! of| before| after)|\b(?:during|around) (?:the|that|this|our) (?:\w+ )?(?:outage|gap|dropout"
    r"|spike|anomaly)",
    re.I,
)


def unhonoured(wording: Wording) -> list[str]:
    """The words that nothing has taken, and that it would give a wrong number to skip."""
    moves, before = (map("".join, pattern.findall(wording.rest)) for pattern in (_MOVEMENT, _BEFORE_A_NAME))
    return [*_UNHONOURED.findall(wording.rest), *moves, *(word for word in before if word.lower() in _MAY_PICK)]


def refuse_qualifiers(wording: Wording, *rules: str) -> None:
    """Raise `Unclear` if words that nothing has taken, or that one of these rules has, would change the answer."""
    found = [*unhonoured(wording), *(term.text for term in wording.terms if term.rule in rules)]
    found += _PHRASES.findall(wording.text)
    found += re.findall(r"\bwhat (?:does|do) .*\b(mean)\W*$", wording.text, re.I)
    if not wording.has(*LEVELS, "anomalies", "gaps"):
        found += re.findall(r"\b(when|whenever|while|(?<=.)where|if)\b(?=.*§)", wording.rest, re.I)
        found += _WHILE_RUNNING.findall(wording.text)
    if found:
        raise Unclear(f"I cannot take “{found[0]}” into account here, so the answer could be wrong. Can you reword it?")
