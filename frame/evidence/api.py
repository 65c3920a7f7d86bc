from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema

from frame.api.endpoint import Endpoint
from frame.api.routing import route
from frame.evidence.services import attachment_for
from frame.pages.page import download
from frame.records.models import (
    Scope,
)
from frame.records.roles import EVERYONE, Roles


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
