from apps.complaints.models.complaint import AuthorityReport, Complainant, Complaint, TriageAdvice
from apps.complaints.models.deadlines import Deadlines

__all__ = ["AuthorityReport", "Complainant", "Complaint", "Deadlines", "TriageAdvice"]
