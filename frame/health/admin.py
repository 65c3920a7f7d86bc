from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from frame.health import checks as health
from frame.pages.page import Menu, Request, Section, page, render_page
from frame.pages.panels import table
from frame.records.display import Badge
from frame.records.roles import OVERSEERS, Role


@page(
    "status/",
    "status",
    OVERSEERS,
    Menu(Section.OVERSIGHT, 95, _("System status"), roles=(Role.ADMINISTRATOR,)),
)
def status(request: Request) -> HttpResponse:
    panel = table(
        _("Parts and waiting work"),
        [_("What"), _("State"), _("Last heard from, or waiting since"), _("What is wrong")],
        (
            [
                check.label,
                Badge(_("In order"), "good") if check.is_ok else Badge(_("Needs attention"), "bad"),
                check.since,
                check.trouble,
            ]
            for check in health.checks()
        ),
        help=_("Waiting work is kept in the database. It is done as soon as the workers run again."),
    )
    return render_page(request, "admin/base.html", _("System status"), panels=[panel])
