"""Numbers, dates and text: read as they were meant, or refused with row, column and cause."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from frame.imports.reading import reader
from tests.frame.imports.reading import Refusal, read, read_column


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ("98,0", "98.0"),
        ("98.00", "98.00"),
        ("<0,05", "<0.05"),
        ("< 0,050", "<0.050"),
        ("9,95E+01", "9.95E+01"),
        ("−1,5", "-1.5"),
        ("98,0 %", "98.0 %"),
        ("1.234,50", "1234.50"),
        ("1 234,5", "1234.5"),
        ("1'234.5", "1234.5"),
        ("＜０．５", "<0.5"),
        ("1,2 x 10^3", "1.2 x 10^3"),
        ("ND", "ND"),
        ("<LOQ", "<LOQ"),
        ("NaN", "NaN"),
        ("White, round", "White, round"),
        ("1,2-diol", "1,2-diol"),
        ("#N/A", None),
        ("-", None),
        ("—", None),
        (" ", None),
    ],
)
def test_a_value_keeps_its_digits_and_gets_a_decimal_point(cell, meant):
    assert read_column("value", cell) == [meant]


@pytest.mark.parametrize(
    ("cells", "options", "meant"),
    [
        (["1,234", "0,5"], {}, 1.234),
        (["1.234", "0.5"], {}, 1.234),
        (["1,234", "2,345.5"], {}, 1234),
        (["1.234", "2.345,5"], {}, 1234),
        (["1,234,567", "0.5"], {}, 1234567),
        (["1,234"], {"decimal_mark": "comma"}, 1.234),
        (["1,234"], {"decimal_mark": "point"}, 1234),
    ],
)
def test_the_column_or_an_option_settles_a_mark_before_three_digits(cells, options, meant):
    assert read_column("weight", *cells, **options)[0] == meant


def test_other_columns_settle_what_a_column_leaves_open():
    [row] = read("batch;value;weight;made_on;measured_at\n1;4,251;0,5;03/04/2026;25/04/2026\n")
    assert (row["value"], row["made_on"]) == ("4.251", date(2026, 4, 3))


def test_the_file_does_not_settle_a_constant():
    with pytest.raises(Refusal, match="may be"):
        read("batch,measured_at\n1,04/25/2026\n", made_on="03/04/2026")


def test_the_last_row_settles_the_first(monkeypatch):
    monkeypatch.setattr(reader, "CHUNK_ROWS", 2)
    assert read_column("made_on", *["03/04/2026"] * 6, "03/25/2026")[0] == date(2026, 3, 4)


@pytest.mark.parametrize(
    "cell",
    [
        *["2026-03-14", "2026/3/14", "20260314", "14.03.2026", "14. 3. 2026", "14/03/26", "3/14/2026"],
        *["14-Mar-26", "14MAR2026", "14. März 2026", "March 14th, 2026", "Sat, 14 Mar 2026", "46095"],
        "2026-03-14 23:59",
    ],
)
def test_the_usual_spellings_of_a_date_are_one_day(cell):
    assert read_column("made_on", cell) == [date(2026, 3, 14)]


@pytest.mark.parametrize(
    "cell",
    [
        *["2026-03-14 13:30", "2026-03-14T12:30:00Z", "2026-03-14T07:30:00.000-05:00", "3/14/2026 1:30 PM"],
        *["14.03.2026, 13:30:00", "2026-03-14 13:30:00 CET", "14 Mar 2026 12:30 UTC", "46095,5625"],
        *["14/03/2026 18:00 +05:30", "3/14/2026 12:30 AM -12", "1773491400", "14MAR2026:13:30:00"],
    ],
)
def test_the_usual_spellings_of_a_time_are_one_moment(cell):
    assert read_column("measured_at", cell, time_zone="Europe/Berlin") == [
        datetime(2026, 3, 14, 12, 30, tzinfo=UTC)
    ]


def test_the_hour_24_is_the_end_of_its_day():
    cells = ["31.03.2026 24:00", "2026-03-31T24:00:00Z"]
    assert read_column("measured_at", *cells, time_zone="UTC") == [datetime(2026, 4, 1, tzinfo=UTC)] * 2
    assert read_column("made_on", *cells) == [date(2026, 3, 31)] * 2


def test_an_offset_or_a_zone_name_tells_the_repeated_hour_apart():
    cells = ["2026-10-25 02:30 CEST", "2026-10-25 02:30 CET", "2026-10-25 02:30+01:00"]
    assert [moment.hour for moment in read_column("measured_at", *cells, time_zone="Europe/Berlin")] == [
        0,
        1,
        1,
    ]


def test_a_date_and_a_time_in_two_columns_are_joined():
    [row] = read("Time,batch,Date\n13:30,1,14.03.2026\n")
    assert row["measured_at"] == datetime(2026, 3, 14, 13, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "cells",
    [
        "14.03.2026;13.30",
        "46095;0,5625",
        "2026-03-14;1330",
        "20260314;133000",
        "14/03/2026 00:00;1:30 pm",
        "14-Mar-26;13h30",
    ],
)
def test_a_day_and_its_time_are_joined_however_each_is_written(cells):
    [row] = read(f"batch;Date;Time\n1;{cells}\n")
    assert row["measured_at"] == datetime(2026, 3, 14, 13, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Timestamp (UTC)", "2026-03-04 12:30"),
        ("timestamp_utc", "2026-03-04 12:30"),
        ("TimeUTC+2", "2026-03-04 14:30"),
        ("Time, GMT+05:30", "2026-03-04 18:00"),
        ("Time [America/New_York]", "2026-03-04 07:30"),
        ("Time (CET)", "2026-03-04 13:30"),
        ("Date (mm/dd/yyyy)", "03/04/2026 13:30"),
        ("Time\n;UTC", "2026-03-04 12:30"),
    ],
)
def test_the_zone_and_the_order_that_a_header_states_are_used(settings, header, cell):
    settings.TIME_ZONE = "Europe/Berlin"
    assert read(f"batch;{header}\n1;{cell}\n")[0]["measured_at"] == datetime(2026, 3, 4, 12, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("Time (EST)", {}),
        ("Time Eastern", {}),
        ("Time (Pacific Time)", {}),
        ("Time (Tokyo Standard Time)", {}),
        ("Time (UTC)", {"time_zone": "Asia/Tokyo"}),
    ],
)
def test_a_header_that_names_another_zone_is_a_question(header, options):
    with pytest.raises(Refusal, match="another time zone"):
        read(f"batch;{header}\n1;2026-03-04 12:30\n", columns={header: ["measured_at"]}, **options)


def test_a_zone_in_the_title_is_used():
    [row] = read("Time zone:;UTC+01:00\n\nbatch;time;note\n1;2026-03-04 13:30;x\n")
    assert row["measured_at"] == datetime(2026, 3, 4, 12, 30, tzinfo=UTC)


def test_an_instruments_word_for_no_reading_is_no_value():
    assert read_column("weight", "Bad", "No Data", "Comm Fail", "------", "NaN", "5 g") == [*[None] * 5, 5]


def test_text_stays_as_written():
    cells = ["007", "1,50", "NA", "03/04/2026", '="007"', "'=A1", " 1e5 "]
    assert read_column("note", *cells) == ["007", "1,50", "NA", "03/04/2026", "007", "=A1", "1e5"]


@pytest.mark.parametrize(
    ("column", "cells", "options", "cause"),
    [
        ("value", ["1,234"], {}, "may be 1.234 or 1234"),
        ("value", ["<1,234", "0.5"], {}, "may be 1.234 or 1234"),
        ("value", ["1.234", "0,5"], {}, "may be 1.234 or 1234"),
        ("value", ["1,234", "0,5", "0.5"], {}, "may be 1.234 or 1234"),
        ("value", ["1.412.698.315", "0,92"], {}, "moved its decimal mark"),
        ("value", ["1.412.698"], {"decimal_mark": "comma"}, "moved its decimal mark"),
        ("value", ["1,412,698,315", "0,92"], {}, "moved its decimal mark"),
        ("value", ["98 5"], {}, "not a number"),
        ("value", ["98,5"], {"decimal_mark": "point"}, "decimal mark that was set"),
        ("value", ["#DIV/0!"], {}, "spreadsheet's error"),
        ("weight", ["<5"], {}, "not a plain number"),
        ("weight", ["Over Range"], {}, "translate it"),
        ("weight", ["inf"], {}, "not a plain number"),
        ("weight", ["1e999"], {}, "too large"),
        ("count", ["1,5"], {}, "not a whole number"),
        ("note", ["1.23457E+11"], {}, "shortened"),
        ("made_on", ["03/04/2026", "05/05/2026"], {}, "may be 2026-03-04 or 2026-04-03"),
        ("made_on", ["14-03-26"], {}, "may be 2014-03-26 or 2026-03-14"),
        ("made_on", ["13/04/2026", "04/13/2026"], {}, "some dates begin with the day"),
        ("made_on", ["04/13/2026"], {"date_order": "dmy"}, "order that was set"),
        ("made_on", ["31.02.2026"], {}, "not a date"),
        ("made_on", ["nov.18"], {}, "lacks its day or its year"),
        ("made_on", ["19/05/21", "19/05/22", "19/06/03"], {}, "may be 2019-05-21 or 2021-05-19"),
        ("made_on", ["19.05.21", "19.05.22"], {}, "may be 2019-05-21 or 2021-05-19"),
        ("made_on", ["19-May-21", "19-May-22"], {}, "may be 2019-05-21 or 2021-05-19"),
        ("made_on", ["0026-01-01"], {}, "between the years"),
        ("measured_at", ["2026-10-25 02:30"], {"time_zone": "Europe/Berlin"}, "came twice"),
        ("measured_at", ["2026-03-29 02:30"], {"time_zone": "Europe/Berlin"}, "never came"),
        ("measured_at", ["2026-03-14 02:30 EST"], {}, "not a time of UTC"),
    ],
)
def test_what_is_ambiguous_or_damaged_is_refused_with_its_place(column, cells, options, cause):
    with pytest.raises(Refusal) as refusal:
        read_column(column, *cells, **options)
    problem = refusal.value.args[0]
    assert (problem.row, problem.column) == (2, column)
    assert cause in problem.cause


def test_every_bad_cell_is_named_in_the_order_of_the_file():
    with pytest.raises(Refusal) as refusal:
        read('Report\n\nLot,Weight,note\n1,x,"two\nlines"\n\n,2,\n3,x,\n')
    assert [problem[:2] for problem in refusal.value.args] == [(4, "Weight"), (6, "Lot"), (7, "Weight")]


@pytest.mark.parametrize(
    ("written", "zone", "start"),
    [
        ("%Y-%m-%d %H:%M:%S", "Europe/Berlin", "2026-06-30T21:40+00:00"),
        ("%d.%m.%Y %H:%M", "Asia/Kathmandu", "2026-03-30T17:00+00:00"),
        ("%m/%d/%Y %I:%M:%S %p", "America/New_York", "2026-03-08T04:30+00:00"),
        ("%Y-%m-%dT%H:%M:%S.%f%z", "Europe/Berlin", "2026-10-24T23:30+00:00"),
        ("%Y-%m-%d %H:%M %Z", "Europe/Berlin", "2026-10-24T23:30+00:00"),
        ("%Y-%m-%d %H:%M", "Australia/Lord_Howe", "2026-10-03T14:00+00:00"),
    ],
)
def test_a_loggers_times_are_read_across_midnight_and_a_change_of_the_clocks(written, zone, start):
    step = timedelta(minutes=3, seconds=7 * ("%S" in written), microseconds=250 * ("%f" in written))
    meant = [datetime.fromisoformat(start) + step * count for count in range(80)]
    cells = [moment.astimezone(ZoneInfo(zone)).strftime(written) for moment in meant]
    order = {"date_order": "mdy"} if written.startswith("%m") else {}
    assert read_column("measured_at", *cells, time_zone=zone, **order) == meant


def test_among_a_loggers_times_only_those_that_came_twice_are_refused():
    cells = [f"2026-04-05 01:{minute}0" for minute in range(6)]  # There the clocks go back by half an hour.
    with pytest.raises(Refusal) as refusal:
        read_column("measured_at", *cells, time_zone="Australia/Lord_Howe")
    assert [problem.row for problem in refusal.value.args] == [5, 6, 7]


def test_a_number_with_a_line_break_in_it_moves_no_other_into_its_row():
    with pytest.raises(Refusal) as refusal:
        read_column("weight", "1,5", '"2\n3"', "4,5")
    assert [problem.row for problem in refusal.value.args] == [3]
