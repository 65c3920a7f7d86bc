"""A preview reads only the beginning of a file, and never opens a workbook in its own process."""

import io

import openpyxl
import pytest
from django.core.files.base import ContentFile

from frame.imports.reading import beginnings
from frame.imports.services.preparing import upload_file


def workbook_of(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return ContentFile(file.getvalue(), "remarks.xlsx")


def test_a_workbook_is_previewed_past_its_top_rows_without_being_opened_here(people, remarks, monkeypatch):
    file = workbook_of(
        [["batch", "text", "on"], *([n, "fine", "2026-03-13"] for n in range(80)), [80, "", None]]
    )
    monkeypatch.delattr(openpyxl, "load_workbook")
    preview = upload_file(people.qa, kind="remarks", file=file).preview
    assert preview["rows"][0] == ["0", "fine", "2026-03-13"]
    assert [problem["row"] for problem in preview["foreseen"]] == [82]


def test_a_damaged_workbook_is_still_named_as_such(people, remarks):
    record = upload_file(people.qa, kind="remarks", file=ContentFile(b"PK\x03\x04 cut short", "remarks.xlsx"))
    assert "damaged" in record.problems[0]["cause"]


def test_first_rows_that_would_fill_the_memory_are_refused(upload, monkeypatch):
    monkeypatch.setattr(beginnings, "MOST_BYTES", 100_000)
    assert (
        "far larger than a table's"
        in upload("batch,text\n" + ("ab," * 1000 + "\n") * 50).problems[0]["cause"]
    )


@pytest.mark.parametrize(("length", "most_rows"), [(1, 50_051), (100_000, 700)])
def test_the_beginning_of_a_long_file_ends_by_cells_or_by_memory(tmp_path, length, most_rows):
    (path := tmp_path / "long.csv").write_text(f"a,{'b' * length}\n" * (most_rows + 100))
    assert 0.9 * most_rows < sum(1 for _row in beginnings.beginnings(path, "", 50)[0].rows()) <= most_rows
