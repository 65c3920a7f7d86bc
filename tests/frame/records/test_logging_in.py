import base64
import socket
import time

import pytest
import requests
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from frame.accounts import services as accounts
from frame.audit.timeline import timeline
from frame.records.models import AuditEntry, SecurityEvent, Signature, User
from harness.fixtures.people import PASSWORD, take_step
from tests.identity_provider import CLIENT_SECRET, identity_provider


@pytest.fixture
def sign_on(settings, db):
    with identity_provider() as provider:
        options = {"server_url": provider.issuer, "oauth_pkce_enabled": True}
        settings.OIDC_APPS = [
            {"provider_id": "sso", "client_id": "qms", "secret": CLIENT_SECRET, "settings": options}
        ]
        settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": settings.OIDC_APPS}}

        def walk(**claims):
            provider.claims = {"sub": "s1", "email": "qa@plant.example", "email_verified": True} | claims
            browser = Client()
            assert "/login/sso/" in browser.get("/admin/login/").text
            at_provider = browser.post("/login/sso/")["Location"]
            browser.get(requests.post(at_provider, allow_redirects=False).headers["Location"])
            return browser

        yield walk


def is_logged_in(browser):
    return browser.get("/admin/records/token/").status_code == 200


def test_single_sign_on_logs_in_but_signing_still_asks_for_the_password(sign_on, people, plant):
    draft, today = plant.draft(), timezone.localdate()
    assert people.qa
    browser = sign_on()
    assert take_step(browser, draft, "approve", effective_on=today, password="").status_code == 200
    assert not Signature.objects.exists()
    assert take_step(browser, draft, "approve", effective_on=today).status_code == 302
    assert Signature.objects.get().user == people.qa


@pytest.mark.parametrize("claims", [{"email": "stranger@plant.example"}, {"email_verified": False}])
def test_single_sign_on_makes_no_account_and_trusts_no_unverified_address(sign_on, people, claims):
    assert people.qa
    before = User.objects.count()
    assert not is_logged_in(sign_on(**claims))
    assert (User.objects.count(), SecurityEvent.objects.get().kind) == (before, "failed_login")


def test_an_account_stays_with_its_first_subject_and_ends_with_deactivation(sign_on, people):
    assert people.qa
    assert is_logged_in(sign_on())
    assert not is_logged_in(sign_on(sub="someone else"))
    assert is_logged_in(sign_on(email="renamed@plant.example"))
    accounts.deactivate_account(people.admin, people.qa, reason="Left")
    assert not is_logged_in(sign_on())


@pytest.mark.parametrize(
    ("issuer", "fault"),
    [
        ("{}/realm", "answered with status 404"),
        ("{}/page", "did not answer as an OpenID"),
        ("", "could not be reached"),
    ],
)
def test_a_failed_discovery_is_explained_on_the_login_page(sign_on, settings, client, issuer, fault):
    options = settings.OIDC_APPS[0]["settings"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        options["server_url"] = (
            issuer.format(options["server_url"]) or f"http://127.0.0.1:{closed.getsockname()[1]}"
        )
        assert fault in client.post("/login/sso/", follow=True).text


def after_password(user):
    browser = Client()
    browser.post("/admin/login/", {"username": user.username, "password": PASSWORD})
    return browser


def enrol(browser):
    page = browser.get("/admin/second-factor/", follow=True)
    if page.request["PATH_INFO"] == "/login/confirm/":
        page = browser.post(page.redirect_chain[-1][0], {"password": PASSWORD}, follow=True)
    app = TOTP(base64.b32decode(page.context["form"].secret), 6, SHA1(), 30)
    done = browser.post("/login/second-factor/on/", {"code": app.generate(time.time()).decode()}, follow=True)
    assert "second factor is on" in done.text
    return app


def test_with_a_second_factor_a_password_is_not_enough_and_a_code_works_once(people):
    code = enrol(after_password(people.qa)).generate(time.time() + 30).decode()
    browser = after_password(people.qa)
    browser.post("/login/code/", {"code": "000000"})
    assert SecurityEvent.objects.latest("id").kind == "failed_code"
    browser.post("/login/code/", {"code": code})
    assert is_logged_in(browser)
    replay = after_password(people.qa)
    replay.post("/login/code/", {"code": code})
    assert not is_logged_in(replay)
    accounts.reset_login_methods(people.admin, people.qa, reason="Lost phone")
    assert is_logged_in(after_password(people.qa))


def test_wrong_codes_lock_the_account_in_plain_sight_and_unlock_ends_it(
    people, pages_as, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        app, pages = enrol(after_password(people.qa)), pages_as(people.admin)

    def try_codes(*codes):
        browser = after_password(people.qa)
        for code in codes:
            browser.post("/login/code/", {"code": code})
        return is_logged_in(browser)

    right = app.generate(time.time() + 30).decode()
    assert not try_codes(*["000000"] * 5, right)
    account = pages.get(people.qa.get_absolute_url()).text
    assert "Locked after wrong codes" in account
    told = [moment.what for moment in timeline(people.qa)]
    assert told[:2] == ["Created login event qa: Locked", "Created login event qa: Set up a second factor"]
    assert "wrong codes" in people.admin.notices.get().text
    take_step(pages, people.qa, "unlock", reason="Asked by telephone")
    assert "Locked after" not in pages.get(people.qa.get_absolute_url()).text
    assert try_codes(right)


def test_an_accounts_page_shows_a_lock_after_wrong_passwords(people, pages_as, client):
    pages, address = pages_as(people.admin), people.qa.get_absolute_url()
    for _ in range(5):
        assert "Locked after" not in pages.get(address).text
        client.post("/admin/login/", {"username": "qa", "password": "wrong"})
    assert "Locked after wrong passwords" in pages.get(address).text


def test_a_site_can_demand_a_second_factor(people, settings):
    settings.REQUIRE_TOTP = True
    browser = after_password(people.qa)
    assert not is_logged_in(browser)
    enrol(browser)
    assert is_logged_in(browser)


def test_a_lone_administrators_lost_second_factor_is_removed_from_the_server(people):
    enrol(after_password(people.admin))
    assert not is_logged_in(after_password(people.admin))
    with pytest.raises(CommandError, match="No account is named amdin"):
        call_command("reset_login_methods", "amdin", reason="Lost phone")
    call_command("reset_login_methods", people.admin.username, reason="Lost phone")
    assert is_logged_in(after_password(people.admin))
    assert AuditEntry.objects.filter(actor="system:operator", reason="Lost phone").exists()


@pytest.mark.parametrize(
    ("has_proxy", "forwarded", "recorded"),
    [
        (True, "192.0.2.7", "192.0.2.7"),
        (True, "192.0.2.99, 2001:db8::7", "2001:db8::7"),
        (True, "unknown", "127.0.0.1"),
        (False, "192.0.2.7", "127.0.0.1"),
    ],
)
def test_a_login_has_the_address_that_the_proxy_saw(people, client, settings, has_proxy, forwarded, recorded):
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if has_proxy else None
    credentials = {"username": people.qa.username, "password": PASSWORD}
    client.post("/admin/login/", credentials, headers={"X-Forwarded-For": forwarded})
    assert SecurityEvent.objects.latest("id").address == recorded
