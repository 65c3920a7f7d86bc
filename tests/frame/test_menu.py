import re

import pytest
from django.contrib import admin
from django.urls import reverse

from frame.pages.page import MenuItem

MOST_ITEMS = 20
PEOPLE = ["reporter", "analyst", "qa", "auditor", "admin"]


def links(response, within):
    """Return `{text: address}` of the links in the menu (`nav`) or on the page itself (`main`)."""
    part = re.search(rf"<{within} id=.*?</{within}>", response.text, re.DOTALL)[0]
    return {text: url for url, text in re.findall(r'<a [^>]*href="([^"]+)"[^>]*>([^<]+)</a>', part)}


@pytest.mark.parametrize("name", PEOPLE)
def test_the_menu_is_short_and_all_pages_has_the_rest(name, people, pages_as):
    user = getattr(people, name)
    page = pages_as(user).get(reverse("admin:all_pages"))
    menu = links(page, "nav")
    assert {"Home", "Nonconformances", "All pages"} <= set(menu)
    assert len(menu) <= MOST_ITEMS
    lists = [each for each in admin.site._registry.values() if user.has_role(*each.model.readers)]
    allowed = {each.list_link().url for each in lists}
    allowed |= {item.url for item in MenuItem.all() if user.has_role(*item.roles)}
    assert set(links(page, "main").values()) == allowed


def test_each_role_has_its_own_daily_work_in_the_menu(people, pages_as):
    menus = {name: links(pages_as(getattr(people, name)).get("/admin/"), "nav") for name in PEOPLE}
    assert [name for name in PEOPLE if "Inspection cards" in menus[name]] == ["analyst"]
    assert [name for name in PEOPLE if "Accounts" in menus[name]] == ["admin"]
    assert [name for name in PEOPLE if "Batches" in menus[name]] == ["analyst", "qa", "auditor"]


def test_a_seldom_used_page_shows_in_the_menu_while_it_is_open(people, pages_as):
    qa = pages_as(people.qa)
    assert "Pick lists" not in links(qa.get("/admin/"), "nav")
    url = links(qa.get(reverse("admin:all_pages")), "main")["Pick lists"]
    assert re.findall(r'aria-current="page">([^<]+)', qa.get(url).text)[0] == "Pick lists"
