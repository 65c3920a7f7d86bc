from apps.grading import documents
from frame.registry import register

register(*documents.SECTIONS)
