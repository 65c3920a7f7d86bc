"""What is done to a complaint."""

from collections.abc import Collection
from datetime import date, timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.complaints.handling.privacy import keep_details, masked
from apps.complaints.models import AuthorityReport, Complaint, Deadlines
from apps.complaints.names import FROM_A_COMPLAINT
from qms import sdk

NUMBERS = sdk.Series("CMP", _("Complaints"))
LOGGED = sdk.Phrase("complaint.logged", _("%(number)s awaits triage: %(title)s"))
REPORT_DUE = sdk.Phrase("complaint.report_due", _("Tell the authority by %(day)s: %(report)s"))
RECEIVED_LATER = sdk.Phrase("complaint.received_later", _("Later day of receipt approved"))
CANCELLED = sdk.Phrase("complaint.cancelled", _("Complaint logged in error"))
CASE_UNFINISHED = ["reported", "assessed", "investigating"]


def name_batch(complaint: Complaint) -> None:
    """Find the batch by the number on the pack. An unknown one is kept as given: the pack may be falsified."""
    product = complaint.product
    try:
        found = sdk.find_batches(filter(None, [complaint.batch_number]), product.code if product else "")
    except sdk.Refused:
        found = []
    complaint.batch = next((each for each in found if product in (None, each.product)), None)
    if complaint.batch:
        complaint.product = complaint.batch.product


def store(user: sdk.User, complaint: Complaint, name: str, contact: str, file: Any = None) -> Complaint:
    """Save a new complaint. Words that give the complainant away are masked, and kept with their details."""
    original = complaint.title, complaint.description, complaint.conclusion, complaint.reply
    texts = tuple(masked(text, name, contact) for text in original)
    complaint.title, complaint.description, complaint.conclusion, complaint.reply = texts
    complaint.title = complaint.title or " ".join(complaint.description.split())[:100]
    name_batch(complaint)
    sdk.Batch.lock_all(
        filter(None, [complaint.batch_id])
    )  # So that its release cannot overtake the complaint.
    sdk.save(complaint)
    if name or contact or file:
        note = "\n".join(before for before, after in zip(original, texts, strict=True) if before != after)
        keep_details(user, complaint, file, name=name, contact=contact, note=note)
    return complaint


@sdk.service()
def log_complaint(
    user: sdk.User,
    *,
    name: str = "",
    contact: str = "",
    file: Any = None,
    to_report: Collection[str] = (),
    **fields: Any,
) -> Complaint:
    complaint = Complaint(logged_by=user, **fields)
    complaint.clean_fields(exclude=["number"])
    complaint.number = NUMBERS.next(complaint.received_on)
    complaint.due_on = _deadline(complaint, Complaint.Status.RECEIVED)
    store(user, complaint, name, contact, file)
    news = LOGGED % {"number": complaint, "title": complaint.title}
    sdk.notify(sdk.step_named(Complaint, "triage").people().exclude(pk=user.pk), [(complaint, news)])
    _require_reports(complaint, to_report)
    sdk.enqueue("apps.complaints.tasks.advise", complaint.pk)
    return complaint


def _require_reports(complaint: Complaint, kinds: Collection[str]) -> None:
    """Start the clock of each. Only a signature on the report itself stops one."""
    known = {report.kind: report for report in complaint.reports.all()}
    for kind in kinds:
        report = known.get(kind) or AuthorityReport(complaint=complaint, kind=kind)
        if not report.pk or report.status == AuthorityReport.Status.NOT_NEEDED:
            due_on = Deadlines.current().for_report(kind, complaint.received_on)
            sdk.save(report, status=AuthorityReport.Status.DUE, due_on=due_on)
            senders = sdk.step_named(AuthorityReport, "send").people()
            sdk.notify(senders, [(report, REPORT_DUE % {"day": due_on, "report": report})])


@sdk.service()
def correct(user: sdk.User, complaint: Complaint, *, reason: str, **fields: Any) -> Complaint:
    """A later day of receipt is only proposed, as it puts off every report that is or may become due."""
    batch, received_on = complaint.batch_id, fields.pop("received_on", complaint.received_on)
    name_batch(sdk.save(complaint, **fields))
    if complaint.batch and complaint.batch_id != batch:
        complaint.batch.lock()
        _hold_through_case(user, complaint)
    if received_on > complaint.received_on:
        complaint.propose(user, Complaint.Proposal.LATER, reason, proposed_day=received_on)
    elif received_on < complaint.received_on:
        _receive_on(complaint, received_on)
    sdk.enqueue("apps.complaints.tasks.advise", complaint.pk)
    return sdk.save(complaint)


def _receive_on(complaint: Complaint, day: date) -> None:
    """Move the deadlines with the day of receipt."""
    deadlines, is_later = Deadlines.current(), day > complaint.received_on
    for report in complaint.reports.all():
        due_on = deadlines.for_report(report.kind, day)  # The site's periods may have grown meanwhile.
        sdk.save(report, due_on=due_on if is_later else min(due_on, report.due_on))
    earlier_by = complaint.received_on - day
    complaint.received_on = day
    if complaint.due_on and is_later:  # An extension that reaches further stands.
        complaint.due_on = max(complaint.due_on, _deadline(complaint, complaint.status))
    elif complaint.due_on:
        complaint.due_on -= earlier_by
    sdk.save(complaint)


