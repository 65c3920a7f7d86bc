from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, call_command
from django.db.models import F
from django.test import Client
from django.utils import timezone

from frame.accounts import services as accounts
from frame.accounts import tokens
from frame.accounts.first_run import set_up_path
from frame.records.models import Notice, SecurityEvent, Token, User
from frame.records.refusals import Refused
from frame.records.signing import prove_identity
from harness.fixtures.people import PASSWORD, take_step


def log_in(username, password):
    return Client().post("/admin/login/", {"username": username, "password": password})


def test_nobody_grants_themselves_a_role(people):
    with pytest.raises(Refused, match="own roles"):
        accounts.change_account(
            people.admin, people.admin, full_name="A", email="", roles=["administrator", "qa"], reason="x"
        )


def test_only_an_administrator_makes_accounts(people):
    with pytest.raises(PermissionDenied):
        accounts.create_account(people.qa, username="x", full_name="X", roles=["qa"], password=PASSWORD)


def test_a_name_is_not_reused_in_another_case(people):
    accounts.deactivate_account(people.admin, people.qa, reason="Left")
    with pytest.raises(Refused, match="taken"):
        accounts.create_account(people.admin, username="QA", full_name="X", roles=["qa"], password=PASSWORD)


def test_deactivation_ends_logins_and_tokens_at_once(people, pages_as, api_as):
    pages, api = pages_as(people.qa), api_as(people.qa)
    assert (pages.get("/admin/").status_code, api.get("/api/v1/tokens/").status_code) == (200, 200)
    accounts.deactivate_account(people.admin, people.qa, reason="Left")
    assert (pages.get("/admin/").status_code, api.get("/api/v1/tokens/").status_code) == (302, 401)
    assert Token.objects.get().revoked_at


def test_five_wrong_passwords_lock_the_account_until_it_is_unlocked(people):
    for _ in range(5):
        log_in(people.qa.username, "wrong")
    assert log_in("qa", PASSWORD).status_code == 429
    assert SecurityEvent.objects.filter(kind="failed_login", username="qa").count() == 6
    accounts.unlock_account(people.admin, people.qa, reason="Confirmed by phone")
    assert log_in("qa", PASSWORD).status_code == 302
    assert SecurityEvent.objects.latest("id").kind == "login"


def test_administrators_are_told_at_once_of_a_lock_and_only_once(people):
    admin, name = people.admin, people.qa.username
    for _ in range(4):
        log_in(name, "wrong")
    assert not admin.notices.exists()
    for _ in range(3):
        log_in(name, "wrong")
    assert "Test qa was locked" in admin.notices.get().text


@pytest.mark.parametrize("password", ["short one", "1234567890", "nightshift1"])
def test_a_short_common_or_guessable_password_is_refused(people, password):
    with pytest.raises(Refused, match=r"too short|too common|too similar"):
        accounts.create_account(
            people.admin, username="nightshift", full_name="X", roles=["qa"], password=password
        )


def test_an_idle_login_expires_after_thirty_minutes(people, pages_as):
    pages = pages_as(people.qa)
    Session.objects.update(expire_date=F("expire_date") - timedelta(minutes=29))
    assert pages.get("/admin/").status_code == 200
    Session.objects.update(expire_date=F("expire_date") - timedelta(minutes=31))
    assert pages.get("/admin/").status_code == 302


def test_failed_signings_are_recorded_and_lock_signing(people, rf):
    for _ in range(5):
        with pytest.raises(Refused):
            prove_identity(rf.post("/"), people.qa, "wrong")
    assert SecurityEvent.objects.filter(kind="failed_signing").count() == 5
    with pytest.raises(Refused, match="locked"):
        prove_identity(rf.post("/"), people.qa, PASSWORD)


def change_password(pages, old, new):
    typed = {"old_password": old, "password": new, "repeated": new}
    assert pages.post("/admin/password/", typed).status_code == 302


def refusal_to_sign(user, rf, password=PASSWORD):
    user.refresh_from_db()
    try:
        prove_identity(rf.post("/"), user, password)
    except Refused as refusal:
        return str(refusal)
    return ""


def test_a_password_set_by_an_administrator_must_be_changed_before_signing(people, pages_as, rf):
    accounts.reset_password(people.admin, people.qa, password="temporary words", reason="Forgotten")
    assert "Change it" in refusal_to_sign(people.qa, rf, "temporary words")
    assert "must first change" in take_step(pages_as(people.qa2), people.qa, "confirm").text


@pytest.mark.parametrize("is_new", [False, True])
def test_an_administrator_alone_cannot_come_to_sign_as_another(people, pages_as, rf, is_new):
    admin, second, words = people.admin, people.qa2, "temporary words"
    if is_new:
        owner = accounts.create_account(admin, username="new", full_name="New", roles=["qa"], password=words)
    else:
        owner = accounts.reset_password(admin, people.qa, password=words, reason="Forgotten")
    change_password(pages := pages_as(owner), words, PASSWORD)
    home = pages.get("/admin/").text
    assert "has confirmed your account" in home and "Change your password" not in home
    assert "a second person confirms" in take_step(pages_as(admin), owner, "confirm").text
    assert take_step(pages, owner, "confirm").status_code == 200
    assert "has confirmed your account" in refusal_to_sign(owner, rf)
    assert [notice.recipient for notice in Notice.objects.all()] == [second]

    assert take_step(pages_as(second), owner, "confirm").status_code == 302
    assert refusal_to_sign(owner, rf) == ""
    assert "Account confirmed" in pages_as(people.auditor).get(owner.get_absolute_url()).text


