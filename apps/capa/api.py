from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analytics import contract
from apps.capa import models
from apps.capa.acceptance import acceptance_by_month
from apps.capa.forms.reports import REPORT_FIELDS
from apps.capa.forms.site import LIMIT_FIELDS, MATRIX_FIELDS
from apps.capa.models.advice import Target
from apps.capa.models.nonconformance import CASE_READERS
from apps.capa.search import SHOWN, similar_cases, similar_to
from apps.capa.services.suggestions import advice_as_shown, latest_suggestion
from frame.api.routing import route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet
from frame.records.acting import Who
from frame.records.models import Scope
from frame.workflow.standing import Standing

NO_ANSWER = contract.Suggestion(ranked=[], recommended=[], decided=False, neighbours=[]).model_dump()


def _texts(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **options)


class OutcomeSerializer(RecordSerializer):
    class Meta:
        model = models.SuggestionOutcome
        fields = ["target", "suggested", "chosen", "outcome", "decided_by", "decided_on"]


class NonconformanceSerializer(RecordSerializer):
    batches = serializers.SerializerMethodField()
    recurrence = serializers.BooleanField(source="is_recurrence")

    class Meta:
        model = models.Nonconformance
        fields = [
            *("number", "status", "origin", "owner", "due_on", *REPORT_FIELDS, "batches", "reported_by"),
            *("reported_at", "category", "risk", "assessment", "root_causes", "evidence", "other_batches"),
            *("human_error_note", "investigated_by", "actions", "closure", "justification", "ended_on"),
            *(
                "no_action_reason",
                "no_check_reason",
                "lowered_by",
                "proposal",
                "proposed_by",
                "proposal_reason",
                "duplicate_of",
            ),
            *("scoring", "whys"),
            *("follows", "recurrence", "source_system", "external_id", "imported_details"),
        ]

    def get_batches(self, case: models.Nonconformance) -> list[str]:
        return [batch.code for batch in case.batches]


class NeighbourSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(help_text="The past case's number.")
    similarity = serializers.FloatField()
    weight = serializers.FloatField()
    labels = _texts()


@extend_schema_field({"type": "array", "items": {"oneOf": [{"type": "string"}, {"type": "number"}]}})
class PairField(serializers.ReadOnlyField):
    pass


class TargetAdviceSerializer(serializers.Serializer[Any]):
    ranked = serializers.ListField(child=PairField(), help_text="[label, confidence] pairs, best first.")
    recommended = _texts(help_text="Empty where it is undecided.")
    decided = serializers.BooleanField()
    neighbours = NeighbourSerializer(many=True)
    effective = _texts()
    ineffective = _texts()
    serious = NeighbourSerializer(
        many=True, default=[], help_text="Close critical cases. With any, minor is never first."
    )


class TriedSerializer(NeighbourSerializer):
    outcome = serializers.ChoiceField(["effective", "ineffective"], allow_blank=True)


class RemediesSerializer(TargetAdviceSerializer):
    cases = serializers.DictField(
        child=TriedSerializer(many=True), default={}, help_text="Where each remedy was tried."
    )


class AdviceSerializer(serializers.Serializer[Any]):
    status = serializers.ChoiceField(["pending", "ready", "failed", "retired", "no_model"])
    targets = serializers.DictField(child=TargetAdviceSerializer(), help_text=", ".join(Target.values))
    remedies = RemediesSerializer(help_text="Past actions in their own words, each with its support.")
    similar = NeighbourSerializer(many=True)
    conclusion = serializers.CharField(allow_blank=True)
    confirmed = serializers.DictField(
        child=_texts(), help_text="People's answers, on which the later ones build."
    )
    model_version = serializers.IntegerField(allow_null=True)
    error = serializers.CharField(allow_blank=True)
    outcomes = OutcomeSerializer(many=True)


class NeedSerializer(serializers.Serializer[Any]):
    text = serializers.CharField()
    who = serializers.CharField()
    record = serializers.CharField(allow_null=True)


class SimilarSerializer(serializers.Serializer[Any]):
    number = serializers.CharField(source="case.number")
    title = serializers.CharField(source="case.title")
    status = serializers.CharField(source="case.status")
    similarity = serializers.FloatField()
    likely_duplicate = serializers.BooleanField(source="is_likely_duplicate")


class LinkSerializer(RecordSerializer):
    class Meta:
        model = models.RelatedCase
        fields = ["nonconformance", "other", "kind", "confirmed_by"]


class RelatedSerializer(serializers.Serializer[Any]):
    links = LinkSerializer(many=True)
    similar = SimilarSerializer(many=True)


class TextSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(max_length=2000)