def _deadline(complaint: Complaint, status: str) -> date:
    """Return the last day for the triage or, once that is done, for the conclusion and the reply."""
    deadlines = Deadlines.current()
    if status == Complaint.Status.RECEIVED:
        return deadlines.working_days_after(complaint.received_on, deadlines.triage_days)
    return complaint.received_on + timedelta(deadlines.reply_days)


@sdk.service()
def propose_cancellation(user: sdk.User, complaint: Complaint, *, reason: str) -> Complaint:
    return complaint.propose(user, Complaint.Proposal.CANCEL, reason)


@sdk.service()
def approve_receipt(user: sdk.User, complaint: Complaint, *, proof: sdk.Proof) -> Complaint:
    assert complaint.proposed_day
    statement = f"{complaint.received_on} → {complaint.proposed_day}: {complaint.proposal_reason}"
    _receive_on(complaint, complaint.proposed_day)
    sdk.sign(user, sdk.save(complaint.answer_proposal(user)), RECEIVED_LATER, proof, statement)
    return complaint


@sdk.service()
def approve_cancellation(user: sdk.User, complaint: Complaint, *, proof: sdk.Proof) -> Complaint:
    reason = complaint.proposal_reason
    sdk.save(complaint.answer_proposal(user), status=Complaint.Status.CANCELLED)
    sdk.sign(user, complaint, CANCELLED, proof, reason)
    return complaint


@sdk.service()
def record_complainant(user: sdk.User, complaint: Complaint, **details: Any) -> Complaint:
    keep_details(user, complaint, **details)
    return complaint


@sdk.service()
def triage(
    user: sdk.User, complaint: Complaint, *, owner: sdk.User, to_report: Collection[str] = (), **fields: Any
) -> Complaint:
    if complaint.status == Complaint.Status.RECEIVED:
        complaint.due_on = _deadline(complaint, Complaint.Status.INVESTIGATING)
    if complaint.proposal == Complaint.Proposal.CANCEL:  # Whoever rates it takes it for a complaint.
        complaint.drop_proposal()
    complaint.was_serious |= fields["risk"] != Complaint.Risk.MINOR
    sdk.assign(user, complaint, owner)
    _require_reports(complaint, to_report)
    return sdk.save(complaint, **fields)


@sdk.service()
def open_case(user: sdk.User, complaint: Complaint, **report: Any) -> sdk.Nonconformance:
    case = sdk.report_nonconformance(
        user,
        title=f"{complaint}: {complaint.title}"[:200],
        description=complaint.description,
        product=complaint.product,
        batches=[complaint.batch] if complaint.batch else [],
        origin=FROM_A_COMPLAINT.key,
        **report,
    )
    sdk.save(complaint, case=case)
    return case


@sdk.service()
def link_case(user: sdk.User, complaint: Complaint, *, case: sdk.Nonconformance, reason: str) -> Complaint:
    _hold_through_case(user, sdk.save(complaint, case=case))
    return complaint


def _hold_through_case(user: sdk.User, complaint: Complaint) -> None:
    case, batch = complaint.case, complaint.batch
    if case and batch and case.is_open and not case.affected.filter(batch=batch).exists():
        link = sdk.step_named(sdk.Nonconformance, "link-batches").service
        link(user, case, batches=[batch], other_products=True)


@sdk.service()
def conclude(user: sdk.User, complaint: Complaint, *, outcome: str, conclusion: str) -> Complaint:
    has_case = complaint.case and complaint.case.status != sdk.Nonconformance.Status.CANCELLED
    if complaint.was_serious and not has_case and outcome != Complaint.Outcome.IN_ERROR:
        raise sdk.Refused(_("A complaint once rated major or critical is investigated in a nonconformance."))
    return sdk.save(complaint, outcome=outcome, conclusion=conclusion, concluded_by=user)


@sdk.service()
def reply(
    user: sdk.User,
    complaint: Complaint,
    *,
    reply: str = "",
    replied_on: date | None = None,
    why_no_reply: str = "",
) -> Complaint:
    if bool(reply) == bool(why_no_reply):
        raise sdk.Refused({"reply": _("Give either the reply, or why none is sent.")})
    if replied_on and not reply:
        raise sdk.Refused({"replied_on": _("There is no reply that could have been sent.")})
    _not_before_receipt(complaint, "replied_on", replied_on)
    return sdk.save(complaint, reply=reply, replied_on=replied_on, why_no_reply=why_no_reply)


def _not_before_receipt(complaint: Complaint, field: str, day: date | None) -> None:
    if day and day < complaint.received_on:
        raise sdk.Refused(
            {field: _("The complaint was received only on %(day)s.") % {"day": complaint.received_on}}
        )


@sdk.service()
def close(user: sdk.User, complaint: Complaint, *, on: date | None = None) -> Complaint:
    return sdk.save(complaint, closed_on=on or timezone.localdate())


@sdk.service()
def take_up_again(user: sdk.User, complaint: Complaint, *, reason: str) -> Complaint:
    return sdk.save(complaint, outcome="", concluded_by=None, closed_on=None)


@sdk.service()
def record_sending(
    user: sdk.User, report: AuthorityReport, *, sent_on: date, sent_to: str
) -> AuthorityReport:
    _not_before_receipt(report.complaint, "sent_on", sent_on)
    return sdk.save(report, sent_on=sent_on, sent_to=sent_to)


@sdk.service()
def make_due_again(user: sdk.User, report: AuthorityReport, *, reason: str) -> AuthorityReport:
    return sdk.save(report, sent_on=None, sent_to="")
