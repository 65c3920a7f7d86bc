"""What every list, form and timeline has in common."""

from django.contrib import admin

from frame.audit.timeline import timeline
from frame.records.models import AuditEntry
from harness.fixtures.people import take_step


def test_every_tab_of_a_list_is_a_valid_filter(people, pages_as):
    pages = pages_as(people.qa)
    for listing in admin.site._registry.values():
        for _label, query in listing.shortcuts:
            filters = pages.get(f"{listing.list_link().url}?{query}").context["filters"]
            assert len(filters.changed_data) == len(query.split("&")) and not filters.errors, query


def test_help_stays_text(plant, people, pages_as):
    assert "“&lt;LOQ”" in pages_as(people.analyst).get(plant.draft().url("add-limit")).text


def test_folded_fields_open_when_one_is_refused_or_not_at_its_default(plant, people, pages_as):
    draft, pages, unfolded = plant.draft(), pages_as(people.analyst), '<details class="fold" open>'
    address = draft.url("add-limit")
    assert unfolded not in pages.get(f"{address}?replicates=1").text
    assert unfolded in pages.get(f"{address}?replicates=2").text
    assert unfolded in take_step(pages, draft, "add-limit").text


def test_a_line_leads_back_to_its_record_or_on_to_the_next_line(plant, people, pages_as):
    product, pages = plant.product(), pages_as(people.analyst)

    def add(code, **more):
        return take_step(
            pages, product, "add-characteristic", code=code, name=code, kind="numeric", **more
        ).url

    assert add("first", again="yes") == product.url("add-characteristic")
    assert add("last") == product.get_absolute_url()


def test_the_timeline_names_what_was_added_to_a_list(plant):
    assert "Added to authors: Test analyst" in [moment.what for moment in timeline(plant.draft())]


def test_an_audit_entry_leads_to_its_record_and_to_what_that_is_part_of(plant, people, pages_as):
    limit = plant.draft().limits.first()
    entry = AuditEntry.of(limit._meta.db_table, limit.pk).get()
    text = pages_as(people.auditor).get(entry.get_absolute_url()).text
    assert all(f'"{record.get_absolute_url()}"' in text for record in (limit, limit.specification))