@route("nonconformances")
class NonconformanceViewSet(RecordViewSet):
    serializer_class = NonconformanceSerializer
    parameters = {"similar": TextSerializer}
    related = ["affected__batch"]

    def needs(self) -> tuple[Who, Scope]:
        roles, scope = super().needs()
        return CASE_READERS if self.action == "suggestions" else roles, scope  # They speak of other cases.

    @extend_schema(summary="What the advisor suggests", responses=AdviceSerializer)
    @action(detail=True)
    def suggestions(self, request: Request, number: str) -> Response:
        case = self.get_object()
        status, row = latest_suggestion(case)
        advice = advice_as_shown(case, row)[0].model_dump(mode="json") if row and row.advice else {}
        answer = {
            "status": status,
            "targets": dict.fromkeys(Target.values, NO_ANSWER) | advice.get("targets", {}),
            "remedies": advice.get("remedies") or NO_ANSWER,
            "similar": advice.get("similar", []),
            "conclusion": advice.get("conclusion", ""),
            "confirmed": row.confirmed if row else {},
            "model_version": row and row.version_id,
            "error": row.error if row else "",
            "outcomes": case.outcomes.select_related("decided_by"),
        }
        return Response(AdviceSerializer(answer).data)

    @extend_schema(
        summary="What is needed next, and from whom", responses=NeedSerializer(many=True), filters=False
    )
    @action(detail=True, url_path="needs", url_name="needs", pagination_class=None)
    def needed_next(self, request: Request, number: str) -> Response:
        return Response(NeedSerializer(Standing(self.get_object(), self.user).needed_next(), many=True).data)

    @extend_schema(summary="Confirmed links and similar reports", responses=RelatedSerializer)
    @action(detail=True, url_path="related", url_name="related")
    def related_cases(self, request: Request, number: str) -> Response:
        case, visible = self.get_object(), models.Nonconformance.visible_to(self.user)
        links = models.RelatedCase.of(case).filter(nonconformance__in=visible, other__in=visible)
        links = links.select_related("nonconformance", "other", "confirmed_by")
        return Response(
            RelatedSerializer({"links": links, "similar": similar_cases(case, self.user)[:SHOWN]}).data
        )

    @extend_schema(
        summary="Reports like a text",
        parameters=[TextSerializer],
        responses=SimilarSerializer(many=True),
        filters=False,
    )
    @action(detail=False, pagination_class=None)
    def similar(self, request: Request) -> Response:
        asked = TextSerializer(data=request.query_params)
        asked.is_valid(raise_exception=True)
        found = similar_to(asked.validated_data["text"], models.Nonconformance.visible_to(self.user))
        return Response(SimilarSerializer(found, many=True).data)


class AffectedBatchSerializer(RecordSerializer):
    class Meta:
        model = models.AffectedBatch
        fields = ["id", "nonconformance", "batch", "decision", "reason", "decided_by", "decided_on"]


@route("affected-batches")
class AffectedBatchViewSet(RecordViewSet):
    serializer_class = AffectedBatchSerializer


class HypothesisSerializer(RecordSerializer):
    class Meta:
        model = models.Hypothesis
        fields = ["id", "nonconformance", "family", "statement", "outcome", "evidence"]


@route("hypotheses")
class HypothesisViewSet(RecordViewSet):
    serializer_class = HypothesisSerializer


class ActionSerializer(RecordSerializer):
    class Meta:
        model = models.Action
        fields = [
            *("number", "nonconformances", "kind", "type", "description", "owner", "due_on", "status"),
            *("evidence", "done_by", "done_on", "effectiveness", "source_system"),
        ]


@route("actions")
class ActionViewSet(RecordViewSet):
    serializer_class = ActionSerializer
    related = ["effectiveness"]
    changed_by = {models.Nonconformance.actions.through._meta.db_table: "action_id"}


class EffectivenessCheckSerializer(RecordSerializer):
    class Meta:
        model = models.EffectivenessCheck
        fields = [
            *("id", "action", "criterion", "days", "characteristic", "stream", "status", "ends_on"),
            *("evidence", "reason", "decided_on"),
        ]


@route("effectiveness-checks")
class EffectivenessCheckViewSet(RecordViewSet):
    serializer_class = EffectivenessCheckSerializer


class ListEntrySerializer(RecordSerializer):
    class Meta:
        model = models.ListEntry
        fields = ["id", "pick_list", "code", "label", "is_offered", "is_human_error"]


@route("pick-lists")
class ListEntryViewSet(RecordViewSet):
    serializer_class = ListEntrySerializer
    lookup_field = "id"


class TimeLimitsSerializer(RecordSerializer):
    class Meta:
        model = models.TimeLimits
        fields = ["id", *LIMIT_FIELDS]


@route("time-limits")
class TimeLimitsViewSet(RecordViewSet):
    serializer_class = TimeLimitsSerializer


class RiskMatrixSerializer(RecordSerializer):
    class Meta:
        model = models.RiskMatrix
        fields = ["id", *MATRIX_FIELDS]


@route("risk-matrix")
class RiskMatrixViewSet(RecordViewSet):
    serializer_class = RiskMatrixSerializer


class TallySerializer(serializers.Serializer[Any]):
    month = serializers.CharField()
    target = serializers.CharField()
    accepted = serializers.IntegerField()
    partly = serializers.IntegerField()
    overridden = serializers.IntegerField()
    undecided = serializers.IntegerField()
    accepted_percent = serializers.FloatField(allow_null=True)


class AdvisorSerializer(RecordSerializer):
    version_in_use = serializers.SerializerMethodField()
    acceptance = serializers.SerializerMethodField()

    class Meta:
        model = models.Advisor
        fields = ["id", "version_in_use", "acceptance"]

    def get_version_in_use(self, advisor: models.Advisor) -> int | None:
        version = advisor.version_in_use()
        return version.pk if version else None

    @extend_schema_field(TallySerializer(many=True))
    def get_acceptance(self, advisor: models.Advisor) -> Any:
        return acceptance_by_month()


@route("advisors")
class AdvisorViewSet(RecordViewSet):
    serializer_class = AdvisorSerializer
