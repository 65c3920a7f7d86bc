"""How fits, versions and plugins read in the API."""

from typing import Any

from rest_framework import serializers

from frame.api.serializers import RecordSerializer
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.services.loading import problem_with

REQUEST = ["id", "subject", "subject_name", "plugin", "parameters", "seed", "requested_by", "is_automatic"]


class FitRequestSerializer(RecordSerializer):
    subject = serializers.CharField(source="subject_key", help_text="What the `subject` filter takes.")


class FitSerializer(FitRequestSerializer):
    class Meta:
        model = FitRun
        fields = [*REQUEST, "requested_at", "status", "progress", "attempts", "error", "version"]


class ModelVersionSerializer(FitRequestSerializer):
    figures = serializers.ListField(child=serializers.DictField(), source="report.figures")
    problem = serializers.SerializerMethodField(help_text="Why it cannot run now. Empty if it can.")

    class Meta:
        model = ModelVersion
        fields = [
            *REQUEST,
            *("number", "status", "kind", "plugin_version", "state_hash", "learned_from"),
            *("fitted_at", "approved_at", "retired_at", "figures", "problem"),
        ]

    def get_problem(self, version: ModelVersion) -> str:
        return problem_with(version)


class ModelVersionDetailSerializer(ModelVersionSerializer):
    class Meta(ModelVersionSerializer.Meta):
        fields = [*ModelVersionSerializer.Meta.fields, "settings", "records", "report"]


class PluginSerializer(serializers.Serializer[Any]):
    """A plugin that does not load has only its key, package and error."""

    key = serializers.CharField()
    package = serializers.CharField()
    error = serializers.CharField(allow_blank=True)
    kind = serializers.CharField(source="plugin.kind", allow_null=True)
    title = serializers.CharField(source="plugin.title", allow_null=True)
    description = serializers.CharField(source="plugin.description", allow_null=True)
    version = serializers.CharField(source="plugin.version", allow_null=True)
    state_format = serializers.IntegerField(source="plugin.state_format", allow_null=True)
    parameters = serializers.DictField(source="schema", allow_null=True, help_text="A JSON Schema.")
