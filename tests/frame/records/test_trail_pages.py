import io

import openpyxl
import pytest

from frame.accounts import services as accounts
from frame.evidence import services as evidence

TRAIL = "/admin/records/auditentry/"


@pytest.fixture
def told(people, pages_as):
    """Return "who: what" of each entry that the auditor's page lists."""
    pages = pages_as(people.auditor)
    return lambda address=TRAIL, **query: [
        f"{who}: {what}" for _at, who, what, *_ in pages.get(address, query or None).context["rows"]
    ]


@pytest.fixture
def batch(plant, lab, cases, people):
    product = plant.product()
    batch = plant.batch(product)
    lab.correct(batch, "assay", lab.send(batch, "assay", "96.1")[0], "99.1")
    evidence.add_comment(people.qa, batch.cards.get(), text="Seen on the card")
    cases.reported(batches=[batch])
    lab.send(plant.batch(product, "B002"), "assay", "97.7")
    return batch


def test_a_batchs_trail_is_its_whole_story_and_changed_finds_the_correction(batch, told, people, pages_as):
    address = pages_as(people.auditor).get(batch.get_absolute_url()).context["trail_url"]
    story = "\n".join(told(address))
    for part in (
        "Created batch",
        "Assay: 96.1",
        "Assay: 99.1",
        "Seen on the card",
        "Created hold",
        "affected batch",
    ):
        assert part in story
    assert "B002" not in story and "97.7" not in story
    assert [line for line in told(f"{address}&happened=UPDATE") if "Assay" in line] == [
        f"Test analyst (analyst): Corrected result Assay: 99.1 ({batch.cards.get()})"
    ]
    assert "99.1" not in str(told(f"{address}&happened=INSERT"))


def test_the_trail_is_searched_by_batch_by_record_and_by_reason(batch, told):
    story = told(record=f"products_batch:{batch.pk}")
    assert told(search="b001") == told(search="PARA-500 B001") == told(search=batch.code) == story
    assert "Created nonconformance" in str(told(search=batch.affected_by.get().nonconformance.number))
    assert "Corrected result" in str(told(search="mistyped"))
    assert told(search="OTHER B001") == []


def test_an_entry_about_a_limit_names_its_product(plant, told):
    plant.draft()
    assert all("PARA-500" in line for line in told(kind="products_limit") or [""])


def test_an_entry_keeps_the_name_that_its_author_had_and_any_part_of_a_name_finds_it(people, cases, told):
    cases.reported("First")
    accounts.change_account(
        people.admin,
        people.reporter,
        full_name="Night shift lead",
        email="",
        roles=["reporter"],
        reason="New post",
    )
    cases.reported("Second")
    for letters in ("night SHIFT", "test rep"):
        authors = [line.partition(":")[0] for line in told(who=letters, kind="capa_nonconformance")]
        assert authors == ["Night shift lead (reporter)", "Test reporter (reporter)"]


@pytest.mark.parametrize("letter", ["x", "😀"])
def test_an_entry_too_long_for_a_cell_is_exported_whole(people, cases, pages_as, letter):
    case = cases.reported()
    text = letter * 40_000 + " The end."
    type(case).objects.update(description=text)
    query = {"export": "xlsx", "record": f"capa_nonconformance:{case.pk}", "happened": "UPDATE"}
    file = io.BytesIO(b"".join(pages_as(people.auditor).get(TRAIL, query).streaming_content))
    headings, *rows = openpyxl.load_workbook(file).active.values
    pieces = [row[headings.index("Values")] for row in rows]
    assert "".join(pieces).endswith(f"→ {text}")
    assert max(len(piece.encode("utf-16-le")) // 2 for piece in pieces) <= 32_767
    assert [row[-1] for row in rows] == [None, "(continued)", "(continued)"]
