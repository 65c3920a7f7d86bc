"""The frame around every write: who acts, whether they may, and one transaction."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, connection, models, transaction
from django.utils.translation import gettext as _

from frame.records.models import Listed, User
from frame.records.roles import Role, Roles

P = ParamSpec("P")
R = TypeVar("R")
M = TypeVar("M", bound=models.Model)
Service = Callable[Concatenate[User, P], R]
Who = Roles | Callable[[User], None]
"""The roles that are let in, or a function that raises `PermissionDenied` for everyone else."""

_current: ContextVar[tuple[str, str]] = ContextVar("actor_and_reason", default=("", ""))


@contextmanager
def acting(user: User | str, reason: str = "") -> Iterator[None]:
    """Open a transaction whose writes the audit trail puts down to `user`, for `reason`."""
    outer = _current.get()
    inner = (user if isinstance(user, str) else user.username, reason or outer[1])
    must_restore = connection.in_atomic_block and inner != outer
    reset = _current.set(inner)
    try:
        with transaction.atomic():
            if inner != outer or not connection.savepoint_ids:
                _tell_postgres(inner)
            yield
            if must_restore:
                _tell_postgres(outer)
    finally:
        _current.reset(reset)


@contextmanager
def snapshot() -> Iterator[None]:
    """Read the database as it stood at one moment, however many queries that takes."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic(), connection.cursor() as cursor:
        if is_outermost:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


def _tell_postgres(actor_and_reason: tuple[str, str]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT set_config('qms.actor', %s, true), set_config('qms.reason', %s, true)", actor_and_reason
        )


def require(user: User, *roles: Role) -> None:
    if not (user.has_role(*roles) or user.is_system):
        names = ", ".join(str(role.label) for role in roles)
        raise PermissionDenied(_("This needs one of these roles: %(roles)s.") % {"roles": names})


def admit(user: User, who: Who) -> None:
    who(user) if callable(who) else require(user, *who)


def service(*roles: Role) -> Callable[[Service[P, R]], Service[P, R]]:
    """Make `function(user, [record,] *, ...)` a service that only `roles` and system accounts may call.

    It runs in one transaction. A record given as the second argument is locked and read again first,
    and a `reason` keyword goes into the audit trail. The service of a step names no roles: whoever calls it
    is held to what the step declares.
    """

    def decorate(function: Service[P, R]) -> Service[P, R]:
        @wraps(function)
        def run(user: User, /, *args: P.args, **kwargs: P.kwargs) -> R:
            record = args[0] if args and isinstance(args[0], Listed) else None
            step = next(
                (each for each in steps if not each.on_record or isinstance(record, each.model)), None
            )
            admit(user, step.require if step else roles)
            with acting(user, str(kwargs.get("reason") or "")):
                if record:
                    record.lock_for(kwargs)
                return (
                    step.carry_out(function, user, args, kwargs) if step else function(user, *args, **kwargs)
                )

        steps: list[Any] = []
        run.roles, run.steps = roles, steps  # type: ignore[attr-defined]
        return run

    return decorate


def save(record: M, /, **values: Any) -> M:
    """Set `values`, refuse what the model's fields and constraints forbid, and save."""
    for name, value in values.items():
        setattr(record, name, value)
    # Postgres checks keys and constraints anyway. Asking it beforehand would cost a query for each.
    trusted = [
        field.name
        for field in record._meta.fields
        if field.is_relation and not (field.name in values and field.remote_field.limit_choices_to)  # type: ignore[union-attr]
    ]
    record.full_clean(exclude=trusted, validate_unique=False, validate_constraints=False)
    try:
        with transaction.atomic():
            record.save()
    except IntegrityError:
        record.full_clean()  # This puts the refusal into words.
        raise
    return record


def system_user(task: str) -> User:
    """Return the account under which a background task acts. It has no password and cannot sign."""
    username = f"system:{task}"  # No person's name can hold a colon.
    if user := User.objects.filter(username=username).first():
        return user
    with acting(username):
        details = {"full_name": f"System ({task})", "is_system": True, "password": "!"}
        return User.objects.get_or_create(username=username, defaults=details)[0]
