"""Pages that every person has: their password and the attachments that they may read."""

from django import forms
from django.contrib import messages
from django.contrib.auth import authenticate, update_session_auth_hash
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from frame.accounts.services import change_own_password
from frame.pages.page import Request, page, render_page
from frame.pages.step_page import show_refusal
from frame.records.forms import StepForm
from frame.records.roles import PEOPLE


class OwnPasswordForm(StepForm):
    old_password = forms.CharField(label=_("Current password"), strip=False, widget=forms.PasswordInput)
    password = forms.CharField(
        label=_("New password"),
        help_text=_("At least 10 characters."),
        strip=False,
        widget=forms.PasswordInput,
    )
    repeated = forms.CharField(label=_("New password again"), strip=False, widget=forms.PasswordInput)


@page("password/", "password_change", PEOPLE)
def change_password(request: Request) -> HttpResponse:
    form = OwnPasswordForm(request.POST or None)
    if form.is_valid():
        typed = form.cleaned_data
        try:
            if not authenticate(request, username=request.user.username, password=typed["old_password"]):
                raise ValidationError({"old_password": _("The password is wrong.")})
            if typed["password"] != typed["repeated"]:
                raise ValidationError({"repeated": _("The two new passwords differ.")})
            update_session_auth_hash(request, change_own_password(request.user, password=typed["password"]))
        except ValidationError as refusal:
            show_refusal(form, refusal)
        else:
            messages.success(request, _("Your password is changed."))
            return redirect("admin:index")
    return render_page(request, "records/step.html", _("Change your password"), form=form)
