"""The ways in which people spell units."""

import re
from functools import lru_cache

# For each quantity, its units' symbols and their other spellings. The first is the one that is most used.
_SPELLINGS = {
    "power": {"kW": "kilowatts?", "W": "watts?", "MW": "megawatts?", "GW": "gigawatts?"},
    "energy": {"kWh": "kilowatt[- ]?hours?", "Wh": "watt[- ]?hours?", "MWh": "megawatt[- ]?hours?"}
    | {"GWh": "gigawatt[- ]?hours?", "kJ": "kilojoules?", "MJ": "megajoules?", "GJ": "gigajoules?"},
    "temperature": {
        "°C": r"(?:°|deg(?:rees?)?) ?c|c|(?:°|deg(?:rees?)?)? ?(?:celsius|centigrade)",
        "°F": r"(?:°|deg(?:rees?)?) ?f|f|(?:°|deg(?:rees?)?)? ?fahrenheit",
        "K": "kelvin",
    },
    "speed": {"m/s": "mps|met(?:er|re)s?(?: per |/)sec(?:ond)?", "km/h": "kph|kmh|(?:km|kilomet(?:er|re)s?) per hour"}
    | {"mph": "miles (?:per|an) hour", "knot": "knots|kts?", "rpm": "rpm"},
    "pressure": {"bar": "bars", "Pa": "pascals?", "hPa": "hpa", "mbar": "mbar", "kPa": "kpa", "MPa": "mpa"}
    | {"psi": "psi", "torr": "torr"},
    "voltage": {"V": "volts?", "kV": "kilovolts?", "mV": "millivolts?"},
    "current": {"A": "amps?|amperes?", "mA": "milliamps?"},
    "frequency": {"Hz": "hertz", "kHz": "khz", "MHz": "mhz"},
    "flow": {"l/min": "lpm|lit(?:er|re)s? (?:per|a) minute", "l/s": "lit(?:er|re)s? (?:per|a) second", "gpm": "gpm"}
    | {"m³/h": "m3/h|cubic met(?:er|re)s? per hour"},
    "volume": {"l": "lit(?:er|re)s?", "m³": "m3|cubic met(?:er|re)s?", "gal": "gallons?"},
    "length": {"mm": "millimet(?:er|re)s?", "cm": "centimet(?:er|re)s?", "m": "met(?:er|re)s?", "inch": "inches"}
    | {"km": "kilomet(?:er|re)s?"},
    "vibration": {"mm/s": "mm/s"},
    "mass": {"g": "grams?", "kg": "kilograms?", "t": "tonnes?"},
    "angle": {"°": "deg(?:rees?)?"},
    "time": {"h": "hours?|hrs?", "min": "minutes?|mins", "s": "seconds?|secs?", "ms": "milliseconds?"}
    | {"d": "days?", "week": "weeks|wks?"},
    "": {"%": "percent", "ppm": "ppm"},
}
_UNITS = {symbol: (quantity, others) for quantity, units in _SPELLINGS.items() for symbol, others in units.items()}
_PATTERNS = {
    # A single letter in the other case is another thing, or a word.
    symbol: re.compile(f"(?i:{others})|" + (f"(?i:{re.escape(symbol)})" if len(symbol) > 1 else re.escape(symbol)))
    for symbol, (_, others) in _UNITS.items()
}


@lru_cache(maxsize=1024)
def symbol_of(spelling: str) -> str | None:
    """ "kw" and "kilowatts" are both kW. None for a spelling that is not among the common ones."""
    if spelling in _UNITS or spelling[:2] in ("mW", "MV"):  # milli and mega differ only in their case
        return spelling if spelling in _UNITS else None
    return next((symbol for symbol, pattern in _PATTERNS.items() if pattern.fullmatch(spelling)), None)


def quantity_of(unit: str) -> str:
    """What a unit measures, such as "power" for kW; empty if that is not known."""
    return _UNITS.get(symbol_of(unit) or "", ("",))[0]


def usual_unit(quantity: str) -> str:
    return next(iter(_SPELLINGS.get(quantity, {})), "")
