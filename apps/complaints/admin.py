from apps.complaints.handling import pages as complaint_pages
from apps.complaints.recalls import pages as recall_pages

__all__ = ["complaint_pages", "recall_pages"]
