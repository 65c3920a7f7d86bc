from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.complaints.models import AuthorityReport, Complaint, Consignee, Recall, RecallEntry, Shipment
from apps.complaints.names import SEND_SHIPMENTS
from apps.complaints.recalls.shipping import record_shipments
from qms import sdk

MOST_SHIPMENTS = 5000

sdk.serve("complaints", Complaint)
sdk.serve("authority-reports", AuthorityReport)
sdk.serve("consignees", Consignee)
sdk.serve("recalls", Recall)
sdk.serve("recall-entries", RecallEntry)


class ShipmentLineSerializer(serializers.Serializer[Any]):
    reference = serializers.CharField(help_text="The delivery note.")
    product = serializers.CharField(required=False, help_text="Its code, where products share batch numbers.")
    batch = serializers.CharField()
    consignee = serializers.CharField(help_text="Its code. A new one is added.")
    consignee_name = serializers.CharField(required=False, allow_blank=True)
    contact = serializers.CharField(required=False, allow_blank=True)
    country = serializers.CharField(required=False, allow_blank=True)
    shipped_on = serializers.DateField()
    quantity = serializers.DecimalField(15, 3)
    unit = serializers.CharField()

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and (unknown := data.keys() - self.fields.keys()):
            raise serializers.ValidationError(dict.fromkeys(unknown, "There is no such field."), "unknown")
        return super().to_internal_value(data)


class ShipmentLinesSerializer(serializers.Serializer[Any]):
    shipments = serializers.ListSerializer[Any](
        child=ShipmentLineSerializer(), allow_empty=False, max_length=MOST_SHIPMENTS
    )


class ShipmentCountsSerializer(serializers.Serializer[Any]):
    added = serializers.IntegerField()
    repeated = serializers.IntegerField(help_text="Those that were recorded already, just so.")


class ShipmentSerializer(sdk.RecordSerializer):
    class Meta:
        model = Shipment
        fields = [
            "id",
            "reference",
            "batch",
            "consignee",
            "shipped_on",
            "quantity",
            "unit",
            "status",
            "source_system",
        ]


@sdk.route("shipments")
class ShipmentViewSet(sdk.RecordViewSet):
    serializer_class = ShipmentSerializer

    @extend_schema(
        summary="Record many shipments, all or none",
        request=ShipmentLinesSerializer,
        responses=ShipmentCountsSerializer,
    )
    @action(["post"], detail=False)
    @sdk.writes(sdk.step_named(Shipment, "add").require, SEND_SHIPMENTS)
    def bulk(self, request: Request) -> Response:
        body = ShipmentLinesSerializer(data=request.data)
        body.is_valid(raise_exception=True)
        return Response(
            ShipmentCountsSerializer(record_shipments(self.user, body.validated_data["shipments"])).data
        )
