from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.grading.inputs.catalogue import usable_inputs
from apps.grading.models import ChecklistDesign, ChecklistScore, Grade, GradingSetup, ReviewerGrade
from frame.api.routing import route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet


class GradingSetupSerializer(RecordSerializer):
    outcome = serializers.CharField(source="outcome_key", allow_blank=True)

    class Meta:
        model = GradingSetup
        fields = [
            *("id", "name", "product", "stage", "classes", "outcome", "lower", "upper", "good_answer"),
            *("starts_on", "ends_on", "inputs"),
        ]


class UsableInputSerializer(serializers.Serializer[Any]):
    key = serializers.CharField()
    name = serializers.CharField()
    group = serializers.CharField()


@route("grading-setups")
class GradingSetupViewSet(RecordViewSet):
    serializer_class = GradingSetupSerializer
    related = ["outcome"]

    @extend_schema(summary="Every input that this set-up may use", responses=UsableInputSerializer(many=True))
    @action(detail=True, pagination_class=None, filter_backends=[])
    def inputs(self, request: Request, **kwargs: Any) -> Response:
        return Response(UsableInputSerializer(usable_inputs(self.get_object()).values(), many=True).data)


class ContributionSerializer(serializers.Serializer[Any]):
    input = serializers.CharField()
    value = serializers.FloatField(allow_null=True)
    contribution = serializers.FloatField()


class OfCardSerializer(RecordSerializer):
    product = serializers.CharField(source="card.batch.product.code")
    batch = serializers.CharField(source="card.batch.number")
    stage = serializers.CharField(source="card.stage")


class GradeSerializer(OfCardSerializer):
    contributions = ContributionSerializer(many=True, help_text="Largest first.")
    confidence = serializers.FloatField(
        source="supported_confidence", help_text="At most what its held-out record supports."
    )
    stated_confidence = serializers.FloatField(source="confidence", help_text="As the model gave it.")

    class Meta:
        model = Grade
        fields = [
            *("id", "card", "product", "batch", "stage", "setup", "version", "label", "standing", "score"),
            *(
                "confidence",
                "stated_confidence",
                "statement",
                "contributions",
                "graded_at",
                "is_current",
                "awaits_qa",
                "response",
            ),
            *("response_note", "nonconformance", "responded_by", "responded_at"),
        ]


@route("grades")
class GradeViewSet(RecordViewSet):
    serializer_class = GradeSerializer


class ReviewerGradeSerializer(OfCardSerializer):
    class Meta:
        model = ReviewerGrade
        fields = ["id", "card", "product", "batch", "stage", "grade", "reason", "given_by", "given_at"]


@route("reviewer-grades")
class ReviewerGradeViewSet(RecordViewSet):
    serializer_class = ReviewerGradeSerializer


class ChecklistDesignSerializer(RecordSerializer):
    class Meta:
        model = ChecklistDesign
        fields = [
            *("id", "name", "checks", "difficulties", "correlations", "good_quality", "bad_quality"),
            *("weights", "pass_mark", "good_score", "bad_score", "distance", "error_probability", "warnings"),
        ]


@route("card-designs")
class ChecklistDesignViewSet(RecordViewSet):
    serializer_class = ChecklistDesignSerializer


class ChecklistScoreSerializer(RecordSerializer):
    class Meta:
        model = ChecklistScore
        fields = [
            *("id", "design", "batch", "item", "passed", "score", "passes", "scored_by", "scored_at"),
            *("status", "card", "replaces"),
        ]


@route("checklist-scores")
class ChecklistScoreViewSet(RecordViewSet):
    serializer_class = ChecklistScoreSerializer
