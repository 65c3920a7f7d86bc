from itertools import islice
from operator import attrgetter
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from apps.inspections.models import (
    Addendum,
    Assessment,
    InspectionCard,
    LabInvestigation,
    ReportableResult,
    Result,
    Sample,
    Verdict,
)
from apps.inspections.names import SEND_RESULTS
from apps.inspections.services.results import SENDERS, Answer, record_results
from apps.inspections.submissions import MOST_NAMED, ONE, Fault, Submission, read_submissions
from frame.api.endpoint import DryRunOption
from frame.api.parsing import BodyLimit
from frame.api.routing import route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet, writes
from frame.records.background import collecting_seldom
from frame.records.refusals import Refused

MAX_RESULTS = 10_000
LARGEST_BODY = BodyLimit(32, values=30 * MAX_RESULTS)
_YES_OR_NO = forms.NullBooleanField()
IN_PLACE_OF_A_BATCH = "The number of a sample that is no release test. It then has no product or batch."
ALWAYS_SENT = ("external_id", "measured_at")


class OnACard(RecordSerializer):
    product = serializers.CharField(source="card.batch.product.code", allow_null=True)
    batch = serializers.CharField(source="card.batch.number", allow_null=True)
    of_sample = serializers.CharField(
        source="card.sample.number", allow_null=True, help_text=IN_PLACE_OF_A_BATCH
    )
    stage = serializers.CharField(source="card.stage")
    characteristic = serializers.CharField(source="characteristic.code")

    PLACE = ["card", "product", "batch", "of_sample", "stage", "characteristic"]


class ResultSerializer(OnACard):
    specification = serializers.IntegerField(
        source="limit.specification.version", allow_null=True, help_text="The version that judged it."
    )
    corrected = serializers.BooleanField(source="is_corrected", help_text="A later result has replaced it.")
    invalidated = serializers.BooleanField(source="is_invalidated")
    withdrawn = serializers.BooleanField(
        source="is_withdrawn", help_text="It was entered on the wrong batch, or signed as void."
    )

    class Meta:
        model = Result
        fields = [
            *["id", "external_id", *OnACard.PLACE, "value", "unit", "reported", "verdict", "nonconformance"],
            *[
                "specification",
                "limit",
                "measured_at",
                "sample",
                "method",
                "equipment",
                "analyst",
                "sender",
                "entered_at",
            ],
            *[
                "purpose",
                "determination",
                "replicate",
                "is_calculated",
                "retest_of",
                "plan",
                "corrects",
                "reason",
            ],
            *["corrected", "invalidated", "withdrawn", "source_system"],
        ]


class AnswerSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(
        allow_null=True, help_text="Null for a blank, and for a new result in a dry run."
    )
    reported = serializers.CharField(allow_blank=True)
    verdict = serializers.ChoiceField(Verdict.values)
    nonconformance = serializers.CharField(allow_null=True)


def request_schema(row: dict[str, Any]) -> dict[str, Any]:
    for field in row["properties"].values():  # OpenAPI 3.0 has no type `null`.
        field.pop("default", None)
        if options := [option for option in field.pop("anyOf", []) if option["type"] != "null"]:
            field |= options[0] if len(options) == 1 else {"anyOf": options}
    properties = {
        "results": {
            "type": "array",
            "items": row | {"required": [*row["required"], *ALWAYS_SENT]},
            "minItems": 1,
            "maxItems": MAX_RESULTS,
        },
        "dry_run": {"type": "boolean", "description": "Check and judge, and store nothing."},
    }
    return {"application/json": {"type": "object", "required": ["results"], "properties": properties}}


ANSWERS = inline_serializer(
    "Answers",
    {
        "results": AnswerSerializer(many=True),
        "warnings": serializers.ListField(
            child=serializers.CharField(), required=False, help_text="One for each rejected batch, if any."
        ),
    },
)


@route("results")
class ResultViewSet(RecordViewSet):
    serializer_class = ResultSerializer
    parameters = {"create": DryRunOption}
    changed_by = {
        LabInvestigation.invalidated.through._meta.db_table: "result_id",
        Assessment.results.through._meta.db_table: "result_id",
        Result._meta.db_table: "corrects_id",
    }

    @extend_schema(
        summary="Send results",
        description="All are stored, or none. The same `external_id` again returns the first answer; with other "
        "content it is a conflict, unless it is sent with `corrects` and a `reason`.",
        request=request_schema(ONE.json_schema()),
        responses={201: ANSWERS, 200: ANSWERS},
    )
    @writes(SENDERS, SEND_RESULTS, LARGEST_BODY)
    @collecting_seldom()
    def create(self, request: Request) -> Response:
        rows, dry_run = rows_and_dry_run(request)
        submissions, faults = read_submissions(rows)
        faults += left_out(rows, submissions)
        return answered(
            record_results(self.user, results=submissions, dry_run=dry_run, faults=faults), dry_run
        )


