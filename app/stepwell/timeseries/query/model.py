"""The fields of a query. docs/requests.md defines each."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

from stepwell.errors import did_you_mean
from stepwell.timeseries.query.vocabulary import MEASURES, OVER_GROUPS

LONGEST_FORMULA = 1000
MOST_FORMULAS = 500
MOST_RANGES = 24

if TYPE_CHECKING:
    MeasureName = str
    OverGroups = str
else:
    MeasureName, OverGroups = Literal[*MEASURES], Literal[*OVER_GROUPS]
_PERCENTILE = r"^p(100|\d\d?(\.\d{1,4})?)$"
Percentile = Annotated[str, StringConstraints(pattern=_PERCENTILE)]
Formula = Annotated[str, StringConstraints(max_length=LONGEST_FORMULA)]
_TITLES = {"of": "Channel", "where": "Condition", "during": "Range", "per": "Grouping", "weight": "Weighted by"}
_TITLES |= {"then": "Then, over the groups", "by_size": "Ignore signs", "compare": "Comparison"}


def title_of(name: str, _: object) -> str:
    """What the page calls a parameter, in every capability about recordings."""
    return _TITLES.get(name, name.replace("_", " ").capitalize())


def rank_of(measure: str) -> float | None:
    """The fraction that a percentile or the median stands for."""
    return 0.5 if measure == "median" else float(measure[1:]) / 100 if re.fullmatch(_PERCENTILE, measure) else None


class Query(BaseModel):
    """A question about recordings. One text may stand for a list of one."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, field_title_generator=title_of)

    of: list[Formula] = Field([], max_length=MOST_FORMULAS, description="Channels or formulas: a - b, diff(a)")
    measure: list[MeasureName | Percentile] = Field(
        [], max_length=40, description="integral gives energy; episodes counts the times that `where` held"
    )
    where: Formula | None = Field(None, description="A condition: a > 5 and weekday and hours(22:00, 06:00)")
    during: list[str] = Field([], max_length=MOST_RANGES, description="Time ranges: May 2025")
    per: Formula | Annotated[list[Formula], Field(max_length=2)] | None = Field(
        None,
        description="Groups, if any, or two: day, hour_of_day, a state",
        examples=["hour", "day", "week", "month", "hour_of_day", "day_of_week"],
    )
    against: Formula | None = Field(None, description="The x of slope, intercept, r2 and correlation")
    then: OverGroups | Percentile | None = Field(None, description="A second measure, over the groups")
    top: int | None = Field(None, description="The N largest groups, samples or episodes; negative: smallest")
    by_size: bool = Field(False, description="`top` ignores signs")
    compare: Literal["difference", "ratio", "percent"] | None = Field(None, description="The second against the first")
    unit: str | None = Field(None, max_length=40, description="The result's unit, if another is wanted")
    weight: Literal["samples", "time"] | None = Field(None, description="Of a statistic or a share; seldom needed")

    @field_validator("of", "measure", "during", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        items = [] if given is None else given if isinstance(given, list | tuple) else [given]
        return [str(item) if type(item) is int else item for item in items if item != ""]

    @field_validator("per", mode="before")
    @classmethod
    def _one_grouping_is_a_text(cls, given: Any) -> Any:
        items = [one.strip() if isinstance(one, str) else one for one in cls._as_list(given)]
        if len(items := [one for at, one in enumerate(items) if one and one not in items[:at]]) > 2:
            raise ValueError("a query may have two groupings at most")
        return items if len(items) == 2 else next(iter(items), None)

    @field_validator("where", "against", "then", "compare", "unit", "weight", "top", mode="before")
    @classmethod
    def _blank_is_unset(cls, given: Any) -> Any:
        return given.strip() or None if isinstance(given, str) else given or None

    @field_validator("measure", "then", mode="before")
    @classmethod
    def _known_measure(cls, given: Any, info: Any) -> Any:
        known = MEASURES if info.field_name == "measure" else OVER_GROUPS
        for name in given if isinstance(given, list) else [given]:
            if isinstance(name, str) and name.strip() and name not in known and rank_of(name) is None:
                hint = did_you_mean(name, known) or f" Use {', '.join(known)}, or a percentile such as p95."
                raise ValueError(f"`{name[:40]}` is no measure.{hint}")
        return given

    @property
    def groupings(self) -> list[str]:
        return [self.per] if isinstance(self.per, str) else self.per or []

    def given(self) -> dict[str, Any]:
        """The fields that have a value."""
        return self.model_dump(exclude_defaults=True)

    def as_query(self, **changes: Any) -> "Query":
        """With some fields changed, and without those that a subclass has added."""
        fields = {name: getattr(self, name) for name in Query.model_fields} | changes
        return Query(**{name: value for name, value in fields.items() if value})
