from apps.inspections.models.card import CardVerdict, InspectionCard, Verdict
from apps.inspections.models.investigation import Addendum, Assessment, LabInvestigation
from apps.inspections.models.result import ReportableResult, Result, TrendPoint

__all__ = [
    "Addendum",
    "Assessment",
    "CardVerdict",
    "InspectionCard",
    "LabInvestigation",
    "ReportableResult",
    "Result",
    "TrendPoint",
    "Verdict",
]
