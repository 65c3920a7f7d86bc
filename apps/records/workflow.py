"""Steps: the things that a user can do. Each is declared once and becomes a page and an API call."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from apps.records.display import Link
from apps.records.forms import ReasonForm, StepForm
from apps.records.models import AuditEntry, Listed, Scope, User
from apps.records.refusals import Conflict
from apps.records.roles import Roles

CREATE = "add"


@dataclass(frozen=True)
class Step:
    """Calls `service(user, record, **form.cleaned_data)`, with `proof=` where it is signed."""

    name: str
    """Part of the address. The step named `add` creates the record."""
    label: Any
    service: Callable[..., Any]
    form: type[StepForm] = StepForm
    help: Any = ""
    signs: Any = ""
    """What the signature means. A signed step asks for the password, and the API does not offer it."""
    when: Callable[[Any, User], bool] = lambda record, user: True
    """Whether the record's page offers the step. The service still enforces the rule."""
    primary: bool | Callable[[Any], bool] = False
    """Whether it is the natural next step, always or for a given record."""
    in_panel: bool = False
    """True leaves it out of the page's heading. A panel offers it, with `links`."""
    on_record: bool = True
    """False puts the step on the list's page, and calls the service without a record."""
    scope: Scope = Scope.ALL
    template: str = "records/step.html"
    respond: Callable[[HttpRequest, Any], HttpResponse] | None = None
    """Makes the page that follows from the service's result, in place of going to the record."""
    only_for: Roles | None = None
    """Narrows the roles that the service admits."""
    only_adds: bool = False
    """Whether it may go ahead although the record has changed since its page was opened."""
    repeats: bool = False
    """Whether it adds one of many lines. It then leads back to the record, or to the same form."""

    def __post_init__(self) -> None:
        if self.name == CREATE:
            object.__setattr__(self, "on_record", False)

    @property
    def roles(self) -> Roles:
        return self.only_for or self.service.roles  # type: ignore[attr-defined]

    @property
    def asks_only_why(self) -> bool:
        return self.form is ReasonForm

    @property
    def guards_staleness(self) -> bool:
        """Whether the step rests on what its page showed. One that only adds something does not."""
        return bool(self.signs) or not self.only_adds

    def take(self, user: User, record: Listed | None, values: dict[str, Any], seen: int | None = None) -> Any:
        """Run the service, unless the record has changed since revision `seen`."""
        if record is None:
            return self.service(user, **values)
        with transaction.atomic():
            if seen is not None:
                record.lock_for(values)
                if revision(record) != seen:
                    raise Conflict(
                        _(
                            "This record changed after you opened it. Check how it stands now, then try again."
                        ),
                        code="stale",
                    )
            return self.service(user, record, **values)


_steps: dict[type[Listed], list[Step]] = defaultdict(list)


def register(model: type[Listed], *steps: Step) -> None:
    """Add steps to any model, a lower app's too. Each app's `steps` module is imported at start-up."""
    _steps[model] += steps


def steps_of(model: type[Listed]) -> list[Step]:
    return _steps[model]


def offered(model: type[Listed], record: Listed | None, user: User) -> list[Step]:
    """Return what `user` can do now: on `record`, or without one on the list."""
    return [
        replace(step, primary=step.primary(record)) if callable(step.primary) else step
        for step in steps_of(model)
        if not step.in_panel and _is_possible(step, record, user)
    ]


def links(record: Listed, user: User, *names: str) -> list[Link]:
    """Return links to those of the named steps that `user` can take now."""
    steps = [
        step for step in steps_of(type(record)) if step.name in names and _is_possible(step, record, user)
    ]
    return [Link(step.label, record.url(step.name)) for step in steps]


def _is_possible(step: Step, record: Listed | None, user: User) -> bool:
    return step.on_record == (record is not None) and user.has_role(*step.roles) and step.when(record, user)


def revision(record: Listed) -> int:
    """Return a number that changes with the record, its parts, what it rests on and what it gathers."""
    trails = (AuditEntry.of(each._meta.db_table, each.pk) for each in (record, *record.rests_on()))
    return sum(trail.count() for trail in trails) + int(record.gathered()[:9], 16)
