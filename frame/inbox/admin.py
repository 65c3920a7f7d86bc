from typing import Any

from django.http import HttpResponse
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from frame.assignments.owners import Assignment, assignments_of
from frame.inbox.guide import buttons_for, first_steps
from frame.inbox.work import work_of
from frame.metrics.kept import HEADLINES
from frame.pages.page import Menu, Request, Section, page, render_page
from frame.pages.panels import Panel, table
from frame.pages.selection import select
from frame.records.display import Badge, Link
from frame.records.models import Notice, User
from frame.records.roles import PEOPLE, QUALITY_STAFF
from frame.workflow.queues import Group

SHOWN = 5
UNREAD = select(Notice, unread=True)


@page("", "index", PEOPLE, Menu(Section.TODAY, 0, _("Home")))
def home(request: Request) -> HttpResponse:
    user = request.user
    work = work_of(user)
    return render_page(
        request,
        "inbox/home.html",
        _("Home"),
        buttons=buttons_for(user),
        has_leavers=any(each.count for each in work if each.queue.key.endswith("_to_reassign")),
        guide=first_steps(user),
        groups=[
            # That there is no alarm is news. That there is nothing to sign needs saying only once.
            (group.label, [each for each in queues if each.count or group == Group.WATCH])
            for group in Group
            if (queues := [each for each in work if each.queue.group == group])
        ],
        panels=filter(None, [_assignments(user), _notices(user)]),
        headlines=HEADLINES.current() if user.has_role(*QUALITY_STAFF) else None,
    )


def _assignments(user: User) -> Panel | None:
    return table(
        _("Mine, due first"),
        [_("Record"), _("What"), _("Due")],
        ([each.record, Truncator(each.what).chars(120), _due(each)] for each in assignments_of(user, SHOWN)),
    )


def _due(assignment: Assignment) -> Any:
    day = assignment.record.due_on
    if assignment.is_overdue:
        return Badge(_("Overdue: %(day)s") % {"day": day}, "bad")
    return Badge(_("Due soon: %(day)s") % {"day": day}, "warn") if assignment.is_due_soon else day


def _notices(user: User) -> Panel | None:
    return table(
        _("Unread notices"),
        [_("Latest first")],
        (
            [Link(Truncator(notice.text.partition("\n")[0]).chars(160), notice.get_absolute_url())]
            for notice in UNREAD.rows(user).order_by("-id")[:SHOWN]
        ),
        links=[Link(_("All unread"), UNREAD.url)],
    )
