"""A model's endpoints: its list, its records, and each of its unsigned steps."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import wraps
from typing import Any, ClassVar

from django import forms
from django.contrib import admin
from django.db import models, transaction
from django.http import Http404
from django.utils.translation import gettext as _
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema
from rest_framework import status, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import MethodNotAllowed
from rest_framework.filters import SearchFilter
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse

from frame.api.endpoint import Endpoint
from frame.api.idempotency import once
from frame.api.paging import PageOptions
from frame.api.parsing import BodyLimit
from frame.api.serializers import HistorySerializer, RecordSerializer
from frame.api.step_input import body_schema, cleaned_input
from frame.api.waiting import accepted
from frame.audit.timeline import timeline
from frame.documents.models import Preparation
from frame.documents.orders import Order
from frame.documents.preparing import result_or_preparation
from frame.pages.columns import with_relations
from frame.pages.listing import MAX_SEARCH_LENGTH
from frame.records.acting import Who
from frame.records.filtering import filterset_for
from frame.records.models import Attachment, Comment, Listed, Scope, Signature, User
from frame.records.refusals import Refused
from frame.registry import Hook
from frame.site.fields import takes_site_fields
from frame.workflow.revisions import revision
from frame.workflow.steps import CREATE, Step


class Search(SearchFilter):
    """Searches as the list's page does."""

    def filter_queryset(self, request: Request, queryset: Any, view: Any) -> Any:
        words = " ".join(self.get_search_terms(request))
        if len(words) > MAX_SEARCH_LENGTH:
            raise Refused({"search": _("Give at most %(limit)d characters.") % {"limit": MAX_SEARCH_LENGTH}})
        return view.admin.found_by(queryset, words) if words else queryset


class RecordViewSet(Endpoint, viewsets.ReadOnlyModelViewSet[Any]):
    """Takes its filters, search and visible rows from the model's `RecordAdmin`."""

    serializer_class: type[RecordSerializer]
    filter_backends = [DjangoFilterBackend, Search]
    lookup_value_regex = "[^/]+"
    related: ClassVar[list[str]] = []
    """Relations that the serializer's methods and properties follow."""
    changed_by: ClassVar[dict[str, str]] = {}
    """Tables whose new rows change what the serializer shows, each with the column that names the record."""

    @classmethod
    def model(cls) -> Any:
        return cls.serializer_class.Meta.model

    @property
    def user(self) -> User:
        return self.request.user  # type: ignore[return-value]

    @property
    def admin(self) -> Any:
        return admin.site.get_model_admin(self.model())

    @property
    def filterset_class(self) -> Any:
        if getattr(self, "swagger_fake_view", False):  # The schema is drawn without a database.
            return filterset_for(self.model(), self.admin.declared_filters())
        return self.admin.filterset

    def known_parameters(self) -> Collection[str]:
        if self.action != "list":
            return super().known_parameters()
        return [*self.filterset_class.base_filters, "search", *PageOptions.base_fields]

    def needs(self) -> tuple[Who, Scope]:
        """Return the roles and the token scope that this call needs. A method marked `@writes` names its own."""
        if self.request.method in ("GET", "HEAD", "OPTIONS"):
            return self.model().readers, Scope.READ
        handler = getattr(self, self.action or "", None)
        if not hasattr(handler, "needs"):
            raise MethodNotAllowed(self.request.method or "")
        return handler.needs  # type: ignore[union-attr]

    def get_queryset(self) -> models.QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):
            return self.model().objects.none()
        return with_relations(self.admin.rows(self.user), [*self.serializer_class().paths(), *self.related])

    def get_object(self) -> Any:
        if "\0" in self.kwargs[self.lookup_field]:
            raise Http404
        return super().get_object()

    def answer(self, record: Listed, code: int = status.HTTP_200_OK) -> Response:
        """Answer with a record as its own view set gives it."""
        viewset = viewset_of(type(record))(request=self.request, format_kwarg=None, action="retrieve")
        if not (stored := viewset.get_queryset().filter(pk=record.pk).first()):
            return Response(status=204)  # The step has taken it out of the caller's sight.
        # What only the service's own instance knows, such as a new token's secret, is kept.
        vars(stored).update(
            {
                name: value
                for name, value in vars(record).items()
                if name not in vars(stored) and name[0] != "_"
            }
        )
        return Response(viewset.get_serializer(stored).data, code)


