from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema

from apps.records.models import (
    Scope,
)
from apps.records.rest.endpoint import Endpoint
from apps.records.rest.routing import route
from apps.records.roles import EVERYONE, Roles
from apps.records.services.evidence import attachment_for
from apps.records.ui.pages import download


@route("attachments")
class AttachmentViewSet(Endpoint):
    lookup_value_regex = "[0-9]{1,18}"

    def needs(self) -> tuple[Roles, Scope]:
        return EVERYONE, Scope.READ

    @extend_schema(
        summary="Download an attachment",
        parameters=[OpenApiParameter("id", int, "path")],
        responses={(200, "application/octet-stream"): OpenApiTypes.BINARY},
    )
    def retrieve(self, request: Any, pk: str) -> HttpResponseBase:
        attachment = attachment_for(request.user, int(pk))
        return download(attachment.file, attachment.name)
