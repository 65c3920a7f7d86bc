"""Whoever alone can still approve a draft is not asked to write in it."""

from apps.products.services import catalogue, specifications
from apps.stability import services as stability
from harness.fixtures.cases import in_queue
from harness.fixtures.samples import Stability


def test_the_last_approver_is_in_no_queue_of_drafts_to_complete(people, plant):
    qa, last, analyst = people.qa, people.qa2, people.analyst
    product = plant.product()
    approved = Stability(people, product).protocol
    drafts = {
        "specifications_to_complete": specifications.draft_specification(
            qa, catalogue.create_product(analyst, code="NEW", name="New")
        ),
        "protocols_to_complete": stability.draft_protocol(qa, product=product, title="Bottles"),
        "stability_reports_to_revise": stability.draft_report(
            qa, approved, conclusion="Stable.", proposed_months=24
        ),
    }
    for queue, draft in drafts.items():
        assert [in_queue(user, queue) for user in (qa, analyst, last)] == [[draft], [draft], []], queue
