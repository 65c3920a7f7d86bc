"""What can be done to accounts and tokens, and the comments and attachments of every record."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.apps import apps
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from apps.records.forms import ReasonForm, StepForm, text_area
from apps.records.models import Notice, Record, Token, User, Webhook, WebhookDelivery
from apps.records.roles import Role
from apps.records.services import accounts, evidence, outgoing, tokens, webhooks
from apps.records.ui.pages import render_page
from apps.records.workflow import Step, register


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


class CommentForm(StepForm):
    text = text_area(_("Comment"))


class AttachmentForm(StepForm):
    file = forms.FileField(label=_("File"), max_length=255, help_text=f"≤ {evidence.MAX_ATTACHMENT_MB} MB")


class NewWebhookForm(StepForm):
    model, model_fields = Webhook, ["name", "address", "kinds"]


class WebhookForm(ReasonForm):
    model, model_fields = Webhook, ["name", "address", "kinds", "is_active"]


def _show_secret(title: Any, use: Any) -> Callable[[HttpRequest, Any], HttpResponse]:
    return lambda request, record: render_page(request, "records/secret.html", title, record=record, use=use)


def _changeable(account: User, user: User) -> bool:
    return account.is_active and not account.is_system


def _another_person(account: User, user: User) -> bool:
    return account.is_staff and account != user


register(
    User,
    Step("add", _("Add an account"), accounts.create_account, NewAccountForm),
    Step("edit", _("Edit"), accounts.change_account, AccountForm, when=_changeable),
    Step(
        "reset-password",
        _("Reset password"),
        accounts.reset_password,
        PasswordResetForm,
        when=_another_person,
    ),
    Step(
        "confirm",
        _("Confirm the owner"),
        accounts.confirm_account,
        help=_(
            "First ask this person, face to face or by telephone, whether they chose the present password "
            "themselves. The account can then sign."
        ),
        signs=accounts.CONFIRMED,
        when=lambda account, user: accounts.may_confirm(account, user) and not account.must_change_password,
        primary=True,
    ),
    Step(
        "unlock",
        _("Unlock"),
        accounts.unlock_account,
        ReasonForm,
        help=_("Ends the lock that follows repeated wrong passwords or second-factor codes."),
        when=_another_person,
    ),
    Step(
        "reset-login-methods",
        _("Reset second factor"),
        accounts.reset_login_methods,
        ReasonForm,
        help=_(
            "Removes the account's second factor and its link to single sign-on, so that both can be set up anew."
        ),
        when=_another_person,
    ),
    Step(
        "deactivate",
        _("Deactivate"),
        accounts.deactivate_account,
        ReasonForm,
        help=_("Ends its logins and revokes its tokens, for good. QA is shown its open work to reassign."),
        when=lambda account, user: _changeable(account, user) and account != user,
    ),
)
register(
    Token,
    Step(
        "add",
        _("Make a token"),
        tokens.issue_token,
        TokenForm,
        respond=_show_secret(
            _("Your new token"), _("Send it with each call, in the header “Authorization: Bearer …”.")
        ),
    ),
    Step(
        "revoke",
        _("Revoke"),
        tokens.revoke_token,
        ReasonForm,
        when=lambda token, user: token.is_usable and tokens.may_revoke(token, user),
    ),
)
register(Notice, Step("mark-read", _("Mark all as read"), outgoing.mark_notices_read, on_record=False))
register(
    Webhook,
    Step(
        "add",
        _("Add a webhook"),
        webhooks.add_webhook,
        NewWebhookForm,
        respond=_show_secret(
            _("The signing key"), _("The receiver checks each message's signature with it.")
        ),
    ),
    Step("edit", _("Edit"), webhooks.change_webhook, WebhookForm),
)
register(WebhookDelivery, Step("resend", _("Send again"), webhooks.resend, primary=True))
for model in apps.get_models():
    if issubclass(model, Record) and model.contributors:
        register(
            model,
            Step(
                "comment",
                _("Comment"),
                evidence.add_comment,
                CommentForm,
                only_for=model.contributors,
                only_adds=True,
            ),
            Step(
                "attach",
                _("Attach a file"),
                evidence.attach_file,
                AttachmentForm,
                when=lambda record, user: not record.is_locked,
                only_for=model.contributors,
                only_adds=True,
            ),
        )
