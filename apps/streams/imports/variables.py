"""Which of a stream's variables each of a file's columns, or tags, gives."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from apps.streams.imports.counts import VARIABLES_ADDED
from apps.streams.models import Stream, Variable
from apps.streams.services.streams import add_variables
from frame.imports.kinds import Job, Type, header_key
from frame.imports.reading.headers import is_named, units_in
from frame.notation.units import check_unit, one_unit
from frame.records.refusals import Refused


def type_of(job: Job, name: str) -> Type:
    """Read a column as text if it is a category: in the options, or in the stream that the file names."""
    known = Variable.objects.filter(kind=Variable.Kind.CATEGORY)
    if "stream" in job.constants:
        known = known.filter(stream__code__iexact=job.constants["stream"].strip())
    names = [*job.options["categories"], *known.values_list("name", flat=True)]
    return Type.TEXT if header_key(name) in map(header_key, names) else Type.NUMBER


def _named(name: str, variables: dict[str, Variable]) -> Variable | None:
    """Find a variable by its name, which may be followed by a unit: `Force (kN)`."""
    with_unit = (each for each in variables.values() if is_named(name, [each.name], each.unit))
    return variables.get(header_key(name)) or next(with_unit, None)


def _by_key(stream: Stream | None) -> dict[str, Variable]:
    return {header_key(variable.name): variable for variable in stream.variables.all()} if stream else {}


def _unit(job: Job, name: str, variable: Variable | None = None) -> str:
    expected, names = (variable.unit, (variable.name,)) if variable else ("", ())
    header = job.header_of(name)
    said = units_in(name, expected, names) if header != name else []
    return one_unit([*job.units[name], *said, *units_in(header, expected, names, bool(said))])


def check_variables(job: Job, stream: Stream | None, names: Sequence[str]) -> list[str]:
    """Report what stands in the way of these names, and return those that would be added."""
    known, unknown, taken = _by_key(stream), [], set()
    for name in names:
        with job.refusing(None, name):
            if (variable := _named(name, known)) is None:
                if known and not job.options["add_variables"]:
                    raise Refused(
                        _(
                            "The stream has no such variable. Ignore the column, map it, or let the import add it."
                        )
                    )
                unknown.append(name)
            elif variable in taken:
                raise Refused(_("Two columns give the same variable. Ignore one."))
            else:
                taken.add(variable)
            if variable and variable.unit:
                check_unit(_unit(job, name, variable), variable.unit)
    return unknown


def variables_for(job: Job, stream: Stream, names: Sequence[str]) -> list[Variable]:
    """Return one for each name, adding them where the import may. With any problem, return none."""
    if (unknown := check_variables(job, stream, names)) and not job.problems:
        texts = set(map(header_key, job.options["categories"]))
        new = [
            {
                "name": name,
                "kind": "category" if header_key(name) in texts else "number",
                "unit": _unit(job, name),
            }
            for name in unknown
        ]
        add_variables(job.user, stream, variables=new)
        job.count(VARIABLES_ADDED, len(new))
    known = _by_key(stream)
    return [] if job.problems else [variable for name in names if (variable := _named(name, known))]
