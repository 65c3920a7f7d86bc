from typing import Any

from django.db.models import F
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.suppliers.curves import curve
from apps.suppliers.models import Qualification, Receipt, Scheme, Supplier
from apps.suppliers.scorecard import scores
from qms import sdk


class ScoreSerializer(serializers.Serializer[Any]):
    material = serializers.CharField()
    lots = serializers.IntegerField()
    released = serializers.IntegerField()
    rejected = serializers.IntegerField()
    rejected_percent = serializers.FloatField(allow_null=True, help_text="Of those released or rejected.")
    failed_samples = serializers.IntegerField()
    cases = serializers.IntegerField()


class PlanSerializer(serializers.Serializer[Any]):
    characteristic = serializers.CharField()
    n = serializers.IntegerField()
    accept = serializers.IntegerField()
    reject = serializers.IntegerField()
    curve = serializers.ListField(
        child=serializers.ListField(child=serializers.FloatField()),
        help_text="Pairs of defects in a hundred units and the chance of acceptance in %.",
    )


@extend_schema(summary="How its lots have fared", responses=ScoreSerializer(many=True), filters=False)
@action(detail=True, pagination_class=None)
def scorecard(viewset: Any, request: Request, code: str) -> Response:
    receipts = viewset.get_object().receipts.annotate(material=F("batch__product__code"))
    return Response(ScoreSerializer(scores(receipts, "material"), many=True).data)


@extend_schema(summary="The plan of each sampled test", responses=PlanSerializer(many=True), filters=False)
@action(detail=True, pagination_class=None)
def plans(viewset: Any, request: Request, id: str) -> Response:
    found = [
        {"characteristic": limit.characteristic.code, "curve": curve(plan), **plan._asdict()}
        for limit, plan in viewset.get_object().plans()
    ]
    return Response(PlanSerializer(found, many=True).data)


sdk.register(sdk.RecordEndpoint(Supplier, scorecard), sdk.RecordEndpoint(Receipt, plans), module=__name__)
sdk.serve("suppliers", Supplier)
sdk.serve("supplier-qualifications", Qualification, "has_expired")
sdk.serve("received-lots", Receipt)
sdk.serve("sampling-schemes", Scheme)
