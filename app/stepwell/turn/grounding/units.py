"""Tells whether two spellings name the same unit. Nothing is converted: a figure keeps the unit that it came with."""

import re
import unicodedata

# A symbol, then its other spellings. Those in lower case also count in capitals and in the plural.
_SPELLINGS = """
l L litre liter; m metre meter; g gram; s sec second; min minute; h hr hour; d day; week; month; year; Hz hertz;
W watt; Wh watthour; V volt; A amp ampere; J joule; N newton; Pa pascal; bar; ohm Ω; K kelvin; T tesla; eV; VA; Ah;
B byte; bit; mol mole; rad radian; Sv; Gy; t tonne ton; rpm; psi; atm; torr; dB decibel; ppm; ppb; lux; hp horsepower;
% percent pct; ‰; °C degC celsius centigrade; °F degF fahrenheit; ° deg degree; gal gallon; lb pound; oz ounce;
ft foot feet; inch inches; mi mile; yd yard; knot kn; mph; km/h kph kmh; gpm; lpm; cfm; cal calorie; BTU; barrel;
$ USD dollar; € EUR euro; £ GBP; cent; k thousand; million; billion; hundred; dozen
"""
_PREFIXES = {"nano": "n", "micro": "μ", "milli": "m", "centi": "c", "hecto": "h", "kilo": "k", "mega": "M", "giga": "G"}
_PREFIXES["tera"] = "T"
_TAKE_PREFIXES = (
    "l",
    "m",
    "g",
    "s",
    "Hz",
    "W",
    "Wh",
    "V",
    "A",
    "J",
    "N",
    "Pa",
    "bar",
    "ohm",
    "eV",
    "VA",
    "Ah",
    "B",
    "T",
    "Sv",
    "cal",
)
TIME_UNITS = frozenset(["s", "min", "h", "d", "week", "month", "year"])


def _table() -> dict[str, str]:
    table: dict[str, str] = {}
    for symbol, *others in (entry.split() for entry in _SPELLINGS.split(";")):
        table |= dict.fromkeys([symbol, *others], symbol)
        for name, short in _PREFIXES.items() if symbol in _TAKE_PREFIXES else ():
            spellings = [short + one if len(one) < 3 or one == symbol else name + one for one in (symbol, *others)]
            table |= {spelling: short + symbol for spelling in spellings if spelling not in table}
    return table


_SYMBOLS = _table()
_FOLDED: dict[str, set[str]] = {}
for _spelling, _symbol in _SYMBOLS.items():
    _FOLDED.setdefault(_spelling.casefold(), set()).add(_symbol)
_POWERS = {"square": "2", "cubic": "3"}
_REWRITES = [
    (re.compile(r"\s*/\s*|\s+(?:per|an?)\s+"), "/"),
    (
        re.compile(r"(?:°|\bdeg(?:rees?)?)\s*([CF])(?:elsius|entigrade|ahrenheit)?\b", re.IGNORECASE),
        lambda m: f"°{m[1].upper()}",
    ),
    (re.compile(r"watts?[- ]hour", re.IGNORECASE), "watthour"),
    (re.compile(r"\b(square|cubic) (\w+)"), lambda m: m[2] + _POWERS[m[1]]),
    (re.compile(r"[\^*]+"), ""),
]


def canonical(spelling: str) -> str | None:
    """ "litres per minute" and "L/min" both give "l/min". None for a word that is no unit."""
    text = unicodedata.normalize("NFKC", spelling).strip()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)  # type: ignore[call-overload]
    parts = [_atom(part) for part in text.split("/")]
    if parts[0] is None and len(parts) == 1:
        return None
    return "/".join(known or part.casefold() for known, part in zip(parts, text.split("/"), strict=True))


def _atom(text: str) -> str | None:
    word, power = (text[:-1], text[-1]) if len(text) > 1 and text[-1] in "23" else (text, "")
    spelt_out = [word.casefold(), word.casefold().removesuffix("s")] if len(word) > 2 else []
    symbol = next(
        (_SYMBOLS[one] for one in (word, *spelt_out) if one in _SYMBOLS and (one == word or len(one) > 1)), None
    )
    return None if symbol is None else symbol + power


def in_name(name: str) -> set[str]:
    """The units that a field's name states, as `litres`, `flow_l_per_min` and `power_kw` do. A name has no capitals."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).replace("_", " ").replace("(", " ").replace(")", " ").split()
    ends = [" ".join(words[at:]) for at in range(len(words))]
    phrases = [end for end in ends if " per " in end or "/" in end][-1:] or [*words, *ends[-2:], "/".join(words[-2:])]
    folded = _FOLDED.get(words[-1], set()) if " per " not in ends[0] else set()
    plain = {"c": "°C", "f": "°F"}.get(words[-1].casefold()) if len(words) > 1 else None
    return {unit for unit in (*map(canonical, phrases), plain) if unit} | (folded if len(folded) == 1 else set())
