"""Shorthand, small talk, and the ways to say "again"."""

from stepwell.timeseries.rephrasing.idiom import MONTH, Idiom

_SHORTHAND = {
    "about": "abt",
    "are": r"r(?= (?:there|the|we)\b)",
    "average": "av|ave|avrg|avge|avr",
    "before": "b4",
    "between": r"btwn|btw(?= \w*\d| \w+ (?:\d+ )?(?:and|&))|b/w|bw|betw",
    "correlation": "corr|correl",
    "for": "fr",
    "hours": r"(?<!\d)(?<!\d\d:\d\d )hrs",
    "how": "hw",
    "median": "med|mdn",
    "number of": r"# ?of|no\. of|num(?: of)?|nr(?: of)?|quantity of(?= (?:samples|readings|data|measure|days|hours))",
    "percentile": "(?:(?<=st )|(?<=nd )|(?<=rd )|(?<=th ))(?:pct|pc|perc|centile)|pctile",
    "percent": "pct|per cent",
    "previous": "prev",
    "total": "tot|ttl",
    "until": "til|untill",
    "variance": "var",
    "was": "wuz|ws",
    "week": "wk",
    "what": "wat|wht|wut",
    "what about": "hbu|wbu|(?:how|what) bout",
    "what is": "wats|whts",
    "with": "w/|(?<=[a-z] )w(?= [a-z])",
    "year": "yr",
    "years": "yrs",
    "you": "u",
}
_SMALL_TALK = "|".join(
    [
        r"hi(?= there|,|!)|hello|hey|hiya|good (?:morning|afternoon|evening|day)|morning(?=[,!.])|dear \w+|excuse me",
        r"wow|huh|hm+|oh|ah|aha|ouch|yikes|whoa|phew|great|good|nice|cool|perfect|interesting|excellent|brilliant",
        r"lovely|fine|awesome|right|alright|all right|got it|i see|understood|noted|makes sense|fair enough",
        r"thanks?(?: you)?(?: (?:a lot|very much|so much|in advance))?|many thanks|cheers|thx|ty|ta|ok(?:ay)?|k",
        r"well|btw|by the way|quick (?:one|question)|one more(?: thing| question)?|last (?:one|question|thing)",
        r"(?:just )?(?:out of|for) (?:curiosity|interest)|just curious|if (?:possible|you can|you don't mind)",
        r"for (?:comparison|reference|context|completeness|the record)|sorry for (?:my|the) (?:bad )?english",
        r"while (?:you|we)(?:'re| are) at it|when you (?:get|have) a \w+",
        r"(?:for (?:the )?)?(?:shift )?handover(?: notes?| log)?|(?:a |another )?(?:question|follow-up)",
        r"(?:sanity|quick|spot) check",
    ]
)
_THINGS = "statistics|stats|numbers|figures|calculation|analysis|comparison|question|things"
_THAT = "(?:it|that|this)"

TALK = [
    *(Idiom(pattern, word) for word, pattern in _SHORTHAND.items()),
    Idiom(r"n(?=,| and )|^n(?= of| for .*(?:samples|readings))|sample size", "count"),
    Idiom(r"^(?:n|nd|an(?= the)|&|\+)(?= )|(?<= )n(?= (?!of\b)\w)", "and"),
    Idiom(rf"({MONTH}|\d{{4}}|q\d|day|week|month|year)'s", r"\1", unless="new year's"),
    # Small talk
    Idiom(rf"(?:^|(?<=[,.!?] ))(?:(?:{_SMALL_TALK})(?: there)?(?:[,.!:]+ ?| - |$))+"),
    Idiom(r"^(?:hi|hey|hello|thanks|thx|ok(?:ay)?|k|wow|oh|great|nice|cool(?= and| what| now| how)) (?=\w)"),
    Idiom(r"(?:thx|ty|tnx|cheers|thank you|pls|plz)(?=[,.?!;)]|$)|(?<=\w) please(?= \w)|(?<=\w),? i mean(?=\W*$)"),
    Idiom(
        r",? ?(?:so|because) (?:that )?(?:i|we) (?:can|could|have|know|don't|won't)\b[^,.?\d]*(?=\W*$)",
        unless="only|exclu|ignor|without",
    ),
    Idiom(r"for (?:the|an?|my|our) (?:\w+ly|annual) (?:\w+ )?(?:report|review|summary|meeting|log|update|check)[,:]?"),
    # Again
    Idiom(rf"(?:two|three|four)(?= (?:{_THINGS}|values|measures))", only_if="same|th[eo]se"),
    Idiom(rf"(?<=same )(?:{_THINGS})|(?:follow|show) the same pattern|(?<=that )the case"),
    Idiom(r"(?:what )?if we (?:only |just )?(?:look at|take|use|consider)"),
    Idiom(r"^(?:add|include|throw in)(?= (?:the )?(?:mean|average|median|max|min|peak|total|st[ad]|\w+est\b))", "and"),
    Idiom(r"(?:they|he|she|we) (?:may|might|will) (?:ask|want|need)(?: about| for)?", "and"),
    Idiom(rf"(?:limit|confine|scope|cut|filter|change|switch|update) {_THAT}(?: down)? to", "and for"),
    Idiom(
        rf"(?:extend|expand|widen|broaden) {_THAT}(?: out)? to(?: cover)?(?= (?:the )?(?:whole|entire|full|all)\b)",
        "and for",
    ),
    Idiom(r"^(?:and |now )*(?:only|just) (?:count|include|use|take|look at|consider)(?! (?:of|the \w+s)\b)", "only"),
    Idiom(r"^(and .*?),? how much(?=\W*$)", r"\1"),
    Idiom(r"(?<=[?.] )(?:and |if so,? )?(?:how many|how much(?: was it| was that)?|count them)\W?$"),
]
