from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.response import Response

from frame.api.endpoint import Endpoint
from frame.api.routing import route
from frame.inbox.figures import current_figures
from frame.inbox.metrics import Bars, Metric, Rate
from frame.inbox.work import work_of
from frame.records.models import Scope
from frame.records.roles import PEOPLE, QUALITY_STAFF, Roles


class SelectionSerializer(serializers.Serializer[Any]):
    page = serializers.CharField(source="url", help_text="The list of the records that were counted.")
    filters = serializers.DictField(
        child=serializers.CharField(), help_text="The same records in the API: give these to their list."
    )


class WaitingSerializer(serializers.Serializer[Any]):
    key = serializers.CharField(source="queue.key")
    group = serializers.CharField(source="queue.group", help_text="`sign`, `do` or `watch`.")
    title = serializers.CharField(source="queue.label")
    count = serializers.IntegerField()
    has_more = serializers.BooleanField(help_text="Counting stops at 99.")
    records = SelectionSerializer(source="selection")


class WorkSerializer(serializers.Serializer[Any]):
    queues = WaitingSerializer(many=True)


class CountSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(source="label", allow_blank=True)
    count = serializers.IntegerField()
    records = SelectionSerializer(source="selection")


class ClosuresSerializer(CountSerializer):
    median_days = serializers.FloatField(allow_null=True)


class ShareSerializer(serializers.Serializer[Any]):
    percent = serializers.FloatField(allow_null=True)
    part = CountSerializer()
    whole = CountSerializer()


class QualityFiguresSerializer(serializers.Serializer[Any]):
    first_day = serializers.DateField()
    computed_at = serializers.DateTimeField()

    def get_fields(self) -> dict[str, Any]:
        def field(metric: Metric) -> Any:
            source = f"values.{metric.key}"
            tally = ClosuresSerializer if metric.in_days else CountSerializer
            if isinstance(metric, Bars):
                return tally(source=f"{source}.tallies", many=True, required=False)
            return (ShareSerializer if isinstance(metric, Rate) else tally)(source=source, required=False)

        return super().get_fields() | {metric.key: field(metric) for metric in Metric.all()}


@route("dashboard")
class DashboardViewSet(Endpoint):
    def needs(self) -> tuple[Roles, Scope]:
        return QUALITY_STAFF if self.action == "figures" else PEOPLE, Scope.READ

    @extend_schema(summary="What waits for the caller", responses=WorkSerializer)
    @action(detail=False)
    def work(self, request: Any) -> Response:
        return Response(WorkSerializer({"queues": work_of(request.user)}).data)

    @extend_schema(summary="Quality figures of the last twelve months", responses=QualityFiguresSerializer)
    @action(detail=False)
    def figures(self, request: Any) -> Response:
        return Response(QualityFiguresSerializer(current_figures()).data)
