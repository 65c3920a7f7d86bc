"""Accounts, roles and passwords."""

from typing import Any

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.password_validation import validate_password
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from frame.accounts import locks
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.acting import acting, save, service, system_user
from frame.records.models import SecurityEvent, User
from frame.records.refusals import Refused
from frame.records.roles import PEOPLE, Role

CONFIRMERS = (Role.QA, Role.ADMINISTRATOR)
CONFIRMED = Phrase("account.confirmed", gettext_lazy("Account confirmed as its owner's"))
AWAITS = Phrase("account.awaits_confirmation", gettext_lazy("The account of %(name)s awaits confirmation."))


@service()
def create_account(
    user: User, *, username: str, full_name: str, roles: list[str], email: str = "", password: str = ""
) -> User:
    account = User(username=username, full_name=full_name, email=email)
    _set_roles(account, roles)
    if account.has_role(Role.LAB_SYSTEM):
        if password:
            raise Refused({"password": _("A lab system uses a token, not a password.")})
        account.set_unusable_password()
    else:
        _set_temporary_password(user, account, password)
    return save(account)


@service()
def change_account(
    user: User, account: User, *, full_name: str, email: str, roles: list[str], reason: str
) -> User:
    if account == user and set(roles) != set(account.roles):
        raise Refused({"roles": _("Nobody changes their own roles. Ask another administrator.")})
    if (Role.LAB_SYSTEM in roles) != (Role.LAB_SYSTEM in account.roles):
        raise Refused({"roles": _("A person's account cannot become a lab system's, nor the reverse.")})
    _set_roles(account, roles)
    return save(account, full_name=full_name, email=email)


@service()
def deactivate_account(user: User, account: User, *, reason: str) -> User:
    account.tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
    return save(account, is_active=False)


@service()
def reset_password(user: User, account: User, *, password: str, reason: str) -> User:
    unlock_account(user, account, reason=reason)
    _set_temporary_password(user, account, password)
    return save(account)


@service()
def unlock_account(user: User, account: User, *, reason: str) -> User:
    locks.unlock(account)
    SecurityEvent.note(SecurityEvent.Kind.UNLOCKED, account)
    return account


@service()
def reset_login_methods(user: User, account: User, *, reason: str) -> User:
    return forget_login_methods(account)


def forget_login_methods(account: User) -> User:
    Authenticator.objects.filter(user=account).delete()
    SocialAccount.objects.filter(user=account).delete()
    SecurityEvent.note(SecurityEvent.Kind.METHODS_RESET, account)
    return account


@service(*PEOPLE)
def change_own_password(user: User, *, password: str) -> User:
    """Set a new password. The caller has checked the old one."""
    user.lock()
    if user.check_password(password):
        raise Refused({"password": _("The new password must differ from the old one.")})
    _set_password(user, password)
    if user.must_change_password and user.unconfirmed_reset_by and user.is_signer:
        confirmers = User.holding(*CONFIRMERS).exclude(pk__in=[user.pk, user.unconfirmed_reset_by.pk])
        notify(confirmers, [(user, AWAITS % {"name": user})])
    return save(user, must_change_password=False)


@service()
def confirm_account(user: User, account: User) -> User:
    """Whoever set a temporary password could have changed it too. So a second person vouches for the owner."""
    return save(account, unconfirmed_reset_by=None)


def needs_first_run() -> bool:
    return not User.objects.filter(is_system=False).exists()


def set_up_site(administrator: dict[str, Any], approvers: list[dict[str, Any]]) -> User:
    """Create the first administrator and the approvers, on a system that has no accounts."""
    installer = system_user("first-run")
    with acting(installer, "First run"):
        installer.lock()
        if not needs_first_run():
            raise Refused(_("This system is already set up."))
        for approver in approvers:
            create_account(installer, roles=[Role.QA], **approver)
        account = create_account(installer, roles=[Role.ADMINISTRATOR], **administrator)
        return save(account, must_change_password=False)


def _set_roles(account: User, roles: list[str]) -> None:
    if Role.LAB_SYSTEM in roles and len(set(roles)) > 1:
        raise Refused({"roles": _("A lab system's account holds no other role.")})
    account.roles = sorted(set(roles))


def _set_temporary_password(user: User, account: User, password: str) -> None:
    _set_password(account, password)
    account.must_change_password = True
    # At the first run there is nobody yet who could confirm.
    account.unconfirmed_reset_by = None if user.is_system else user


def _set_password(account: User, password: str) -> None:
    try:
        validate_password(password, account)
    except Refused as refusal:
        raise Refused({"password": refusal.messages}) from refusal
    account.set_password(password)
    account.password_changed_on = timezone.localdate()