def left_out(rows: list[Any], submissions: dict[int, Submission]) -> list[Fault]:
    return [
        Fault(index, name, _("This field is required."))
        for name in ALWAYS_SENT
        if len(submissions) < len(rows) or not all(map(attrgetter(name), submissions.values()))
        for index, row in enumerate(rows)
        if isinstance(row, dict)
        and (not getattr(submissions[index], name) if index in submissions else name not in row)
    ]


def answered(answers: list[Answer], dry_run: bool) -> Response:
    body: dict[str, Any] = {
        "results": [
            {
                "id": each.id,
                "reported": each.reported,
                "verdict": each.verdict,
                "nonconformance": each.nonconformance,
            }
            for each in answers
        ]
    }
    if warnings := sorted({answer.warning for answer in answers} - {""}):
        body["warnings"] = warnings
    return Response(body, status.HTTP_200_OK if dry_run else status.HTTP_201_CREATED)


def rows_and_dry_run(request: Request) -> tuple[list[Any], bool]:
    body = request.data
    if type(body) is not dict:
        raise Refused(_("The body must be a JSON object."))
    errors = dict.fromkeys(
        islice(body.keys() - {"results", "dry_run"}, MOST_NAMED), _("There is no such field.")
    )
    rows = body.get("results")
    if not isinstance(rows, list) or not 0 < len(rows) <= MAX_RESULTS:
        errors["results"] = _("Give a list of 1 to %(limit)d results.") % {"limit": MAX_RESULTS}
    # Also read from the address, where ignoring it would store what was only meant to be tried.
    given = [body.get("dry_run", False), *request.query_params.getlist("dry_run")]
    asked = [_YES_OR_NO.to_python(value) for value in given]
    if None in asked:
        errors["dry_run"] = _("Give true or false.")
    if errors:
        raise Refused(errors)
    return body["results"], any(asked)


REPORTED = ["text", "note", "verdict", "number", "is_out_of_trend", "measured_at", "limit"]


class ReportableResultSerializer(OnACard):
    is_out_of_trend = serializers.BooleanField()

    class Meta:
        model = ReportableResult
        fields = [*OnACard.PLACE, *REPORTED]


@route("reportable-results")
class ReportableResultViewSet(RecordViewSet):
    serializer_class = ReportableResultSerializer


class CardLineSerializer(RecordSerializer):
    characteristic = serializers.CharField(source="characteristic.code")
    is_out_of_trend = serializers.BooleanField()

    class Meta:
        model = ReportableResult
        fields = ["characteristic", *REPORTED]


class AssessmentSerializer(RecordSerializer):
    class Meta:
        model = Assessment
        fields = ["kind", "reason", "results", "designated"]


class CardSerializer(RecordSerializer):
    product = serializers.CharField(source="batch.product.code", allow_null=True)
    batch = serializers.CharField(source="batch.number", allow_null=True)
    of_sample = serializers.CharField(source="sample.number", allow_null=True, help_text=IN_PLACE_OF_A_BATCH)
    tests = CardLineSerializer(source="reportables", many=True)
    assessments = AssessmentSerializer(many=True)

    class Meta:
        model = InspectionCard
        fields = [
            *[
                "id",
                "product",
                "batch",
                "of_sample",
                "stage",
                "verdict",
                "is_complete",
                "status",
                "reviewed_by",
                "reviewed_on",
            ],
            *["needs_confirmation", "needs_assessment", "tests", "investigations", "assessments"],
        ]

    def to_representation(self, card: InspectionCard) -> dict[str, Any]:
        """Give the tests in one order, so that a client that compares two copies sees only real changes."""
        shown = super().to_representation(card)
        return shown | {"tests": sorted(shown["tests"], key=lambda test: test["characteristic"])}


@route("cards")
class CardViewSet(RecordViewSet):
    serializer_class = CardSerializer
    related = ["assessments__results"]


class AddendumSerializer(RecordSerializer):
    class Meta:
        model = Addendum
        fields = ["text", "laboratory_cause", "author", "added_at"]


class LabInvestigationSerializer(OnACard):
    addenda = AddendumSerializer(many=True)

    class Meta:
        model = LabInvestigation
        fields = [
            *["number", "status", *OnACard.PLACE, "determination", "reported", "limit", "nonconformance"],
            *[
                "opened_at",
                "owner",
                "due_on",
                "checklist",
                "findings",
                "laboratory_cause",
                "investigator",
                "is_typing_mistake",
            ],
            *["retests_planned", "retest_plan", "conclusion", "concluded_on", "invalidated", "addenda"],
        ]


@route("oos-investigations")
class LabInvestigationViewSet(RecordViewSet):
    serializer_class = LabInvestigationSerializer
    related = ["invalidated"]


class SampleSerializer(RecordSerializer):
    programme = serializers.CharField(source="product.code")
    specification = serializers.IntegerField(source="specification.version")

    class Meta:
        model = Sample
        fields = [
            "number",
            "title",
            "programme",
            "specification",
            "taken_at",
            "status",
            "source_system",
            "cards",
        ]


@route("samples")
class SampleViewSet(RecordViewSet):
    serializer_class = SampleSerializer
