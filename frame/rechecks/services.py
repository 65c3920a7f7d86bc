"""Checking what was signed before an upgrade against the rules that the upgrade brought."""

from collections.abc import Iterator
from typing import Any

from django.db import connections
from django.utils.translation import gettext_lazy as _

from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.rechecks.models import Finding, RecheckRun
from frame.rechecks.rules import Recheck
from frame.records.acting import acting, system_user
from frame.records.background import only_one
from frame.records.models import Signature
from frame.site.words import site_words
from frame.workflow.steps import step_named

FOUND = Phrase(
    "finding.found", _("Records signed before the upgrade break a new rule. To review: %(count)d. %(rule)s")
)


def note_new_rules(using: str, **kwargs: Any) -> None:
    """Leave the checking to a worker, as it can take long. A site that has signed nothing needs none."""
    if RecheckRun._meta.db_table in connections[using].introspection.table_names():
        is_new_site = not Signature.objects.exists()
        runs = [RecheckRun(key=each.key, is_done=is_new_site) for each in Recheck.all()]
        RecheckRun.objects.bulk_create(runs, ignore_conflicts=True)


def run_recheck(key: str) -> None:
    with only_one(f"recheck {key}") as is_ours, site_words():
        run, recheck = RecheckRun.unfinished().filter(key=key).first(), Recheck.find(key)
        if not (is_ours and run and recheck):
            return
        findings = list(_findings(recheck, run))
        with acting(system_user("upgrade")):
            Finding.objects.bulk_create(findings, batch_size=1000)
            RecheckRun.objects.filter(key=key).update(is_done=True)
            if findings:
                message = FOUND % {"count": len(findings), "rule": recheck.rule}
                notify(
                    step_named(Finding, "review").people(), [(None, message)], page=Finding.list_url(key=key)
                )


def _findings(recheck: Recheck, run: RecheckRun) -> Iterator[Finding]:
    signatures = Signature.objects.filter(record_table=recheck.model._meta.db_table)
    signed_since = signatures.filter(at__gte=run.since).values("record_id")
    for record in recheck.records().exclude(pk__in=signed_since).order_by("pk").iterator(chunk_size=200):
        if breaches := list(dict.fromkeys(map(str, recheck.breaches(record)))):
            finding = Finding(
                key=recheck.key,
                subject=str(record),
                rule=str(recheck.rule),
                breach="\n".join(breaches),
                last_signer_id=Signature.of(record).values_list("user", flat=True).last(),
            )
            finding.record = record
            yield finding
