from apps.reviews.admin import documents, home

__all__ = ["documents", "home"]
