from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from apps.records.roles import PEOPLE
from apps.records.ui.pages import Menu, Request, Section, page, render_page


@page("", "index", PEOPLE, Menu(Section.TODAY, 0, _("Home")))
def home(request: Request) -> HttpResponse:
    return render_page(request, "admin/base.html", _("Home"))
