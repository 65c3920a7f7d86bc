"""The sentence encoder in the product: adding one, the signed version, and one figure on every page."""

import io
import re
import zipfile

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from analytics.contract import Encoder
from apps.capa import tasks
from apps.capa.models import Advisor, Nonconformance, SentenceEncoder
from apps.capa.search import similar_to
from apps.capa.services.encoders import loaded_encoder, use_encoder
from frame.model_versions.models import FitRun
from frame.model_versions.services.fitting import fit_now
from frame.model_versions.services.versions import approve_version
from frame.records.models import AuditEntry
from harness.fixtures.people import proof
from harness.past_cases import PAST_CASES

COLD = {"title": "Cold room too warm", "description": "The temperature rose to 14 degrees overnight."}
FRIDGE = "The chiller room heated up in the night, to 14 °C"


@pytest.fixture
def in_use(encoder, people):
    return use_encoder(people.admin, encoder=encoder)


@pytest.fixture
def encoded(monkeypatch):
    """The texts that any encoder works out from now on."""
    texts, run = [], Encoder.run
    monkeypatch.setattr(Encoder, "run", lambda self, text: texts.append(text) or run(self, text))
    return texts


def fitted(people):
    return fit_now(people.analyst, Advisor.current(), plugin="iterative_knn")


def test_one_command_adds_an_encoder_from_a_folder_and_takes_it_out_of_use(encoder, load, tmp_path):
    load(PAST_CASES)
    FitRun.objects.all().delete()
    with pytest.raises(CommandError, match=r"has no model\.onnx and no tokenizer\.json"):
        call_command("use_encoder", str(tmp_path))
    zipfile.ZipFile(io.BytesIO(encoder.archive)).extractall(tmp_path)
    for source, expected in (([tmp_path], True), ([tmp_path], True), ([], False), ([encoder.name], True)):
        call_command("use_encoder", *source, stdout=io.StringIO())
        assert SentenceEncoder.objects.get().is_in_use == expected
    row = SentenceEncoder.in_use()
    assert row.file.read() == encoder.archive
    assert AuditEntry.of(row._meta.db_table, row.pk).count() == 3
    assert FitRun.objects.get().is_automatic


def test_a_version_is_signed_with_its_encoder_and_keeps_it(
    in_use, load, people, cases, worked, api_as, pages_as
):
    load(PAST_CASES)
    version = approve_version(people.qa, fitted(people), proof=proof(people.qa))
    assert version.settings["encoder_sha256"] == in_use.file_id
    assert "settings" in version.signed_content()
    assert in_use.file_id in pages_as(people.qa).get(version.get_absolute_url()).text
    use_encoder(people.admin, encoder=None)
    with worked():
        case = cases.reported(title="Misprinted boxes", description="Expired date and incorrect pamphlet")
    answer = api_as(people.qa).get(f"/api/v1/nonconformances/{case}/suggestions/").json()
    assert answer["targets"]["category"]["neighbours"][0]["labels"] == ["Packaging or labelling error"]
    assert "It matches words and meaning." in pages_as(people.qa).get(case.get_absolute_url()).text


def test_without_an_encoder_the_pages_say_so(advisor, cases, people, pages_as, worked):
    with worked():
        case = cases.reported()
    assert pages_as(people.qa).get(case.get_absolute_url()).text.count("matches spelling only") == 2
    assert "matches spelling only" in pages_as(people.qa).get("/admin/capa/advisor/", follow=True).text


def test_a_refit_encodes_only_the_new_report(in_use, load, people, cases, encoded):
    load(PAST_CASES)
    fitted(people)
    before = set(encoded)
    encoded.clear()
    cases.closed(**COLD)
    fitted(people)
    reports = set(Nonconformance.objects.values_list("description", flat=True))
    assert len(before & reports) == 36
    assert [text for text in encoded if any(each in text for each in reports)] == ["\n".join(COLD.values())]


def test_a_duplicate_in_other_words_is_found_with_the_same_figure_everywhere(
    encoder, cases, people, pages_as
):
    def warning(text):
        return pages.post("/admin/capa/nonconformance/duplicates/", {"description": text}).text

    pages, first = pages_as(people.qa), cases.reported(**COLD)
    cases.reported(title="Logbook unsigned", description="No signature for the night shift.")
    assert not warning(FRIDGE).strip()
    use_encoder(people.admin, encoder=encoder)
    tasks.encode_reports()
    [figure] = re.findall(r"\d+% alike", warning(FRIDGE))
    assert first.number in warning(FRIDGE)
    assert not warning("The forklift's battery went flat overnight").strip()
    second = cases.reported(title=FRIDGE, description=FRIDGE)
    assert f"Duplicate? {figure}" in pages.get(second.get_absolute_url()).text
    assert f"Duplicate? {figure}" in pages.get(first.get_absolute_url()).text


def test_a_page_encodes_nothing_that_the_worker_has(
    in_use, advisor, cases, people, pages_as, encoded, worked
):
    with worked():
        case = cases.reported(**COLD)
    tasks.encode_reports()
    encoded.clear()
    assert pages_as(people.qa).get(case.get_absolute_url()).status_code == 200
    assert encoded == []


def test_the_labels_names_suggest_a_category_before_any_case_is_closed(in_use, cases, people, pages_as):
    case = cases.reported(title="Mould in the syrup", description="Bacteria and mould were found in bottles.")
    page = pages_as(people.qa).get(case.get_absolute_url()).text
    assert re.search(r"\?category=([^\"]+)", page)[1] == "Contamination"
    assert "No past case backs this up" in page


def test_a_damaged_encoder_leaves_spelling_and_fails_the_fit_in_words(in_use, load, people, monkeypatch):
    load(PAST_CASES)
    loaded_encoder.cache_clear()
    monkeypatch.setattr("frame.records.models.StoredFile.read", lambda self: b"damaged")
    assert similar_to("Chipped tablets", Nonconformance.objects.all())
    with pytest.raises(Exception, match="does not match its hash"):
        fitted(people)
    assert not connection.needs_rollback
