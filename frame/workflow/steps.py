"""Steps: the things that a user can do. Each is declared once, and everything else follows from that."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from inspect import signature
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.acting import save, service
from frame.records.forms import ReasonForm, StepForm
from frame.records.models import Listed, Scope, User
from frame.records.refusals import Conflict, Refused
from frame.records.roles import DOERS, Role, Roles
from frame.records.signing import sign
from frame.registry import Hook, Listener
from frame.site.current import Rule, Site, site
from frame.site.fields import store
from frame.workflow.conditions import Condition, Findings
from frame.workflow.revisions import OWN_PART, own_revision, revision
from frame.workflow.site_fields import EDIT, ask_for_site_fields, keep_first_values, taken_from

if TYPE_CHECKING:
    from frame.workflow.queues import Queue

CREATE, PLAIN_PAGE = "add", "records/step.html"
ANNOUNCED = Phrase("step.announced", gettext_lazy("%(record)s: %(what)s, by %(user)s. %(reason)s"))


@dataclass(frozen=True, eq=False)
class Step(Hook):
    """Calls `service(user, record, **form.cleaned_data)`. Its rules hold however the service is called."""

    name: str
    """Part of the address. The step named `add` creates the record."""
    label: Any
    service: Any = None
    """Without one, the form's values are saved to the record."""
    form: type[StepForm] = StepForm
    help: Any = ""

    who: Roles = ()
    """The roles that may take it."""
    owner: Roles = ()
    """The roles that may take it only on a record that they own."""
    source: Collection[str] = ()
    """The statuses at which it is taken. None given means any."""
    target: str | Collection[str] | Mapping[str, str] = ()
    """The status that follows, or one for each source. Among a plain list of several, the service chooses."""
    only_if: Sequence[Condition] = ()
    """What makes the step apply to a record at all. It is not offered otherwise."""
    barred: Sequence[Condition] = ()
    """What the person must not be, such as its author. No site can set these aside."""
    needs: Sequence[Condition] = ()
    """What must be done first. The step is offered meanwhile, and says what is missing."""
    signs: Any = ""
    """What the signature means. A signed step asks for the password, and the API does not offer it.

    The record is signed after the service has run. A service that takes `proof` signs for itself.
    """
    due_if: Sequence[Condition] = ()
    """For a step that is possible more often than it is due. Its prompt and its queue wait for these."""
    prompt: Any = ""
    """What "Needed next" says while this step is due. It is then the page's main button."""
    queue: "Queue | None" = None
    """Where a record waits for those who can take the step now."""

    primary: bool | Callable[[Any], bool] = False
    """Makes it a main button although it has no prompt."""
    in_panel: bool = False
    """True leaves it out of the page's heading. A panel offers it, with `links`."""
    on_record: bool = True
    """False puts the step on the list's page, and calls the service without a record."""
    scope: Scope = Scope.ALL
    template: str = PLAIN_PAGE
    respond: Callable[[HttpRequest, Any], HttpResponse] | None = None
    """Makes the page that follows from the service's result, in place of going to the record."""
    only_adds: bool = False
    """Whether it may go ahead although the record has changed since its page was opened."""
    repeats: bool = False
    """Whether it adds one of many lines. It then leads back to the record, or to the same form."""
    model: Any = field(default=None, repr=False)
    """Set by `Steps` or `Workflow`."""

    def __post_init__(self) -> None:
        if self.name == CREATE:
            object.__setattr__(self, "on_record", False)

    @property
    def key(self) -> str:
        return f"{self.model._meta.label_lower}.{self.name}"

    @property
    def creates(self) -> bool:
        return self.name == CREATE

    def comes_from(self, name: str) -> bool:
        """Say whether this is the step `name`, or one that follows it on the record's usual course."""
        earlier = takewhile(lambda step: step is not self, steps_of(self.model))
        return self.name == name or (bool(self.prompt) and any(step.name == name for step in earlier))

    def of(self, model: type[Listed]) -> "Step":
        return replace(
            self, model=model, service=self.service or _saving(model if self.name == CREATE else None)
        )

    def install(self) -> None:
        self.service.steps.append(self)

    def faults(self) -> Iterator[str]:
        if not self.roles:
            yield f"Step {self.key} does not say who may take it."
        if self.service.roles:
            yield f"The service of step {self.key} names roles. Only the step does."
        if self.target and not self.source:
            yield f"Step {self.key} has a target and no source."
        if sum(step.model is self.model for step in self.service.steps) > 1:
            yield f"Step {self.key} shares its service with another step of the same record type."

    # Who may take it

    @property
    def roles(self) -> Roles:
        """The roles that may take it, on some record at least."""
        return tuple(dict.fromkeys((*self.who, *self.owner)))

    @property
    def rule(self) -> Rule | None:
        """What the site has put in the place of `who`."""
        return None if self.model.has_fixed_access else site().rules.get(self.key)

    def admits(self, user: User) -> bool:
        """Say whether `user` may take it on some record."""
        return self.admits_anywhere(user) or (user.has_role(*self.owner) and site().runs(self.app))

    def admits_anywhere(self, user: User) -> bool:
        """Say whether `user` may take it on records that they do not own."""
        if self.model.has_fixed_access:
            return user.has_role(*self.who)
        current = site()
        if rule := current.rules.get(self.key):
            is_member = user.pk in rule.members and user.has_role(*self._of_members)
            return current.runs(self.app) and (is_member or user.has_role(*rule.roles))
        return current.runs(self.app) and user.has_role(*self.who)

    @property
    def _of_members(self) -> Roles:
        """A team gives a step only to members who can read the record, and who do more than read."""
        return tuple(role for role in self.model.readers if role in DOERS)

    def require(self, user: User) -> None:
        if not (user.is_system or self.admits(user)):
            if not site().runs(self.app):
                raise PermissionDenied(_("The site has switched this app off."))
            raise PermissionDenied(_("This step is kept to: %(takers)s.") % {"takers": self.takers})

    def people(self) -> QuerySet[User]:
        """Return everyone who may take it on any record."""
        if rule := self.rule:
            return User.holding(*rule.roles) | User.holding(*self._of_members).filter(pk__in=rule.members)
        return User.holding(*self.who)

    @property
    def takers(self) -> str:
        rule = self.rule
        roles = (str(Role(role).label) for role in (rule.roles if rule else self.who))
        return ", ".join([*roles, *(rule.teams if rule else [])]) or _("Its owner")

    def is_for(self, user: User, record: Any) -> bool:
        return self.admits_anywhere(user) or (
            self.admits(user) and getattr(record, "owner_id", None) == user.pk
        )

    # On which records

    @property
    def all_needs(self) -> list[Condition]:
        """What it declares, and what later apps add."""
        return [*self.needs, *_added_needs(site()).get(self.key, ())]

    @property
    def conditions(self) -> list[Condition]:
        return [*self.only_if, *self.barred, *self.all_needs]

    def starts_from(self, record: Any) -> bool:
        return not self.source or record.status in self.source

    def targets_from(self, status: str) -> Collection[str]:
        if isinstance(self.target, Mapping):
            return [self.target[status]] if status in self.target else []
        return [self.target] if isinstance(self.target, str) else self.target

    @property
    def for_queue(self) -> list[Condition]:
        """What a record must meet to wait for this step."""
        return list(dict.fromkeys([*self.conditions, *self.due_if]))

    def candidates(self, user: User) -> Q:
        """Match the records whose status and owner let `user`, whom it admits, take it."""
        found = Q(status__in=list(self.source)) if self.source else Q(pk__isnull=False)
        return found if self.admits_anywhere(user) else found & Q(owner=user)

    def refusal(
        self, user: User, record: Any, despite: Collection[Condition] = ()
    ) -> Refused | PermissionDenied | None:
        """Return why `user`, whom it admits, cannot take it on `record` as that now stands."""
        if not (user.is_system or self.is_for(user, record)):
            return PermissionDenied(_("%(record)s is not assigned to you.") % {"record": record})
        if not self.starts_from(record):
            labels = dict(record._meta.get_field("status").flatchoices)
            message = _("%(record)s stands at “%(status)s”. This step is taken at: %(needed)s.")
            needed = ", ".join(f"“{labels[status]}”" for status in self.source)
            return Refused(message % {"record": record, "status": labels[record.status], "needed": needed})
        needs = [each for each in self.all_needs if each not in despite]
        findings = Findings(record, user, [*self.only_if, *self.barred, *needs])
        for each in (*self.only_if, *self.barred):
            if obstacles := findings.obstacles([each]):
                return Refused([str(obstacle) for obstacle in obstacles])
        if missing := findings.obstacles(needs):
            return Refused([_("This cannot be done yet."), *map(str, missing)])
        return None

    # Taking it

    @property
    def asks_only_why(self) -> bool:
        return self.form is ReasonForm

    @property
    def guards_staleness(self) -> bool:
        """Whether the step rests on what its page showed. One that only adds something does not."""
        return bool(self.signs) or not self.only_adds

    @property
    def shows_other_records(self) -> bool:
        """Whether its page may show more than the record's own details. A plain form to fill in does not."""
        return bool(self.signs) or self.repeats or self.form is StepForm or self.template != PLAIN_PAGE

    def revision(self, record: Listed) -> int:
        """Return the revision of as much as its page shows."""
        return revision(record) if self.shows_other_records else own_revision(record)

    def make_form(self, *data: Any, record: Listed | None, user: User) -> StepForm:
        form = self.form(*data, record=record, user=user)
        ask_for_site_fields(form, self, record, user)
        return form

    def take(self, user: User, record: Listed | None, values: dict[str, Any], seen: int | None = None) -> Any:
        """Run the service, unless the record has changed since revision `seen`."""
        if record is None:
            return self.service(user, **values)
        with transaction.atomic():
            if seen is not None:
                record.lock_for(values)
                if self.revision(record) != (seen if self.shows_other_records else seen % OWN_PART):
                    message = _(
                        "This record changed after you opened it. Check how it stands now, then try again."
                    )
                    raise Conflict(message, code="stale")
            return self.service(user, record, **values)

    def carry_out(
        self, function: Callable[..., Any], user: User, args: Sequence[Any], values: dict[str, Any]
    ) -> Any:
        """Check the rules, run the service's own code, then move and sign the record. `@service` calls this."""
        record = args[0] if self.on_record else None
        if record is not None and (refusal := self.refusal(user, record)):
            raise refusal
        source = getattr(record, "status", "")
        proof = values.pop("proof") if self.signs and not self._signs_for_itself else None
        own = {} if self.name == EDIT else taken_from(values, self.model)
        if record is not None:
            store(record, own)
        result = function(user, *args, **values)
        if self.creates:
            keep_first_values(result, own)
        if (
            record is not None
            and len(targets := list(self.targets_from(source))) == 1
            and record.status == source
        ):
            save(record, status=targets[0])
        changed: Any = result if self.creates else record
        if proof:
            sign(user, changed, self.signs, proof, values.get("reason", ""))
        if isinstance(changed, self.model):
            AfterStep.tell(self, user, changed, source)
        return result

    def announce(self, user: User, record: Listed, what: Any, reason: str, also: Iterable[User] = ()) -> None:
        """Tell the others who may take it. For a step by which one person sets something aside as a mistake."""
        news = ANNOUNCED % {"record": record, "what": what, "user": user, "reason": reason}
        notify({*self.people(), *also} - {user}, [(record, news)])

    @cached_property
    def _signs_for_itself(self) -> bool:
        return "proof" in signature(self.service).parameters


