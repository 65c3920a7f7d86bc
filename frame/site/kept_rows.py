"""A page's rows, read with SQL that `statements` keeps."""

from collections.abc import Callable, Hashable, Iterator
from copy import copy
from dataclasses import dataclass, field
from inspect import ismethod
from types import CodeType
from typing import Any

from django.db import connections
from django.db.models import Lookup, QuerySet

from frame.records.models import User
from frame.site.statements import ANY_ID, keep, with_id


@dataclass(frozen=True)
class Kept:
    """The rows of `build(pk, *constants)`, read anew on each iteration with SQL that was built once.

    `build` gets a stand-in for `pk`, which it may only pass to a filter: to `Among`, if `pk` is a list of ids.
    Whatever else it depends on is among `constants`, which are few plain values, or is `user`'s id and roles.
    """

    pk: int | list[int] | None
    build: Callable[..., QuerySet[Any]]
    constants: tuple[Hashable, ...] = ()
    user: User | None = None
    """Given to `build` last."""

    def then(self, refine: Callable[..., QuerySet[Any]], *constants: Hashable) -> "Kept":
        """Return the rows of `refine(these rows, *constants)`."""
        return Kept(
            self.pk, _refined, (_plain(self.build), self.constants, _plain(refine), constants), self.user
        )

    def __iter__(self) -> Iterator[Any]:
        build = _plain(self.build)
        arguments = (ANY_ID, *self.constants, *([self.user] if self.user else []))
        kept = keep((build, self.constants), self.user or User(), lambda: build(*arguments))
        if not kept.compiler:
            return iter(())
        if self.pk is not None and ANY_ID not in kept.parameters:
            raise ValueError(f"{self.build} does not filter by its first argument.")
        compiler, rows = copy(kept.compiler), kept.rows.all()
        compiler.connection = connections[rows.db]
        compiler.as_sql = lambda: (kept.sql, list(with_id(kept, self.pk)))
        rows.query.get_compiler = lambda *given, **named: compiler
        return iter(rows)

    def first(self) -> Any:
        return next(iter(self), None)


@dataclass(frozen=True)
class _Plain:
    """A function that is known by its code, as a lambda is a new object each time that it is reached."""

    code: CodeType
    file: str
    function: Callable[..., Any] = field(compare=False)

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


def _plain(function: Any) -> _Plain:
    if function.__closure__ or function.__defaults__ or ismethod(function):
        raise TypeError(f"{function} holds values of its own, which kept SQL would freeze. Use `constants`.")
    return _Plain(function.__code__, function.__code__.co_filename, function)


def _refined(pk: int, build: Any, constants: Any, refine: Any, more: Any, *user: User) -> Any:
    return refine(build(pk, *constants, *user), *more)


class Among(Lookup):
    """`Among(F("pk"), ids)` is SQL's `= ANY`. Its text is the same for any number of ids."""

    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        (left, first), (right, second) = (
            self.process_lhs(compiler, connection),
            self.process_rhs(compiler, connection),
        )
        return f"{left} = ANY ({right})", [*first, *second]
