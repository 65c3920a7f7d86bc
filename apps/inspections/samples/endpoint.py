"""The address to which a lab system sends the results of a kind of sample."""

from dataclasses import fields
from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from pydantic import TypeAdapter
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.inspections import api
from apps.inspections.names import SEND_RESULTS
from apps.inspections.samples.kinds import SampleKind
from apps.inspections.samples.services import record_sample_results
from apps.inspections.services.results import SENDERS
from apps.inspections.submissions import ONE, Fault, read_rows, read_submissions
from frame.api.routing import RecordEndpoint
from frame.api.viewset import writes
from frame.registry import register

OF_A_BATCH = {"product": "-", "batch": "-", "stage": None}
"""What a result of a batch names, and the place stands in for."""


def serve_results(kind: SampleKind) -> None:
    """Add `POST results/` to the list of the kind's model. A row is a result, with the fields of the kind's place."""
    one, many = TypeAdapter(kind.place), TypeAdapter(list[kind.place])  # type: ignore[name-defined]
    names = {field.name for field in fields(kind.place)}

    def results(viewset: Any, request: Request) -> Response:
        rows, dry_run = api.rows_and_dry_run(request)
        objects = [row if isinstance(row, dict) else {} for row in rows]
        places, faults = read_rows(
            [{name: row[name] for name in names & row.keys()} for row in objects], one, many
        )
        rest = [{name: row[name] for name in row.keys() - names} for row in objects]
        faults += [
            Fault(index, name, _("There is no such field."))
            for index, row in enumerate(rest)
            for name in row.keys() & OF_A_BATCH.keys()
        ]
        submissions, more = read_submissions([row | OF_A_BATCH for row in rest])
        answers = record_sample_results(
            viewset.user,
            kind=kind,
            results={index: (places[index], row) for index, row in submissions.items() if index in places},
            dry_run=dry_run,
            faults=[*faults, *more, *api.left_out(rest, submissions)],
        )
        return api.answered(answers, dry_run)

    result, place = ONE.json_schema(), one.json_schema()
    own = {name: field for name, field in result["properties"].items() if name not in OF_A_BATCH}
    required = [*place["required"], *(name for name in result["required"] if name in own)]
    described = extend_schema(
        summary="Send results",
        description="As for the results of a batch, with these fields in the place of product, batch and stage.",
        request=api.request_schema(
            {"type": "object", "properties": place["properties"] | own, "required": required}
        ),
        responses={201: api.ANSWERS, 200: api.ANSWERS},
    )
    handler = action(["post"], detail=False, url_path="results", url_name="results")
    endpoint = described(handler(writes(SENDERS, SEND_RESULTS, api.LARGEST_BODY)(results)))
    register(RecordEndpoint(kind.model, endpoint), module=kind.model.__module__)
