"""The ways in which a service says no. A wrong role is Django's `PermissionDenied`."""

from django.core.exceptions import ValidationError

Refused = ValidationError
"""Bad input or a broken rule: `Refused("why")`, or `Refused({"field": "why"})`. The API answers 400."""


class Conflict(ValidationError):
    """The request contradicts what is already stored. The API answers 409."""
