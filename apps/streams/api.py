from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from django.conf import settings
from django.db import transaction
from django.http import HttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from pydantic_core import to_json
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.products.models import Batch
from apps.products.services.batches import find_batches
from apps.streams import forms
from apps.streams.models import Alarm, Delivery, Monitor, Stream, Variable
from apps.streams.names import SEND_OBSERVATIONS
from apps.streams.services.deliveries import SENDERS, deliver
from apps.streams.storage.copying import as_time
from apps.streams.storage.rows import Rows, latest
from apps.streams.submissions import MAX_FAULTS, MAX_OBSERVATIONS, READINGS_AT_ONCE
from frame.api.endpoint import DryRunOption
from frame.api.parsing import BodyLimit, LongTable
from frame.api.routing import route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet, writes
from frame.records.refusals import Refused

MAX_READINGS_ANSWERED = 5_000_000
LARGEST_BODY = BodyLimit(settings.MAX_JSON_MB, values=1_000_000, table="values")


def _by_name(**options: Any) -> serializers.SlugRelatedField[Variable]:
    return serializers.SlugRelatedField("name", read_only=True, **options)


class VariableSerializer(RecordSerializer):
    class Meta:
        model = Variable
        fields = ["id", "name", "unit", "kind", "lower", "upper", "smallest_change", "categories"]


@route("variables")
class VariableViewSet(RecordViewSet):
    serializer_class = VariableSerializer


class StreamSerializer(RecordSerializer):
    variables = VariableSerializer(many=True)
    count = serializers.IntegerField(source="kept", read_only=True)
    running_variable = _by_name(allow_null=True)

    class Meta:
        model = Stream
        fields = [
            *("code", *forms.STREAM_FIELDS, "variables", *forms.RUNNING, "count", "first_at", "last_at"),
            "heard_at",
        ]


class ObservationsSerializer(serializers.Serializer[Any]):
    variables = serializers.ListField(child=serializers.CharField())
    times = serializers.ListField(child=serializers.DateTimeField(), max_length=MAX_OBSERVATIONS)
    values = serializers.ListField(
        child=serializers.ListField(child=serializers.JSONField(allow_null=True)),
        help_text="A row for each time: a number, a category's text or null for each variable.",
    )


class DeliveredSerializer(ObservationsSerializer):
    """Only its lists are checked here, and not their items: `deliver` does that, a whole array at a time."""

    batch = serializers.CharField(
        required=False,
        allow_null=True,
        allow_blank=True,
        max_length=130,
        help_text="Its number, or PRODUCT:NUMBER.",
    )
    dry_run = serializers.BooleanField(default=False, help_text="Check, and store nothing.")

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if not isinstance(data, dict):
            raise Refused(_("The body must be a JSON object."))
        lists = list(ObservationsSerializer._declared_fields)
        faults = dict.fromkeys(
            islice(data.keys() - self.fields.keys(), MAX_FAULTS), _("There is no such field.")
        )
        if faults := faults | {
            name: _("Give a list.") for name in lists if not isinstance(data.get(name), list | LongTable)
        }:
            raise Refused(faults)
        for name in lists:
            del self.fields[name]
        return super().to_internal_value(data) | {name: data[name] for name in lists}


class ReceiptSerializer(serializers.Serializer[Any]):
    stored = serializers.IntegerField()
    repeated = serializers.IntegerField(help_text="Were there already.")
    late = serializers.IntegerField(help_text="Of those stored: older than the stream's latest.")


class ObservationFilters(serializers.Serializer[Any]):
    limit = serializers.IntegerField(default=100, min_value=1, max_value=MAX_OBSERVATIONS)
    since = serializers.DateTimeField(required=False, help_text="Included.")
    until = serializers.DateTimeField(required=False, help_text="Included. Page backwards with it.")
    batch = serializers.CharField(required=False, max_length=130)


def _checked(serializer: type[serializers.Serializer[Any]], data: Any) -> dict[str, Any]:
    checking = serializer(data=data)
    checking.is_valid(raise_exception=True)
    return checking.validated_data


def _batch(stream: Stream, name: str | None) -> Batch | None:
    try:
        return find_batches([name], stream.product.code if stream.product else "")[0] if name else None
    except Refused as refusal:
        raise Refused({"batch": refusal}) from refusal


