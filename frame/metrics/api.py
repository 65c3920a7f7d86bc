from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.response import Response

from frame.api.endpoint import Endpoint
from frame.api.routing import route, serve
from frame.metrics.figures import figures_of, remarks_on
from frame.metrics.forms import ScopeForm
from frame.metrics.models import Target
from frame.metrics.scope import Dimension
from frame.metrics.tables import as_csv
from frame.records.models import Scope
from frame.records.refusals import Refused
from frame.records.roles import QUALITY_STAFF, Roles


class SelectionSerializer(serializers.Serializer[Any]):
    page = serializers.CharField(source="url", help_text="The list of the records that were counted.")
    filters = serializers.DictField(
        child=serializers.CharField(), help_text="The same records in the API: give these to their list."
    )


class CountSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(source="label", allow_blank=True)
    count = serializers.IntegerField()
    records = SelectionSerializer(source="selection")


class MetricTallySerializer(CountSerializer):
    value = serializers.FloatField(allow_null=True, help_text="Not rounded. Null where there is no record.")
    part = CountSerializer(allow_null=True, help_text="A rate's numerator. `count` is its denominator.")


class MetricFigureSerializer(serializers.Serializer[Any]):
    key = serializers.CharField(source="metric.key")
    title = serializers.CharField(source="metric.label")
    definition = serializers.CharField(source="metric.meaning")
    unit = serializers.CharField(source="metric.unit", allow_blank=True)
    is_todays = serializers.BooleanField(source="metric.is_todays", help_text="It ignores the period.")
    total = MetricTallySerializer(
        allow_null=True, help_text="Null for a chart, or if it cannot be narrowed as asked."
    )
    before = MetricTallySerializer(
        source="counted.before", allow_null=True, help_text="Of the period before."
    )
    months = MetricTallySerializer(source="counted.months", many=True, allow_null=True)
    bars = MetricTallySerializer(source="counted.series.tallies", many=True, allow_null=True)
    target = serializers.FloatField(
        allow_null=True, help_text="For a count of a period, it is for one month."
    )
    higher_is_better = serializers.BooleanField(source="metric.higher_is_better")
    meets_target = serializers.BooleanField(allow_null=True)
    notes = serializers.ListField(child=serializers.CharField())


@extend_schema_serializer(many=False)
class MetricsSerializer(serializers.Serializer[Any]):
    first_day = serializers.DateField()
    last_day = serializers.DateField()
    computed_at = serializers.DateTimeField()
    remarks = serializers.ListField(child=serializers.CharField())
    figures = MetricFigureSerializer(many=True)


class ScopeQuery(serializers.Serializer[Any]):
    first_day = serializers.DateField(required=False, help_text="By default, eleven months before the last.")
    last_day = serializers.DateField(required=False, help_text="By default, today.")
    metric = serializers.CharField(required=False, help_text="The key of one metric. By default, all.")

    def get_fields(self) -> dict[str, Any]:
        codes = {
            each.key: serializers.CharField(required=False, help_text="Its code.") for each in Dimension.all()
        }
        return super().get_fields() | codes


@route("metrics")
class MetricsViewSet(Endpoint):
    parameters = {"list": ScopeQuery, "csv": ScopeQuery}

    def needs(self) -> tuple[Roles, Scope]:
        return QUALITY_STAFF, Scope.READ

    @extend_schema(
        summary="The metrics of a period", parameters=[ScopeQuery], responses={200: MetricsSerializer}
    )
    def list(self, request: Any) -> Response:
        asked, now = _asked(request), timezone.now()
        scope = asked["scope"]
        found = {"remarks": remarks_on(scope), "figures": figures_of(scope, asked["metric"])}
        return Response(MetricsSerializer(scope.query | found | {"computed_at": now}).data)

    @extend_schema(summary="The same as CSV", parameters=[ScopeQuery], responses={(200, "text/csv"): str})
    @action(detail=False)
    def csv(self, request: Any) -> Any:
        asked = _asked(request)
        return as_csv(request, asked["scope"], figures_of(asked["scope"], asked["metric"]))


def _asked(request: Any) -> dict[str, Any]:
    form = ScopeForm(request.query_params)
    if not form.is_valid():
        raise Refused(form.errors.as_data())
    return form.cleaned_data


serve("targets", Target)
