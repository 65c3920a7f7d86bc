"""The addresses under /api/v1/."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from django.utils.module_loading import autodiscover_modules
from rest_framework.routers import SimpleRouter

from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet, Route, history, step_handler
from frame.records.models import Listed, Record
from frame.registry import Hook, register
from frame.workflow.steps import steps_of

ViewSet = TypeVar("ViewSet", bound=type[Any])


@dataclass(frozen=True)
class RecordEndpoint(Hook):
    """A handler, marked with `@action`, for the view set of another app's model."""

    model: Any
    handler: Any


def route(prefix: str) -> Callable[[ViewSet], ViewSet]:
    """Serve a view set at `/api/v1/PREFIX/`, with its model's steps. Its routes are named `api:PREFIX-…`."""

    def decorate(viewset: ViewSet) -> ViewSet:
        register(Route(prefix, viewset), module=viewset.__module__)
        return viewset

    return decorate


def serve(prefix: str, model: type[Listed], *more: str) -> None:
    """Route a record type whose API needs no code: it gives every field on the trail, and the attributes `more`."""
    own = (*model._meta.concrete_fields, *model._meta.many_to_many)
    fields = [field.name for field in own if field.name not in getattr(model, "unaudited", ())]
    meta = type("Meta", (), {"model": model, "fields": [*fields, *more]})
    # The schema has one set of names for all apps, and two apps may each have a `Study`.
    name = f"{model._meta.app_label.title()}{model.__name__}Serializer"
    serializer = type(name, (RecordSerializer,), {"Meta": meta})
    attributes = {"serializer_class": serializer, "__module__": model.__module__}
    route(prefix)(type(f"{model.__name__}ViewSet", (RecordViewSet,), attributes))


def _complete(viewset: Any) -> None:
    model = viewset.model()
    viewset.lookup_field = vars(viewset).get("lookup_field", model.code_field)
    handlers = [step_handler(viewset, step) for step in steps_of(model) if not step.signs]
    handlers += [each.handler for each in RecordEndpoint.all() if each.model is model]
    for handler in [*handlers, history] if issubclass(model, Record) else handlers:
        if not hasattr(viewset, handler.__name__):  # A view set's own handler takes the step's place.
            setattr(viewset, handler.__name__, handler)


def api_urls() -> list[Any]:
    autodiscover_modules("api")
    router = SimpleRouter()
    for each in Route.all():
        if issubclass(each.viewset, RecordViewSet):
            _complete(each.viewset)
        router.register(each.key, each.viewset, basename=each.key)
    return router.urls
