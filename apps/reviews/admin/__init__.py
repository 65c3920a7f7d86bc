"""Importing a module registers its pages."""

from apps.reviews.admin import home  # noqa: F401
