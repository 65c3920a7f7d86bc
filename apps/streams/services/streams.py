"""Setting up streams and their variables."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _

from apps.streams.models import Monitor, Stream, Variable, Watch
from frame.imports.kinds import header_key
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused

MAX_VARIABLES = 1000


@service()
def create_stream(user: User, *, variables: Sequence[Mapping[str, Any]] = (), **fields: Any) -> Stream:
    """Each of `variables` holds a `name`, and any of `kind`, `unit`, `lower` and `upper`."""
    stream = save(Stream(), **fields)
    Watch.objects.create(stream=stream)
    return add_variables(user, stream, variables=variables)


@service()
def change_stream(user: User, stream: Stream, *, reason: str, **fields: Any) -> Stream:
    check_running_variable(save(stream, **fields), stream)
    return stream


def check_running_variable(record: Stream | Monitor, stream: Stream | None) -> None:
    variable = record.running_variable
    if variable and (variable.stream != stream or variable.is_category):
        raise Refused({"running_variable": _("Choose one of this stream's numbers.")})


@service()
def add_variables(user: User, stream: Stream, *, variables: Sequence[Mapping[str, Any]]) -> Stream:
    taken = {header_key(name): name for name in stream.variables.values_list("name", flat=True)}
    if len(taken) + len(variables) > MAX_VARIABLES:
        raise Refused(
            {"variables": _("A stream has at most %(limit)d variables.") % {"limit": MAX_VARIABLES}}
        )
    new = []
    for fields in variables:
        variable = Variable(stream=stream, position=len(taken), **fields)
        key = header_key(variable.name)
        try:
            if not key:
                raise Refused(_("A name needs a letter or a digit."))
            if key in taken:  # A file's headers are matched without case or punctuation.
                raise Refused(_("It is too like “%(other)s”, which the stream has.") % {"other": taken[key]})
            has_limits = variable.lower is not None or variable.upper is not None
            variable.full_clean(["stream"], validate_unique=False, validate_constraints=has_limits)
        except Refused as refusal:
            raise Refused({"variables": f"{variable.name[:100]}: {' '.join(refusal.messages)}"}) from refusal
        taken[key] = variable.name
        new.append(variable)
    Variable.objects.bulk_create(new)
    return stream


@service()
def change_variable(user: User, variable: Variable, *, reason: str, **fields: Any) -> Variable:
    """New limits apply to what is judged from now on."""
    return save(variable, **fields)
