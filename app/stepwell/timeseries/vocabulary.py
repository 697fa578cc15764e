"""Everyday words for what is measured, and the words that carry no meaning of their own in a request."""

import re

from stepwell.timeseries.chatter import CHATTER

_SYNONYMS = {
    "max": "max maximum maxima highest high peak greatest",
    "min": "min minimum minima lowest low",
    "mean": "mean average avg",
    "temperature": "temperature temp tmp hot cold warm hotter colder warmer cooler",
    "precipitation": "precipitation precip prcp rain rainfall rained raining rains rainy wetter rainier drier",
    "humidity": "humidity hum rh humid",
    "pressure": "pressure pres",
    "speed": "speed spd velocity vel",
    "position": "position pos",
    "direction": "direction dir",
    "voltage": "voltage volt",
    "power": "power pwr",
    "kw": "kw kilowatt",
    "frequency": "frequency freq",
    "vibration": "vibration vib",
    "wind": "wind windy windier calmer",
    "outside": "outside outdoor ambient",
    "inside": "inside indoor",
}
CONCEPTS = {word: concept for concept, words in _SYNONYMS.items() for word in words.split()}
MEASURE_CONCEPTS = frozenset({"max", "min", "mean"})
# A word that names both a quantity and an extreme of it.
SUPERLATIVES = {
    "hottest": ("temperature", "max"),
    "warmest": ("temperature", "max"),
    "coldest": ("temperature", "min"),
    "coolest": ("temperature", "min"),
    "wettest": ("precipitation", "max"),
    "rainiest": ("precipitation", "max"),
    "driest": ("precipitation", "min"),
    "windiest": ("wind", "max"),
    "calmest": ("wind", "min"),
}
COMPARATIVES = frozenset({"hotter", "colder", "warmer", "cooler", "wetter", "rainier", "drier", "windier", "calmer"})
# Words that may stand beside a channel's name without changing what it means.
COMPANIONS = {
    "power": {"output", "generation", "production", "active", "electrical", "draw"},
    "position": {"angle", "orientation", "yaw", "direction", "heading"},
    "flow": {"rate"},
    "precipitation": {"amount"},
}
ADDS_UP = frozenset({"precipitation", "snow", "snowfall", "energy"})  # "how much" of these is a total

FUNCTION_WORDS = frozenset(
    """a about across again all also am an and any are as at be been being both but by can could did do does during each
    for from give had has have how i if in into is it its just let like me much my now of on or our out over please s
    show so tell than thanks that the their them then there these they this those through to us versus vs was we were
    what whats when where which while who will with within would you your""".split()  # noqa: SIM905
)
FILLER = frozenset(
    """well closely strongly
    value values reading readings level levels sample samples measurement measurements data point points channel
    channels sensor signal series recorded measured observed logged seen reported reach reached hit get got go
    went gone come came stay stayed remain remained spend spent run ran running occur occurred happen happened
    fall fell fallen drop dropped rise rose climb climbed produce produced producing generate generated
    generating calculate compute work find know want need see look check figure number amount period time date
    throughout single blow blew blowing fast hard strong exactly actually instead same overall ever arithmetic
    statistical recording file many quick quickly rows row record records entries observations between result
    results display take taken make made report collected captured stored registered achieved attained
    experienced received deliver delivered determine obtain return print provide say state column variable
    quantity span interval window""".split()  # noqa: SIM905
)
UNDERSTOOD = FUNCTION_WORDS | FILLER | CHATTER


def as_superlative(word: str, text: str) -> str:
    """In "how cold did it get", "cold" stands for "coldest"."""
    forms = {"hot": "hottest", "warm": "warmest", "cold": "coldest", "windy": "windiest"}
    return forms[word] if word in forms and re.search(rf"\bhow {word}\b.*\b(get|got|become)\b", text, re.I) else word


def concepts(name: str) -> list[str]:
    """The words of a name or description, each reduced to what it means: `TempMax2` is temperature, max, 2."""
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name))
    return [concept(word) for word in words]


def concept(word: str) -> str:
    word = word.casefold()
    if word.isdecimal():
        return word.lstrip("0") or "0"
    if word not in CONCEPTS and len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    return CONCEPTS.get(word, word)
