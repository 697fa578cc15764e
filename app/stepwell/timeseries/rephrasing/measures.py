"""Other words for measures and tasks."""

import re

from stepwell.timeseries.rephrasing.idiom import CENTRE, LEVEL, MONTH, Idiom

_SPREAD = r"\b(?:standard dev|std|st\.? ?dev|sd\b|sigma|variance|iqr|quartile|range)"
_VARY = "(?:vary|fluctuate|swing|(?:bounce|jump|move) around)"
_SHORT = "(?:min|max|avg|mean|median|std)"
_PERIOD = "(?:day|week|month|year)"
_ADJECTIVES = "high low big large great small strong weak fast slow heavy hot warm cold cool wet rainy dry windy calm"


def _inflected(found: re.Match[str]) -> str:
    """ "More high than" is "higher than", and "the value more high" is the highest."""
    stem = re.sub(
        r"e$", "", re.sub(r"y$", "i", re.sub(r"^(big|hot|wet)$", lambda m: m[0] + m[0][-1], found[2].lower()))
    )
    before, after = found.string[: found.start()], found.string[found.end() :]
    compares = re.search(r"\b(than|or)\b", after, re.I) or not re.search(r"\b(the|which)\b", before, re.I)
    return stem + ("er" if found[1].lower() == "more" and compares else "est")


MEASURES = [
    # Extremes
    Idiom(rf"(more|most) ({_ADJECTIVES.replace(' ', '|')})", _inflected),
    Idiom(
        r"more(?= \w+)",
        "the most",
        only_if=rf"(?:the {_PERIOD} with|(?:which|what) {_PERIOD}(?: \w+){{1,3}}) more\b",
        unless=r"\b(than|or|of \d)\b",
    ),
    Idiom(r"(?:absolute|very|all-time|record|single)(?= (?:high|low|max|min|peak|\w+est\b))"),
    Idiom(r"(?<=est )one|(?<=the )(?:one|thing)(?= (?:for|in|on)\b)"),
    Idiom(r"top(?= (?:reading|value|figure|number|one|hourly|daily|weekly|monthly)\b)", "highest"),
    Idiom(r"(?:top|max)(?:s|ped|ed)? out", "peak"),
    Idiom(r"best|most productive", "highest", needs="power"),
    Idiom(r"least productive", "lowest", needs="power"),
    Idiom(r"(?:in|on|over) (?:one|any one|1) (?:single )?day|single-day|one-day", "in a single day"),
    Idiom(r"(\w+est) days?(?= (?:temp|rain|precip|wind))", r"\1"),
    Idiom(r"(which|what) of the (hour|day|week|month|year)s", r"\1 \2"),
    Idiom(rf"(which|what) ({MONTH}|\d{{4}}) (day|week|month)", r"\1 \3 in \2"),
    Idiom(r"at the (?:very )?end of the (?:log|data|record\w*|file)", "latest value"),
    # Centre and spread. A loose word gives way to an exact one.
    Idiom(r"medium(?= (?!of\b)\w| of the)|in (?:the )?mean", "average"),
    Idiom(r"typical(?:ly)?|usual(?:ly)?", only_if=CENTRE),
    Idiom(r"typical(?:ly)?", "average"),
    Idiom(r"deviation standard|standard-deviation|std deviation|standard dev", "standard deviation"),
    Idiom(r"how (?:steady|stable|consistent|variable|spread out|noisy|jumpy|erratic|gusty)", "what", only_if=_SPREAD),
    Idiom(rf"(?:did|does) it {_VARY}(?: much| a lot)?\?", only_if=_SPREAD),
    Idiom(rf"how much did (.+?) {_VARY}", r"for \1", only_if=_SPREAD),
    Idiom(r"day[- ]to[- ]day|spread|scatter(?! ?plot)|dispersion|variability|variation|fluctuations?", only_if=_SPREAD),
    Idiom(r"how (?:steady|stable|consistent|spread out) (?:was|were|is)", "standard deviation of"),
    Idiom(r"(?:the )?spread(?= of| in)|dispersion", "standard deviation"),
    Idiom(r"sample(?= (?:standard|std|variance|mean))|(?:conditional|simple)(?= (?:mean|average))"),
    Idiom(r"quartiles", only_if=r"\d\w* percentile"),
    Idiom(r"((?:[4-9]\d|3[2-9])(?:st|nd|rd|th))(?: one)?", r"\1 percentile", unless="percentile|pctl|%ile|quantile"),
    Idiom(r"(?:rather than|instead of|not) (?:the )?(?:mean|average|median|max\w*|min\w*|total|peak)s?"),
    Idiom(
        rf"({_SHORT})(?= (?!\1){_SHORT}\b(?! (?:temp|of\b)))",
        r"\1,",
        only_if=r"\bmin max|\bmax min\b",
        unless=r"\bper\b|ly\b",
    ),
    # Totals and counts
    Idiom(r"altogether|all together|all told|in all(?= *[,.?!]|$)", "in total"),
    Idiom(r"aggregated?(?! (?:by|per))", "total", unless=CENTRE),
    Idiom(r"measures|registers|registrations|datas|obs|pts|intervals(?! of)|datapoints", "samples"),
    Idiom(r"(?:\d+|five|ten|fifteen)[- ]?min(?:ute)?(?= (?:\w+ ){0,2}(?:samples|readings|records|data|points|rows))"),
    Idiom(r"(samples|readings|rows|points|values|records|observations) total", r"\1 in total", only_if="how many"),
    Idiom(r"how many times(?= .*\b(?:measured|sampled|recorded|logged))", "how many samples", unless=LEVEL),
    # Comparisons, correlations and gaps
    Idiom(r"^(?:and |now )*(?:vs\.?|versus|against)(?= )", "compare that with"),
    Idiom(
        r"(?:put|set|show) (.+) (?:next to|beside|alongside) (?:it|that)(?: for comparison)?", r"compare that with \1"
    ),
    Idiom(r"(?:put|set|show) (.+) (?:next to|beside|alongside)", r"compare \1 with"),
    Idiom(r"contrast", "compare"),
    Idiom(r"(?:each )?separately|side by side|respectively"),
    Idiom(r"correlation ?\(([^(),]+), ?([^(),]+)\)", r"correlation of \1 and \2"),
    Idiom(r"(?:pearson(?:'s)?|coefficient) r|r(?= (?:between|for|of)\b)|r[- ]value", "correlation"),
    Idiom(r"coefficient of correlation|relation|association|(?:link|connection)(?= between)", "correlation"),
    Idiom(r"discontinuit(?:y|ies)|breaks(?= in)|blanks|missing (?:stretches|chunks|spans)", "gaps"),
    Idiom(r"missing (?:days|dates|hours|periods)|(?:days|dates|periods) missing", "gaps", unless="how many|number of"),
    Idiom(
        r"(?:lose|lost|miss) (?:any |some )?((?:\w+ ){0,2})(?:readings|data|samples)",
        r"have gaps in \1data",
        unless="how m",
    ),
]
