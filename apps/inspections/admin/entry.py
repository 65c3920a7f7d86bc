"""The page on which an analyst enters a whole card, with the limits in view."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from apps.inspections.admin.cards import summary
from apps.inspections.models import CardVerdict, Sample
from apps.inspections.services.results import enter_results, warning_for
from apps.inspections.submissions import ResultsRefused, Submission
from apps.inspections.worksheets.line import Line
from apps.inspections.worksheets.loading import read_sheets
from apps.inspections.worksheets.worksheet import Worksheet
from apps.products.equipment import EquipmentField, equipment_box
from apps.products.models import Batch
from apps.products.models.specification import SAMPLE, STAGES_AND_SAMPLE
from frame.pages.page import Request, page, render_page
from frame.pages.step_page import show_refusal
from frame.records.forms import StepForm
from frame.records.refusals import Refused
from frame.records.roles import Role


class CardForm(StepForm):
    """A box for each value that the card still wants. Its `record` is the worksheet."""

    seen = forms.CharField(widget=forms.HiddenInput, required=False)
    measured_at = forms.DateTimeField(label=_("Measured"), required=False, help_text=_("By default, now."))
    sample = forms.CharField(label=_("Sample"), required=False, max_length=200)
    analyst = forms.CharField(
        label=_("Analyst"), required=False, max_length=200, help_text=_("If someone else did the tests.")
    )
    equipment = EquipmentField(_("For each test that names none above."))
    extra_test = forms.ChoiceField(label=_("Test"), required=False)
    extra_value = forms.CharField(label=_("Value"), required=False, max_length=200)

    def prepare(self) -> None:
        sheet: Worksheet = self.record
        self.boxes: dict[str, tuple[Line, int]] = {}
        for line in sheet.all_lines():
            for replicate in line.wanted()[0]:
                name = f"{line.criteria.characteristic.code}-{replicate}"
                self.boxes[name] = line, replicate
                self.fields[name] = _box(line, replicate)
                label = _("Equipment for %(test)s") % {"test": line.criteria.characteristic.name}
                box = equipment_box(placeholder=str(_("Equipment")), **{"aria-label": label})
                self.fields[_equipment_of(line)] = forms.CharField(required=False, max_length=200, widget=box)
        tests = sheet.subject.product.characteristics.exclude(kind="calculated").values_list("code", "name")
        self.fields["extra_test"].choices = [("", "—"), *tests]  # type: ignore[attr-defined]

    def clean(self) -> None:
        if self.cleaned_data.get("extra_value") and not self.cleaned_data.get("extra_test"):
            self.add_error("extra_test", _("Say which test this value is of."))
        # A box that has gone since the page was opened: what was typed in it must not vanish unseen.
        gone = [
            f"{name}: {text}"
            for name, text in self.data.items()
            if "-" in name and name not in self.fields and text
        ]
        if gone:
            cause = _("Nothing was saved, as someone else has since filled in where you typed %(typed)s.")
            self.add_error(None, cause % {"typed": ", ".join(gone)})

    def submissions(self) -> dict[str, Submission]:
        """Return what was typed, by the name of its field."""
        sheet, typed = self.record, self.cleaned_data
        shared = {name: typed[name] for name in ("measured_at", "sample", "analyst")} | {"stage": sheet.stage}
        batch = sheet.subject.product.code, sheet.subject.number
        found = {
            name: Submission(
                *batch,
                line.criteria.characteristic.code,
                typed[name],
                replicate=replicate,
                equipment=typed[_equipment_of(line)] or typed["equipment"],
                **shared,
            )
            for name, (line, replicate) in self.boxes.items()
            if typed[name]
        }
        if typed["extra_value"]:
            found["extra_value"] = Submission(
                *batch, typed["extra_test"], typed["extra_value"], equipment=typed["equipment"], **shared
            )
        return found

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "summary": summary(line),
                "criteria": line.criteria,
                "has_values": bool(line.entries),
                "retest": line.wanted()[1],
                "plan": line.plan,
                "equipment": self[_equipment_of(line)] if _equipment_of(line) in self.fields else None,
                "boxes": [self[name] for name, (owner, _replicate) in self.boxes.items() if owner is line],
            }
            for line in self.record.all_lines()
        ]


def _equipment_of(line: Line) -> str:
    return f"equipment_{line.criteria.characteristic_id}"


def _box(line: Line, replicate: int) -> forms.Field:
    characteristic, is_single = line.criteria.characteristic, line.criteria.is_single
    label = characteristic.name if is_single else f"{characteristic.name} {replicate}"
    attributes = {"aria-label": label, "autocomplete": "off"}
    if line.criteria.is_choice:
        choices = [("", "—"), *((option, option) for option in characteristic.options)]
        return forms.ChoiceField(
            label=label, required=False, choices=choices, widget=forms.Select(attributes)
        )
    if counting := line.criteria.counting:
        attributes["placeholder"] = f"0 of {counting.plan.n if counting.plan else '…'}"
    widget = forms.TextInput(attributes | ({} if is_single else {"placeholder": f"#{replicate}"}))
    return forms.CharField(label=label, required=False, max_length=200, widget=widget)


@page("inspections/enter/<int:pk>/<str:stage>/", "enter_results", (Role.ANALYST,))
def entry_page(request: Request, pk: int, stage: str) -> HttpResponse:
    """`pk` is a batch's id, or with the stage `sample` a sample's."""
    if stage not in dict(STAGES_AND_SAMPLE):
        raise Http404
    tested: Any = Sample if stage == SAMPLE else Batch
    subject = get_object_or_404(tested.objects.select_related("product").exclude(status="cancelled"), pk=pk)
    (sheet,) = read_sheets(subject, stage)
    form = CardForm(request.POST if request.method == "POST" else None, record=sheet)
    if form.is_valid():
        typed, last_before = (
            form.submissions(),
            max((entry.id for line in sheet.lines.values() for entry in line.entries), default=0),
        )
        try:
            card = enter_results(
                request.user,
                subject,
                stage=stage,
                results=list(typed.values()),
                seen=form.cleaned_data["seen"],
            )
        except ResultsRefused as refusal:
            for fault in refusal.faults:
                name = fault.field if fault.field == "measured_at" else list(typed)[fault.row]
                if not form.has_error(name):
                    form.add_error(name, fault.cause)
        except Refused as refusal:
            show_refusal(form, refusal)
        else:
            if card.results.filter(pk__gt=last_before, verdict=CardVerdict.FAIL).exists():
                messages.error(request, _("Saved. A result is out of specification."))
            elif card.needs_confirmation:
                messages.warning(
                    request, _("Saved. A value cannot be true: correct it, or have it confirmed.")
                )
            else:
                messages.success(request, _("Saved."))
            return redirect(card)
    return render_page(
        request,
        "inspections/entry.html",
        _("Enter %(stage)s results") % {"stage": dict(STAGES_AND_SAMPLE)[stage].lower()},
        crumbs=[subject, sheet.card] if sheet.card else [subject],
        form=form,
        sheet=sheet,
        seen=sheet.state,
        warning=warning_for(subject),
        back=(sheet.card or subject).get_absolute_url(),
    )
