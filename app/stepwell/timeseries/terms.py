"""The words for measures, thresholds, periods and tasks.

The rules read a text in which channels are struck out with §, ranges with ¤ and thresholds with ‡.
"""

import re
from dataclasses import dataclass
from functools import cache

from stepwell.timeseries.matching import blank
from stepwell.timeseries.units import UNIT

NUMBER = r"(?:(?:[-−+]|minus )?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e[-+]?\d+)?|-?\.\d+|zero)(?![.,]?\d)"
_PERIOD = r"hour of (?:the )?day|time of day|day of (?:the )?week|weekday|minute|hour|day|week|month|quarter|year"
_SAMPLES = r"(?:samples|readings|measurements|values|rows|records|entries|observations|(?:data ?)?points)"
_NTH = r"\d+(?:\.\d+)?(?:st|nd|rd|th)?"
# "The high for May" is a maximum. "Was it high" and "high wind" are not.
_NOUN = r"(?:^|(?<=the )|(?<=and )|(?<=[§¤,:] )|(?<=/))"
_ALONE = r"(?= *(?:$|[¤?.,/]|(?:in|on|for|of|during|and|was|point)\b))"

# In order of precedence: each rule sees only the words that the rules above it have left.
RULES = {
    "file name": r"(?<=to |as )\S+\.(?:csv|png|html)",
    "between": rf"between (?P<low>{NUMBER}) ?(?:{UNIT})? and (?P<level>{NUMBER})(?: ?(?P<unit>{UNIT}))?",
    "level": (
        r"(?:(?P<ge>at least|as far as|at or above|no less than|not below|(?:greater than|above) or equal to|>=|≥)"
        r"|(?P<le>at most|at or below|no more than|not above|(?:less than|below) or equal to|<=|≤)"
        r"|(?P<gt>above|over|beyond|exceed(?:s|ed|ing)?|(?:more|greater|higher|faster|stronger|hotter|warmer) than|>)"
        r"|(?P<lt>below|under|beneath|(?:less|lower|smaller|slower|colder|cooler) than|<)"
        r"|(?P<eq>equal to|exactly|=)|(?P<kept>threshold))"
        rf" ?(?P<level>{NUMBER})(?: ?(?P<unit>{UNIT}))?"
    ),
    "level or": (
        rf"(?P<level>{NUMBER})(?: ?(?P<unit>{UNIT}))? or (?:(?P<ge>more|above|higher|over)|(?P<le>less|below|lower"
        r"|under))"
    ),
    "sign": r"(?P<lt>negative)|(?P<gt>positive)",
    "unit": rf"in (?P<unit>{UNIT})",
    "list": (
        r"(?:what|which)(?: \w+){0,2}? (?:data|channels|signals|columns|sensors|variables|recordings|files)"
        r"(?: (?:do|can|are|is|have|exist)(?: (?:you|we|i|there|got|have|see|use|query|know|ask|about|available"
        r"|recorded))*|(?=\W*$))"
        r"|(?:list|show)(?: me)?(?: all)?(?: the| your| my)?(?: available)? (?:channels|signals|columns|sensors"
        r"|variables|recordings)"
        r"|available (?:data|channels)|what(?: is|['’]s) in (?:the|this|my) (?:data|file|folder|recording)"
        r"|(?:what|which) (?:period|dates|time (?:span|range)) (?:does|do|is) .{0,30}?cover(?:ed)?"
    ),
    "report": (
        r"(?:(?:write|make|create|generate|save|export|build|produce|prepare|give|want|need|like|as"
        r"|into)(?: up| me| us)? "
        r"(?:an? |the )?(?:short |full |html )*|^(?:an? |the )?|(?<=[,.] )|(?<=and )|(?<=then )|(?<=please )|html )"
        r"report(?! (?!the thread)(?:the|on the (?!thread)|how|what)\b)"
        r"(?: (?:of|on|for) (?:this|the|our) (?:thread|conversation|chat|session|analysis))?(?: (?:as|in|to) html)?"
    ),
    "plot": (
        r"(?:(?:make|create|draw) (?:me )?an? )?(?:line )?(?:plot(?:ted)?|graph|chart|(?<!§ )draw|visuali[sz]e|picture"
        r"|png)(?: over time)?"
    ),
    "export": (
        r"export|download|dump|(?:save|write)(?=.*\b(?:csv|spreadsheet|file)\b)|(?<![.\w])csv(?: file)?|spreadsheet"
    ),
    "correlation": (
        r"correlat\w+(?: coefficient)?|pearson|relationship|related|relate|depends? on|(?:move|vary) together"
        r"|(?<=§ )(?:tracks?|follows?|(?:var(?:y|ies)|scales?) with)(?= (?:the )?§)|(?<= )r(?=\W*$)"
    ),
    "gaps": (
        r"(?P<longest>(?:longest|biggest|largest|worst) (?:§+ |data )*)?(?:gaps?|drop-?outs?|outages?|holes"
        r"|interruptions?)|missing"
    ),
    "anomalies": r"anomal\w+|outliers?|unusual|abnormal\w*|strange|weird|odd|spikes?|(?:anything|something) wrong",
    "trend": (
        r"trend(?:s|ing|ed)?(?: (?:up|down)(?:wards?)?)?|slope|drift(?:s|ing|ed)?|rate of change|over time"
        r"|(?:in|de)creasing|rising|falling|(?:going|gone|go) (?:up or down|up|down)|(?:increase"
        r"|rise)d? or (?:decrease|fall)d?"
    ),
    "share": (
        r"(?:percent(?:age)?|fraction|share|proportion|%) of (?:all )?(?:the )?(?:[§¤]+ )*(?:time|days"
        rf"|{_SAMPLES})|how much of (?:the|that) time"
    ),
    "on days": r"(?:on|for|over|across) (?:the |those )?days(?= (?:where|when|with|whose|that|on which)\b.*‡)",
    "days": (
        r"(?:how many|(?:total )?number of|count(?: of| the)?|(?<=most )|(?<=fewest )) ?days"
        r"|(?:how many|number of) §+ days|^days(?= (?:with |where |of )?(?:§+ )?‡)"
    ),
    "time": (
        r"how long|how much time|(?:how many|(?:total )?number of) (?P<unit>hours|minutes|seconds)"
        r"|(?:total )?(?:duration|(?:time|hours)(?: spent)?(?= (?:that |with |was |the |of )*(?:§+ )?(?:was |is "
        r"|spent )?‡))"
    ),
    "count": (
        r"(?:how many|(?:total )?number of|count(?: of| the)?)(?: times"
        rf"|(?= (?:\w+ly |valid |individual )?(?:§+ )?{_SAMPLES}))|how often"
        r"|(?:sample |row )?count"
    ),
    "percentile": (
        rf"(?P<ranks>{_NTH}(?:(?:,? and |, ?){_NTH})*) ?(?:%|percent)?[- ]?(?:percentiles?|pctl|%ile|quantiles?)"
        r"|p(?P<rank>\d\d?(?:\.\d+)?)|percentile (?P<after>\d+(?:\.\d+)?)"
        r"|(?:(?P<lower>lower|first|1st)|(?P<upper>upper|third|3rd)) quartile|quartiles"
    ),
    "iqr": r"inter-?quartile range|iqr",
    "per": (
        rf"(?:(?:broken down|grouped|split) )?(?:per|by|(?:for |in |on |of )?(?:each|every)) (?P<period>{_PERIOD})"
        r"|(?P<repeated>hour|day|week|month|year)[- ]by[- ](?P=repeated)"
    ),
    "periodic": r"(?P<period>hourly|daily|weekly|monthly|quarterly|yearly|annual(?:ly)?)",
    "which": rf"(?:which|what) (?P<period>{_PERIOD}|date)|(?P<with>{_PERIOD})(?= (?:with|that had|having) the)",
    "when": r"when(?= (?:was|were|did|is|does|it|that)\b|\W*$)|(?:at )?what time|(?:first|last)(?: time)?(?= .*‡)",
    "std": r"standard deviations?|std\.? ?dev|st\.? ?dev|std|sd|sigma|variability|how variable|volatility",
    "variance": r"variance",
    "median": r"medians?|middle value",
    "mean": r"averag(?:e[sd]?|ing)|avg|means?",
    "max": (
        r"max(?:im(?:um|a|al))?s?|highest|largest|greatest|biggest|peak(?:s|ed)?|strongest|fastest|heaviest"
        rf"|top(?= §)|how high|{_NOUN}highs?{_ALONE}"
    ),
    "min": rf"min(?:im(?:um|a|al))?s?|lowest|smallest|weakest|slowest|how low|bottom(?:ed)? out|{_NOUN}lows?{_ALONE}",
    "most": r"(?P<max>most)(?! recent)|least|fewest",
    "sum": r"sum(?:med|s)?(?: total| up)?|total(?:s|led)?|add(?:ed)? up|accumulated|cumulative",
    "extremes": r"extremes|range(?= of\b)|(?<=§ )range",
    "summary": r"summary(?: statistics| stats)?|summari[sz]e|statistics|stats|describe|overview",
    "last": r"(?:latest|last|most recent|final)(?= (?:recorded )?(?:§+|value|reading|sample|measurement))",
    "first": r"(?:first|earliest)(?= (?:recorded )?(?:§+|value|reading|sample|measurement))",
    "difference": (
        r"differ(?:ences?|ent|ed)?|how much (?:higher|lower|more|less|greater|bigger|smaller|stronger|warmer|colder)"
    ),
    "compare": (
        r"compar(?:e[sd]?|ing|ison)|versus|vs\.?|against|higher|lower|greater|bigger|larger|smaller|stronger"
        r"|weaker|more|less|better|worse|stack(?:s|ed)? up"
    ),
    "how much": r"how much",
    "period": rf"(?P<period>{_PERIOD})",
}
TASKS = ("list", "report", "plot", "export", "correlation", "gaps", "anomalies", "trend")
LEVELS = ("between", "level", "level or", "sign")


@dataclass(frozen=True)
class Term:
    rule: str
    start: int
    end: int
    text: str
    groups: dict[str, str]


@cache
def _rule(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?:(?<!\w)|(?=[<>=≥≤]))(?:{RULES[name]})(?!\w)", re.I)


def take_terms(name: str, rest: str, terms: list[Term], mark: str) -> str:
    """Add what one rule finds to `terms`, and give the text with that struck out."""
    for found in _rule(name).finditer(rest):
        groups = {group: text for group, text in found.groupdict().items() if text}
        terms.append(Term(name, *found.span(), found[0], groups))
        rest = blank(rest, *found.span(), mark)
    return rest
