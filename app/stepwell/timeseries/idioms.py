"""Other ways to say what the grammar reads: shorthand, small talk, and turns of phrase."""

import calendar
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.recordings import Channel, Recordings
from stepwell.timeseries.series import Series
from stepwell.timeseries.terms import NUMBER
from stepwell.timeseries.time_points import MONTHS, month_number
from stepwell.timeseries.units import UNIT, quantity_of
from stepwell.timeseries.vocabulary import FUNCTION_WORDS, MEASURE_CONCEPTS, concepts
from stepwell.timeseries.zones import DAY, HOUR


class Idiom(NamedTuple):
    pattern: str
    plain: str | Callable[[re.Match[str]], str]
    only_if: str = ""  # a pattern that the request has
    unless: str = ""
    needs: str = ""  # what some channel measures; or "extremes", for a recording of each day's high and low


_MONTH = rf"(?:{'|'.join(MONTHS)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)"
_AMOUNT = rf"{NUMBER}(?: ?(?:{UNIT}))?"
_LEVEL = rf"(?:above|over|below|under|than|exceed\w*|least|most|[<>]=?) ?{NUMBER}"
_SHARE = r"\b(?:share|fraction|proportion|percent(?:age)? of|% of|how much of)"
_SPREAD = r"\b(?:standard dev|std|st\.? ?dev|sd\b|sigma|variance|iqr|quartile|range)"
_CENTRE = r"\b(?:mean|averag|avg|median)"
_END = r"(?=[,.?!;)]|$)"
_DEGREES = {
    "high": "higher highest",
    "low": "lower lowest",
    "big": "bigger biggest",
    "large": "larger largest",
    "great": "greater greatest",
    "small": "smaller smallest",
    "strong": "stronger strongest",
    "weak": "weaker weakest",
    "fast": "faster fastest",
    "slow": "slower slowest",
    "heavy": "heavier heaviest",
    "hot": "hotter hottest",
    "warm": "warmer warmest",
    "cold": "colder coldest",
    "cool": "cooler coolest",
    "wet": "wetter wettest",
    "rainy": "rainier rainiest",
    "dry": "drier driest",
    "windy": "windier windiest",
    "calm": "calmer calmest",
}
_SHORTHAND = {
    "between": "btwn|btw(?= \\w*\\d| \\w+ (?:\\d+ )?(?:and|&))|b/w|bw|betw",
    "hours": "(?<!\\d)(?<!\\d\\d:\\d\\d )hrs",
    "percentile": "(?:(?<=st )|(?<=nd )|(?<=rd )|(?<=th ))(?:pct|pc|perc|pctile|centile)|pctile",
    "percent": "pct|per cent",
    "what": "wat|wht|wut",
    "what is": "wats|whts",
    "what about": "hbu|wbu|(?:how|what) (?:bout|abt)",
    "how": "hw",
    "about": "abt",
    "are": "r(?= (?:there|the|we)\\b)",
    "you": "u",
    "with": "w/|(?<=[a-z] )w(?= [a-z])",
    "was": "wuz|ws",
    "for": "fr",
    "before": "b4",
    "until": "til|untill",
    "previous": "prev",
    "year": "yr",
    "years": "yrs",
    "quarter": "trimester",
    "degrees": r"(?<=\d )grades",
    "gaps": "discontinuit(?:y|ies)|breaks(?= in)|blanks|missing (?:stretches|chunks|spans)",
    "week": "wk",
    "total": "tot|ttl",
    "median": "med|mdn",
    "variance": "var",
    "average": "av|ave|avrg|avge|avr",
    "correlation": "corr|correl",
    "number of": "# ?of|no\\. of|num(?: of)?|nr(?: of)?|quantity of(?= (?:samples|readings|data|measure|days|hours))",
    "samples": "measures|registers|registrations|datas|obs|pts|intervals(?! of)|datapoints",
    "Christmas": "xmas",
    "New Year's Eve": "nye",
    "26 December": "boxing day",
    "14 February": "valentine'?s(?: day)?",
    "31 October": "halloween",
}
_SMALL_TALK = (
    r"hi(?= there|,|!)|hello|hey|hiya|good (?:morning|afternoon|evening|day)|morning(?=[,!.])|dear \w+|excuse me|wow|huh"
    r"|hm+|oh|ah|aha|ouch|yikes|whoa|phew|great|good|nice|cool|perfect|interesting|excellent|brilliant|lovely|fine"
    r"|awesome|right|alright|all right|got it|i see|understood|noted|makes sense|fair enough|thanks?(?: you)?(?: (?:a lot"
    r"|very much|so much|in advance))?|many thanks|cheers|thx|ty|ta|ok(?:ay)?|k|well|btw|by the way|quick (?:one|question)"
    r"|one more(?: thing| question)?|last (?:one|question|thing)|(?:just )?(?:out of|for) (?:curiosity|interest)"
    r"|just curious|for (?:comparison|reference|context|completeness|the record)|if (?:possible|you can|you don't mind)"
    r"|sorry for (?:my|the) (?:bad )?english|while (?:you're|you are|we're|we are) at it|when you (?:get|have) a \w+"
)


