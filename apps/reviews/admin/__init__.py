"""Importing a module registers its pages."""

from apps.reviews.admin import filters, home, reviews, search  # noqa: F401
