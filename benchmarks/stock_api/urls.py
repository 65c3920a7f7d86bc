from typing import Any

from django.db import transaction
from django.urls import path
from rest_framework import generics, serializers
from rest_framework.permissions import IsAuthenticated
from simple_history.utils import bulk_create_with_history

from benchmarks.stock_api.models import PlainObservation, PlainResult, ResultWithHistory
from frame.api.parsing import BodyLimit
from qms.urls import urlpatterns as of_the_product


class PlainResultSerializer(serializers.ModelSerializer):
    class Meta:
        model = PlainResult
        fields = ["id", "external_id", "product", "batch", "characteristic", "value", "measured_at"]


class PlainResults(generics.CreateAPIView):
    serializer_class = PlainResultSerializer
    permission_classes = [IsAuthenticated]

    def get_serializer(self, *args: Any, **kwargs: Any) -> Any:
        return super().get_serializer(*args, many=isinstance(kwargs.get("data"), list), **kwargs)


class AllAtOnce(serializers.ListSerializer):
    """The quickest way that django-simple-history offers: one statement for the rows, and one for their history."""

    def create(self, validated_data: list[dict[str, Any]]) -> Any:
        results = [ResultWithHistory(**row) for row in validated_data]
        return bulk_create_with_history(results, ResultWithHistory, default_user=self.context["request"].user)


class ResultWithHistorySerializer(serializers.ModelSerializer):
    class Meta(PlainResultSerializer.Meta):
        model = ResultWithHistory  # type: ignore[assignment]
        list_serializer_class = AllAtOnce


class PlainObservationSerializer(serializers.ModelSerializer):
    class Meta:
        model = PlainObservation
        fields = ["id", "at", "readings"]


class PlainObservations(PlainResults):
    serializer_class = PlainObservationSerializer

    def post(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        return self.create(request)

    post.limit = BodyLimit(16, values=1_000_000)  # type: ignore[attr-defined]


urlpatterns = [
    path("api/stock/observations/", PlainObservations.as_view()),
    path("api/stock/observations/atomic/", transaction.atomic(PlainObservations.as_view())),
    path("api/stock/results/", PlainResults.as_view()),
    path("api/stock/results/atomic/", transaction.atomic(PlainResults.as_view())),
    path("api/stock/results/history/", PlainResults.as_view(serializer_class=ResultWithHistorySerializer)),
    *of_the_product,
]
