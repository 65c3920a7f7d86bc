"""What can be done to accounts and tokens."""

from datetime import timedelta

from django import forms
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from frame.accounts import services as accounts
from frame.accounts import tokens
from frame.pages.secrets import show_secret
from frame.records.forms import ReasonForm, StepForm
from frame.records.models import SecurityEvent, Token, User
from frame.records.roles import PEOPLE, SIGNERS, Role
from frame.site.models import Team
from frame.workflow.conditions import Must, MustNot
from frame.workflow.queues import Queue, Watch
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps


def _first_password(*, required: bool) -> forms.CharField:
    return forms.CharField(
        label=_("Temporary password"),
        help_text=_(
            "At least 10 characters; a lab system has none. Before the account can sign, its owner must "
            "change this, and QA or another administrator must confirm that they did."
        ),
        required=required,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class RolesForm(StepForm):
    def prepare(self) -> None:
        self.fields["roles"].required = self.record is None
        self.fields["roles"].help_text = _(
            "A reporter reports nonconformances. An analyst also enters results and drafts specifications. "
            "QA assesses, approves and releases. An auditor only reads. A lab system is a program that uses the API. "
            "An administrator manages accounts."
        )


class NewAccountForm(RolesForm):
    model, model_fields = User, ["username", "full_name", "email", "roles"]
    password = _first_password(required=False)


class AccountForm(RolesForm, ReasonForm):
    model, model_fields = User, ["full_name", "email", "roles"]


class PasswordResetForm(ReasonForm):
    password = _first_password(required=True)
    field_order = ["password"]


class TokenForm(StepForm):
    model, model_fields = Token, ["name", "scopes"]
    account = forms.ModelChoiceField(User.objects.none(), label=_("Account"), empty_label=None)
    days = forms.IntegerField(label=_("Days until it expires"), initial=365, min_value=1, max_value=1095)
    field_order = ["account"]

    def prepare(self) -> None:
        if self.user:
            owners = Q(pk=self.user.pk)
            if self.user.has_role(Role.ADMINISTRATOR):
                owners |= Q(pk__in=User.holding(Role.LAB_SYSTEM))
            self.fields["account"].queryset = User.objects.filter(owners)  # type: ignore[attr-defined]


ADMINISTRATOR = (Role.ADMINISTRATOR,)
CHANGEABLE = Must(
    _("A system account or a deactivated one cannot be changed."), Q(is_active=True, is_system=False)
)
A_PERSONS = Must(
    _("Only an active person's account logs in."), Q(is_active=True, roles__overlap=list(PEOPLE))
)
NOT_OWN = MustNot(
    _("You cannot do this to your own account. A second person must."), lambda user: Q(pk=user.pk)
)


def _signers(user: User) -> Q:
    return Q(roles__overlap=list(SIGNERS)) | Q(Exists(Team.objects.filter(members=OuterRef("pk"))))


def _recent_failures(user: User) -> Q:
    return Q(kind=SecurityEvent.Kind.FAILED_LOGIN, at__gte=timezone.now() - timedelta(days=7))


ACCOUNTS = Steps(
    User,
    Step("add", _("Add an account"), accounts.create_account, NewAccountForm, who=ADMINISTRATOR),
    Step("edit", _("Edit"), accounts.change_account, AccountForm, who=ADMINISTRATOR, only_if=[CHANGEABLE]),
    Step(
        "reset-password",
        _("Reset password"),
        accounts.reset_password,
        PasswordResetForm,
        who=ADMINISTRATOR,
        only_if=[A_PERSONS],
        barred=[NOT_OWN],
    ),
    Step(
        "confirm",
        _("Confirm the owner"),
        accounts.confirm_account,
        help=_(
            "First ask this person, face to face or by telephone, whether they chose the present password "
            "themselves. The account can then sign."
        ),
        who=accounts.CONFIRMERS,
        only_if=[
            Must(_("It does not await confirmation."), Q(is_active=True, unconfirmed_reset_by__isnull=False)),
            MustNot(_("Its owner must first change the temporary password."), Q(must_change_password=True)),
        ],
        barred=[
            NOT_OWN,
            MustNot(
                _("You set its password, so a second person confirms it."),
                lambda user: Q(unconfirmed_reset_by=user),
            ),
        ],
        signs=accounts.CONFIRMED,
        primary=True,
        queue=Queue("accounts_to_confirm", _("Accounts to confirm"), where=_signers),
    ),
    Step(
        "unlock",
        _("Unlock"),
        accounts.unlock_account,
        ReasonForm,
        help=_("Ends the lock that follows repeated wrong passwords or second-factor codes."),
        who=ADMINISTRATOR,
        only_if=[A_PERSONS],
        barred=[NOT_OWN],
    ),
    Step(
        "reset-login-methods",
        _("Reset second factor"),
        accounts.reset_login_methods,
        ReasonForm,
        help=_(
            "Removes the account's second factor and its link to single sign-on, so that both can be set up anew."
        ),
        who=ADMINISTRATOR,
        only_if=[A_PERSONS],
        barred=[NOT_OWN],
    ),
    Step(
        "deactivate",
        _("Deactivate"),
        accounts.deactivate_account,
        ReasonForm,
        help=_("Ends its logins and revokes its tokens, for good. QA is shown its open work to reassign."),
        who=ADMINISTRATOR,
        only_if=[CHANGEABLE],
        barred=[NOT_OWN],
    ),
)
TOKENS = Steps(
    Token,
    Step(
        "add",
        _("Make a token"),
        tokens.issue_token,
        TokenForm,
        who=PEOPLE,
        respond=show_secret(
            _("Your new token"), _("Send it with each call, in the header “Authorization: Bearer …”.")
        ),
    ),
    Step(
        "revoke",
        _("Revoke"),
        tokens.revoke_token,
        ReasonForm,
        who=ADMINISTRATOR,
        owner=PEOPLE,
        only_if=[Must(_("This token is already revoked."), Q(revoked_at=None))],
    ),
)
FAILED_LOGINS = Watch(
    "failed_logins",
    _("Failed logins in the last week"),
    _recent_failures,
    model=SecurityEvent,
    who=ADMINISTRATOR,
)
