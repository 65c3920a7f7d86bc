from apps.complaints.handling import pages as complaint_pages

__all__ = ["complaint_pages"]
