import mimetypes
from typing import Any

from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.response import Response
from rest_framework.reverse import reverse

from frame.api.endpoint import Endpoint
from frame.api.routing import RecordEndpoint, route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet, address_of
from frame.api.waiting import PREFER, AcceptedSerializer, accepted
from frame.documents import preparing
from frame.documents.downloads import issued_file, prepared_file
from frame.documents.models import Flag, IssuedDocument, Preparation
from frame.documents.types import DocumentType
from frame.records.acting import require
from frame.records.models import Scope
from frame.records.roles import EVERYONE, Roles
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


class PreparationSerializer(serializers.Serializer[Preparation]):
    status = serializers.CharField(help_text=", ".join(Preparation.Status.values))
    percent_done = serializers.SerializerMethodField()
    error = serializers.CharField(allow_blank=True)
    result = serializers.SerializerMethodField(help_text="Once done, the address of the file or the record.")

    def get_percent_done(self, preparation: Preparation) -> int | None:
        return preparing.percent_done(preparation) if preparation.is_open else None

    def get_result(self, preparation: Preparation) -> str | None:
        request = self.context["request"]
        if preparation.status != Preparation.Status.DONE:
            return None
        if preparation.step_name:
            return address_of(preparation.result, request)
        return reverse("api:preparations-file", [preparation.pk], request=request)


@route("preparations")
class PreparationViewSet(Endpoint):
    queryset = Preparation.objects.none()  # It tells the schema the type of the id.
    lookup_value_regex = "[0-9]{1,18}"

    def needs(self) -> tuple[Roles, Scope]:
        return EVERYONE, Scope.READ

    @extend_schema(summary="How far the work of one of your calls is", responses=PreparationSerializer)
    def retrieve(self, request: Any, pk: int) -> Response:
        preparing.give_up_waiting()
        preparation = get_object_or_404(Preparation, pk=pk, user=request.user)
        return Response(PreparationSerializer(preparation, context={"request": request}).data)

    @extend_schema(
        summary="The file that a worker made, for an hour",
        responses={(200, "application/octet-stream"): OpenApiTypes.BINARY},
    )
    @action(detail=True, content_negotiation_class=AnyAccept)
    def file(self, request: Any, pk: int) -> HttpResponseBase:
        return prepared_file(preparing.finished_download(request.user, pk))


def _download(kind: DocumentType) -> Any:
    def get(self: RecordViewSet, request: Any, **kwargs: Any) -> HttpResponseBase:
        require(self.user, *kind.readers)
        answer = preparing.file_or_preparation(kind, self.user, self.get_object())
        return (
            accepted(request, answer) or prepared_file(answer) if isinstance(answer, Preparation) else answer
        )

    get.__name__ = kind.endpoint
    responses = {(200, mimetypes.types_map[f".{kind.suffix}"]): OpenApiTypes.BINARY, 202: AcceptedSerializer}
    handler = action(detail=True, content_negotiation_class=AnyAccept)(get)
    return extend_schema(summary=kind.label, description=kind.link, parameters=[PREFER], responses=responses)(
        handler
    )


register(*(RecordEndpoint(kind.model, _download(kind)) for kind in DocumentType.all() if kind.endpoint))
