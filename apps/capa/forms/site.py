"""The forms of what a site sets up: pick lists, time limits and the risk matrix."""

from apps.capa.models import (
    ListEntry,
    RiskMatrix,
    TimeLimits,
)
from apps.capa.models.matrix import FACTORS
from frame.records.forms import ReasonForm, StepForm

LIMIT_FIELDS = [
    "investigation_days",
    "critical_action_days",
    "major_action_days",
    "minor_action_days",
    "check_days",
]
MATRIX_FIELDS = [*FACTORS, "major_from", "critical_from", "worst_severity_is"]


class NewEntryForm(StepForm):
    model, model_fields = ListEntry, ["pick_list", "label", "is_human_error"]


class EntryForm(ReasonForm):
    model, model_fields = ListEntry, ["label", "is_offered", "is_human_error"]


class TimeLimitsForm(ReasonForm):
    model, model_fields = TimeLimits, LIMIT_FIELDS


class RiskMatrixForm(ReasonForm):
    model, model_fields = RiskMatrix, MATRIX_FIELDS
