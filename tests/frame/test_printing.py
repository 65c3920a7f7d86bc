import re

import pytest

from frame.printing import pdf as printing
from frame.printing.blocks import Document, paragraph, table
from frame.records.models import User
from harness.fixtures.documents import poppler, text_of

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _no_system_fonts(monkeypatch):
    monkeypatch.setattr(printing, "WITH_MACHINE_FONTS", False)


def pdf_of(*blocks, subject="Subject"):
    return printing.as_pdf(Document("Title", subject, blocks), printing.Printing(User(full_name="Test qa")))


@pytest.mark.parametrize(
    ("words", "font"),
    [
        ("Сколы таблеток", "NotoSans"),
        ("Θραύση δισκίων", "NotoSans"),
        ("片剂边缘破损", "NotoSansCJK"),
        ("정제 파손", "NotoSansCJK"),
        ("أقراص مكسورة", "NotoSansArabic"),
        ("टूटी गोलियाँ", "NotoSans"),
        ("ยาเม็ดแตก", "NotoSansThai"),
    ],
)
def test_each_script_prints_on_a_machine_without_fonts(words, font):
    pdf = pdf_of(paragraph(words))
    text = text_of(pdf)
    assert set(words) <= set(text) and "U+" not in text
    assert font in poppler("pdffonts", pdf, "-")


def test_a_character_that_no_font_has_is_printed_as_its_number_under_a_warning():
    text = text_of(pdf_of(paragraph("Broken 😀 片剂 \a"), subject="ক"))
    assert "Broken [U+1F600] 片剂 [U+0007]" in text and "[U+0995]" in text
    assert "No installed font" in text


def test_markup_that_a_user_typed_stays_text():
    typed = '#panic("x") *bold* $x^2$ <b>@a</b> ] \\u{41} // "q" -- ~ `r`'
    text = text_of(pdf_of(paragraph(typed), table({"Column": 1}, [[typed]]), subject=typed))
    assert text.count(typed) == 3


def test_every_page_has_its_number_and_the_demos_mark_and_a_long_cell_loses_nothing(settings):
    settings.IS_DEMO = True
    lines = [f"line{number}." for number in range(200)]
    text = text_of(pdf_of(table({"Column": 1}, [["\n".join(lines)]])))
    pages = re.findall(r"Example data Page (\d+) of (\d+)", text)
    assert len(pages) > 2 and pages == [(str(page + 1), str(len(pages))) for page in range(len(pages))]
    assert re.findall(r"line\d+\.", text) == lines


def test_a_long_code_wraps_within_the_page():
    assert text_of(pdf_of(paragraph("Z" * 400))).count("Z") == 400


def test_a_long_code_and_a_line_break_are_kept_inside_a_tables_cell():
    text = poppler("pdftotext", pdf_of(table({"A": 1, "B": 1}, [["Z" * 400, "one\ntwo"]])), "-", "-")
    assert text.count("Z") == 400 and max(line.count("Z") for line in text.splitlines()) < 80
    assert {"one", "two"} <= set(text.splitlines())
