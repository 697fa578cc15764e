"""Words that imply a channel: verbs, units, and the names of a day's high and low."""

from stepwell.timeseries.rephrasing.idiom import LEVEL, Idiom
from stepwell.timeseries.terms import NUMBER

_PASSES = r"(?= (?:(?!daily|wind|rain|prec)\w+ )?(?:above|over|beyond|below|under|exceed\w*) )"
_ENDS = r"(?= and| vs| with| in | for | on |[,.?]|$)"
_NOT_A_YEAR = rf"(?= {NUMBER}(?<!\d{{4}}))"
_OF_ANOTHER = "^(?!.*(?:correlat|relat)).*(?:wind|rain|precip)"
_COUNTS_DAYS = r"\b(?:days|nights)\b"


def _each(need: str, *idioms: Idiom) -> list[Idiom]:
    return [idiom._replace(needs=need) for idiom in idioms]


QUANTITIES = [
    Idiom(r"(?<=\d )grades", "degrees"),
    Idiom(r"it(?:'s| was| is)? (?:blowing|blows?|blew)", "the wind is", unless="wind", needs="wind"),
    Idiom(r"(below|under|above) (?:the )?freezing(?: point)?", r"\1 0 °C", needs="temperature"),
    Idiom(
        r"how (?:hot|warm|cold)(?= (?:was|were) the (?:afternoons|nights|\w+est))", "what", only_if=r"high|low|est\b"
    ),
    Idiom(r"(?:freezing|frosty?|sub-?zero)(?= (?:days|nights))", only_if=LEVEL, unless="wind|rain|precip|above|over"),
    *_each(
        "several",
        Idiom(rf"(?:hott|warm)er than{_NOT_A_YEAR}", "temperature above"),
        Idiom(rf"(?:cold|cool)er than{_NOT_A_YEAR}", "temperature below"),
        Idiom(rf"windier than{_NOT_A_YEAR}", "wind above"),
        Idiom(rf"calmer than{_NOT_A_YEAR}", "wind below"),
        Idiom(rf"wetter than{_NOT_A_YEAR}", "rain above"),
    ),
    *_each(
        "power",
        Idiom(
            r"(?:we|it|turbine|unit|was|were|actually) (?:produc|generat)\w+|puts? out|putting out",
            r"\g<0> power",
            unless=r"power|output|[km]w|energy|electricity",
        ),
        Idiom(r"(averag\w+|mean|max\w*|peak\w*) (in [km]w)", r"\1 power \2", unless="power|output"),
    ),
    *_each(
        "precipitation",
        Idiom(r"how many (?:mm|millimet(?:er|re)s)(?: of)?", "how much"),
        Idiom(r"how (?:wet|rainy) was(?: it)?", "how much rain in", unless=r"est\b|average"),
        Idiom(r"mm", "mm of rain", only_if=r"\bdays\b", unless="rain|precip|wet"),
        Idiom(r"(?<=total )mm|(?:any|some|measurable)(?= (?:rain|precip))"),
        Idiom(
            r"dry days|days (?:without|with no|with zero) (?:rain\w*|precip\w*)",
            "days with rain equal to 0",
            unless=r"(?:rain|precip)\w* (?:data|reading|record|measurement|value|sample|entr)",
        ),
        Idiom(r"wet days", "days with rain"),
    ),
    *_each(
        "extremes",
        Idiom(r"(?:overnight|night-?time|nightly|night|morning)(?= (?:lows?|min))", "daily"),
        Idiom(r"(?:day-?time|afternoon)(?= (?:highs?|max))", "daily"),
        Idiom(rf"max(?:imum)?{_PASSES}", "high", only_if=_COUNTS_DAYS, unless="temp"),
        Idiom(rf"min(?:imum)?{_PASSES}", "low", only_if=_COUNTS_DAYS, unless="temp"),
        Idiom(r"(?:coldest|coolest) night", "coldest day"),
        Idiom(r"(?:warmest|hottest|mildest) night", "highest low"),
        Idiom(r"(?:freezing|frosty?|sub-?zero) (?:days|nights)", "days with the low below 0 °C"),
        Idiom(r"(?:(?<=many )|(?<=of ))nights", "days", only_if=r"below|under|<|\blow|\bmin"),
        Idiom(
            rf"(?:above|over|beyond|below|under|than|exceed\w*) {NUMBER} ?(?:°c?|deg\w*|c)",
            r"\g<0> in temperature",
            only_if=r"\bdays\b",
            unless=r"temp|\b(?:high|low|hot|cold|warm|cool)",
        ),
        Idiom(rf"daily max(?:imum)?{_ENDS}", "high", unless=_OF_ANOTHER),
        Idiom(rf"daily min(?:imum)?{_ENDS}", "low", unless=_OF_ANOTHER),
        Idiom(rf"daily max(?:ima|imums|es){_ENDS}", "highs", unless=_OF_ANOTHER),
        Idiom(rf"daily min(?:ima|imums|s){_ENDS}", "lows", unless=_OF_ANOTHER),
        Idiom(
            r"(max|min)(?:imum)? and ((?:the )?(?:daily )?(?:max|min)\w* temp\w*)",
            r"\1 temperature and \2",
            only_if=r"correlat|relat|differ|compar|(?:mean|average) (?:of )?(?:the )?(?:daily )?m[ai]",
        ),
        Idiom(r"(?:warmest|hottest|mildest)(?= (?:daily )?(?:low|min))", "highest"),
        Idiom(r"(?:coldest|coolest)(?= (?:daily )?(?:high|max))", "lowest"),
        Idiom(r"(?:the )?(?:afternoons|nights)", only_if=r"\b(?:high|low)s?\b", unless="how many"),
        Idiom(r"daily(?= (?:high|low|max|min)\w*(?: temp|[,.?]|$| (?:in|on|for|and|of|was|were|above|below)\b))"),
    ),
]
