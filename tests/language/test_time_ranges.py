from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings, strategies as st

from stepwell.language.times.intervals import Interval
from stepwell.language.times.phrases import find_phrases
from stepwell.language.times.ranges import Surroundings, range_named, resolve_phrase
from stepwell.timeseries import Unclear

ZONE = ZoneInfo("Europe/Berlin")
NOW = datetime(2024, 3, 31, 12, 30, tzinfo=ZONE)  # a Sunday, on which the clocks went forward


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZONE)


DATA = Interval(at("2022-12-01"), at("2023-07-01"))
YEARS = Interval(at("2020-01-01"), at("2024-01-01"))


def resolve(text, previous=None, data=DATA, request=""):
    earlier = resolve(previous) if previous else None
    around = Surroundings(NOW, earlier, lambda: data, find_phrases(request or text))
    if len(phrases := find_phrases(text, NOW.date())) > 1:
        raise Unclear("Which of these ranges?")
    return resolve_phrase(phrases[0], around) if phrases else Interval()


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("the mean flow", "the whole recording"),
        ("may I have the flow", "the whole recording"),
        ("2023", "2023"),
        ("2023-05", "May 2023"),
        ("Sept. 2021", "September 2021"),
        ("December", "December 2022"),
        ("Q2 2023", "April 2023 to June 2023"),
        ("the last quarter of 2021", "October 2021 to December 2021"),
        ("the second half of 2021", "July 2021 to December 2021"),
        ("the 3rd of May, 2023", "2023-05-03"),
        ("Wednesday, May 3rd", "2023-05-03"),
        ("13/05/2023", "2023-05-13"),
        ("5/13/23", "2023-05-13"),
        ("03.04.2023", "2023-04-03"),
        ("the first half of May", "2023-05-01 to 2023-05-15"),
        ("the second half of February 2023", "2023-02-16 to 2023-02-28"),
        ("Christmas Eve", "2022-12-24"),
        ("New Year's Day 2021", "2021-01-01"),
        ("from 9:00 on 3 May to 17:00 the next day", "2023-05-03 09:00 to 2023-05-04 17:00"),
        ("3 May from 9:00 to 5:00 the next morning", "2023-05-03 09:00 to 2023-05-04 05:00"),
        ("3 to 7 May", "2023-05-03 to 2023-05-07"),
        ("May 3rd-7th, 2021", "2021-05-03 to 2021-05-07"),
        ("between 1 May and 31 May", "May 2023"),
        ("from November to February 2021", "November 2020 to February 2021"),
        ("from November 2020 to February", "November 2020 to February 2021"),
        ("from December 20 to January 5", "2022-12-20 to 2023-01-05"),
        ("from the start of April to the end of May", "April 2023 to May 2023"),
        ("2020-2022", "2020 to 2022"),
        ("9-11am on 3 May", "2023-05-03 09:00 to 2023-05-03 11:00"),
        ("from 2 to 4pm on 3 May", "2023-05-03 14:00 to 2023-05-03 16:00"),
        ("3 May between 9:00 and 17:00", "2023-05-03 09:00 to 2023-05-03 17:00"),
        ("3 May 09:00-17:00", "2023-05-03 09:00 to 2023-05-03 17:00"),
        ("3 May from 22:00 to 02:00", "2023-05-03 22:00 to 2023-05-04 02:00"),
        ("from 10pm to 2am on 3 May", "2023-05-03 22:00 to 2023-05-04 02:00"),
        ("3 May from noon to midnight", "2023-05-03 12:00 to 2023-05-04 00:00"),
        ("3 May after 18:00", "2023-05-03 18:00 to 2023-05-04 00:00"),
        ("from 2023-05-03T10:00Z to 2023-05-03T11:00Z", "2023-05-03 12:00 to 2023-05-03 13:00"),
        ("3 May 2023 UTC", "2023-05-03 02:00 to 2023-05-04 02:00"),
        ("since May", "the time since 2023-05-01"),
        ("after May", "the time since 2023-06-01"),
        ("before May", "the time before 2023-05-01"),
        ("until 3 May", "the time before 2023-05-04"),
        ("until 3 May 14:00", "the time before 2023-05-03 14:00"),
        ("yesterday", "2024-03-30"),
        ("the day before yesterday", "2024-03-29"),
        ("3 days ago", "2024-03-28"),
        ("since Monday", "the time since 2024-03-25"),
        ("last week", "2024-03-18 to 2024-03-24"),
        ("last month", "February 2024"),
        ("last May", "May 2023"),
        ("May last year", "May 2023"),
        ("last 24 hours", "2024-03-30 11:30 to 2024-03-31 12:30"),
        ("the past two days", "2024-03-29 12:30 to 2024-03-31 12:30"),
        ("the first week of May", "2023-05-01 to 2023-05-07"),
        ("the last 3 days of the recording", "2023-06-28 to 2023-06-30"),
        ("the week before 10 May", "2023-05-03 to 2023-05-09"),
    ],
)
def test_a_phrase_gives_its_range(text, label):
    assert resolve(text).label == label


