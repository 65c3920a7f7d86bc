"""The site's own Phase I checklist. Its questions are a pick list, which starts empty."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.capa.models import ListEntry
from apps.capa.models.site import PickList
from apps.inspections.models import LabInvestigation
from frame.records.refusals import Refused

QUESTIONS = PickList("phase_one_check", _("Phase I checklist"))
PREFIX = "check_"
Answer = LabInvestigation.Answer


def _questions(investigation: LabInvestigation) -> dict[str, str]:
    """Return the questions by their codes, as they were added. One that was answered keeps its words."""
    offered = ListEntry.objects.filter(pick_list=QUESTIONS.key, is_offered=True).order_by("pk")
    answered = {line["code"]: line["question"] for line in investigation.checklist}
    return dict(offered.values_list("code", "label")) | answered


def fields_for(investigation: LabInvestigation) -> dict[str, forms.Field]:
    given = {line["code"]: line["answer"] for line in investigation.checklist}
    return {
        PREFIX + code: forms.ChoiceField(
            label=question,
            choices=Answer.choices,
            initial=given.get(code),
            required=False,
            widget=forms.RadioSelect,
        )
        for code, question in _questions(investigation).items()
    }


def filled_in(
    investigation: LabInvestigation, answers: Mapping[str, str], *, must_be_whole: bool
) -> list[dict[str, str]]:
    """Return what an investigation stores: each question in full, so that a later list does not change it."""
    lines = [
        {"code": code, "question": question, "answer": answers.get(PREFIX + code, "")}
        for code, question in _questions(investigation).items()
    ]
    if must_be_whole and (open_ones := [PREFIX + line["code"] for line in lines if not line["answer"]]):
        raise Refused(
            dict.fromkeys(open_ones, _("Answer every question, unless you name a laboratory cause."))
        )
    return [line for line in lines if line["answer"]]


def rows_of(investigation: LabInvestigation) -> list[list[Any]]:
    return [[line["question"], Answer(line["answer"]).label] for line in investigation.checklist]
