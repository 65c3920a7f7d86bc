"""Gives a service's refusals the API's one error shape."""

from django.conf import settings
from django.core.exceptions import PermissionDenied, RequestDataTooBig, ValidationError
from django.utils.translation import gettext as _
from drf_standardized_errors.handler import ExceptionHandler
from rest_framework import exceptions
from rest_framework.serializers import as_serializer_error

from frame.api.parsing import TooLarge
from frame.records.outages import OUTAGES
from frame.records.refusals import Conflict


class ConflictError(exceptions.ValidationError):
    status_code = 409


class RefusalHandler(ExceptionHandler):
    def convert_known_exceptions(self, exc: Exception) -> Exception:
        if isinstance(exc, ValidationError):
            errors = as_serializer_error(exc)
            errors = {"non_field_errors" if name == "__all__" else name: why for name, why in errors.items()}
            return (ConflictError if isinstance(exc, Conflict) else exceptions.ValidationError)(errors)
        if isinstance(exc, RequestDataTooBig):
            return TooLarge(
                _("Beside its files, a form may have %(limit)d MB.") % {"limit": settings.MAX_FORM_MB}
            )
        if isinstance(exc, PermissionDenied):
            return exceptions.PermissionDenied(str(exc) or None)
        return super().convert_known_exceptions(exc)

    def should_not_handle(self, exc: Exception) -> bool:
        """Leave an outage to `problems.server_error`, which answers for the pages too."""
        return isinstance(exc, OUTAGES) or super().should_not_handle(exc)
