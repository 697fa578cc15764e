"""One result as text, as a view for people, as HTML and as a download."""

import csv
from datetime import date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from stepwell import Assistant, Figure, Finding, Registry, Result, Table
from stepwell.results import downloads
from stepwell.results.formatting import with_plain_dates
from stepwell.results.rendering import render
from stepwell.results.views import arranged, table_view, view_of

BERLIN = ZoneInfo("Europe/Berlin")
TWICE = [datetime(2023, 10, 29, 2, 30, tzinfo=BERLIN, fold=fold) for fold in (0, 1)]


def column(values):
    return Table.of("", ({"a": value} for value in values))


def shown(table):
    return [row.cells[0] for row in table_view(table).rows]


def check_tank() -> Result:
    "Check the tank"
    rows = [
        {"at": time, "level": Figure(Decimal("1.5"), "m", level="alarm"), "for": timedelta(hours=2)} for time in TWICE
    ]
    events = [Finding("<i>tank</i>", "ran <b>low</b>", *TWICE, "alarm", Figure(float("nan")))]
    return Result(headline="<script>", events=events, tables=[Table.of("<u>", rows)], about={"1.5 m": "<s>"})


async def test_a_result_is_stored_as_it_is_and_the_terminal_prints_its_text():
    async with Assistant.open(Registry([check_tank]), db=":memory:") as assistant:
        turn = await assistant.run("check_tank", thread="t")
        assert (await assistant.context("t")).RESULT.check_tank == check_tank()
    assert turn.answer == render(check_tank(), "text")
    assert "from 2023-10-29 02:30 +0200 to 2023-10-29 02:30 +0100" in turn.answer


def test_an_event_gives_the_verdict_its_level_and_text_stays_text_in_html():
    view, html = view_of(check_tank()), render(check_tank(), "html")
    assert view.level == "alarm" and view.events[0].when.endswith("(1 h)")
    assert not any(tag in html for tag in ("<script>", "<i>", "<b>", "<u>", "<s>")) and "&lt;script&gt;" in html


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([204.306, 96.2, 200], ["204.3", "96.2", "200.0"]),
        ([3858.425, 1173.655], ["3,858", "1,174"]),
        ([50.002, 49.998], ["50.002", "49.998"]),
        ([3000.0, 2000.0, 0.004], ["3,000", "2,000", "0.004"]),
        ([1e-9, 2e-9], ["1e-09", "2e-09"]),
    ],
)
def test_a_column_has_the_digits_that_tell_its_values_apart(values, texts):
    assert shown(column(values)) == texts


def test_dates_read_as_people_write_them_but_not_in_a_name():
    text = "2025-06-17 09:00 to 2025-06-17 15:00 in log-2025-06-17.csv, 2025-06-17.csv and lot 2025-13-01"
    assert with_plain_dates(text) == "17 Jun 2025, 09:00 to 15:00 " + text.partition("15:00 ")[2]


@pytest.mark.parametrize(
    "ordered",
    [
        ["Monday", "Tuesday", "Friday", "Sunday"],
        ["-5 to 0", "0 to 5", "5 to 10", "10 to 15"],
        ["B2", "b9", "B10"],
        [timedelta(minutes=30), timedelta(hours=6)],
        [datetime(2023, 10, 29, 2, 45, tzinfo=BERLIN), TWICE[1]],
        [
            Figure(date(2025, month, 1), text=name)
            for month, name in ((4, "April 2025"), (5, "May 2025"), (8, "August 2025"))
        ],
    ],
)
def test_a_column_sorts_by_what_it_means_with_empty_cells_last(ordered):
    table, texts = column([None, *ordered[::-1]]), shown(column(ordered))
    assert shown(arranged(table, 0)) == [*texts, ""]
    assert shown(arranged(table, 0, descending=True)) == [*texts[::-1], ""]


def test_a_filter_takes_words_as_they_are_shown_or_printed():
    table = column([date(2025, 6, 7), date(2025, 6, 17), date(2025, 5, 7)])
    assert shown(arranged(table, words="7 JUN")) == shown(arranged(table, words="2025-06-07")) == ["7 Jun 2025"]


def test_a_table_of_plain_records_keeps_its_texts_and_still_has_numbers():
    records = [{"id": 2025, "code": "007", "t": "-0.7 °C"}, {"id": 12, "code": "8", "t": "11 °C"}]
    (table,) = Result.of_summary({"rows": records}).tables
    header, rows = downloads.sheet_of(table)
    assert table_view(table).rows[0].cells == ["2025", "007", "-0.7 °C"]
    assert (header, next(iter(rows))) == (["id", "code", "t (°C)"], [2025, "007", -0.7])


def test_downloads_have_numbers_units_and_zones_and_a_full_sheet_goes_on(tmp_path, monkeypatch):
    rows = [
        {"at": TWICE[1], "name": "=1+1", "t": Figure(-0.7, "°C"), "x": Figure(1, "bar"), "for": timedelta(minutes=90)},
        {"at": TWICE[0], "name": "b", "t": Figure(None, text="none"), "x": Figure(2, "kW")},
    ]
    table, header = Table.of("", rows), ["at (Europe/Berlin)", "name", "t (°C)", "x", "unit of x", "for (h)"]
    downloads.write_csv(downloads.sheet_of(table), tmp_path / "a.csv")
    lines = list(csv.reader((tmp_path / "a.csv").read_text("utf-8").splitlines()))
    assert lines[:2] == [header, ["2023-10-29 02:30:00+01:00", "'=1+1", "-0.7", "1", "bar", "1.5"]]
    monkeypatch.setattr(downloads, "ROWS_IN_A_SHEET", 1)
    downloads.write_workbook({"Data": downloads.sheet_of(table)}, tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert book.sheetnames == ["Data", "Data 2"] and book["Data"]["B2"].data_type == "s"
    assert list(book["Data"].values) == [tuple(header), (datetime(2023, 10, 29, 2, 30), "=1+1", -0.7, 1, "bar", 1.5)]
