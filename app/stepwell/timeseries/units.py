"""Units as people write them. Nothing is converted: a unit is recognised so that a mismatch is caught."""

import re

# Each row: the quantity, then for each unit its spellings.
_TABLE = {
    "power": ["w|watts?", "kw|kilowatts?", "mw|megawatts?"],
    "energy": ["wh", "kwh|kilowatt[- ]hours?", "mwh|megawatt[- ]hours?"],
    "temperature": [
        r"(?:°|deg(?:rees?)? ?)?c|(?:degrees? )?(?:celsius|centigrade)",
        r"(?:°|deg(?:rees?)? ?)?f|(?:degrees? )?fahrenheit",
        "kelvin",
    ],
    "speed": ["m/s|mps|met(?:er|re)s? per second", "km/h|kph|kmh", "mph|miles per hour", "knots?|kts?", "rpm"],
    "pressure": ["pa", "hpa|mbar", "kpa", "mpa", "bars?", "psi", "torr"],
    "voltage": ["v|volts?", "kv", "mv"],
    "current": ["amps?|amperes?", "ma"],
    "frequency": ["hz", "khz", "mhz"],
    "flow": ["l/min", "l/s", "m3/h|m³/h", "gpm"],
    "": ["mm/s", "mm|millimet(?:er|re)s?", "cm", "inch(?:es)?", "met(?:er|re)s?", "%|percent"],
}
_DEGREES = "°|deg(?:rees?)?"
_SPELLINGS = {spelling: quantity for quantity, units in _TABLE.items() for spelling in units}
UNIT = "|".join([*_SPELLINGS, _DEGREES])


def _known(unit: str) -> str | None:
    return next((spelling for spelling in _SPELLINGS if re.fullmatch(spelling, unit, re.I)), None)


def quantity_of(unit: str) -> str:
    """What a unit measures, such as "power" for kW; empty if that is not known."""
    return _SPELLINGS.get(_known(unit) or "", "")


def agrees(written: str, recorded: str) -> bool:
    """Whether a unit in a request can be the one that a channel is recorded in."""
    if re.fullmatch(_DEGREES, written, re.I):
        return quantity_of(recorded) == "temperature" or bool(re.fullmatch(_DEGREES, recorded, re.I))
    if {written[:2], recorded[:2]} in ({"mW", "MW"}, {"mV", "MV"}):
        return False
    return (_known(written) or written.casefold()) == (_known(recorded) or recorded.casefold())
