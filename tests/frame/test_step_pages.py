"""A step's page, when someone else got there first."""

from datetime import date

from harness.fixtures.people import take_step


def test_a_stale_form_marks_what_saving_it_again_would_undo(plant, people, pages_as):
    batch = plant.batch(plant.product(), manufactured_on=date(2026, 1, 5), expires_on=date(2040, 1, 31))
    mine, theirs = pages_as(people.qa), pages_as(people.qa2)
    opened = {
        "manufactured_on": "2026-01-05",
        "expires_on": "2040-01-31",
        "lots": "",
        "reason": "From the label",
    }
    seen = mine.get(batch.url("edit")).context["revision"]
    assert take_step(theirs, batch, "edit", **opened | {"expires_on": "2039-06-30"}).status_code == 302
    errors = take_step(mine, batch, "edit", revision=seen, **opened).context["form"].errors
    assert errors.keys() == {"__all__", "expires_on"}
    assert "would read “2039-06-30”" in errors["expires_on"][0]


def test_a_step_that_cannot_be_taken_says_so_before_the_password_is_typed(plant, people, pages_as):
    draft, pages = plant.draft(), pages_as(people.qa)
    opened = pages.get(draft.url("approve"))
    assert opened.context["missing"] == []
    approval = {"effective_on": "2040-01-01", "revision": opened.context["revision"]}
    assert take_step(pages, draft, "approve", **approval).status_code == 302
    for page in (pages.get(draft.url("approve")), take_step(pages, draft, "approve", **approval)):
        assert "stands at “Approved”" in page.text
