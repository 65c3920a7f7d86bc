"""The page that creates the first accounts. Only the link that the server printed opens it."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext_lazy as _

from frame.accounts import services as accounts
from frame.pages.page import render_page
from frame.pages.step_page import show_refusal
from frame.records.forms import StepForm
from frame.records.models import User


class FirstAccountForm(StepForm):
    model, model_fields = User, ["username", "full_name", "email"]
    password = forms.CharField(
        label=_("Password"),
        help_text=_("At least 10 characters."),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
    )

    def clean(self) -> None:
        details = dict(self.cleaned_data)
        if password := details.pop("password", ""):
            try:
                validate_password(password, User(**details))
            except ValidationError as refusal:
                self.add_error("password", refusal)


def _are_distinct(parts: Iterable[FirstAccountForm]) -> bool:
    taken = set()
    for form in parts:
        name = form.cleaned_data["username"].lower()
        if name in taken:
            form.add_error("username", _("An account above has this user name. Each person needs their own."))
            return False
        taken.add(name)
    return True


def set_up_path() -> str:
    return reverse("first_run", args=[_key()])


def _key() -> str:
    return salted_hmac("first-run", "", algorithm="sha256").hexdigest()


def first_run(request: HttpRequest, key: str) -> HttpResponse:
    if not (constant_time_compare(key, _key()) and accounts.needs_first_run()):
        raise PermissionDenied(_("This set-up link is not valid, or has been used."))
    titles = {
        "administrator": _("Administrator"),
        "qa": _("First QA approver"),
        "qa2": _("Second QA approver"),
    }
    parts: dict[Any, FirstAccountForm] = {
        title: FirstAccountForm(request.POST or None, prefix=prefix) for prefix, title in titles.items()
    }
    administrator, *approvers = parts.values()
    if all(form.is_valid() for form in parts.values()) and _are_distinct(parts.values()):
        try:
            accounts.set_up_site(administrator.cleaned_data, [form.cleaned_data for form in approvers])
        except ValidationError as refusal:
            show_refusal(administrator, ValidationError(refusal.messages))
        else:
            messages.success(request, _("The accounts are ready. Log in."))
            return redirect("admin:login")
    return render_page(request, "records/first_run.html", _("Create the first accounts"), parts=parts)
