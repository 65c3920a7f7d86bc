from dataclasses import replace
from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from frame.api.endpoint import Endpoint
from frame.api.routing import route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet, step_handler
from frame.imports import progress
from frame.imports.forms import MappingBody, UploadBody
from frame.imports.kinds import kinds
from frame.imports.models import PENDING, Import, SavedMapping, Status
from frame.pages.page import download
from frame.records.models import Scope
from frame.records.roles import Roles
from frame.workflow.steps import step_named


class ImportProblemSerializer(serializers.Serializer[Any]):
    row = serializers.IntegerField(allow_null=True)
    column = serializers.CharField(allow_blank=True)
    cause = serializers.CharField()


class PreviewSerializer(serializers.Serializer[Any]):
    header = serializers.CharField()
    gives = serializers.ListField(
        child=serializers.CharField(), allow_null=True, help_text="Empty if ignored; null if not recognised."
    )
    examples = serializers.ListField(child=serializers.CharField())
    words = serializers.ListField(child=serializers.CharField(), help_text="Distinct values, to translate.")


class MappedSerializer(RecordSerializer):
    kind = serializers.CharField()
    columns = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))
    values = serializers.DictField(child=serializers.CharField(allow_blank=True))
    translations = serializers.DictField(
        child=serializers.DictField(child=serializers.CharField(allow_blank=True))
    )


class ImportSerializer(MappedSerializer):
    status = serializers.CharField(help_text=", ".join(Status.values))
    sha256 = serializers.CharField()
    preview = serializers.SerializerMethodField()
    percent_done = serializers.SerializerMethodField()
    counts = serializers.DictField(child=serializers.IntegerField(), source="worded_counts")
    counts_by_code = serializers.DictField(child=serializers.IntegerField(), source="counts")
    notes = serializers.ListField(child=serializers.CharField())
    withdrawal = serializers.DictField(child=serializers.DictField(child=serializers.IntegerField()))
    foreseen = ImportProblemSerializer(many=True, help_text="What the preview expects a run to refuse.")
    problems = ImportProblemSerializer(many=True)

    class Meta:
        model = Import
        fields = [
            *["number", "kind", "status", "percent_done", "name", "sha256", "history_from", "saved_mapping"],
            *[
                "columns",
                "values",
                "translations",
                "preview",
                "foreseen",
                "uploaded_by",
                "uploaded_at",
                "run_by",
                "is_dry_run",
            ],
            *[
                "finished_at",
                "rows",
                "counts",
                "counts_by_code",
                "notes",
                "problems",
                "repeats",
                "rows_in_source",
                "explanation",
                "withdrawal",
            ],
        ]

    @extend_schema_field(PreviewSerializer(many=True))
    def get_preview(self, record: Import) -> list[dict[str, Any]]:
        targets, words = record.plan.targets, record.preview.get("words", {})
        return [
            {
                "header": header,
                "gives": targets.get(header),
                "examples": examples,
                "words": words.get(header, []),
            }
            for header, examples in record.examples.items()
        ]

    def get_percent_done(self, record: Import) -> int | None:
        return progress.percent_done(record.pk) if record.status in PENDING else None


@route("imports")
class ImportViewSet(RecordViewSet):
    serializer_class = ImportSerializer

    @extend_schema(
        summary="The original file", responses={(200, "application/octet-stream"): OpenApiTypes.BINARY}
    )
    @action(detail=True)
    def file(self, request: Request, **kwargs: Any) -> HttpResponseBase:
        record = self.get_object()
        return download(record.file, record.name)


# A program sends its mapping as JSON, where a page has a line for each column.
for step in (
    replace(step_named(Import, "add"), form=UploadBody, help="Then poll the import's status."),
    replace(step_named(Import, "map"), form=MappingBody),
):
    handler = step_handler(ImportViewSet, step.of(Import))
    setattr(ImportViewSet, handler.__name__, handler)


class SavedMappingSerializer(MappedSerializer):
    class Meta:
        model = SavedMapping
        fields = ["id", "name", "kind", "columns", "values", "translations", "is_retired"]


@route("import-mappings")
class SavedMappingViewSet(RecordViewSet):
    serializer_class = SavedMappingSerializer
    lookup_field = "id"  # A name may hold a slash.
    lookup_value_regex = "[0-9]{1,18}"


class ImportColumnSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    type = serializers.CharField()
    aliases = serializers.ListField(child=serializers.CharField())
    is_required = serializers.BooleanField(source="required")
    help = serializers.CharField(allow_blank=True)


class ImportKindSerializer(serializers.Serializer[Any]):
    key = serializers.CharField()
    help = serializers.CharField(allow_blank=True)
    roles = serializers.ListField(child=serializers.CharField())
    columns = ImportColumnSerializer(many=True)
    further = ImportColumnSerializer(allow_null=True, help_text="What any other column is taken as.")
    options = serializers.ListField(source="options.base_fields", child=serializers.CharField())


@extend_schema_serializer(many=False)
class ImportKindsSerializer(serializers.Serializer[Any]):
    results = ImportKindSerializer(many=True)
    next = serializers.CharField(allow_null=True)


@route("import-kinds")
class ImportKindViewSet(Endpoint):
    def needs(self) -> tuple[Roles, Scope]:
        return Import.readers, Scope.READ

    @extend_schema(summary="The kinds of file, with their columns", responses=ImportKindsSerializer)
    def list(self, request: Request) -> Response:
        return Response(ImportKindsSerializer({"results": kinds.values(), "next": None}).data)
