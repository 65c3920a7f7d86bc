from qms import sdk
from qms_audits.models import Audit, Finding

NUMBERS = sdk.Series("AUD", "Internal audits")


@sdk.service()
def plan(user: sdk.User, *, owner: sdk.User, **values: object) -> Audit:
    audit = sdk.save(Audit(number=NUMBERS.next()), **values)
    sdk.assign(user, audit, owner)
    return sdk.save(audit)


@sdk.service()
def add_finding(user: sdk.User, audit: Audit, *, text: str, batch: sdk.Batch | None = None) -> Finding:
    if batch:
        batch.lock()  # So that its release cannot overtake the finding.
        if batch.is_locked:
            raise sdk.Refused({"batch": "It is already released or rejected. Report a nonconformance."})
    audit.add_author(user)
    return sdk.save(Finding(audit=audit, text=text, batch=batch, raised_by=user))


@sdk.service()
def report(user: sdk.User, audit: Audit, *, conclusion: str) -> Audit:
    audit.add_author(user)
    return sdk.save(audit, conclusion=conclusion)