@dataclass(frozen=True)
class Route(Hook):
    key: str
    """The address after `/api/v1/`."""
    viewset: Any


def viewset_of(model: Any) -> Any:
    viewsets = (route.viewset for route in Route.all() if issubclass(route.viewset, RecordViewSet))
    return next((viewset for viewset in viewsets if viewset.model() is model), None)


def address_of(record: Listed, request: Request) -> str | None:
    viewset = viewset_of(type(record))
    keys = [route.key for route in Route.all() if route.viewset is viewset]
    return (
        reverse(f"api:{keys[0]}-detail", [getattr(record, viewset.lookup_field)], request=request)
        if keys
        else None
    )


def writes(who: Who, scope: Scope = Scope.ALL, limit: BodyLimit | None = None) -> Any:
    """Mark a view set's own POST handler with who may call it, and make it honour `Idempotency-Key`."""

    def mark(handler: Any) -> Any:
        @wraps(handler)
        def handle(viewset: Any, request: Request, *args: Any, **kwargs: Any) -> Response:
            return once(request, lambda: handler(viewset, request, *args, **kwargs))

        handle.needs = (who, scope)  # type: ignore[attr-defined]
        handle.limit = limit or BodyLimit()  # type: ignore[attr-defined]
        return handle

    return mark


def step_handler(viewset: type[RecordViewSet], step: Step) -> Any:
    """Make the POST of a step. It answers with the kind of record that its service returns, or else its own."""
    returned = step.service.__annotations__.get("return")
    answered: Any = returned if viewset_of(returned) else viewset.model()
    code = status.HTTP_201_CREATED if step.name == CREATE else status.HTTP_200_OK

    def attempt(self: RecordViewSet, request: Request, record: Listed | None) -> Any:
        if record is None:
            return result_or_preparation(
                step, self.user, None, Order(cleaned_input(step.make_form, request, None))
            )
        with transaction.atomic():
            # The body is read twice: to learn which batches it names, as those are locked together with the
            # record, and again under the lock, so that the fields left out keep their latest values.
            record.lock_for(cleaned_input(step.make_form, request, record))
            values = cleaned_input(step.make_form, request, record)
            seen = forms.IntegerField(required=False).clean(request.data.get("revision"))  # type: ignore[union-attr]
            return result_or_preparation(step, self.user, record, Order(values, seen))

    def take(self: RecordViewSet, request: Request, **kwargs: Any) -> Response:
        record = self.get_object() if step.on_record else None
        if isinstance(result := attempt(self, request, record), Preparation):
            if later := accepted(request, result):
                return later
            result = result.result
        if record is None:
            return self.answer(result, code) if step.name == CREATE else Response(status=204)
        return self.answer(result if isinstance(result, answered) else record)

    take.__name__ = "create" if step.name == CREATE else f"take_{step.name.replace('-', '_')}"
    has_answer = step.on_record or step.name == CREATE
    handler = writes(step.require, step.scope)(take)
    if step.name != CREATE:
        # Before `extend_schema`, whose description `action` would otherwise overwrite.
        handler = action(["post"], detail=step.on_record, url_path=step.name, url_name=step.name)(handler)
    return extend_schema(
        summary=step.label,
        description=step.help or step.label,
        request=body_schema(step.form(), on_record=step.on_record, site_fields=takes_site_fields(step.model)),
        responses={code: viewset_of(answered).serializer_class} if has_answer else {204: None},
    )(handler)


@extend_schema(summary="Timeline, signatures, comments and attachments", responses=HistorySerializer)
@action(detail=True)
def history(self: RecordViewSet, request: Request, **kwargs: Any) -> Response:
    record = self.get_object()
    parts = {"signatures": Signature, "comments": Comment, "attachments": Attachment}
    evidence = {name: model.of(record).select_related("user") for name, model in parts.items()}
    content = {"revision": revision(record), "timeline": timeline(record), **evidence}
    return Response(HistorySerializer(content).data)
