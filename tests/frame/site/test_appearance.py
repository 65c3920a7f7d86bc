import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils.translation import gettext, ngettext
from PIL import Image

from apps.capa.models import Nonconformance
from frame.records.refusals import Refused
from frame.setup.appearance import change_words
from frame.site.models import SiteSettings
from frame.site.words import site_words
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
