"""The one registry of what apps add to each other. An app fills it from its `hooks` module."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self

from django.apps import apps
from django.core import checks
from django.utils.module_loading import module_has_submodule

_hooks: dict[type, list[Any]] = defaultdict(list)
_loading: list[str] = []


class Hook:
    """Something that an app adds. Whoever can be extended declares a subclass, and reads it with `all`."""

    app = ""
    """The label of the app that registered it."""

    @property
    def identity(self) -> Hashable:
        """What no two hooks of one class may share. None allows any number."""
        return getattr(self, "key", None)

    def install(self) -> None:
        """Do what follows from being registered."""

    def faults(self) -> Iterator[str]:
        """Yield what is wrong with the declaration, for Django's system checks."""
        return iter(())

    @classmethod
    def all(cls) -> list[Self]:
        return _hooks[cls]

    @classmethod
    def find(cls, identity: Any) -> Self | None:
        return next((hook for hook in cls.all() if hook.identity == identity), None)


@dataclass(frozen=True)
class Listener(Hook):
    """A function to call when something has happened. A subclass says when, and with which arguments."""

    function: Callable[..., Any]

    @classmethod
    def tell(cls, *arguments: Any) -> None:
        for listener in cls.all():
            listener.function(*arguments)


@dataclass(frozen=True)
class Choice(Hook):
    """One value of a list that apps can extend. Making it registers it, so `hooks` must import its module.

    Give a field `choices=SUBCLASS.choices`.
    """

    key: str
    """Stored for good, so it never changes."""
    label: Any

    def __post_init__(self) -> None:
        register(self)

    def __str__(self) -> str:
        return self.key

    @classmethod
    def choices(cls) -> list[tuple[str, Any]]:
        return [(choice.key, choice.label) for choice in cls.all()]


def register(*hooks: Hook, module: str = "") -> None:
    """Add hooks for the app whose `hooks` is being imported, or else for the one that holds `module`."""
    holder = apps.get_containing_app_config(module) if module else None
    for hook in hooks:
        object.__setattr__(hook, "app", holder.label if holder else _loading[-1] if _loading else "")
        for kind in type(hook).__mro__:
            _hooks[kind].append(hook)
        hook.install()


def load_hooks() -> None:
    """Import each app's `hooks`, the lowest app's first."""
    for app in reversed(list(apps.get_app_configs())):
        if module_has_submodule(app.module, "hooks"):
            _loading.append(app.label)
            try:
                import_module(f"{app.name}.hooks")
            finally:
                _loading.pop()


@checks.register("qms")
def check_hooks(**kwargs: Any) -> list[checks.Error]:
    hooks = Hook.all()
    errors = [
        checks.Error(fault, obj=hook.app or None, id="qms.E002") for hook in hooks for fault in hook.faults()
    ]
    for (kind, identity), count in Counter((type(hook), hook.identity) for hook in hooks).items():
        if count > 1 and identity is not None:
            rivals = ", ".join(hook.app for hook in _hooks[kind] if hook.identity == identity and hook.app)
            message = f"{kind.__name__} {identity!r} is registered {count} times. {rivals}".strip()
            errors.append(checks.Error(message, hint="Rename one, or uninstall its app.", id="qms.E001"))
    return errors
