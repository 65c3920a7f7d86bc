from apps.complaints.models.complaint import AuthorityReport, Complainant, Complaint, TriageAdvice
from apps.complaints.models.deadlines import Deadlines
from apps.complaints.models.recall import Recall, RecalledBatch, RecallEntry
from apps.complaints.models.shipment import Consignee, Shipment

__all__ = [
    "AuthorityReport",
    "Complainant",
    "Complaint",
    "Consignee",
    "Deadlines",
    "Recall",
    "RecallEntry",
    "RecalledBatch",
    "Shipment",
    "TriageAdvice",
]
