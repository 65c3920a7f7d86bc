from typing import Any

from django.http import HttpResponse
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from apps.reviews.dashboard.charts import charts_of
from apps.reviews.dashboard.figures import current_figures
from apps.reviews.dashboard.guide import first_steps
from apps.reviews.dashboard.work import UNREAD, Group, work_of
from frame.assignments.owners import Assignment, assignments_of
from frame.pages.page import Menu, Request, Section, page, render_page
from frame.pages.panels import Panel, table
from frame.records.display import Badge, Link
from frame.records.models import User
from frame.records.roles import PEOPLE, QUALITY_STAFF, WRITERS

SHOWN = 5


@page("", "index", PEOPLE, Menu(Section.TODAY, 0, _("Home")))
def home(request: Request) -> HttpResponse:
    user = request.user
    work = work_of(user)
    figures = current_figures() if user.has_role(*QUALITY_STAFF) else None
    return render_page(
        request,
        "reviews/home.html",
        _("Home"),
        may_report=user.has_role(*WRITERS),
        has_leavers=any(each.count for each in work if each.queue.key.endswith("_to_reassign")),
        guide=first_steps(user),
        groups=[
            # That there is no alarm is news. That there is nothing to sign needs saying only once.
            (group.label, [each for each in queues if each.count or group == Group.WATCH])
            for group in Group
            if (queues := [each for each in work if each.group == group])
        ],
        panels=filter(None, [_assignments(user), _notices(user)]),
        figures=figures,
        charts=charts_of(figures) if figures and (figures.reported.count or figures.closed.count) else [],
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
