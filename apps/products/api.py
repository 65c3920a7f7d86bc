from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.products.conditions import review
from apps.products.forms import CHARACTERISTIC_FIELDS, LIMIT_FIELDS
from apps.products.models import Batch, Characteristic, Hold, Limit, Product, Specification
from frame.api.routing import route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet


class CharacteristicSerializer(RecordSerializer):
    class Meta:
        model = Characteristic
        fields = ["id", "product", *CHARACTERISTIC_FIELDS]


@route("characteristics")
class CharacteristicViewSet(RecordViewSet):
    serializer_class = CharacteristicSerializer


class ProductSerializer(RecordSerializer):
    characteristics = CharacteristicSerializer(many=True)

    class Meta:
        model = Product
        fields = ["code", "name", "kind", "description", "characteristics"]


@route("products")
class ProductViewSet(RecordViewSet):
    serializer_class = ProductSerializer


class LimitSerializer(RecordSerializer):
    characteristic = serializers.CharField(source="characteristic.code")
    unit = serializers.CharField(source="characteristic.unit", allow_blank=True)

    class Meta:
        model = Limit
        fields = ["id", "specification", *LIMIT_FIELDS, "unit"]


@route("limits")
class LimitViewSet(RecordViewSet):
    serializer_class = LimitSerializer


class SpecificationSerializer(RecordSerializer):
    limits = LimitSerializer(many=True)

    class Meta:
        model = Specification
        fields = [
            "id",
            "product",
            "version",
            "status",
            "effective_on",
            "change",
            "product_name",
            "authors",
            "limits",
        ]


@route("specifications")
class SpecificationViewSet(RecordViewSet):
    serializer_class = SpecificationSerializer


class BatchSerializer(RecordSerializer):
    held = serializers.BooleanField(
        source="is_held", help_text="On hold or, if it is released, flagged. Do not ship a held batch."
    )

    class Meta:
        model = Batch
        fields = [
            *["code", "product", "number", "specification", "status", "held", "decided_on", "released_on"],
            *["manufactured_on", "expires_on", "quantity", "lots", "source_system"],
        ]


class ConditionSerializer(serializers.Serializer[Any]):
    condition = serializers.CharField()
    text = serializers.CharField()
    can_be_justified = serializers.BooleanField()


@route("batches")
class BatchViewSet(RecordViewSet):
    serializer_class = BatchSerializer

    def get_object(self) -> Any:
        self.kwargs["code"] = self.kwargs["code"].upper()
        return super().get_object()

    @extend_schema(summary="What blocks release", responses=ConditionSerializer(many=True), filters=False)
    @action(detail=True, pagination_class=None)
    def blockers(self, request: Request, code: str) -> Response:
        found = [
            {"condition": title, "text": blocker, "can_be_justified": blocker.can_be_justified}
            for title, blockers in review(self.get_object())
            for blocker in blockers
        ]
        return Response(ConditionSerializer(found, many=True).data)


class HoldSerializer(RecordSerializer):
    class Meta:
        model = Hold
        fields = ["id", "batch", "reason", "lot", "placed_by", "placed_at", "lifted_at"]


@route("holds")
class HoldViewSet(RecordViewSet):
    serializer_class = HoldSerializer
