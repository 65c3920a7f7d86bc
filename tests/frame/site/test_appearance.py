import io
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from django.utils.translation import gettext, ngettext
from PIL import Image

from apps.capa.models import EffectivenessCheck, Nonconformance
from apps.capa.services.effectiveness import end_periods
from frame.records.refusals import Refused
from frame.setup.appearance import change_name, change_prefixes, change_words
from frame.setup.fields import add_field, fill_in
from frame.site.models import SiteSettings
from frame.site.words import site_words
from harness.fixtures.documents import content_of, poppler, text_of
from harness.fixtures.people import take_step


@pytest.fixture
def site(people):
    words = {"nonconformance": "Deviation", "action": "CAPA", "batch": "lot", "characteristic": "Attribute"}
    return change_words(people.qa, SiteSettings.objects.get(), reason="Our procedure's words.", **words)


@pytest.mark.parametrize(
    "ours,theirs",
    [
        ("Nonconformances to close", "Deviations to close"),
        ("Plan an action", "Plan a CAPA"),
        ("A characteristic of %(batch)s", "An attribute of %(batch)s"),
        ("An immediate action, and actions", "An immediate action, and CAPAs"),
        ("The transaction's batches", "The transaction's lots"),
    ],
)
def test_the_sites_words_replace_ours_with_their_articles_and_plurals(site, ours, theirs):
    with site_words():
        assert gettext(ours) == theirs
        assert ngettext("one", ours, 2) == theirs
    assert gettext(ours) == ours


def test_pages_use_the_words_and_leave_what_people_typed(site, people, cases, pages_as, api_as):
    cases.reported(title="No action on this nonconformance")
    page = pages_as(people.qa).get(Nonconformance.list_url()).text
    assert "Report a deviation" in page and "No action on this nonconformance" in page
    assert "Nonconformances" not in page and "Report a nonconformance" not in page
    assert "Nonconformances to assess" in api_as(people.qa).get("/api/v1/dashboard/work/").text


def test_words_cannot_hold_markup_or_name_two_things(site, people, pages_as):
    for word in ("<b>x</b>", "100%s"):
        assert (
            "batch"
            in take_step(pages_as(people.qa), site, "words", reason="x", batch=word).context["form"].errors
        )
    with pytest.raises(Refused, match="two things"):
        change_words(people.qa, site, reason="x", action="Batch")


def test_the_name_and_logo_head_the_pages_and_a_damaged_logo_is_refused(site, people, pages_as):
    picture, pages = io.BytesIO(), pages_as(people.admin)
    Image.effect_noise((1800, 300), 50).save(picture, "JPEG")
    cut = SimpleUploadedFile("logo.jpg", picture.getvalue()[:5000])
    assert (
        "logo"
        in take_step(pages, site, "edit", name="North works", reason="x", logo=cut).context["form"].errors
    )
    take_step(
        pages,
        site,
        "edit",
        name="North works",
        reason="x",
        logo=SimpleUploadedFile("logo.jpg", picture.getvalue()),
    )
    assert "North works" in pages.get("/admin/").text
    assert Image.open(
        io.BytesIO(pages.get(f"/admin/site/logo/{SiteSettings.objects.get().logo_id}/").content)
    ).size == (900, 150)


def test_a_document_has_the_sites_name_logo_words_prefix_and_fields(site, people, cases, pages_as):
    logo = io.BytesIO()
    Image.new("RGB", (300, 100), "navy").save(logo, "PNG")
    change_name(people.qa, site, name="North works", logo=logo, reason="Ours")
    change_prefixes(people.qa, site, reason="Ours", NC="DEV")
    add_field(people.qa, record_type="capa.nonconformance", label="Line", kind="text")
    case = fill_in(people.qa, cases.reported(), reason="Known now", site_line="#Blister [4]")
    assert case.number == f"DEV-{timezone.localdate().year}-0001"
    for url in (
        f"/admin/documents/nonconformance-report/{case.pk}/",
        f"/admin/print/capa.nonconformance/{case.pk}/",
    ):
        pdf = content_of(pages_as(people.qa).get(url))
        assert all(text in text_of(pdf) for text in ("North works", "Deviation", "Line #Blister [4]")), url
        assert " 300 100 " in " ".join(poppler("pdfimages", pdf, "-list", "-").split())


def test_a_document_has_the_sites_words_when_the_api_asks_for_it(site, people, cases, api_as):
    api, address = api_as(people.qa), f"/api/v1/nonconformances/{cases.reported().number}"
    issued = api.post(f"{address}/issue-report/", {}, "json").json()["number"]
    for url in (f"{address}/report/", f"/api/v1/documents/{issued}/file/"):
        assert "Deviation report" in text_of(api.get(url))


def test_evidence_that_a_worker_gathered_is_judged_in_the_sites_words(site, people, cases, pages_as):
    action = cases.action(cases.under_way(), criterion="None recurs.", days=1)
    cases.complete(action, on=timezone.localdate() - timedelta(5))
    end_periods()
    take_step(
        pages_as(people.qa), EffectivenessCheck.objects.get(), "judge", verdict="effective", reason="None"
    )
    check = EffectivenessCheck.objects.get()
    assert (check.status, check.evidence["figures"][0]["of"]) == ("effective", "Deviations")


def test_a_printout_is_only_for_those_who_may_read_the_record(people, plant, pages_as):
    url = f"/admin/print/products.product/{plant.product().pk}/"
    assert "PARA-500 tablets" in text_of(pages_as(people.auditor).get(url))
    assert pages_as(people.admin).get(url).status_code == 403
