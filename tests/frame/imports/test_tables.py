"""Finding the table in a file, and mapping its columns."""

import io
import tracemalloc
import zipfile
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from django.core.files.base import ContentFile

from frame.imports.kinds import Column, Type
from frame.imports.reading import table, xlsx_parts
from frame.imports.services.preparing import correct_mapping, upload_file
from frame.imports.services.running import import_now
from tests.frame.imports.reading import SAMPLES, Refusal, read

WIDE = replace(SAMPLES, further=Column("characteristic", Type.DECIMAL_TEXT))


def workbook(**sheets):
    """Each cell is a value, or a value and its number format."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                for place, cell in enumerate(row):
                    value, number_format = cell if isinstance(cell, tuple) else (cell, "General")
                    sheet.write(line, place, value, book.add_format({"num_format": number_format}))
    return content.getvalue()


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ((95, "0.0"), "95.0"),
        ((0.5, "#,##0.00"), "0.50"),
        ((105.049, "0.0"), "105.049"),
        ((0.985, "0.0%"), "98.5%"),
        ((98.5, '0.00" mg"'), "98.50 mg"),
        ((98.5, '0.00" approx"'), "98.50 approx"),
        ((0.5, '">"0.00'), ">0.50"),
        ((95, r"\<0.0"), "<95.0"),
        ((10, '"≤ "0" cfu"'), "≤ 10 cfu"),
        ((0, '0.00;-0.00;"ND"'), "ND"),
        ((0.03, '[<0.05]"<0.05";0.00'), "<0.05"),
        ((0.3, '[<0.05]"<0.05";0.00'), "0.30"),
        ((0, '_-* #,##0.00_-;-* #,##0.00_-;_-* "-"??_-'), "0"),
        ((-2, "0.0_);(0.0)"), "-2.0"),
        ((0.2, '0.00"%"'), "0.20%"),
        ((99.5, "0.00E+00"), "99.5"),
        ((-2, "0.0;[Red]-0.0"), "-2.0"),
        (1.234, "1.234"),
        (0.1 + 0.2, "0.3"),
        (1e-7, "0.0000001"),
        ("<0,05", "<0.05"),
        (("2", '">"@'), ">2"),
        (("2", '0;-0;0;@" ppb"'), "2 ppb"),
        (("2", "_(* 0_);_(* (0);_(* 0_);_(@_)"), "2"),
    ],
)
def test_a_workbooks_number_has_the_zeros_that_it_shows_and_all_its_digits(cell, meant):
    assert read(workbook(Data=[["batch", "value"], [(7, "000"), cell]])) == [{"batch": "007", "value": meant}]


@pytest.mark.parametrize(
    ("ending", "hour"), [('"Z"', 10), ('" +02:00"', 8), (r"\ \U\T\C;@", 10), ('" Uhr"', 9)]
)
def test_a_zone_in_a_cells_format_is_used(ending, hour):
    cell = (datetime(2026, 2, 1, 10), f"yyyy-mm-dd hh:mm{ending}")
    [row] = read(workbook(Data=[["batch", "time"], ["A", cell]]), time_zone="Europe/Berlin")
    assert row["measured_at"] == datetime(2026, 2, 1, hour, tzinfo=UTC)


def test_an_excel_97_workbook_is_read_with_its_formats_too():
    assert read(Path(__file__).with_name("excel_97.xls").read_bytes()) == [
        {"batch": "007", "value": "95.0", "made_on": date(2026, 4, 3), "note": "5 µm"},
        {"batch": "008"},
    ]


def test_a_workbooks_dates_need_no_date_order():
    rows = [
        ["batch", "made on", "timestamp"],
        [1, (date(2026, 4, 3), "mm/dd/yy"), (46095.5625, "d/m/yy h:mm")],
    ]
    [row] = read(workbook(Data=rows))
    assert row == {
        "batch": "1",
        "made_on": date(2026, 4, 3),
        "measured_at": datetime(2026, 3, 14, 13, 30, tzinfo=UTC),
    }


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([["batch", "value"], [1, (1200, "0.0,")]], "shows something else"),
        ([["batch", "value"], [(date(2026, 3, 1), "mmm-yy"), 1]], "out of a code"),
        ([["batch", "weight"], [1, (5, '"<"0')]], "not a plain number"),
        ([["batch", "value"], [1, "=0.45+0.46"]], "no saved result"),
        ([["batch", "value"], [1, (date(2026, 5, 1), "d.mmm")]], "made it out of a number"),
        (
            [["batch", "made_on"], [1, (date(2026, 3, 4), "m/d/yyyy")], [2, "13/04/2026"]],
            "swapped day and month",
        ),
    ],
)
def test_what_excel_has_spoilt_is_refused(rows, cause):
    with pytest.raises(Refusal, match=cause):
        read(workbook(Data=rows))


def test_a_formula_gives_its_saved_result_and_is_refused_without_one():
    saved, unsaved = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(saved) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["batch", "a", "b", "c"])
        sheet.write_column(0, 1, ["value", 1])
        sheet.write_formula(2, 1, "=B2*2", None, 2)
        sheet.write_formula(3, 1, "=B2*3", None, 3)
    assert [row["value"] for row in read(saved.getvalue())] == ["1", "2", "3"]
    openpyxl.load_workbook(saved).save(unsaved)
    with pytest.raises(Refusal, match="no saved result"):
        read(unsaved.getvalue())


def test_a_merged_cell_gives_its_value_to_each_of_its_rows():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:B1", "Limits")
        sheet.write_column("A2", ["batch", "a", "b", "c"])
        sheet.write("B2", "value")
        sheet.merge_range("B3:B4", "0,50")
    assert [row.get("value") for row in read(content.getvalue())] == ["0.50", "0.50", None]


def test_the_one_sheet_with_data_is_found_and_among_several_a_person_chooses():
    march, april = ([["batch", "value"], [batch, 1]] for batch in "MA")
    assert read(workbook(Cover=[["Monthly report"]], Empty=[], March=march))[0]["batch"] == "M"
    with pytest.raises(Refusal, match=r"March, April\. Set the sheet"):
        read(workbook(March=march, April=april))
    assert read(workbook(March=march, April=april), sheet="april")[0]["batch"] == "A"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_stated_code_page_is_only_for_a_file_that_is_not_unicode(encoding):
    text = "batch,note\r\n" + f"1,{'x' * 200}\r\n" * 1500 + "2,Müller – 5 µm\r\n"
    assert read(text.encode(encoding), encoding="cp1252")[-1]["note"] == "Müller – 5 µm"


@pytest.mark.parametrize(
    ("encoding", "note"),
    [
        ("cp1252", "Problème d'étiquetage à la réception"),
        ("cp1250", "Šarže č. 5"),
        ("cp1250", "Łukasz Wałęsa"),
        ("cp1251", "Иванов"),
        ("cp1253", "Παπαδόπουλος"),
        ("cp1254", "Yılmaz Şahin ölçüm değeri"),
        ("cp932", "錠剤に割れ"),
    ],
)
def test_a_windows_code_page_is_read_as_the_site_has_it(settings, encoding, note):
    settings.CODE_PAGE = encoding
    text = "batch,note\r\n" + f"1,{'x' * 200}\r\n" * 400 + f"2,{note}\r\n"
    assert read(text.encode(encoding))[-1]["note"] == note


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_unicode_with_a_stray_byte_is_refused_and_never_garbled(settings, encoding):
    settings.CODE_PAGE = "cp1250"
    with pytest.raises(Refusal, match=r"(?i)utf-8"):
        read("batch,note\n1,Račun\n".encode(encoding) + "2,čaša\n".encode("cp1250"))


def test_unmarked_unicode_at_a_site_with_a_code_page_is_a_question(settings):
    settings.CODE_PAGE, text = "cp1252", "batch,note\n" + "1,x\n" * 500 + "2,5 µm\n"
    with pytest.raises(Refusal, match="Set the encoding utf-8"):
        read(text)
    assert read(text, encoding="utf-8")[-1]["note"] == "5 µm"


def test_no_code_page_is_assumed(people, remarks):
    file = ContentFile("batch,text\n1,Račun\n".encode("cp1250"), "a.csv")
    record = upload_file(people.qa, kind="remarks", file=file)
    assert "Set its encoding" in record.problems[0]["cause"]
    record = correct_mapping(people.qa, record, columns={}, values={"encoding": "cp1250"}, history_from="")
    assert record.examples["text"] == ["Račun"]


def rewritten(content, change):
    changed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)))
    return changed.getvalue()


def test_a_workbook_is_read_in_its_own_epoch_and_as_strict_open_xml():
    def change(xml):
        for part in (b"spreadsheetml", b"officeDocument"):
            xml = xml.replace(b"schemas.openxmlformats.org/%s/2006" % part, b"purl.oclc.org/ooxml/" + part)
        return xml.replace(b"<workbookPr ", b'<workbookPr date1904="1" ')

    content = rewritten(
        workbook(Data=[["batch", "made on"], [(7, '"B-"000'), 44633], [8, (44633, "d/m/yy")]]), change
    )
    assert [(row["batch"], row["made_on"]) for row in read(content)] == [
        ("B-007", date(2026, 3, 14)),
        ("8", date(2026, 3, 14)),
    ]


def test_a_huge_row_of_empty_cells_is_refused_before_it_takes_memory():
    content = rewritten(
        workbook(Data=[["batch"]]), lambda xml: xml.replace(b"</row>", b"<c/>" * 3_000_000 + b"</row>")
    )
    tracemalloc.start()
    try:
        with pytest.raises(Refusal, match="more cells than a sheet has columns"):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


def test_a_pattern_maps_many_columns_and_a_translation_many_cells():
    text = "batch,api_water,api_ph,note\n1,kein Wert,7,Offen\n2,1.5,KEIN  WERT,x\n"
    translations = {"*": {"kein Wert": ""}, "Note": {"offen": "open"}}
    assert read(text, WIDE, {"api_*": ["lot:*"]}, translations) == [
        {"batch": "1", "lot:ph": "7", "note": "open"},
        {"batch": "2", "lot:water": "1.5", "note": "x"},
    ]


@pytest.mark.parametrize(
    "end",
    [
        "Total,,11",
        "Mean,,5.5\nSD,,0.7\nRSD (%),,12.9\nn,,2",
        "a,Average:,5.5",
        "\nPrinted by QA",
        "Page 1 of 1\n*** End of report ***",
        "Values are in percent,,",
    ],
)
def test_units_totals_and_footers_are_no_records(end):
    assert read(f"note,batch,value\n,,[%]\na,1,5\nb,2,6\n{end}\n") == [
        {"note": "a", "batch": "1", "value": "5"},
        {"note": "b", "batch": "2", "value": "6"},
    ]


@pytest.mark.parametrize("row", [",-", "-----,-----", "–,—"])
def test_a_row_of_dashes_is_empty(row):
    assert read(f"batch,value\n{row}\n1,5\n") == [{"batch": "1", "value": "5"}]


def test_a_record_that_only_sounds_like_a_summary_is_kept():
    assert len(read("note,batch,value\nMax,1,5\nPrinted by QA,2,Complies\nTotal,3,6\n")) == 3


def test_the_preview_and_the_import_say_what_was_left_out(people, upload):
    record = upload("batch,text\n007,fine\nTotal,\n")
    note = "Row 3 (“Total”) is a summary or a footer, and was left out."
    assert note in record.notes and record.examples["batch"] == ["007"]
    assert note in import_now(people.qa, record).notes


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("batch,value\n", "no rows"),
        ("batch,value\n1,98,5\n", "row=2.*3 cells, but the header has 2"),
        ("batch,value,note\n1,98.5,a\n2,9", "row=3.*2 cells, but the header has 3"),
        ('batch,note\n1,"open\n2,b\n', "row=2.*quotation mark"),
        ("batch,value\n1,5\nMean,5\n2,6\n", "row=3.*“Mean” is no record"),
        ("batch,value\n1,5\nAll below in mg\n2,6\n", "row=3.*is no record"),
        ("batch,value\nM,5\nN,6\n", "row=3.*may be a summary"),
        ("batch,value\n1,5\n,6\n", "row=3.*required"),
        ("batch,value\n,ND\n1,6\n", "row=2.*required"),
        ("batch,value,note\n1,5,a\nB00", "row=3.*1 cells"),
        ("batch,note\n1," + "x" * 2**20, "at most a million characters"),
        ("batch," + ",".join(map(str, range(2000))), "at most 2000 columns"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", "not a CSV"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0 cut short", "damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_is_no_whole_table_is_refused(content, cause):
    with pytest.raises(Refusal, match=cause):
        read(content)


def test_rows_and_unpacked_size_have_limits(monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 3)
    monkeypatch.setattr(xlsx_parts, "MAX_WORKBOOK_MB", 0)
    with pytest.raises(Refusal, match="at most 3 rows"):
        read("batch\n1\n2\n3\n")
    with pytest.raises(Refusal, match="unpack to at most"):
        read(workbook(Data=[["batch"], [1]]))


def test_a_title_with_a_known_word_is_not_the_header_and_a_repeated_header_is_no_row():
    text = "Batch;all\nlot;value;note;count\n1;2;a;3\nlot;value;note;count\n4;5;b;6\n"
    assert [row["batch"] for row in read(text)] == ["1", "4"]


def test_rows_between_two_headers_are_never_taken_for_a_title():
    with pytest.raises(Refusal):
        read("batch,value,x\n1,2,\n3,4,\nbatch,value,note\n5,6,a\n")


@pytest.mark.parametrize(
    ("text", "kind", "cause"),
    [
        ("batch,colour\n1,red\n", SAMPLES, "colour.*not recognised"),
        ("batch,lot\n1,2\n", SAMPLES, "lot.*not recognised"),
        ("batch,,note\n1,red,a\n", WIDE, "column B.*not recognised"),
        ("batch,assay,Assay\n1,2,3\n", WIDE, "column C.*not recognised"),
        ("lot,batch number\n1,2\n", WIDE, "Several columns give “batch”"),
        ("value,note\n1,2\n", SAMPLES, "batch.*No column gives"),
    ],
)
def test_no_column_with_data_is_dropped_or_guessed_at(text, kind, cause):
    with pytest.raises(Refusal, match=cause):
        read(text, kind)


def test_a_mapping_renames_ignores_doubles_and_gives_constants():
    columns = {"Probe": ["batch", "note"], "junk": [], "Gehalt": ["assay"]}
    rows = read("probe;Junk;Gehalt;pH\n007;x;98,0;7\n", WIDE, columns, value="0,50")
    assert rows == [{"batch": "007", "note": "007", "value": "0.50", "assay": "98.0", "pH": "7"}]


def test_a_column_given_to_another_field_keeps_its_own_if_that_is_required():
    assert read("batch\n7\n", columns={"batch": ["note"]}) == [{"batch": "7", "note": "7"}]


def test_a_constant_neither_overrides_a_column_nor_gives_way_to_it():
    with pytest.raises(Refusal, match="but a constant says “8”"):
        read("batch\n7\n", batch="8")
    with pytest.raises(Refusal, match="Both this column and a constant"):
        read("batch,value\n7,1\n", value="2")
    assert read("batch,note\nb7,x\n,y\n", batch="B7") == [{"batch": "B7", "note": note} for note in "xy"]


def test_the_real_laboratory_file_is_read_cell_for_cell(reference_data):
    content = (reference_data / "tablets" / "Laboratory.csv").read_bytes()
    headers, *lines = (line.split(";") for line in content.decode().splitlines())
    written = [
        {name: cell.strip() for name, cell in zip(headers, line, strict=True) if cell.strip()}
        for line in lines
    ]
    assert read(content, WIDE) == written
