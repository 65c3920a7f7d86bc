from apps.grading.models.checklist import ChecklistDesign, ChecklistScore
from apps.grading.models.grade import Grade, GradingJob, ReviewerGrade
from apps.grading.models.setup import GradingSetup

__all__ = ["ChecklistDesign", "ChecklistScore", "Grade", "GradingJob", "GradingSetup", "ReviewerGrade"]
