from typing import Any

from django.db import models
from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from frame.api.endpoint import Endpoint
from frame.api.paging import Paging
from frame.api.routing import route
from frame.api.viewset import RecordViewSet
from frame.model_versions.admin import PLUGIN_READERS
from frame.model_versions.installed import installed
from frame.model_versions.serializers import (
    FitSerializer,
    ModelVersionDetailSerializer,
    ModelVersionSerializer,
    PluginSerializer,
)
from frame.records.models import Scope
from frame.records.roles import Roles


@route("model-versions")
class ModelVersionViewSet(RecordViewSet):
    serializer_class = ModelVersionDetailSerializer

    def get_serializer_class(self) -> Any:
        return ModelVersionSerializer if self.action == "list" else self.serializer_class

    def get_queryset(self) -> models.QuerySet[Any]:
        return super().get_queryset().defer(None).defer("records")  # The figures are in the report.


@route("fits")
class FitViewSet(RecordViewSet):
    serializer_class = FitSerializer


class WholeList(Paging):
    """The shape of every list, for one that is short and not in the database."""

    has_next = False

    def get_schema_operation_parameters(self, view: Any) -> list[Any]:
        return []


@route("plugins")
class PluginViewSet(Endpoint, viewsets.GenericViewSet[Any]):
    serializer_class = PluginSerializer
    pagination_class = WholeList

    def needs(self) -> tuple[Roles, Scope]:
        return PLUGIN_READERS, Scope.READ

    @extend_schema(summary="The installed plugins, with their parameters and any load error")
    def list(self, request: Request) -> Response:
        return self.get_paginated_response(PluginSerializer(installed().values(), many=True).data)