def _degree(found: re.Match[str]) -> str:
    """ "More high than" is "higher than", and "the value more high" is the highest."""
    comparative, superlative = _DEGREES[found[2].lower()].split()
    before, after = found.string[: found.start()], found.string[found.end() :]
    compares = re.search(r"\b(than|or)\b", after, re.I) or not re.search(r"\b(the|which)\b", before, re.I)
    return comparative if found[1].lower() == "more" and compares else superlative


def _day_and_month(found: re.Match[str]) -> str:
    month, day = sorted(map(int, found.groups()))
    return f"{day} {MONTHS[month - 1]}" if 0 < month <= 12 < day <= 31 else found[0]


def _edge_of_month(found: re.Match[str]) -> str:
    month = month_number(found[2])
    day = 1 if found[1].lower() == "first" else calendar.mdays[month]
    return found[0] if day == calendar.mdays[2] else f"{day} {found[2]}"


def _joined_months(found: re.Match[str]) -> str:
    follow = month_number(found[1]) % 12 + 1 == month_number(found[2])
    return f"{found[1]} to {found[2]}{found[3]}" if follow else found[0]


_IDIOMS = [
    *(Idiom(pattern, word) for word, pattern in _SHORTHAND.items()),
    Idiom(rf"(?:^|(?<=[,.!?] ))(?:(?:{_SMALL_TALK})(?: there)?(?:[,.!:]+ ?| - |$))+", ""),
    Idiom(r"^(?:hi|hey|hello|thanks|thx|ok(?:ay)?|k|wow|oh|great|nice|cool(?= and| what| now| how)) (?=\w)", ""),
    Idiom(rf"(?:thx|ty|tnx|cheers|thank you|pls|plz){_END}", ""),
    Idiom(r"n(?=,| and )|^n(?= of| for .*(?:samples|readings))|sample size", "count"),
    Idiom(r"^(?:n|nd|an(?= the)|&|\+)(?= )|(?<= )n(?= (?!of\b)\w)", "and"),
    Idiom(r"correlation ?\(([^(),]+), ?([^(),]+)\)", r"correlation of \1 and \2"),
    Idiom(r"^(?:and |now )*(?:vs\.?|versus|against)(?= )", "compare that with"),
    Idiom(rf"({_MONTH}|\d{{4}}|q\d|day|week|month|year)'s", r"\1", unless="new year's"),
    Idiom(r"(?:two|three|four)(?= (?:statistics|stats|numbers|figures|values|measures|things))", "", only_if="same|th[eo]se"),
    Idiom(r"(?<=same )\s*(?:statistics|stats|numbers|figures|calculation|analysis|comparison|question)", ""),
    Idiom(r"(?:\d+|five|ten|fifteen)[- ]?min(?:ute)?(?= (?:\w+ ){0,2}(?:samples|readings|values|records|data|points|rows))", ""),
    Idiom(r"^(?:add|include|throw in)(?= (?:the |in the )?(?:mean|average|median|max|min|peak|total|standard|std|\w+est\b))", "and"),
    Idiom(r"(?:limit|confine|scope|cut|filter|change|switch|update) (?:it|that|this)(?: down)? to", "and for"),
    Idiom(r"(?<=\w) please(?= \w)|(?<=\w),? i mean(?=\W*$)|day[- ]to[- ]day", ""),
    Idiom(r"(?:they|he|she|we) (?:may|might|will) (?:ask|want|need)(?: about| for)?", "and"),
    Idiom(r"(?:while|when) (?:i|we) (?:was|were) (?:away|gone|off|out)", "in that period"),
    Idiom(r"(?<=that )\s*the case|(?:what )?if we (?:only |just )?(?:look at|take|use|consider)", ""),
    Idiom(r",? ?(?:so|because) (?:that )?(?:i|we) (?:can|could|have|know|don't|won't)\b[^,.?\d]*(?=\W*$)", "", unless="only|exclu|what .* so"),
    Idiom(r"for (?:the|an?|my|our) (?:hourly|daily|weekly|monthly|quarterly|yearly|annual) (?:\w+ )?(?:report|review|summary|meeting|log|update|check)[,:]?", ""),
    Idiom(r"^(?:for (?:the )?)?(?:shift |a |another )?(?:handover|question|(?:\w+ ){1,2}check|follow-up)(?: notes?| log)?[,:]", ""),
    Idiom(r"^(?:and |now )*(?:only|just) (?:count|include|use|take|look at|consider)(?! (?:of|the \w+s)\b)", "only"),
    Idiom(r"(?:extend|expand|widen|broaden) (?:it|that|this)(?: out)? to(?: cover)?(?= (?:the )?(?:whole|entire|full|all)\b)", "and for"),
    # Measures
    Idiom(rf"(more|most) ({'|'.join(_DEGREES)})", _degree),
    Idiom(r"medium(?= (?!of\b)\w| of the)|in (?:the )?mean", "average"),
    Idiom(r"deviation standard|standard-deviation|std deviation|standard dev", "standard deviation"),
    Idiom(r"typical(?:ly)?|usual(?:ly)?", "", only_if=_CENTRE),
    Idiom(r"typical(?:ly)?", "average"),
    Idiom(r"how (?:steady|stable|consistent|variable|spread out|noisy|jumpy|erratic|gusty)", "what", only_if=_SPREAD),
    Idiom(r"how much did (.+?) (?:vary|fluctuate|swing|(?:bounce|jump|move) around)", r"for \1", only_if=_SPREAD),
    Idiom(r"spread|scatter(?! ?plot)|dispersion|variability|variation|fluctuations?", "", only_if=_SPREAD),
    Idiom(r"how (?:steady|stable|consistent|spread out) (?:was|were|is)", "standard deviation of"),
    Idiom(r"(?:the )?spread(?= of| in)|dispersion", "standard deviation"),
    Idiom(r"sample(?= (?:standard|std|variance|mean))|conditional(?= (?:mean|average))|simple(?= (?:mean|average))", ""),
    Idiom(r"(?:absolute|very|all-time|record|single)(?= (?:high|low|max|min|peak|\w+est\b))", ""),
    Idiom(r"quartiles", "", only_if=r"\d\w* percentile"),
    Idiom(r"(\d\d?(?:st|nd|rd|th)) (?:one|instead)", r"\1 percentile", only_if=r"\b(?:[4-9]\d|3[2-9])(?:st|nd|rd|th)"),
    Idiom(r"((?:[4-9]\d|3[2-9])(?:st|nd|rd|th))", r"\1 percentile", unless=r"percentile|pctl|%ile|quantile"),
    Idiom(r"(?:rather than|instead of|not) (?:the )?(?:mean|average|median|max\w*|min\w*|total|peak)s?", ""),
    Idiom(r"(?<=est )one|(?<=the )(?:one|thing)(?= (?:for|in|on)\b)", ""),
    Idiom(r"best|most productive", "highest", needs="power"),
    Idiom(r"least productive", "lowest", needs="power"),
    Idiom(r"altogether|all together|all told|in all(?= *[,.?!]|$)", "in total"),
    Idiom(r"how many (mm|millimet(?:er|re)s)(?: of)?", "how much", needs="precipitation"),
    Idiom(r"(?:in|on|over) (?:one|any one|1) (?:single )?day|single-day|one-day", "in a single day"),
    Idiom(r"(?:follow|show) the same pattern", ""),
    Idiom(r"(?:each )?separately|side by side|respectively", ""),
    Idiom(r"(?:put|set|show) (.+) (?:next to|beside|alongside)", r"compare \1 with"),
    Idiom(r"(which|what) of the (hour|day|week|month|year)s", r"\1 \2"),
    Idiom(r"more(?= \w+)", "the most", only_if=r"(?:the (day|week|month|year) with|(?:which|what) (?:day|week|month|year)(?: \w+){1,3}) more\b", unless=r"\b(than|or|of \d)\b"),
    Idiom(r"top(?= (?:reading|value|figure|number|one)\b)", "highest"),
    Idiom(r"missing (?:days|dates|hours|periods|intervals)|(?:days|dates|periods) missing", "gaps", unless="how many|number of"),
    Idiom(r"it(?:'s| was| is)? (?:blowing|blows?|blew)", "the wind is", unless="wind", needs="wind"),
    Idiom(r"((?:we|it|turbine|unit|was|were|actually) (?:produc|generat)\w+|puts? out|putting out)", r"\1 power", unless=r"power|output|[km]w|energy|electricity", needs="power"),
    Idiom(r"contrast", "compare"),
    Idiom(r"(?:pearson(?:'s)?|coefficient) r|r(?= (?:between|for|of)\b)|r[- ]value|coefficient of correlation|relation|link(?= between)|association|connection(?= between)", "correlation"),
    Idiom(r"(?:lose|lost|miss) (?:any |some )?((?:\w+ ){0,2})(?:readings|data|samples)", r"have gaps in \1data", unless="how m"),
    Idiom(r"(?:were|are) there (?:any )?days", "how many days", only_if=_LEVEL),
    Idiom(r"(?<=[?.] )(?:and |if so,? )?(?:how many|how much(?: was it| was that)?|count them)\W?$", ""),
    Idiom(r"how (?:wet|rainy) was(?: it)?", "how much rain in", unless=r"est\b|average", needs="precipitation"),
    Idiom(r"^(and .*?),? how much(?=\W*$)", r"\1"),
    Idiom(r"(averag\w+|mean|max\w*|peak\w*) (in [km]w)", r"\1 power \2", unless="power|output", needs="power"),
    Idiom(r"^(?:and |so )?(?:what(?:'s| is) |how much is |give me |express )?(?:that |it )?in (hours|minutes)(?=\W*$)", r"and how many \1"),
    Idiom(r"how (?:hot|warm|cold)(?= (?:was|were) the (?:afternoons|nights|\w+est))", "what", only_if=r"\b(?:high|low)s?\b|est\b"),
    Idiom(r"(?:top|max)(?:s|ped|ed)? out", "peak"),
    Idiom(r"(min|max|avg|mean|median|std)(?= (?!\1)(?:min|max|avg|mean|median|std)\b(?! (?:daily|hourly|monthly|temp|of\b)))", r"\1,", only_if=r"\bmin max|\bmax min\b", unless=r"\bper\b|ly\b"),
    Idiom(r"how many times(?= .*\b(?:measured|sampled|recorded|logged))", "how many samples", unless=_LEVEL),
    Idiom(r"aggregated?(?! (?:by|per))", "total", unless=_CENTRE),
    Idiom(rf"(which|what) ({_MONTH}|\d{{4}}) (day|week|month)", r"\1 \3 in \2"),
    Idiom(r"(\w+est) days?'?s?(?= (?:temp|rain|precip|wind))", r"\1"),
    Idiom(r"mm", "mm of rain", only_if=r"\bdays\b", unless="rain|precip|wet", needs="precipitation"),
    Idiom(r"(?<=total )mm", "", needs="precipitation"),
    Idiom(r"at the (?:very )?end of the (?:log|data|record\w*|file)", "latest value"),
    Idiom(r"(?:did|does) it (?:swing|vary|fluctuate|(?:bounce|jump|move) around)(?: much| a lot)?\?", "", only_if=_SPREAD),
    Idiom(r"(samples|readings|rows|points|values|records|observations) total", r"\1 in total", only_if="how many"),
    Idiom(r"top(?= (?:hourly|daily|weekly|monthly) )", "highest"),
    # A day's high and low
    Idiom(r"(?:overnight|night-?time|nightly|night|morning)(?= (?:lows?|min))", "daily", needs="extremes"),
    Idiom(r"(?:day-?time|afternoon)(?= (?:highs?|max))", "daily", needs="extremes"),
    Idiom(r"(max|min)(?:imum)?(?= (?:(?!daily|wind|rain|prec)\w+ )?(?:above|over|below|under|exceed\w*) )", lambda m: "high" if m[1].lower() == "max" else "low", only_if=r"\b(?:days|nights)\b", unless="temp", needs="extremes"),
    Idiom(r"(?:coldest|coolest) night", "coldest day", needs="extremes"),
    Idiom(r"(?:warmest|hottest|mildest) night", "highest daily low", needs="extremes"),
    Idiom(r"(?:freezing|frosty?|sub-?zero)(?= (?:days|nights))", "", only_if=_LEVEL),
    Idiom(r"(?:freezing|frosty?|sub-?zero) (?:days|nights)", "days with the low below 0 °C", needs="extremes"),
    Idiom(r"(?<=many )\s*nights|(?<=of )\s*nights", "days", only_if=r"below|under|<|\blow|\bmin", needs="extremes"),
    Idiom(
        rf"(above|over|below|under|than|exceed\w*) ({NUMBER} ?(?:°c?|deg\w*|c))",
        r"\1 \2 in temperature",
        only_if=r"\bdays\b",
        unless=r"temp|\b(?:high|low|hot|cold|warm|cool)",
        needs="extremes",
    ),
    Idiom(r"daily (max|min)(?:im(?:um|a))?s?(?= and| vs| with| in | for | on |[,.?]|$)", lambda m: ("high" if m[1].lower() == "max" else "low") + "s" * (m[0][-1] in "as"), unless="^(?!.*(?:correlat|relat)).*(?:wind|rain|precip)", needs="extremes"),
    Idiom(r"(max|min)(?:imum)? and ((?:the )?(?:daily )?(?:max|min)\w* temp\w*)", r"\1 temperature and \2", only_if=r"correlat|relat|differ|compar|(?:mean|average) (?:of )?(?:the )?(?:daily )?m[ai]", needs="extremes"),
    Idiom(r"(?:warmest|hottest|mildest)(?= (?:daily )?(?:low|min))", "highest", needs="extremes"),
    Idiom(r"(?:coldest|coolest)(?= (?:daily )?(?:high|max))", "lowest", needs="extremes"),
    Idiom(r"(?:the )?(?:afternoons|nights)", "", only_if=r"\b(?:high|low)s?\b", unless="how many", needs="extremes"),
    Idiom(r"daily(?= (?:high|low|max|min)\w*(?: temp|[,.?]|$| (?:in|on|for|and|of|was|were|above|below)\b))", "", needs="extremes"),
    # Thresholds
    Idiom(r"(below|under|above) (?:the )?freezing(?: point)?", r"\1 0 °C", needs="temperature"),
    Idiom(r"dry days|days (?:without|with no|with zero) (?:any )?(?:rain\w*|precip\w*)", "days with rain equal to 0"),
    Idiom(r"wet days", "days with rain", needs="precipitation"),
    Idiom(r"(?:any|some|measurable)(?= (?:rain|precip))", ""),
    Idiom(
        r"(?:top(?:s|ped|ping)?|(?:sur)?pass(?:es|ed|ing)?|past|beyond|br(?:eak|oke)|cross(?:ed)?|north of|in excess of"
        rf"|upwards of|superior (?:to|at|than)|(?:bigger|larger|heavier|harder) than|higher that|more (?:then|of|that))(?= {NUMBER})",
        "above",
        unless=r"\b(?:past|top) \d+ ?(?:sec|min|h|d|w|mon|y|val|read|\w+est)",
    ),
    Idiom(rf"(?:south of|inferior (?:to|at|than)|weaker than|less (?:then|of|that))(?= {NUMBER})", "below"),
    Idiom(rf"(hott|warm|windi|wett)er than(?= {NUMBER}(?<!\d{{4}}))", lambda m: f"{_quantity(m)} above", needs="several"),
    Idiom(rf"(cold|cool|calm|dri)er than(?= {NUMBER}(?<!\d{{4}}))", lambda m: f"{_quantity(m)} below", needs="several"),
    Idiom(rf"(?:reach(?:ed)?|hit)(?= {NUMBER})", "at least", only_if=r"how (?:many|often|long)", unless=_LEVEL),
    Idiom(rf"(above|over|below|under) (?:of|the) (?={NUMBER})({_AMOUNT})(?: (?:mark|line|limit|threshold))?", r"\1 \2"),
    Idiom(rf"(?:with |use |using |at )?(?:an? |the )?({_AMOUNT}) (?:as the )?(?:threshold|limit|cut-?off)", r"threshold \1"),
    Idiom(
        rf"(?:(?:with|use|using|at|change|set|raise|lower|drop|move) )?(?:an? |the )?(?:threshold|limit|cut-?off|bar)"
        rf"(?: (?:of|to|at|is))? (?={NUMBER})",
        "threshold ",
    ),
    Idiom(
        rf"^(?:and |now )*(?:make (?:that|it)|try|what about|how about|what if|and|same for|use)(?: if| with| for| at| is| it's| it is)* "
        rf"(?!(?:19|20)\d\d\b(?! ?(?:{UNIT})))({_AMOUNT})(?= instead|\W*$)",
        r"and threshold \1",
    ),
    Idiom(r"given(?: that)?|condition(?:al|ed) on|provided(?: that)?|(?:restricted|filtered) to", "when", only_if=_LEVEL),
    Idiom(
        r"(?:(?:only|just) )?(?:for|in|during|over|at|across|using|counting) (?:only |just )?(?:the |those |all )?"
        r"(?:times|periods|moments|rows|samples|records|readings|cases)(?: only)? (?:when|where|with|in which|that)",
        "when",
        only_if=_LEVEL,
    ),
    Idiom(r"(?:only|just)(?= (?:when|where|while|if|on (?:the )?days)\b)", "", only_if=_LEVEL),
    Idiom(r"in(?= winds? (?:speeds? )?(?:of )?(?:above|over|below|under|[<>]))", "with"),
    Idiom(r"^with(?=[^,]*\d[^,]*,)", "when", only_if=_LEVEL),
    Idiom(r"how long time", "how long"),
    Idiom(r"(?:in|as) (?:total )?hours", "", only_if=r"how long|\btime\b|duration"),
    Idiom(r"(?:expressed )?(?:as an? |in )(?:percent(?:age)?|%)(?: terms)?(?! of)|\((?:in )?(?:percent|%)\)", "", only_if=_SHARE),
    Idiom(r"(?:expressed )?(?:as an? |in )(?:percent(?:age)?|%|share|fraction)(?! of)", "as a share of the time",
          only_if=r"^\W*(?:and|what|that|now|as|in|give)\b", unless=rf"{_CENTRE}|max|min|peak|est\b|total|latest"),
    Idiom(
        rf"(percent(?:age)?|fraction|share|proportion|portion|part|%|how much) of (?=(?:{_MONTH}|q\d|\d{{4}}|th(?:e|at) "
        r"(?:whole |entire )?(?:day|week|month|quarter|year|period|record\w*))\b(?! (?:days|samples|readings)))",
        "share of the time in ",
        only_if=_LEVEL + "|negative",
    ),
    Idiom(r"(?:percent|%) time|(?:portion|part) of the time", "share of the time"),
    # Ranges
    Idiom(rf"(?:the )?day (\d\d?)(?= (?:of )?{_MONTH})", r"\1"),
    Idiom(r"(?:all|whole|entire|full) (?:the |of the )?(?:month|day|year) of", "all of"),
    Idiom(rf"(?:the )?months of(?= {_MONTH})", ""),
    Idiom(r"(0\d|1[0-6]|2[34])([03]0) ?(-|to|and|until) ?([01]\d|2[0-4])([03]0)(?: hours)?", r"\1:\2 \3 \4:\5",
          only_if=rf"{_MONTH}|\d-\d\d-\d|^\W*0", unless=rf"00 ?(?:{UNIT})\b|between 1\d00"),
    Idiom(r"(\d\d?)h([0-5]\d)?", lambda m: f"{m[1]}:{m[2] or '00'}", only_if=r"\dh\d* ?(?:-|to|and|until) ?\d+h"),
    Idiom(r"(?:the )?(next|following|previous) day,? (?:at |over |for )?(?:the )?same (?:hours|times?|window|shift)"
          r"|(?:the )?same (?:hours|times?|window|shift),? (?:on |but )?(?:the )?(next|following|previous) day",
          lambda m: "a day earlier" if "previous" in m[0].lower() else "a day later"),
    Idiom(r"(?:the )?day (before|after),? (?:the )?same (?:hours|times?|window|shift)"
          r"|(?:the )?same (?:hours|times?|window|shift),? (?:on |but )?(?:the )?day (before|after)",
          lambda m: "a day earlier" if "before" in m[0].lower() else "a day later"),
    Idiom(r"((?:the|a) (?:year \w+|\w+ year)|\d{4}), (?:the )?(same \w+)", r"\2 \1"),
    Idiom(r"(?:both )?(?:(?:days|dates|ends) )?(?:included|inclusive)", "", unless=r"\d:\d\d|[ap]m\b|\bnot\b"),
    Idiom(r"(?:for |in |of |between )?(?:th[eo]se|the) two(?: (?:days|weeks|months|years|periods))?", "", only_if=r"compar.*\w.*(?:th[eo]se|the) two \w"),
    Idiom(r"^(\d\d?) ?(?:-|–|to) ?(\d\d?)(?=\W*$)", r"\1th to \2th"),
    Idiom(r"(?:shift|move|slide|go|step) (?:that |it |the window |the range )?(forward|back)(?:wards?)?(?: by)? (\w+ (?:hour|day|week|month|year)s?)", lambda m: f"{m[2]} {'earlier' if m[1].lower() == 'back' else 'later'}"),
    Idiom(r"(\d\d?)/(\d\d?)(?![-./]\d)", _day_and_month, unless="24/7"),
    Idiom(r"(?<=on the )\d\d?(?=\W*$)", r"\g<0>th"),
    Idiom(rf"(?:the )?(first|last|final) day of ({_MONTH})", _edge_of_month),
    Idiom(rf"({_MONTH}) and ({_MONTH})((?: \d{{4}})?),? (?:together|combined|as one period)", _joined_months),
    Idiom(r"(?:the )?same (?:interval|window|hours|period|range|times?),? (?:but )?(?=\w+ (?:day|week|month)s? (?:later|earlier))", ""),
    Idiom(rf"(?:the )?weekend of(?= (?:the )?(?:{_MONTH} )?\d\d?(?:st|nd|rd|th)? ?(?:-|–|to) ?\d)", ""),
    Idiom(rf"({_MONTH}) month", r"\1"),
    Idiom(rf"(\d\d?) and (\d\d?)( {_MONTH}(?: \d{{4}})?),? (?:taken )?(?:together|combined)", lambda m: f"{m[1]} to {m[2]}{m[3]}" if int(m[2]) == int(m[1]) + 1 else m[0]),
    Idiom(r"th(?:ose|at|ese) (?=(?:days?|week|months?|quarter|period|dates) (?:in|of) \d{4})", "the same "),
    Idiom(rf"((?:{_MONTH} )?\d\d?(?:st|nd|rd|th)?(?: {_MONTH})?), (?:the )?same (?:hours|times?|window)", r"the same hours on \1"),
    Idiom(r"after(?= \d[\d:]* ?(?:[ap]m)? on [\w ]+ (?:until|till|to) )", "from"),
]  # fmt: skip