@pytest.mark.parametrize(
    ("previous", "text", "label"),
    [
        ("May 2021", "June", "June 2021"),
        ("May 2021", "the month before", "April 2021"),
        ("May 2021", "the year before", "May 2020"),
        ("May 2021", "the same month in 2023", "May 2023"),
        ("May 2021", "the 5th", "2021-05-05"),
        ("8 to 14 May 2021", "the week before", "2021-05-01 to 2021-05-07"),
        ("3 May 2021", "the next day", "2021-05-04"),
        ("3 May 2021", "from 9am to 5pm", "2021-05-03 09:00 to 2021-05-03 17:00"),
    ],
)
def test_a_follow_up_leans_on_the_last_range(previous, text, label):
    assert resolve(text, previous, YEARS).label == label


def test_the_request_outranks_the_thread():
    assert resolve("April", "2020", YEARS, "compare April with June 2022").label == "April 2022"
    assert resolve("the month before", "2020", YEARS, "June 2022 against the month before").label == "May 2022"


def test_a_month_of_several_years_is_asked_about():
    with pytest.raises(Unclear) as asked:
        resolve("May", data=YEARS)
    assert asked.value.choices == ["May 2020", "May 2021", "May 2022", "May 2023"]


@pytest.mark.parametrize(
    "text",
    [
        "03/04/2023",
        "01/09/2023",  # even though only one reading is in the data
        "May 3 and 4",
        "that day",
        "30 February 2023",
        "from June 2023 to May 2023",
        "summer 2023",
        "the week before",
        "from 9:00 to 17:00",
        "from 9am to 5pm in May",
        "Monday 3 May 2023",
        "the end of May",
        "after 6pm on 3 May",
        "since 2023-03-26 02:30",
        "since 2023-10-29 02:30",
        "last 999999 years",
    ],
)
def test_what_has_no_single_reading_is_asked_about(text):
    with pytest.raises(Unclear):
        resolve(text)


@pytest.mark.parametrize(("day", "hours"), [("2023-03-26", 23), ("2023-10-29", 25)])
def test_a_day_is_as_long_as_the_clocks_make_it(day, hours):
    found = resolve(day)
    assert found.end.astimezone(UTC) - found.start.astimezone(UTC) == timedelta(hours=hours)


def test_only_a_range_that_moves_with_the_present_is_relative():
    assert [resolve(text).relative for text in ("yesterday", "last hour", "since Monday", "May")] == [1, 1, 1, 0]


@pytest.mark.parametrize(
    "text", ["above 2000", "how long was it over 2000", "between 1800 and 2000 kW", "95th percentile"]
)
def test_a_number_is_not_always_a_date(text):
    assert find_phrases(text) == []


WORDS = (
    "from to between and since before last the of at week May 31 Feb 3 0 2023 9:00 24:00 5pm - UTC +99:99 ago end "
    "1/2/23"
)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=7).map(" ".join))
def test_any_words_give_a_forward_range_or_a_question(text):
    try:
        found = resolve(text, "3 May 2023")
    except Unclear as question:
        assert "?" in str(question)
    else:
        assert not (found.start and found.end) or found.start.timestamp() < found.end.timestamp()


@pytest.mark.parametrize(("text", "start"), [("this shift", 22), ("the current shift", 22), ("the last shift", 6)])
def test_this_shift_is_the_one_under_way(text, start):
    shifts = {"day": (time(6), time(14)), "night": (time(22), time(6))}
    around = Surroundings(datetime(2025, 7, 2, 3, tzinfo=UTC), shifts=shifts)
    assert range_named(text, around).start == datetime(2025, 7, 1, start, tzinfo=UTC)
