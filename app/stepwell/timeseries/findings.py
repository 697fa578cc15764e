"""What an analysis gives back: a first line with the values asked for, and the lines that go below it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from stepwell.timeseries.series import Series

MOST_ROWS = 40  # findings go into prompts


@dataclass(frozen=True)
class Figure:
    """One number, in full precision."""

    channel: str
    range: str
    measure: str
    value: float | None
    unit: str = ""


@dataclass
class Findings:
    answers: list[str] = field(default_factory=list)
    details: dict[str, str] = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=list)

    @property
    def answer(self) -> str:
        return "; ".join(self.answers)

    def which_range(self, series: Series, among: Sequence[Series]) -> str:
        """Tells ranges apart in the first line, without digits that could pass for the answer."""
        labels = list(dict.fromkeys(other.label for other in among))
        if len(labels) < 2:
            return ""
        words = [re.sub(r" \d{4}", "", label) for label in labels]
        if len(set(words)) == len(words) and not re.search(r"\d", "".join(words)):
            return f" in {words[labels.index(series.label)]}"
        name = f"range {chr(ord('A') + labels.index(series.label) % 26)}"
        self.details[name] = series.label
        return f" in {name}"


def whose(series: Series, among: Sequence[Series]) -> str:
    """What sets a series apart from the others, to end the name of a detail: " of kw in May 2011"."""
    channel = f" of {series.channel.name}" if len({other.channel.name for other in among}) > 1 else ""
    return channel + (f" in {series.label}" if len({other.label for other in among}) > 1 else "")


def table(rows: Sequence[Sequence[str]], *, numeric: bool = True) -> str:
    """A header and its rows in aligned columns, cut short if long."""
    shown = rows[: MOST_ROWS + 1]
    widths = [max(len(row[n]) for row in shown) for n in range(len(shown[0]))]
    sides = [">" if n and numeric else "<" for n in range(len(widths))]
    lines = ["  ".join(f"{cell:{sides[n]}{widths[n]}}" for n, cell in enumerate(row)).rstrip() for row in shown]
    return "\n".join(lines + ([f"and {len(rows) - len(shown)} more"] if len(rows) > len(shown) else []))
