"""Management reviews, and the decisions that they give out."""

from datetime import timedelta

from django.utils import timezone

from harness.fixtures.cases import Cases
from tests.always.declaring import ASIDE, always, answers, drive, errand
from tests.always.facts import changes, rows, signatures
from tests.always.subjects.cases import another_day
from tests.always.subjects.documents import issued, says

RARE, STEADY = ASIDE / 5, 3

drive("ManagementReview", add=RARE, write=STEADY, decide=1, approve=STEADY)
drive("ManagementReview", cancel=RARE, supersede=RARE, withdraw=RARE)
drive("Decision", edit=RARE, drop=RARE, complete=STEADY, cancel=RARE, reopen=RARE)
drive("Decision", extend=RARE, bring_forward=RARE, reassign=RARE)
answers("Decision", "extend", "bring-forward")(another_day)


@answers("ManagementReview", "write", "decide")
@answers("Decision", "edit")
def its_days(walk, record):
    return {"held_on": timezone.localdate(), "due_on": timezone.localdate() + timedelta(30)}


@errand
def an_action_is_linked_to_the_wrong_case_and_a_management_review_is_held_and_corrected(walk):
    cases = Cases(walk.people)
    right, wrong = (cases.investigating(by=walk.people.analyst) for _case in range(2))
    action = cases.action(right, owner=walk.people.analyst)
    walk.do("Nonconformance", wrong, "share-action", "unlink-action", action=action)
    minutes = {"attendees": "The heads of departments.", "conclusion": "The system is effective."}
    month = {
        "first_day": timezone.localdate() - timedelta(31),
        "last_day": timezone.localdate() - timedelta(1),
    }
    review = walk.do("ManagementReview", None, "add", "write", "decide", "decide", **minutes, **month)
    dropped, kept = review.decisions.order_by("pk")
    walk.do("Decision", dropped, "edit", "drop")
    walk.do("ManagementReview", review, "approve")
    walk.do("Decision", kept, "bring-forward", "extend", "reassign", "complete", "reopen", "cancel")
    walk.do("ManagementReview", review, "supersede")
    walk.do("ManagementReview", rows("ManagementReview").last(), "approve", "withdraw")


@always(after=("ManagementReview", "approve"))
def a_second_person_issues_a_management_review_with_just_the_decisions_that_stand(walk, review):
    writes = changes(review, "attendees", "evaluation", "conclusion")
    writers = {entry.actor for entry in writes if entry.operation == "UPDATE"}
    assert signatures(review)[-1].user.username not in writers, "an author approved it"
    text = issued(review).replace("- ", "-")
    for decision in review.decisions.all():
        assert decision.status in ("open", "dropped"), f"{decision} is {decision.status}"
        assert bool(says(text, decision.number)) == (decision.status == "open"), (
            f"it is wrong about {decision}"
        )
    walk.reached.add("a management review")
