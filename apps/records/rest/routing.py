"""The addresses under /api/v1/."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from django.utils.module_loading import autodiscover_modules
from rest_framework.routers import SimpleRouter

from apps.records import workflow
from apps.records.models import Record
from apps.records.rest.viewset import RecordViewSet, history, step_handler, viewsets_by_model
from frame.registry import Hook

ViewSet = TypeVar("ViewSet", bound=type[Any])
_router = SimpleRouter()


@dataclass(frozen=True)
class RecordEndpoint(Hook):
    """A handler, marked with `@action`, for the view set of another app's model."""

    model: Any
    handler: Any


def route(prefix: str) -> Callable[[ViewSet], ViewSet]:
    """Serve a view set at `/api/v1/PREFIX/`, with its model's steps. Its routes are named `api:PREFIX-…`."""

    def decorate(viewset: ViewSet) -> ViewSet:
        if issubclass(viewset, RecordViewSet):
            viewsets_by_model.setdefault(viewset.model(), viewset)
        _router.register(prefix, viewset, basename=prefix)
        return viewset

    return decorate


def _complete(viewset: Any) -> None:
    model = viewset.model()
    viewset.lookup_field = vars(viewset).get("lookup_field", model.code_field)
    handlers = [step_handler(viewset, step) for step in workflow.steps_of(model) if not step.signs]
    handlers += [each.handler for each in RecordEndpoint.all() if each.model is model]
    for handler in [*handlers, history] if issubclass(model, Record) else handlers:
        if not hasattr(viewset, handler.__name__):  # A view set's own handler takes the step's place.
            setattr(viewset, handler.__name__, handler)


def api_urls() -> list[Any]:
    autodiscover_modules("api")
    for _prefix, viewset, _name in _router.registry:
        if issubclass(viewset, RecordViewSet):
            _complete(viewset)
    return _router.urls
