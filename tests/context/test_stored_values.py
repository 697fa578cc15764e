import json
import math
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any, ClassVar
from uuid import uuid4
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, strategies as st
from pydantic import BaseModel, ConfigDict, Field, SecretStr, computed_field

from stepwell import CapabilityContext, ContextError
from stepwell.context.codec import dump_fields, load_fields
from support.project import written


class Colour(Enum):
    RED = "red"


class Point(BaseModel):
    at: datetime
    colour: Colour
    extra: Any = None


class LabelledPoint(Point):
    label: str


@dataclass
class Pair:
    left: int
    right: date


class Rich(CapabilityContext):
    CONTEXT_TYPE: ClassVar[str] = "RICH"
    when: datetime | None = None
    by_number: dict[int, Point] = {}
    point: Point | None = None
    pair: Pair | None = None
    reading: float = 0
    blob: bytes = b""
    either: str | datetime = ""
    anything: Any = None


def through_json(context):
    text = json.dumps(dump_fields(context), allow_nan=False)
    return load_fields(type(context), json.loads(text), "RICH.key")


NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
leaves = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.text(), st.binary(), st.dates(),
    st.times().map(lambda t: t.replace(fold=0)),
    st.timedeltas(), st.uuids(), st.decimals(allow_nan=False), st.sampled_from(["$type", "value", "datetime"]),
    st.datetimes(timezones=st.none() | st.just(UTC)).map(lambda t: t.replace(fold=0)),
    st.datetimes(timezones=st.just(ZoneInfo("Europe/Oslo"))),
)  # fmt: skip
keys = st.integers() | st.sampled_from(["$type", "value", "a"]) | st.dates()
anything = st.recursive(leaves, lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys, inner))


@given(anything)
def test_any_supported_value_comes_back_as_it_went_in(value):
    assert repr(through_json(Rich(anything=value)).anything) == repr(value)


def test_typed_fields_are_stored_readably():
    fields = dump_fields(Rich(when=NOON, by_number={7: Point(at=NOON, colour=Colour.RED)}))
    assert fields["when"] == "2024-03-01T12:00:00Z"
    assert fields["by_number"] == {"7": {"at": "2024-03-01T12:00:00Z", "colour": "red", "extra": None}}


@pytest.mark.parametrize(
    "fields",
    [
        {"when": datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Oslo"))},
        {"by_number": {1: Point(at=NOON, colour=Colour.RED, extra={2: NOON})}},
        {"pair": Pair(1, date(2020, 1, 1))},
        {"reading": math.inf},
        {"blob": b"\xff\x00"},
        {"either": NOON},
        {"anything": {"$type": "int", "value": "0x1"}},
        {"anything": [2**70, {1, 2}, Decimal("1.10"), uuid4(), Path("a/b"), time(1), timedelta(1)]},
    ],
)
def test_values_that_json_would_change(fields):
    back = through_json(Rich(**fields))
    assert back == Rich(**fields)
    assert getattr(back.when, "tzinfo", None) == getattr(fields.get("when"), "tzinfo", None)


def test_a_numpy_float_is_stored_as_a_float():
    assert through_json(Rich(anything=np.float64(1.5))).anything == 1.5


def test_aliases_strict_models_and_computed_fields():
    class Strict(CapabilityContext):
        model_config = ConfigDict(strict=True, extra="forbid")
        start: datetime = Field(alias="from")

        @computed_field
        def year(self) -> int:
            return self.start.year

    assert through_json(Strict(start=NOON)).start == NOON


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"anything": object()}, "Rich.anything"),
        ({"anything": {"deep": [np.zeros(3)]}}, "Rich.anything.deep"),
        ({"anything": Point(at=NOON, colour=Colour.RED)}, "Rich.anything"),
        ({"anything": SecretStr("hunter2")}, "Rich.anything"),
        ({"either": "half \ud800"}, "Rich.either"),
        ({"point": LabelledPoint(at=NOON, colour=Colour.RED, label="would be lost")}, "Rich.point"),
    ],
)
def test_a_value_that_would_not_come_back_is_refused_by_name(fields, name):
    with pytest.raises(ContextError, match=f"`{name}`"):
        dump_fields(Rich(**fields))


def test_a_field_that_was_assigned_a_wrong_value_is_refused_by_name():
    context = Rich()
    context.reading = "high"
    with pytest.raises(ContextError, match=r"Rich\.reading"):
        dump_fields(context)


def test_stored_data_may_gain_or_lose_a_field_but_a_rename_is_an_error():
    class Reading(CapabilityContext):
        celsius: float = 0

    assert load_fields(Reading, {"celsius": 5, "dropped": 1}, "R.k").celsius == 5
    assert load_fields(Reading, {}, "R.k").celsius == 0
    with pytest.raises(ContextError, match=r"`R\.k` no longer fits.*`temp` where the class has `celsius`"):
        load_fields(Reading, {"temp": 5}, "R.k")
    with pytest.raises(ContextError, match=r"no longer fits.*`celsius`"):
        load_fields(Reading, {"celsius": "warm"}, "R.k")


async def test_values_come_back_from_the_database(lab, tmp_path):
    original = Rich(when=NOON, by_number={3: Point(at=NOON, colour=Colour.RED)}, anything={4: (NOON, math.inf)})

    async def execute(self):
        return self.store_output_context(original, key="kept")

    lab.classes["RICH"] = Rich
    lab.add("store", provides="RICH", execute=execute)
    async with lab.open(tmp_path / "threads.db") as assistant:
        await assistant.ask("store it", "t", written("store"))
    async with lab.open(tmp_path / "threads.db") as assistant:
        assert (await assistant.context("t")).RICH.kept == original


async def test_a_value_that_cannot_be_stored_fails_its_step_and_not_the_thread(lab):
    lab.add("bad", provides="BAD", work=lambda _: object())
    lab.add("good", provides="GOOD")
    async with lab.open() as assistant:
        turn = await assistant.ask("go", "t", written("bad", "good"))
        assert [result.status for result in turn.results] == ["failed", "done"]
        assert "`Bad.value` holds a object" in turn.answer
        assert (await assistant.ask("go", "t", written("good"))).status == "answered"