def _quantity(found: re.Match[str]) -> str:
    return {"windi": "wind", "calm": "wind", "wett": "rain", "dri": "rain"}.get(found[1].lower(), "temperature")


def without_idioms(text: str, recordings: Recordings) -> str:
    """A word of a channel's name is never taken for an idiom."""
    names = _names(recordings)
    for idiom, pattern in zip(_IDIOMS, _patterns(), strict=True):
        if not pattern.search(text) or (idiom.needs and not _has(recordings, idiom.needs)):
            continue
        if re.search(idiom.only_if, text, re.I) and not (idiom.unless and re.search(idiom.unless, text, re.I)):
            text = " ".join(pattern.sub(lambda found, idiom=idiom: _plain(found, idiom, names), text).split())  # type: ignore[misc]
    return re.sub(r" (?=[,.?!](?: |$))|^[,.] ?|, ?(?=[,.?!]|$)", "", text)


def _plain(found: re.Match[str], idiom: Idiom, names: frozenset[str]) -> str:
    plain = found.expand(idiom.plain) if isinstance(idiom.plain, str) else idiom.plain(found)
    dropped = set(re.findall(r"[^\W_]+", found[0].lower())) - set(re.findall(r"[^\W_]+", plain.lower()))
    return found[0] if dropped & names else plain


