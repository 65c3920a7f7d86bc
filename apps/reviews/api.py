from collections.abc import Callable
from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.negotiation import DefaultContentNegotiation

from apps.capa.api import NonconformanceViewSet
from apps.products.api import BatchViewSet
from apps.records.rest.routing import route
from apps.records.rest.serializers import RecordSerializer
from apps.records.rest.viewset import RecordViewSet
from apps.records.roles import QUALITY_READERS, QUALITY_STAFF, Roles
from apps.records.services.acting import require
from apps.reviews import downloads
from apps.reviews.dashboard import api  # noqa: F401 - it registers its own routes
from apps.reviews.models import PACKAGE_READERS, Flag, IssuedDocument, ProductReview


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


@route("documents")
class IssuedDocumentViewSet(RecordViewSet):
    serializer_class = IssuedDocumentSerializer


class ProductReviewSerializer(RecordSerializer):
    class Meta:
        model = ProductReview
        fields = ["number", "product", "first_day", "last_day", "status", "authors", *ProductReview.SECTIONS]


@route("product-reviews")
class ProductReviewViewSet(RecordViewSet):
    serializer_class = ProductReviewSerializer


class AnyAccept(DefaultContentNegotiation):
    """Lets a client ask for `application/pdf`. A refusal is still JSON."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


def _serve(
    viewset: type[RecordViewSet],
    name: str,
    roles: Roles,
    media: str,
    summary: str,
    send: Callable[..., HttpResponseBase],
) -> None:
    """Add `GET …/{code}/NAME/` to a view set, a lower app's too."""

    def get(self: RecordViewSet, request: Any, **kwargs: Any) -> HttpResponseBase:
        require(self.user, *roles)
        return send(self.user, self.get_object())

    get.__name__ = name
    handler = action(detail=True, content_negotiation_class=AnyAccept)(get)
    described = extend_schema(
        summary=summary, description=summary, responses={(200, media): OpenApiTypes.BINARY}
    )
    setattr(viewset, name, described(handler))


PDF = "application/pdf"
_serve(
    BatchViewSet,
    "certificate",
    QUALITY_READERS,
    PDF,
    "The certificate, or a draft",
    downloads.certificate_file,
)
_serve(BatchViewSet, "package", PACKAGE_READERS, "application/zip", "The whole story", downloads.package_file)
_serve(NonconformanceViewSet, "report", QUALITY_STAFF, PDF, "The report as it stands", downloads.report_file)
_serve(
    ProductReviewViewSet, "pdf", QUALITY_STAFF, PDF, "The approved review, or a draft", downloads.review_file
)
_serve(
    IssuedDocumentViewSet,
    "file",
    QUALITY_READERS,
    "application/octet-stream",
    "The PDF or ZIP file as it was issued",
    lambda user, document: downloads.issued_file(document),
)
