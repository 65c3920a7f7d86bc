"""A model's list, its record page and its steps. Nothing is written except through a step's service."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any, ClassVar

from django.contrib import admin
from django.db import models
from django.db.models import Q
from django.http import Http404, HttpResponse
from django.urls import URLPattern, path, reverse
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from frame.audit.timeline import timeline
from frame.pages.columns import deciding_column, with_relations
from frame.pages.listing import list_page
from frame.pages.page import Menu, MenuItem, Request, guarded, render_page
from frame.pages.panels import Panel, panels_of
from frame.pages.step_page import step_page
from frame.records.display import Link, label_of, value_of
from frame.records.filtering import Filters, ListFilter, filterset_for
from frame.records.models import AuditEntry, Listed, Record, User
from frame.registry import register
from frame.site.current import site
from frame.site.fields import fields_of, holding, site_facts, site_filters
from frame.site.kept_rows import Kept
from frame.workflow.filters import queue_filters
from frame.workflow.standing import Offer, Standing
from frame.workflow.steps import steps_of

TIMELINE_LENGTH = 40
MOST_BUTTONS = 3
"""Further steps go under “More”, if there are at least two."""


class RecordAdmin(admin.ModelAdmin):
    """Columns and facts are field paths, properties, or methods of this class marked `@admin.display`."""

    menu: ClassVar[Menu | None] = None
    about: ClassVar[Any] = ""
    """A sentence or two above the list, for someone new to it."""
    columns: ClassVar[Sequence[str]] = ()
    """The list's columns. The first links to the record."""
    facts: ClassVar[Sequence[str]] = ()
    """What the record's page shows first. Empty ones are left out."""
    badges: ClassVar[Sequence[str]] = ()
    """What stands beside the record's title, such as its status."""
    filters: ClassVar[Filters] = ()
    shortcuts: ClassVar[Sequence[tuple[Any, str]]] = ()
    """Tabs above the list: a label, and the filters as a query string."""
    related: ClassVar[Sequence[str]] = ()
    """Relations that methods and properties among the columns follow."""
    exported: ClassVar[Sequence[str]] = ()
    """What an export gives beside the columns and the stored facts."""
    followed: ClassVar[dict[str, str]] = {}
    """For a property among `exported`, the relation that it follows."""
    search_rank: ClassVar[int | None] = 50
    """Its place among the search box's findings. None is for a list that only repeats the records it is about."""
    has_own_index: ClassVar[bool] = False
    """True if `search` uses an index of its own, in place of `word_indexes`."""
    ordering = ["-id"]
    actions = None
    list_per_page = 50

    def __init__(self, model: Any, admin_site: admin.AdminSite) -> None:
        super().__init__(model, admin_site)
        self._filtersets: dict[Any, Any] = {}
        if self.menu:
            title = self.menu.title or capfirst(self.opts.verbose_name_plural)
            name = f"admin:{self.url_name('changelist')}"
            register(MenuItem(self.menu, title, name, model.readers), module=type(self).__module__)

    def url_name(self, view: str) -> str:
        return "{}_{}_{}".format(*self.model.page_prefix(), view)

    def get_urls(self) -> list[URLPattern]:
        base, readers = "{}/{}/".format(*self.model.page_prefix()), self.model.readers
        urls = [
            path(base, guarded(partial(list_page, self), readers), name=self.url_name("changelist")),
            path(f"{base}<int:pk>/", guarded(self.record_page, readers), name=self.url_name("change")),
        ]
        for step in steps_of(self.model):
            route = f"{base}<int:pk>/{step.name}/" if step.on_record else f"{base}{step.name}/"
            view = guarded(partial(step_page, self, step), step.require)
            urls.append(path(route, view, name=self.url_name(step.name)))
        return urls

    @property
    def filterset(self) -> Any:
        edition = site().edition
        if edition not in self._filtersets:
            filters = [*self.declared_filters(), *site_filters(self.model)]
            self._filtersets = {edition: filterset_for(self.model, filters)}
        return self._filtersets[edition]

    def declared_filters(self) -> list[Any]:
        """Return the filters that every site has."""
        added = [(each.name, each.filter) for each in ListFilter.all() if each.model is self.model]
        return [*self.filters, *added, *queue_filters(self.model)]

    def rows(self, user: User) -> models.QuerySet[Any]:
        """Return what `user` may see. Extend it to annotate what the columns need."""
        return self.model.visible_to(user)

    def search(self, rows: models.QuerySet[Any], words: str) -> models.QuerySet[Any]:
        """Narrow the list, on its page and in the API. By default any of `search_fields` holds each word."""
        rows, may_repeat = self.get_search_results(None, rows, words)  # type: ignore[arg-type]
        return rows.distinct() if may_repeat else rows

    def named(self, words: str) -> Q | None:
        """Match the records that have exactly this number or code, to which the search box leads straight."""
        field = self.model.code_field
        return None if field == "id" else Q(**{f"{field}__in": [words, words.upper()]})

    def found_by(self, rows: models.QuerySet[Any], words: str) -> models.QuerySet[Any]:
        """Return what `search` finds, and the records whose own fields hold the words."""
        found = self.search(rows, words)
        if own := fields_of(self.model):
            return rows.filter(Q(pk__in=found.order_by().values("pk")) | holding(own, text__icontains=words))
        return found

    def cells(self, records: Sequence[Any]) -> list[list[Any]]:
        """Return the list's values for these records."""
        return list(map(list, zip(*(self.values(records, name) for name in self.columns), strict=True)))

    def values(self, records: Sequence[Any], name: str) -> list[Any]:
        """Return a column. What a stored field shows is worked out once for each value that it holds."""
        is_custom = type(self).value is not RecordAdmin.value or hasattr(
            getattr(self, name, None), "short_description"
        )
        if is_custom or not (column := deciding_column(self.model, name)):
            return [self.value(record, name) for record in records]
        keys = list(map(attrgetter(column), records))
        if keys and keys.count(keys[0]) == len(keys):
            return [self.value(records[0], name)] * len(keys)
        shown = {
            key: self.value(record, name) for key, record in dict(zip(keys, records, strict=True)).items()
        }
        return list(map(shown.__getitem__, keys))

    def label(self, name: str) -> str:
        if hasattr(method := getattr(self, name, None), "short_description"):
            return str(method.short_description)  # type: ignore[union-attr]
        return label_of(self.model, name)

    def value(self, record: Listed, name: str) -> Any:
        if hasattr(method := getattr(self, name, None), "short_description"):
            return method(record)  # type: ignore[misc]
        return value_of(record, name)

    def find(self, user: User, pk: int) -> Any:
        if record := Kept(pk, _one_record, (self,), user).first():
            return record
        raise Http404

    def list_link(self) -> Link:
        return Link(capfirst(self.opts.verbose_name_plural), self.model.list_url())

    def crumbs(self, record: Listed) -> list[Any]:
        """Lead up from a part to its record, and from any other record to its list."""
        whole = getattr(record, "part_of", "")
        return [getattr(record, whole) if whole and not self.menu else self.list_link()]

    def details(self, record: Listed) -> Panel:
        facts = [(self.label(name), self.value(record, name)) for name in self.facts]
        facts += site_facts(record)
        filled = [(label, value) for label, value in facts if value not in (None, "", [], {})]
        return Panel(_("Details"), "records/facts_panel.html", {"facts": filled})

    def panels(self, record: Listed, user: User) -> list[Panel]:
        return panels_of(record, user, self.details(record))

    def record_page(self, request: Request, pk: int) -> HttpResponse:
        record, user = self.find(request.user, pk), request.user
        offers = Standing.for_page(record, user).offers()
        steps = sorted((offer for offer in offers if not offer.step.in_panel), key=_prominence)
        buttons = MOST_BUTTONS if len(steps) > MOST_BUTTONS + 1 else len(steps)
        trail = AuditEntry.list_url(record=f"{self.opts.db_table}:{pk}")
        return render_page(
            request,
            "records/record.html",
            str(record),
            crumbs=self.crumbs(record),
            record=record,
            badges=[badge for name in self.badges if (badge := self.value(record, name))],
            steps=steps[:buttons],
            more_steps=steps[buttons:],
            panels=self.panels(record, user),
            timeline=timeline(record, TIMELINE_LENGTH) if isinstance(record, Record) else [],
            print_url=reverse("admin:printout", args=[self.opts.label_lower, pk]),
            timeline_length=TIMELINE_LENGTH,
            trail_url=trail if user.has_role(*AuditEntry.readers) else None,
        )


def _one_record(pk: int, listing: RecordAdmin, user: User) -> models.QuerySet[Any]:
    return with_relations(listing.rows(user), [*listing.facts, *listing.related]).filter(pk=pk).order_by()


def _prominence(offer: Offer) -> tuple[bool, bool]:
    return not offer.is_primary, offer.step.name in ("comment", "attach")