def _as_json(variables: list[Variable], rows: Rows) -> Iterator[bytes]:
    """Write the rows a few at a time. As Python's lists, they would take four times their memory."""
    names, times = [each.name for each in variables], [as_time(at).isoformat() for at in rows.at.tolist()]
    yield b'{"variables":%s,"times":%s,"values":[' % (to_json(names), to_json(times))
    step = READINGS_AT_ONCE // len(variables)
    for start in range(0, len(rows), step):
        readings = rows.readings[start : start + step]
        values = np.where(np.isnan(readings), None, readings)  # type: ignore[call-overload]
        for variable in (each for each in variables if each.is_category):
            codes = values[:, variable.position]
            codes[:] = [None if code is None else variable.categories[int(code)] for code in codes]
        yield b"," * bool(start) + to_json(values.tolist())[1:-1]
    yield b"]}"


@route("streams")
class StreamViewSet(RecordViewSet):
    serializer_class = StreamSerializer
    parameters = {"observations": ObservationFilters, "send_observations": DryRunOption}

    def get_queryset(self) -> Any:
        if getattr(self, "action", "") in ("observations", "send_observations"):
            return Stream.objects.select_related("product")
        return super().get_queryset()

    @extend_schema(
        summary="The latest observations, oldest first",
        parameters=[ObservationFilters],
        responses=ObservationsSerializer,
    )
    @action(detail=True, filter_backends=[])
    def observations(self, request: Request, code: str) -> HttpResponse:
        stream, asked = self.get_object(), _checked(ObservationFilters, request.query_params)
        variables, batch = list(stream.variables.all()), _batch(stream, asked.get("batch"))
        if not variables:
            return Response({"variables": [], "times": [], "values": []})
        if asked["limit"] > (most := MAX_READINGS_ANSWERED // len(variables)):
            raise Refused({"limit": _("This stream gives at most %(limit)d at once.") % {"limit": most}})
        since, until = asked.get("since"), asked.get("until")
        if batch:
            span = stream.spans.filter(batch=batch).first()
            first, last = (span.first_at, span.last_at) if span else (as_time(0), as_time(0))
            since, until = max(since or first, first), min(until or last, last)
        rows = latest(
            stream, range(len(variables)), asked["limit"], since, until, batch.pk if batch else None
        )
        return HttpResponse(
            _as_json(list(stream.variables.all())[: len(variables)], rows), "application/json"
        )

    @extend_schema(
        summary="Send observations",
        description="All or nothing. One that is already there, with the same time and values, is not stored again.",
        parameters=[DryRunOption],
        request={"application/json": DeliveredSerializer},
        responses={201: ReceiptSerializer, 200: ReceiptSerializer},
    )
    @observations.mapping.post
    @writes(SENDERS, SEND_OBSERVATIONS, LARGEST_BODY)
    def send_observations(self, request: Request, code: str) -> Response:
        stream, body = self.get_object(), _checked(DeliveredSerializer, request.data)
        is_dry_run = body.pop("dry_run") | _checked(DryRunOption, request.query_params)["dry_run"]
        body["batch"] = _batch(stream, body.get("batch"))
        with transaction.atomic():
            receipt = deliver(self.user, stream, **body)
            transaction.set_rollback(is_dry_run)
        return Response(vars(receipt), status.HTTP_200_OK if is_dry_run else status.HTTP_201_CREATED)


class DeliverySerializer(RecordSerializer):
    class Meta:
        model = Delivery
        fields = [
            *("id", "stream", "sender", "received_at", "source", "is_history", "stored", "repeated", "late"),
            *("first_at", "last_at", "sha256"),
        ]


@route("deliveries")
class DeliveryViewSet(RecordViewSet):
    serializer_class = DeliverySerializer


class MonitorSerializer(RecordSerializer):
    variables = _by_name(many=True)
    running_variable = _by_name(allow_null=True)

    class Meta:
        model = Monitor
        fields = ["id", "stream", "characteristic", "stage", "ended_at", *forms.NewMonitorForm.model_fields]


@route("monitors")
class MonitorViewSet(RecordViewSet):
    serializer_class = MonitorSerializer


class ResponsibleSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    direction = serializers.ChoiceField(
        ["up", "down"], allow_null=True, help_text="Null for a category or a stuck sensor."
    )


class SizeSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    of = serializers.ChoiceField(["level", "spread"])
    expected = serializers.FloatField(allow_null=True)
    found = serializers.FloatField()


class AlarmSerializer(RecordSerializer):
    sizes = SizeSerializer(many=True, help_text="In each variable's own unit.")
    variables = ResponsibleSerializer(many=True, help_text="The most responsible first.")

    class Meta:
        model = Alarm
        fields = [
            *("id", "kind", "status", "stream", "monitor", "version", "variables", "cause", "batches"),
            *("raised_at", "started_at", "changed_at", "last_at", "ended_at", "points", "response"),
            *("nonconformance", "sizes"),
        ]


@route("alarms")
class AlarmViewSet(RecordViewSet):
    serializer_class = AlarmSerializer
