"""Every route, with every role and with none, against the tables in this folder."""

import logging
import tomllib
from pathlib import Path

import pytest
from django.contrib import admin
from django.http import HttpResponse
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

PEOPLE = {"reporter", "analyst", "qa", "auditor", "admin"}
GROUPS = {"people": PEOPLE, "anyone": {*PEOPLE, "lims", "nobody"}}
TABLE = {
    route: rule
    for file in Path(__file__).parent.glob("*.toml")
    for route, rule in tomllib.loads(file.read_text()).items()
}


def routes(patterns=None, namespace=""):
    """Yield each route's name, arguments and view. Roles are checked first, so the record need not exist."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, f"{entry.namespace}:" if entry.namespace else namespace)
        else:
            yield (
                f"{namespace}{entry.name}",
                dict.fromkeys(entry.pattern.regex.groupindex, "0"),
                entry.callback,
            )


def named(roles):
    return {member for name in roles.split() for member in GROUPS.get(name, {name})}


def is_let_in(response):
    assert response.status_code < 500
    is_sent_to_log_in = response.get("Location", "").startswith(reverse("admin:login") + "?next=")
    return response.status_code not in (401, 403, 405) and not is_sent_to_log_in


def test_every_route_is_in_the_table_and_the_table_has_no_others():
    assert {name for name, *_ in routes()} == set(TABLE)


def test_no_list_has_a_bulk_action_or_djangos_own_editing_views():
    assert not [name for name, *_ in routes() if name.endswith(("_delete", "_history"))]
    assert not [model for model, model_admin in admin.site._registry.items() if model_admin.actions]


@pytest.fixture
def quick_answers(caplog, monkeypatch):
    """Only the status counts here. Logging and drawing each refusal, and the schema, would take most of the time."""
    caplog.set_level(logging.ERROR, "django.request")
    monkeypatch.setattr("frame.pages.problems.render_page", lambda *page, **context: HttpResponse())
    monkeypatch.setattr("drf_spectacular.generators.SchemaGenerator.get_schema", lambda *_, **__: {})


def test_an_endpoint_has_just_the_methods_that_the_table_gives_it():
    for name, _arguments, view in routes():
        if isinstance(TABLE[name], dict):
            actions = getattr(view, "actions", None)
            handled = actions or {
                method for method in view.cls.http_method_names if hasattr(view.cls, method)
            }
            assert set(handled) - {"head", "options"} == set(TABLE[name]), name


@pytest.mark.parametrize("role", sorted(GROUPS["anyone"]))
def test_a_role_reaches_what_the_table_allows_and_nothing_else(role, people, pages_as, api_as, quick_answers):
    user = None if role == "nobody" else getattr(people, role)
    api = api_as(user) if user else Client()
    pages = pages_as(user) if role in PEOPLE else api
    wrong = []
    for name, arguments, _view in routes():
        client = api if name.startswith(("api", "schema")) else pages
        url, rule = reverse(name, kwargs=arguments), TABLE[name]
        if name == "admin:logout":
            client = pages_as(user) if role in PEOPLE else api
            if (client.post(url).get("Location") == reverse("admin:login")) != (role in named(rule)):
                wrong.append(name)
        elif isinstance(rule, dict):
            for method, roles in rule.items():
                if is_let_in(getattr(client, method)(url)) != (role in named(roles)):
                    wrong.append(f"{method} {name}")
        elif any(is_let_in(send(url)) for send in (client.get, client.post)) != (role in named(rule)):
            wrong.append(name)
    assert wrong == []
