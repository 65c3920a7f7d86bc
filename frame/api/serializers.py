"""How records read in the API. Input is checked by the steps' forms."""

from typing import Any

from rest_framework import serializers

from frame.records.models import Attachment, Comment, Signature
from frame.site.fields import takes_site_fields, texts_of


class RecordSerializer(serializers.ModelSerializer[Any]):
    """Names each related record by its code. Every field is read-only."""

    def get_fields(self) -> dict[str, Any]:
        fields = super().get_fields()
        whole = self.parent if isinstance(self.parent, serializers.ListSerializer) else self
        if whole.parent is None and takes_site_fields(self.Meta.model):
            fields["site_fields"] = serializers.SerializerMethodField(
                help_text="The site's own, by their names."
            )
        return fields

    def get_site_fields(self, record: Any) -> dict[str, str]:
        if "_site_fields" not in vars(self):
            records = self.parent.instance if self.parent else [record]
            self._site_fields = texts_of(type(record), [each.pk for each in records or ()])
        return self._site_fields[record.pk]

    def get_extra_kwargs(self) -> dict[str, Any]:
        return {name: {"read_only": True} for name in self.Meta.fields}

    def build_standard_field(self, field_name: str, model_field: Any) -> tuple[Any, dict[str, Any]]:
        """Keep "" in the schema of a field that may be blank, which DRF forgets of a read-only one."""
        field_class, options = super().build_standard_field(field_name, model_field)
        if field_class is serializers.EmailField:
            field_class = serializers.CharField
        if "choices" in options and model_field.blank and not model_field.null:
            options["choices"] = [*options["choices"], ("", "")]
        return field_class, options

    def build_relational_field(self, field_name: str, relation_info: Any) -> tuple[Any, dict[str, Any]]:
        code_field = getattr(relation_info.related_model, "code_field", "id")
        options = {"read_only": True, "many": relation_info.to_many}
        if not relation_info.to_many:
            options["allow_null"] = relation_info.reverse or relation_info.model_field.null
        if code_field == "id":
            return serializers.PrimaryKeyRelatedField, options
        return serializers.SlugRelatedField, options | {"slug_field": code_field}

    def paths(self) -> list[str]:
        """Return the field paths that it reads, for fetching the related rows with the list."""
        paths = []
        for field in self.fields.values():
            if not isinstance(field, serializers.PrimaryKeyRelatedField):
                path = "__".join(field.source_attrs)
                nested = getattr(field, "child", field)
                inner = nested.paths() if isinstance(nested, RecordSerializer) else []
                paths += [path, *(f"{path}__{name}" for name in inner)]
        return paths


class SignatureSerializer(RecordSerializer):
    class Meta:
        model = Signature
        fields = ["user", "full_name", "meaning", "reason", "at", "digest"]


class CommentSerializer(RecordSerializer):
    class Meta:
        model = Comment
        fields = ["user", "at", "text"]


class AttachmentSerializer(RecordSerializer):
    sha256 = serializers.CharField(source="file_id")

    class Meta:
        model = Attachment
        fields = ["id", "name", "sha256", "user", "at"]


class ChangeSerializer(serializers.Serializer[Any]):
    field = serializers.CharField()
    old = serializers.CharField(allow_blank=True)
    new = serializers.CharField(allow_blank=True)


class MomentSerializer(serializers.Serializer[Any]):
    at = serializers.DateTimeField()
    who = serializers.CharField()
    what = serializers.CharField()
    changes = ChangeSerializer(many=True)
    reason = serializers.CharField(allow_blank=True)


class HistorySerializer(serializers.Serializer[Any]):
    revision = serializers.IntegerField(help_text="Send it with a step to have a stale change refused.")
    timeline = MomentSerializer(many=True)
    signatures = SignatureSerializer(many=True)
    comments = CommentSerializer(many=True)
    attachments = AttachmentSerializer(many=True)
