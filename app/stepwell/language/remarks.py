"""The clauses of a request that only give a reason, such as "I need it for the review"."""

import re
from collections.abc import Iterator, Sequence

from stepwell.language.chart import Edge, longest, weak
from stepwell.language.tokens import Tokenised

# A clause ends with a sentence, or where a reason or the request proper begins.
_BREAK = re.compile(
    r"[.?!;](?= |$)|:(?= )| - |\) | (?=\((?:i|we)\b)|,? (?=(?:so|because)\b)"
    r"|^(?:for|just|to)\b[^,.?:]{0,60},"
    r"|,(?= (?:and )?(?:i|we|it's|that's|as|since|when we|if you|she|he|they|what|how|c\w+ you|please|tell me)\b)"
    r"| (?=(?:needs?|wants?|asks?|asked|would like|like to|love to) )",
    re.IGNORECASE,
)
_ORDER = re.compile(
    r"\W*(?:please |but |and )?(?:use|take|count|treat|assume|make|keep|include|do|weight)\b|.*\?", re.I
)
_GREETING = re.compile(r"(?:morning|afternoon|evening)[,.!]", re.IGNORECASE)
_REASON = re.compile(r"\W*(?:since|because|as|when we|note)\b", re.IGNORECASE)
_STATEMENT = re.compile(
    r"\W*(?:for|i|we|my|our|it.s for|the \w+ (?:was|is|has))\b(?!.*\b(?:know|want|need) (?!it|this))", re.I
)
# The kinds of tag that could set a level, select or ask for a figure.
_NEVER_IN_A_REASON = {"number", "sign", "not", "leave_out", "left_out", "again:only", "unit", "Condition"}
_NEVER_IN_A_REASON |= {"measure", "count", "duration", "share", "longest", "percentile", "value"}
_NEVER = _NEVER_IN_A_REASON | {"length", "Days", "calendar", "pointer", "again:too", "quality", "periods", "each"}


def remark_tags(text: Tokenised, tags: Sequence[Edge]) -> Iterator[Edge]:
    """Each has its phrases of time, to which the request may point."""
    breaks = sorted({0, *(found.end() for found in _BREAK.finditer(text.text)), len(text.text)})
    for at, start in enumerate(breaks if len(breaks) > 2 else ()):
        for end in breaks[at + 1 : at + 3]:
            clause, (first, last) = text.text[start:end], text.between(start, end)
            own = [
                one
                for one in tags
                if first <= one.start < last and (not one.marks or one.kind in ("pointer", "length"))
            ]
            kinds = {kind for one in longest(own) for kind in (one.kind, f"{one.kind}:{one.value}")}
            is_a_reason = start and _REASON.match(clause)
            is_plain = kinds.isdisjoint(_NEVER_IN_A_REASON if is_a_reason else _NEVER) and not _ORDER.match(clause)
            is_aside = last - first > 2 and ("unknown" in kinds or is_a_reason or _STATEMENT.match(clause))
            if (is_plain and is_aside) or _GREETING.fullmatch(clause):
                yield weak(Edge(first, last, "remark", tuple(one.value for one in own if one.kind == "phrase")))
