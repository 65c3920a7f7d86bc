"""An address for every page and list endpoint, found from the site's own lists, steps and routes."""

from django.contrib import admin
from django.urls import get_resolver, reverse

from apps.products.models import Batch, Characteristic
from apps.streams.models import Stream
from frame.inbox.work import work_of
from frame.pages.page import Page
from frame.workflow.standing import Standing
from frame.workflow.steps import steps_of

PEOPLE = ("qa", "analyst", "admin", "reporter", "auditor")
NOT_PAGES = ("streams_chart", "streams_point", "capa_duplicates", "second_factor")
"""These answer another page's script or form, or lead on."""
STATE = ("status", "stage", "source_system")
ASKED = {"nonconformances-similar": "?text=chipped+edges"}


def every_page(people):
    """Return `{name: (account, address)}`. A record's pages are those of the oldest of its kind in each state."""
    users = [getattr(people, name) for name in PEOPLE]
    pages = {f"home, as {user.username}": (user, reverse("admin:index")) for user in users}
    for listing in admin.site._registry.values():
        pages |= _of_model(listing, users)
    for route in (page.pattern for page in Page.all()):
        if not route.pattern.converters and route.name not in ("index", *NOT_PAGES):
            pages[route.name] = people.qa, reverse(f"admin:{route.name}")
    for words in ("chipped tablets", "foil", "nowhere", "B10", "B13-7", "replace nowhere"):
        pages[f"search for {words}"] = people.qa, f"{reverse('admin:search')}?q={words}"
    batch = Batch.objects.filter(status="in_progress", product__code="TAB").earliest("pk")
    pages["enter_results"] = people.analyst, reverse("admin:enter_results", args=[batch.pk, "release"])
    tests = Characteristic.objects.filter(product__code="TAB")
    charts = {"stream": Stream.objects.latest("pk"), "characteristic": tests.earliest("pk")}
    for kind, source in charts.items():
        chart = f"{reverse('admin:streams_chart')}?{kind}={source.pk}&variable=force"
        pages[f"chart of a {kind}"] = people.qa, chart
        pages[f"whole chart of a {kind}"] = people.qa, f"{chart}&length=0"
    for user in users[:4]:
        pages |= {f"queue {each.queue.key}": (user, each.selection.url) for each in work_of(user)}
    return pages | _endpoints(users)


def oldest_records(model, reader):
    """Return the oldest few in each state."""
    rows = model.visible_to(reader).order_by("pk")
    columns = [field.name for field in model._meta.concrete_fields if field.name in STATE]
    states = rows.order_by(*columns).values(*columns).distinct() if columns else [{}]
    return [record for state in states for record in rows.filter(**state)[:15]]


def _of_model(listing, users):
    model = listing.model
    reader = next(user for user in users if user.has_role(*model.readers))
    records = oldest_records(model, reader)
    pages = {listing.url_name("changelist"): (reader, listing.list_link().url)}
    for record in records:
        state = filter(None, (getattr(record, name, "") for name in STATE))
        pages.setdefault(" ".join([listing.url_name("change"), *state]), (reader, record.url("change")))
    for step in steps_of(model):
        name, takers = listing.url_name(step.name), [user for user in users if step.admits(user)]
        if not step.on_record:
            pages[name] = takers[0], reverse(f"admin:{name}")
        elif step.name not in ("comment", "attach"):
            offers = (
                (user, row)
                for row in records
                for user in takers
                if user.has_role(*model.readers)
                and step.starts_from(row)
                and step in [offer.step for offer in Standing.for_page(row, user).offers()]
            )
            if offer := next(offers, None):
                pages[name] = offer[0], offer[1].url(step.name)
    return pages


def _endpoints(users):
    found = {}
    for route in get_resolver().namespace_dict["api"][1].url_patterns:
        view = route.callback
        if "get" in getattr(view, "actions", {}) and not route.pattern.regex.groups:
            readers = view.cls.model().readers if hasattr(view.cls, "model") else users[0].roles
            reader = next(user for user in users if user.has_role(*readers))
            found[f"api:{route.name}"] = reader, reverse(f"api:{route.name}") + ASKED.get(route.name, "")
    return found
