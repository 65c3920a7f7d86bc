from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from apps.drivers.models import Study
from frame.api.routing import route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet


class StudySerializer(RecordSerializer):
    class Meta:
        model = Study
        fields = [
            *("id", "status", "error", "summary", "characteristic", "stage", "other_products", "starts_on"),
            *("ends_on", "with_same_stage", "batch", "nonconformance", "requested_by", "requested_at"),
        ]


@route("driver-studies")
class StudyViewSet(RecordViewSet):
    serializer_class = StudySerializer

    @extend_schema(
        summary="What it found, and the table of batches that it read", responses=OpenApiTypes.OBJECT
    )
    @action(detail=True, filter_backends=[])
    def findings(self, request: Request, **kwargs: Any) -> Response:
        if not (outcome := self.get_object().outcome):
            raise NotFound("The study has no findings. See its status.")
        return Response(outcome.model_dump(mode="json"))
