"""Importing a module registers its pages."""

from apps.reviews.admin import documents, filters, home, search, stories  # noqa: F401
