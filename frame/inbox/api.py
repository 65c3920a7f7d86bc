from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.response import Response

from frame.api.endpoint import Endpoint
from frame.api.routing import route
from frame.inbox.work import work_of
from frame.metrics.api import CountSerializer, SelectionSerializer
from frame.metrics.kept import DASHBOARD
from frame.metrics.kinds import Bars, MedianDays, Metric, Rate
from frame.records.models import Scope
from frame.records.roles import PEOPLE, QUALITY_STAFF, Roles


class WaitingSerializer(serializers.Serializer[Any]):
    key = serializers.CharField(source="queue.key")
    group = serializers.CharField(source="queue.group", help_text="`sign`, `do` or `watch`.")
    title = serializers.CharField(source="queue.label")
    count = serializers.IntegerField()
    has_more = serializers.BooleanField(help_text="Counting stops at 99.")
    records = SelectionSerializer(source="selection")


class WorkSerializer(serializers.Serializer[Any]):
    queues = WaitingSerializer(many=True)


class ClosuresSerializer(CountSerializer):
    median_days = serializers.FloatField(source="value", allow_null=True)


class ShareSerializer(serializers.Serializer[Any]):
    percent = serializers.FloatField(source="value", allow_null=True)
    part = CountSerializer()
    whole = CountSerializer(source="*")


class QualityFiguresSerializer(serializers.Serializer[Any]):
    first_day = serializers.DateField()
    computed_at = serializers.DateTimeField()

    def get_fields(self) -> dict[str, Any]:
        fields = super().get_fields()
        for metric in (each for each in Metric.all() if each.on_dashboard):
            kinds: dict[type, Any] = {Rate: ShareSerializer, MedianDays: ClosuresSerializer}
            tally, source = kinds.get(type(metric), CountSerializer), f"values.{metric.key}"
            if isinstance(metric, Bars):
                fields[metric.key] = tally(source=f"{source}.series.tallies", many=True, required=False)
            else:
                fields[metric.key] = tally(source=f"{source}.total", required=False)
            if metric.dashboard_months:
                fields[metric.dashboard_months] = tally(source=f"{source}.months", many=True, required=False)
        return fields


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
        return Response(QualityFiguresSerializer(DASHBOARD.current()).data)
