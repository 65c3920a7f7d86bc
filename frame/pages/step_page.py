"""The page on which a step is taken, and signed where it must be."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import admin as django_admin
from django.contrib import messages
from django.core.exceptions import NON_FIELD_ERRORS, PermissionDenied, ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from frame.documents.models import Preparation
from frame.documents.orders import Order
from frame.documents.preparing import result_or_preparation
from frame.pages.page import Request, render_page
from frame.pages.panels import Panel
from frame.records.models import Listed, User
from frame.records.signing import prove_identity
from frame.workflow.conditions import Findings, Obstacle, only_reading
from frame.workflow.steps import Step

if TYPE_CHECKING:
    from frame.pages.record_admin import RecordAdmin


def step_page(admin: "RecordAdmin", step: Step, request: Request, pk: int | None = None) -> HttpResponse:
    """Show and take `step`. The query string fills in fields, so that a link can prepare the form."""
    with nullcontext() if request.method == "POST" else only_reading():
        return _page(admin, step, request, pk)


def _page(admin: "RecordAdmin", step: Step, request: Request, pk: int | None) -> HttpResponse:
    is_post = request.method == "POST"
    shown = _seen(request) if is_post else _present_revision(admin, step, pk)
    record = None if pk is None else admin.find(request.user, pk)
    form = step.make_form(
        *((request.POST, request.FILES) if is_post else ()), record=record, user=request.user
    )
    if step.signs:
        form.fields["password"] = forms.CharField(
            label=_("Your password"), strip=False, widget=forms.PasswordInput({"autocomplete": "off"})
        )
    if not is_post:
        form.initial = dict(form.initial) | form.copied(request.GET) | _prefilled(form, request)
    elif form.is_valid():
        try:
            return _take(step, request, record, dict(form.cleaned_data))
        except PermissionDenied as refusal:
            form.add_error(None, str(refusal))
        except ValidationError as refusal:
            show_refusal(form, refusal)
        if form.has_error(NON_FIELD_ERRORS, "stale"):
            shown = _present_revision(admin, step, pk)
        if record:
            record = admin.find(request.user, record.pk)  # The service may have changed it in memory.
    return render_page(
        request,
        step.template,
        step.label,
        crumbs=[*admin.crumbs(record), record] if record else [admin.list_link()],
        step=step,
        form=form,
        record=record,
        revision=shown,
        missing=[] if is_post or not record else _missing(step, record, request.user),
        back=record.get_absolute_url() if record else admin.list_link().url,
        panels=_beside(admin, step, form, record, request.user) if record else [],
    )


def _missing(step: Step, record: Listed, user: User) -> list[Obstacle]:
    """Say so before anything is typed. A signed or prompted step has the record's page to say it."""
    needs = [] if step.signs or step.prompt else step.needs
    return Findings(record, user, needs).obstacles(needs) if needs else []


def _present_revision(admin: "RecordAdmin", step: Step, pk: int | None) -> int | None:
    """Call it before reading the record: a change in between then makes the page stale, and never passes unseen."""
    return step.revision(admin.model(pk=pk)) if pk is not None and step.guards_staleness else None


def _beside(admin: "RecordAdmin", step: Step, form: forms.Form, record: Listed, user: User) -> list[Panel]:
    """Whoever signs, confirms, adds lines or was refused sees the whole record. Others see its details."""
    if step.signs or step.repeats or form.errors or not form.fields:
        return admin.panels(record, user)
    return [] if step.name == "edit" else [admin.details(record)]


def _take(step: Step, request: Request, record: Listed | None, values: dict[str, Any]) -> HttpResponse:
    if step.signs:
        values["proof"] = prove_identity(request, request.user, values.pop("password"))
    order = Order(values, _seen(request) if step.guards_staleness else None, is_from_a_page=True)
    result = result_or_preparation(step, request.user, record, order)
    if isinstance(result, Preparation):
        return redirect("admin:preparation", result.pk)
    return after_step(request, step, record, result)


def after_step(request: Request, step: Step, record: Listed | None, result: Any) -> HttpResponse:
    if step.respond:
        return step.respond(request, result)
    done = _("Signed: %(step)s.") % {"step": step.signs} if step.signs else _("Saved.")
    messages.success(request, done)
    if step.repeats and record:
        return redirect(request.path if "again" in request.POST else record)
    has_page = isinstance(result, Listed) and django_admin.site.is_registered(type(result))
    shown = result if has_page else record
    # A step may take a record out of its taker's sight, as when an author cancels a draft.
    is_seen = shown and type(shown).visible_to(request.user).filter(pk=shown.pk).exists()
    return redirect(shown if is_seen else step.model.list_url())


def _seen(request: Request) -> int:
    revision = request.POST.get("revision", "")
    return int(revision) if revision.isdecimal() and len(revision) < 17 else -1


def _prefilled(form: forms.Form, request: Request) -> dict[str, Any]:
    return {
        name: field.widget.value_from_datadict(request.GET, request.FILES, name)
        for name, field in form.fields.items()
        if name in request.GET
    }


def show_refusal(form: forms.Form, refusal: ValidationError) -> None:
    """Put each message at its field, or above the form where the form has no such field."""
    errors: dict[str, Any] = refusal.update_error_dict({})
    for name, field_errors in errors.items():
        form.add_error(name if name in form.fields else NON_FIELD_ERRORS, field_errors)
