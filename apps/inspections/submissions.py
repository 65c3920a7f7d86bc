"""A result as a lab system, a file or a page sends it, and the check of its shape."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from django.utils.translation import gettext as _
from pydantic import ConfigDict, Field, PlainValidator, TypeAdapter, ValidationError, with_config

from frame.records.refusals import Conflict, Refused
from frame.records.times import plausible_time

T = TypeVar("T")
_NO_NUL = r"^[^\x00]*$"
Text = Annotated[str, Field(max_length=200, pattern=_NO_NUL)]
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=_NO_NUL)]
Time = Annotated[datetime, PlainValidator(plausible_time, json_schema_input_type=datetime)]
Id = Annotated[int, Field(strict=True)]


@with_config(ConfigDict(extra="forbid", str_strip_whitespace=True))
@dataclass(slots=True)
class Submission:
    """One result. Send `value` as text, so that its digits arrive as they were written."""

    product: Name
    batch: Name
    characteristic: Annotated[Name, Field(description="Its code, or one of its other names.")]
    value: Annotated[
        Text | None, Field(description="Such as 99.5, <0.05, ND or a choice. Blank is no result.")
    ]
    external_id: Annotated[Text | None, Field(description="The sender's own id for this result.")] = None
    measured_at: Time | None = None
    stage: Annotated[
        Literal["incoming", "in_process", "release"] | None,
        Field(description="Needed only where the characteristic is tested at several stages."),
    ] = None
    sample: Text | None = None
    replicate: Annotated[int, Field(ge=1, le=1000, description="By default the next one.")] | None = None
    unit: Annotated[Text | None, Field(description="Checked, never converted.")] = None
    method: Text | None = None
    analyst: Text | None = None
    equipment: Annotated[Text | None, Field(description="The code of the instrument that gave it.")] = None
    retest_of: Annotated[
        Text | Id | None, Field(description="An earlier result's external_id, or its id.")
    ] = None
    corrects: Annotated[
        Text | Id | None, Field(description="An earlier result's external_id, or its id.")
    ] = None
    reason: (
        Annotated[str, Field(max_length=10_000, pattern=_NO_NUL, description="Needed to correct.")] | None
    ) = None


class Fault(NamedTuple):
    row: int
    """Counted from 0."""
    field: str
    cause: str
    is_conflict: bool = False


MOST_NAMED = 10_000


class ResultsRefused(Refused):
    """Names each bad row and field, as `results.3.value`, up to `MOST_NAMED` of them."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = sorted(faults)
        errors: dict[str, list[Refused]] = {}
        for row, field, cause, is_conflict in self.faults[:MOST_NAMED]:
            refusal = Refused(cause, code="conflict" if is_conflict else "invalid")
            errors.setdefault(f"results.{row}.{field}".rstrip("."), []).append(refusal)
        super().__init__(errors)


class ResultsConflict(ResultsRefused, Conflict):
    pass


ONE, MANY = TypeAdapter(Submission), TypeAdapter(list[Submission])


def read_submissions(rows: Sequence[Any]) -> tuple[dict[int, Submission], list[Fault]]:
    """Return the well-formed rows by their number, and what is wrong with the others."""
    return read_rows(rows, ONE, MANY)


def read_rows(
    rows: Sequence[Any], one: TypeAdapter[T], many: TypeAdapter[list[T]]
) -> tuple[dict[int, T], list[Fault]]:
    with suppress(ValidationError):
        return dict(enumerate(many.validate_python(rows))), []
    good: dict[int, T] = {}
    faults: list[Fault] = []
    for index, row in enumerate(rows):  # One at a time, as the account of a fault takes much memory.
        try:
            good[index] = one.validate_python(row)
        except ValidationError as error:
            if len(faults) < MOST_NAMED:
                faults += _faults_of(index, error)
    return good, faults


def _faults_of(row: int, error: ValidationError) -> list[Fault]:
    if error.error_count() > MOST_NAMED:
        return [Fault(row, "", _("This has too many faults to name."))]
    # A field that takes either of two types is reported twice.
    problems = {problem["loc"][:1]: problem for problem in reversed(error.errors())}
    return [Fault(row, str(place[0]) if place else "", _in_words(each)) for place, each in problems.items()]


def _in_words(problem: Any) -> str:
    own_words = {
        "missing": _("This field is required."),
        "string_too_short": _("This field is required."),
        "unexpected_keyword_argument": _("There is no such field."),
        "string_type": _("Send this as text, in quotes."),
        "string_pattern_mismatch": _("Null characters are not allowed."),
        "dataclass_type": _("Each result must be a JSON object."),
    }
    return own_words.get(problem["type"]) or str(problem["msg"]).removeprefix("Value error, ")
