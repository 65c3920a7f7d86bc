import pytest
from django.contrib.sessions.models import Session

from apps.capa.models import Nonconformance
from harness.fixtures.people import PASSWORD

REPORT = "/admin/capa/nonconformance/add/"
TYPED = {"title": "Chipped <b>tablets</b>", "description": "A long account.\r\nOn two lines."}


@pytest.fixture
def after_the_login_ended(people, pages_as):
    def save_and_log_in(user, **more):
        browser = pages_as(people.reporter)
        browser.get(REPORT)
        Session.objects.all().delete()
        login = browser.post(REPORT, TYPED | more)["Location"]
        assert not Nonconformance.objects.exists()
        assert PASSWORD not in str(Session.objects.get().get_decoded())
        return browser, browser.post(login, {"username": user.username, "password": PASSWORD}, follow=True)

    return save_and_log_in


def test_what_was_typed_is_kept_through_a_new_login_but_no_password(after_the_login_ended, people):
    browser, page = after_the_login_ended(people.reporter, password=PASSWORD)
    assert "Chipped &lt;b&gt;tablets" in page.text
    browser.post(REPORT, dict(page.context["kept"]["fields"]))
    assert Nonconformance.objects.get().title == TYPED["title"]


def test_the_next_person_at_that_browser_does_not_get_it(after_the_login_ended, people):
    _browser, page = after_the_login_ended(people.qa)
    assert page.request["PATH_INFO"] == REPORT
    assert "A long account" not in page.text
