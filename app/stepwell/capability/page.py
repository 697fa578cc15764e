"""What a capability can give the web page, beyond its results."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class _Shown(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")


class Line(_Shown):
    name: str
    x: list[float]
    y: list[float | None] = Field(description="A null breaks the line.")
    unit: str = Field("", description="Lines of one unit share an axis.")
    scale: str = Field("", description="With no unit, lines of one scale do. Over time, any other has its own.")
    limits: list[float] = []
    marks: list[tuple[float, float]] = Field([], description="Points that stand out, such as those that break a rule.")
    spread: tuple[float | None, float | None, float | None] | None = Field(
        None, description="For the legend: the lowest, mean and highest value in the stretch that was asked for."
    )


class Strip(_Shown):
    """A state, drawn in colours under the lines."""

    name: str
    states: list[tuple[float, float, str]] = Field(description="From when to when it had each value.")


class Chart(_Shown):
    title: str
    lines: list[Line]
    strips: list[Strip] = []
    about: dict[str, str] = Field({}, description="Descriptions, by name. A short one labels its line or strip.")
    style: Literal["line", "dots", "bars"] = "line"
    axis: Literal["time", "number", "names"] = Field("time", description="A time is in milliseconds since 1970 UTC.")
    across: str = Field("", description="The title of the horizontal axis.")
    names: list[str] = Field([], description="On an axis of names, `x` is an index into these.")
    shaded: list[tuple[float, float]] = []
    shading: str = Field("", description="For the legend: what the shaded stretches are.")
    notes: list[tuple[float, str]] = Field([], description="Texts to show at places along the horizontal axis.")
    has_finer: bool = Field(False, description="Whether a shorter stretch of time would give more points.")
    has_more: bool = Field(False, description="Whether a stretch outside `span` would give any.")
    span: tuple[float, float] | None = Field(None, description="The time that it covers, with the end left out.")
    remark: str = Field("", description="Why nothing is drawn, or that the latest value is old.")


class ListedChannel(_Shown):
    name: str
    description: str = ""
    low: float | None = None
    high: float | None = Field(None, description="These two are its limits.")


class Change(_Shown):
    """One value that an action would change."""

    name: str
    present: str
    new: str


class FileQuestion(_Shown):
    """Something that the user can say about a file that they have uploaded."""

    key: str
    text: str
    choices: list[str] = Field([], description="With none, any text will do.")
    reply: str = Field("", description="What holds now.")
    is_open: bool = Field(False, description="The file cannot be read for sure without a reply.")
