from apps.inspections.models.card import CardVerdict, InspectionCard, Verdict
from apps.inspections.models.investigation import Addendum, Assessment, LabInvestigation
from apps.inspections.models.result import ReportableResult, Result, TrendPoint
from apps.inspections.models.sample import Sample

__all__ = [
    "Addendum",
    "Assessment",
    "CardVerdict",
    "InspectionCard",
    "LabInvestigation",
    "ReportableResult",
    "Result",
    "Sample",
    "TrendPoint",
    "Verdict",
]