class AfterStep(Listener):
    """Called with the step, the user, the record and its status before, in the transaction of every step."""


@dataclass(frozen=True)
class AddedNeeds(Hook):
    """Adds to the `needs` of any app's steps on a record.

    `read` yields (a step's key, a condition). It is asked again only when the site's set-up has changed, so it may
    read tables that are a `Setting`, and no others.
    """

    read: Callable[[], Iterable[tuple[str, Condition]]]


@lru_cache(maxsize=1)
def _added_needs(current: Site) -> dict[str, list[Condition]]:
    added: dict[str, list[Condition]] = {}
    for hook in AddedNeeds.all():
        for key, condition in hook.read() if current.runs(hook.app) else ():
            added.setdefault(key, []).append(condition)
    return added


def _saving(new: type[Listed] | None) -> Any:
    @service()
    def save_values(user: User, record: Any = None, /, **values: Any) -> Any:
        record = new() if new else record
        fields = {each.name: each for each in record._meta.get_fields()}
        lists = {
            name: values.pop(name) for name in list(values) if name in fields and fields[name].many_to_many
        }
        if own := {name: value for name, value in values.items() if name in fields}:
            save(record, **own)
        for name, rows in lists.items():
            getattr(record, name).set(rows)
        return record

    return save_values


def steps_of(model: type[Listed]) -> list[Step]:
    return [step for step in Step.all() if step.model is model]


def step_named(model: type[Listed], name: str) -> Step:
    return next(step for step in steps_of(model) if step.name == name)
