"""Other words for thresholds, conditions, durations and shares."""

from stepwell.timeseries.rephrasing.idiom import CENTRE, LEVEL, MONTH, Idiom
from stepwell.timeseries.terms import NUMBER
from stepwell.timeseries.units import UNIT

_AMOUNT = rf"{NUMBER}(?: ?(?:{UNIT}))?"
_SHARE = r"\b(?:share|fraction|proportion|percent(?:age)? of|% of|how much of)"
_COUNTS = rf"how (?:many|often|long|much time)|number of|\b(?:when|while|days|hours)\b|{_SHARE}"
_NO_LEVEL = r"\b(?:past \d+ ?(?:sec|min|h|d(?!eg)|w|mon|y)|the top \d|top \d+ (?:val|read|day|hour|\w+est))"
_THRESHOLD = "(?:threshold|limit|cut-?off)"
_AS_A = r"(?:expressed )?(?:as an? |in )"

LEVELS = [
    Idiom(rf"((?:drop|f[ae]ll|dip|s[aiu]nk|plung|down)\w*) (?:past|beyond)(?= {NUMBER})", r"\1 below"),
    Idiom(rf"(?:top(?:s|ped|ping)?|surpass(?:es|ed|ing)?)(?= {NUMBER})", "above", _COUNTS, unless=_NO_LEVEL),
    Idiom(
        rf"(?:pass(?:es|ed|ing)?|past|br(?:eak|oke)|cross(?:ed)?)(?= {NUMBER})",
        "beyond",
        only_if=_COUNTS,
        unless=_NO_LEVEL,
    ),
    Idiom(rf"(?:north of|in excess of|upwards of|superior (?:to|at|than)|higher that)(?= {NUMBER})", "above"),
    Idiom(rf"(?:(?:bigger|larger|heavier|harder) than|more (?:then|of|that))(?= {NUMBER})", "above"),
    Idiom(rf"(?:south of|inferior (?:to|at|than)|weaker than|less (?:then|of|that))(?= {NUMBER})", "below"),
    Idiom(rf"(?:reach(?:ed)?|hit)(?= {NUMBER})", "get as far as", only_if=r"how (?:many|often|long)", unless=LEVEL),
    Idiom(rf"(above|over|below|under) of ({_AMOUNT})", r"\1 \2"),
    Idiom(rf"(above|over|below|under) the ({_AMOUNT}) (?:mark|line|{_THRESHOLD})", r"\1 \2"),
    Idiom(r"(?:were|are) there (?:any )?days", "how many days", only_if=LEVEL),
    # Another level for the last threshold
    Idiom(rf"(?:with |use |using |at )?(?:an? |the )?({_AMOUNT}) (?:as the )?{_THRESHOLD}", r"threshold \1"),
    Idiom(
        rf"(?:(?:with|use|using|at|change|set|raise|lower|drop|move) )?(?:an? |the )?{_THRESHOLD}"
        rf"(?: (?:of|to|at|is))? (?={NUMBER})",
        "threshold ",
    ),
    Idiom(
        r"^(?:and |now )*(?:make (?:that|it)|try|what about|how about|what if|and|same for|use)"
        rf"(?: if| with| for| at| is| it's| it is)* (?!(?:19|20)\d\d\b(?! ?(?:{UNIT})))({_AMOUNT})(?= instead|\W*$)",
        r"and threshold \1",
    ),
    # Conditions
    Idiom(r"given(?: that)?|condition(?:al|ed) on|provided(?: that)?|(?:restricted|filtered) to", "when", LEVEL),
    Idiom(
        r"(?:(?:only|just) )?(?:for|in|during|over|at|across|using|counting) (?:only |just )?(?:the |those |all )?"
        r"(?:times|periods|moments|rows|samples|records|readings|cases)(?: only)? (?:when|where|with|in which|that)",
        "when",
        only_if=LEVEL,
    ),
    Idiom(r"(?:only|just)(?= (?:when|where|while|if|on (?:the )?days)\b)", only_if=LEVEL),
    Idiom(r"in(?= winds? (?:speeds? )?(?:of )?(?:above|over|below|under|[<>]))", "with"),
    Idiom(r"^with(?=[^,]*\d[^,]*,)", "when", only_if=LEVEL),
    # Durations and shares
    Idiom(r"how long time", "how long"),
    Idiom(r"^(?:and |so )?(?:what(?:'s| is) |how much is )?(?:that |it )?in (hours|minutes)\W*$", r"and how many \1"),
    Idiom(r"(?:in|as) (?:total )?hours", only_if=r"how long|\btime\b|duration"),
    Idiom(rf"{_AS_A}(?:percent(?:age)?|%)(?: terms)?(?! of)|\((?:in )?(?:percent|%)\)", only_if=_SHARE),
    Idiom(
        rf"{_AS_A}(?:percent(?:age)?|%|share|fraction)(?! of)",
        "as a share of the time",
        only_if=r"^\W*(?:and|what|that|now|as|in|give)\b",
        unless=rf"{CENTRE}|max|min|peak|est\b|total|differ|compar|change",
    ),
    Idiom(
        rf"(?:percent(?:age)?|fraction|share|proportion|portion|part|%|how much) of (?=(?:{MONTH}|q\d|\d{{4}}"
        r"|th(?:e|at)"
        r" (?:whole |entire )?(?:day|week|month|quarter|year|period|record\w*))\b(?! (?:days|samples|readings)))",
        "share of the time in ",
        only_if=f"{LEVEL}|negative",
    ),
    Idiom(r"(?:percent|%) time|(?:portion|part) of the time", "share of the time"),
]
