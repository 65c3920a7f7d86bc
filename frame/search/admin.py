from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.text import Truncator, capfirst
from django.utils.translation import gettext_lazy as _

from frame.pages.listing import ListOptions, linked_rows
from frame.pages.page import Menu, Request, Section, by_section, items_for, page, render_page
from frame.pages.panels import Panel, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Link
from frame.records.models import User
from frame.records.roles import PEOPLE
from frame.search.finding import SHOWN, Found, exact_matches, matches, readable_lists, remarks


@page("search/", "search", PEOPLE)
def search(request: Request) -> HttpResponse:
    user, form = request.user, ListOptions({"search": request.GET.get("q", "")})
    words = " ".join(form.cleaned_data["search"].split()) if form.is_valid() else ""
    exact = exact_matches(user, words) if words else []
    if len(exact) == 1:
        return redirect(exact[0])
    named = ([record, capfirst(record._meta.verbose_name)] for record in exact)
    panels = [table(_("With exactly this number"), [_("Record"), _("Kind")], named)]
    if words:
        panels += [*(_panel(found, words) for found in matches(user, words)), _remarks(user, words)]
    lists = [_list_link(each, words) for each in readable_lists(user) if each.search_fields and words]
    return render_page(
        request,
        "search/found.html",
        _("Search: %(words)s") % {"words": words} if words else _("Search"),
        query=words,
        errors=form.errors.get("search"),
        panels=list(filter(None, panels)),
        lists=sorted(lists, key=str),
    )


@page("all/", "all_pages", PEOPLE, Menu(Section.TODAY, 70, _("All pages")))
def all_pages(request: Request) -> HttpResponse:
    """The menu holds what a role needs daily. This holds everything that it may open."""
    items = items_for(request.user)
    named = {item.url for item in items}
    links = (listing.list_link() for listing in readable_lists(request.user))
    lists = [link for link in links if link.url not in named]
    return render_page(
        request,
        "search/all_pages.html",
        _("All pages"),
        sections=by_section(items),
        lists=sorted(lists, key=str),
    )


def _list_link(listing: RecordAdmin, words: str) -> Link:
    link = listing.list_link()
    return Link(link.text, f"{link.url}?{urlencode({'search': words})}")


def _panel(found: Found, words: str) -> Panel | None:
    listing, link = found.listing, _list_link(found.listing, words)
    return table(
        link.text,
        [listing.label(name) for name in listing.columns],
        linked_rows(listing, found.records),
        links=[Link(_("All that match"), link.url)] if found.has_more else [],
    )


def _remarks(user: User, words: str) -> Panel | None:
    found = remarks(user, words)
    return table(
        _("Comments and attachments"),
        [_("On"), _("Comment or file"), _("By"), _("Time")],
        ([record, Truncator(row).chars(200), str(row.user), row.at] for record, row in found[:SHOWN]),
        help=_("Only the newest %(count)d are shown. Add a word to find others.") % {"count": SHOWN}
        if len(found) > SHOWN
        else "",
    )