def test_the_servers_operator_can_confirm_when_nobody_else_can(people, pages_as, rf):
    accounts.reset_password(people.admin, people.qa, password="temporary words", reason="Forgotten")
    with pytest.raises(CommandError, match="No account"):
        call_command("confirm_account", "qa", reason="Too early")
    change_password(pages_as(people.qa), "temporary words", PASSWORD)
    call_command("confirm_account", "qa", reason="Both approvers forgot")
    assert refusal_to_sign(people.qa, rf) == ""
    assert "Both approvers forgot" in pages_as(people.admin).get(people.qa.get_absolute_url()).text


def test_an_old_password_signs_nothing_until_it_is_changed(people, pages_as, rf):
    qa, today = people.qa, timezone.localdate()
    User.objects.update(password_changed_on=today - timedelta(days=180))
    assert refusal_to_sign(qa, rf) == ""
    User.objects.update(password_changed_on=today - timedelta(days=181))
    assert "has expired" in refusal_to_sign(qa, rf)
    change_password(pages_as(qa), PASSWORD, "some other words")
    assert refusal_to_sign(qa, rf, "some other words") == ""


def test_a_token_works_only_within_its_scope_and_life(people, api_as):
    api = api_as(people.admin, scopes=["read"])
    assert api.get("/api/v1/accounts/").status_code == 200
    assert api.post("/api/v1/accounts/", {}).status_code == 403
    Token.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert api.get("/api/v1/accounts/").status_code == 401


def test_an_administrator_cannot_make_a_token_for_another_person(people):
    with pytest.raises(PermissionDenied):
        tokens.issue_token(people.admin, account=people.qa, name="x", scopes=["all"], days=1)


def test_a_token_is_shown_once(people, pages_as):
    pages = pages_as(people.admin)
    typed = {"account": people.lims.username, "name": "LIMS", "scopes": ["results"], "days": 30}
    secret = pages.post("/admin/records/token/add/", typed).context["record"].secret
    token = tokens.usable_token(secret)
    assert token.user == people.lims
    assert secret not in pages.get(token.get_absolute_url()).text


def test_an_edit_from_a_stale_page_is_refused_and_keeps_what_was_typed(people, pages_as):
    pages, account = pages_as(people.admin), people.reporter
    seen = pages.get(account.url("edit")).context["revision"]
    fields = {"roles": ["reporter"], "reason": "Typo"}
    assert take_step(pages, account, "edit", full_name="First", **fields).status_code == 302
    refused = take_step(pages, account, "edit", full_name="Second", revision=seen, **fields)
    assert "changed after you opened it" in refused.text
    assert 'value="Second"' in refused.text
    assert User.objects.get(pk=account.pk).full_name == "First"


def test_the_api_changes_only_the_fields_given_and_names_bad_ones(people, api_as):
    api, url = api_as(people.admin), f"/api/v1/accounts/{people.reporter.username}/edit/"
    changed = api.post(url, {"full_name": "Packer", "reason": "Typo"}).json()
    assert (changed["full_name"], changed["email"], changed["roles"]) == (
        "Packer",
        "reporter@plant.example",
        ["reporter"],
    )
    refused = api.post(url, {"full_name": {"a": 1}, "colour": "red"})
    assert {error["attr"] for error in refused.json()["errors"]} == {"full_name", "colour"}
    assert api.post(url, {"reason": "Again", "revision": 1}).status_code == 409


def test_the_first_run_link_makes_an_administrator_and_two_approvers_once(db, client):
    typed = {
        f"{prefix}-{field}": value
        for prefix in ("administrator", "qa", "qa2")
        for field, value in {"username": prefix, "full_name": prefix, "password": PASSWORD}.items()
    }
    login = client.get("/admin/login/").text
    assert "There is no account yet" in login and set_up_path() not in login
    assert client.post("/set-up/guess/", typed).status_code == 403
    assert client.post(set_up_path(), typed).status_code == 302
    assert dict(User.objects.filter(is_system=False).values_list("username", "roles")) == {
        "administrator": ["administrator"],
        "qa": ["qa"],
        "qa2": ["qa"],
    }
    assert client.get(set_up_path()).status_code == 403
    assert "There is no account yet" not in client.get("/admin/login/").text


def test_only_a_persons_own_click_renews_an_idle_login(people, pages_as):
    pages = pages_as(people.qa)
    assert "sessionid" not in pages.get("/admin/", headers={"HX-Request": "true"}).cookies
    assert pages.get("/admin/").cookies["sessionid"]["max-age"] == 1800


def test_the_first_run_marks_a_repeated_name_where_it_was_typed(db, client):
    typed = {
        f"{prefix}-{field}": value
        for prefix, name in {"administrator": "admin", "qa": "qa", "qa2": "QA"}.items()
        for field, value in {"username": name, "full_name": name, "password": PASSWORD}.items()
    }
    parts = client.post(set_up_path(), typed).context["parts"]
    assert [list(form.errors) for form in parts.values()] == [[], [], ["username"]]
