"""Catches a measurement that a model wrote but was not given."""

import re

_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?(?:[eE][-+]?\d+)?")
_MEASUREMENT = re.compile(r"(?<![\w.])\d[\d,]*\.(\d+)(?![\d.]\d)")


def ungrounded_numbers(source: str, answer: str) -> list[str]:
    """The decimal numbers in an answer that are no number of the source, rounded or not."""
    given = [float(number.replace(",", "")) for number in _NUMBER.findall(source)]
    given += [float(part) for part in re.findall(r"\d+(?:\.\d+)?", source)]  # a list has commas too
    return [
        match[0]
        for match in _MEASUREMENT.finditer(answer)
        if not any(abs(float(match[0].replace(",", "")) - value) < 10 ** -len(match[1]) for value in given)
    ]
