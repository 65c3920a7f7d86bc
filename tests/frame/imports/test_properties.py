"""However a table is saved, it reads as the clean one does or is refused: never as something else."""

import csv
import io
from contextlib import suppress
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.frame.imports.reading import Refusal, read, read_column

PIECES = ["03", "12", "31", "99", "234", "2026", "9999", "46095", "pm", "Mar", "CET"]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
figures = st.builds(
    lambda number, places: f"{number / 10**places:.{places}f}",
    st.integers(-(10**7), 10**7),
    st.integers(0, 4),
)
rows = st.fixed_dictionaries(
    {
        "batch": st.integers(0, 999).map("{:03}".format),
        "value": figures | figures.map("<{}".format) | st.sampled_from(["ND", "Complies"]),
        "measured_at": st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)).map(
            lambda moment: moment.replace(microsecond=0, tzinfo=UTC)
        ),
        "note": st.text('ab ,;\t|"\nüéµ°€', max_size=8).map("x{}x".format),
    }
)
styles = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "mark": st.sampled_from(".,"),
        "dates": st.sampled_from(
            [
                "%Y-%m-%dT%H:%M:%S",
                "%d.%m.%Y %H:%M:%S",
                "%d/%m/%y %H:%M:%S",
                "%m/%d/%Y %I:%M:%S %p",
                "%d-%b-%Y %H:%M:%S",
            ]
        ),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "newline": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "header": st.sampled_from([str, str.upper, lambda name: f" {name.replace('_', ' ').title()} "]),
        "order": st.permutations(["batch", "value", "measured_at", "note", ""]),
        "title": st.sampled_from([[], [["Results, March; line 2"], []], [["Batch", "all"]]]),
        "gap": st.sampled_from([[], [[]], [[""] * 5]]),
    }
)


def saved(table, style):
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=style["delimiter"], lineterminator=style["newline"], quoting=style["quoting"]
    )
    writer.writerows([*style["title"], map(style["header"], style["order"])])
    for row in table:
        cells = row | {
            "value": row["value"].replace(".", style["mark"]),
            "measured_at": row["measured_at"].strftime(style["dates"]),
        }
        writer.writerows([[cells.get(name, "") for name in style["order"]], *style["gap"]])
    return text.getvalue().encode(style["encoding"])


@seeded
@given(st.lists(rows, min_size=1, max_size=4), styles)
def test_a_table_that_settles_its_own_notation_is_always_read_right(table, style):
    table = [
        *table,
        {"batch": "007", "value": "98.0", "measured_at": datetime(2026, 3, 25, tzinfo=UTC), "note": "x"},
    ]
    assert read(saved(table, style), encoding="cp1252" * (style["encoding"] == "cp1252")) == table


@seeded
@given(st.lists(rows, min_size=1, max_size=2), styles)
def test_any_table_is_read_right_or_refused_as_ambiguous(table, style):
    try:
        assert read(saved(table, style), encoding="cp1252" * (style["encoding"] == "cp1252")) == table
    except Refusal as refusal:
        for problem in refusal.args:
            assert "may be" in problem.cause
            assert problem.row


@seeded
@given(st.lists(st.integers(0, 10**7), min_size=1, max_size=3), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_amounts_with_decimals_are_read_right(cents, marks):
    cells = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    assert read_column("weight", *cells) == [each / 100 for each in cents]


@seeded
@given(
    st.sampled_from(["value", "weight", "count", "made_on", "measured_at"]),
    st.lists(st.sampled_from([*"-.,/: Te+<Z٣²01", *PIECES]), max_size=14).map("".join),
)
def test_no_cell_makes_the_reader_crash(column, cell):
    with suppress(Refusal):
        assert len(read_column(column, cell)) == 1


@seeded
@given(st.binary(max_size=40), st.sampled_from([b"", b"batch,note\n1,", b"\xff\xfe", b"PK\x03\x04"]))
def test_no_bytes_make_the_reader_crash_or_pass_on_what_postgres_refuses(noise, start):
    with suppress(Refusal):
        assert all(b"\0" not in str(value).encode() for row in read(start + noise) for value in row.values())
