"""Further columns that give a site's own fields of the records being imported."""

from collections.abc import Sequence
from typing import Any

from frame.imports.kinds import Job, Type, header_key
from frame.records.refusals import Refused
from frame.site.fields import fields_of, form_field
from frame.site.models import SiteField

_TYPES: dict[str, Type] = {SiteField.Kind.DATE: Type.DATE, SiteField.Kind.NUMBER: Type.DECIMAL_TEXT}


def own_field(model: Any, name: str) -> SiteField | None:
    key = header_key(name)
    fields = fields_of(model)
    return next(
        (each for each in fields if key in map(header_key, (each.label, each.key, each.form_name))), None
    )


def own_field_type(model: Any, name: str) -> Type | None:
    field = own_field(model, name)
    return _TYPES.get(field.kind, Type.TEXT) if field else None


class OwnFields:
    def __init__(self, job: Job, model: Any) -> None:
        self.job = job
        self.fields = {
            index: field for index, name in enumerate(job.further) if (field := own_field(model, name))
        }
        """By their place among the further columns."""
        self._inputs = {index: form_field(field, job.user) for index, field in self.fields.items()}

    def values(self, further: Sequence[Any]) -> dict[SiteField, Any]:
        """Check a row's values as the record's own page would."""
        values = {}
        for index, field in self.fields.items():
            if (cell := further[index]) is not None:
                answers = {answer.casefold(): answer for answer in field.choices}
                try:
                    values[field] = self._inputs[index].clean(answers.get(str(cell).casefold(), cell))
                except Refused as refusal:
                    raise Refused({self.job.further[index]: refusal.messages}) from refusal
        return values