@lru_cache(maxsize=1)
def _patterns() -> list[re.Pattern[str]]:
    edge = r"(?:(?<![\w'/])|(?![\w'/]))"
    return [re.compile(rf"{edge}(?:{idiom.pattern}){edge}", re.I) for idiom in _IDIOMS]


@lru_cache(maxsize=8)
def _names(recordings: Recordings) -> frozenset[str]:
    channels = (*recordings.channels, *recordings.only_live)
    labels = {name.lower() for channel in channels for name in (channel.label, *channel.aliases)}
    words = {word for label in labels for word in re.findall(r"[^\W\d_]+", label)}
    return frozenset(words - MEASURE_CONCEPTS - (FUNCTION_WORDS - labels))


@lru_cache(maxsize=64)
def _has(recordings: Recordings, need: str) -> bool:
    meanings = [
        (channel, {*concepts(channel.label), *concepts(channel.description)}) for channel in recordings.channels
    ]
    if need == "several":
        return len(meanings) > 1
    if need == "extremes":
        pair = [channel for channel, words in meanings if "temperature" in words and words & {"max", "min"}]
        return len(pair) > 1 and all(map(_is_daily, pair))
    return any(
        need in {*words, *map(quantity_of, (channel.unit, *(w for w in words if w[1:])))} for channel, words in meanings
    )


def _is_daily(channel: Channel) -> bool:
    try:
        return abs(Series(channel, ZoneInfo("UTC")).cadence[0] - DAY) <= HOUR
    except RecordingError:  # the step that retrieves it says so
        return False
