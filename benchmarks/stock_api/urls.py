from typing import Any

from django.db import transaction
from django.urls import path
from rest_framework import generics, serializers
from rest_framework.permissions import IsAuthenticated

from benchmarks.stock_api.models import PlainObservation, PlainResult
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


class PlainObservationSerializer(serializers.ModelSerializer):
    class Meta:
        model = PlainObservation
        fields = ["id", "at", "readings"]


class PlainObservations(PlainResults):
    serializer_class = PlainObservationSerializer


urlpatterns = [
    path("api/stock/observations/", PlainObservations.as_view()),
    path("api/stock/observations/atomic/", transaction.atomic(PlainObservations.as_view())),
    path("api/stock/results/", PlainResults.as_view()),
    path("api/stock/results/atomic/", transaction.atomic(PlainResults.as_view())),
    *of_the_product,
]
