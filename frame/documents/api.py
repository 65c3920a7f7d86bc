import mimetypes
from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.negotiation import DefaultContentNegotiation

from frame.api.routing import RecordEndpoint, route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet
from frame.documents.downloads import file_of, issued_file
from frame.documents.models import Flag, IssuedDocument
from frame.documents.types import DocumentType
from frame.records.acting import require
from frame.registry import register


class FlagSerializer(RecordSerializer):
    class Meta:
        model = Flag
        fields = ["at", "reason"]


class IssuedDocumentSerializer(RecordSerializer):
    sha256 = serializers.CharField(source="file.sha256")
    is_flagged = serializers.BooleanField(help_text="It can no longer be relied on. `flags` says why.")
    is_superseded = serializers.BooleanField(help_text="A later one was issued for the same record.")
    is_outdated = serializers.BooleanField(help_text="A record that it tells of has changed since.")
    flags = FlagSerializer(many=True)

    class Meta:
        model = IssuedDocument
        fields = [
            *("number", "kind", "subject", "issued_by", "issued_at", "sha256"),
            *("is_flagged", "is_superseded", "is_outdated", "flags"),
        ]


class AnyAccept(DefaultContentNegotiation):
    """Lets a client ask for `application/pdf`. A refusal is still JSON."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


@route("documents")
class IssuedDocumentViewSet(RecordViewSet):
    serializer_class = IssuedDocumentSerializer

    @extend_schema(
        summary="The file as it was issued",
        responses={(200, "application/octet-stream"): OpenApiTypes.BINARY},
    )
    @action(detail=True, content_negotiation_class=AnyAccept)
    def file(self, request: Any, **kwargs: Any) -> HttpResponseBase:
        """The PDF or ZIP file as it was issued"""
        return issued_file(self.get_object())


def _download(kind: DocumentType) -> Any:
    def get(self: RecordViewSet, request: Any, **kwargs: Any) -> HttpResponseBase:
        require(self.user, *kind.readers)
        return file_of(kind, self.user, self.get_object())

    get.__name__ = kind.endpoint
    responses = {(200, mimetypes.types_map[f".{kind.suffix}"]): OpenApiTypes.BINARY}
    handler = action(detail=True, content_negotiation_class=AnyAccept)(get)
    return extend_schema(summary=kind.label, description=kind.link, responses=responses)(handler)


register(*(RecordEndpoint(kind.model, _download(kind)) for kind in DocumentType.all() if kind.endpoint))
