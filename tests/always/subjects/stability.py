"""Stability protocols, their studies, and the reports that propose a shelf life."""

from django.utils import timezone

from harness.fixtures.samples import ACCELERATED, LONG_TERM, Stability, days_ago
from tests.always import verdicts
from tests.always.declaring import ASIDE, ONWARD, always, answers, drive, errand, event, opening
from tests.always.facts import rows, signatures, trail
from tests.always.subjects.batches import live_batches, reviewers_of
from tests.always.subjects.documents import issued, says
from tests.always.subjects.queues import WAITS_FOR
from tests.always.subjects.samples import RARE, an_analyst

APPROVAL = {"after": ("stability.Report", "approve")}
DAYS_IN_A_MONTH = 365.25 / 12

drive("Protocol", add=RARE, add_condition=3, edit=ASIDE, approve=ONWARD, cancel=RARE, withdraw=RARE)
drive("Protocol", start_study=ASIDE, draft_report=1)
drive("stability.Condition", remove=RARE)
drive("stability.Report", edit=1, approve=ONWARD, cancel=RARE, withdraw=ASIDE)
drive("stability.Study", correct=RARE, add_time_point=RARE, stop=RARE, resume=ASIDE, cancel=RARE)
drive("Pull", pull=RARE, miss=ASIDE)
drive("TrendWarning", assess=ONWARD / 2)


def _of(report, name, path):
    studies = rows("stability.Study", protocol=report.protocol_id).exclude(status="cancelled")
    return rows(name, **{f"{path}__in": studies})


WAITS_FOR["Protocol"] = lambda protocol: rows("Specification", product=protocol.programme, status="draft")
WAITS_FOR["Report"] = lambda report: [
    *_of(report, "InspectionCard", "sample__pull__study"),
    *_of(report, "TrendWarning", "pull__study"),
    *_of(report, "Pull", "study").filter(closes_on__lt=timezone.localdate()),
]


@opening
def a_protocol_at_every_third_site(walk):
    walk.stability = None
    if walk.seed % 3 == 2:
        _a_protocol(walk)


def _a_protocol(walk):
    limits = {"code": "assay", "lower": "95.0", "upper": "105.0"}
    walk.stability = walk.stability or Stability(walk.people, walk.product, (0, 3, 6, 9), limits)


@answers("Protocol", "add", "edit")
def its_limits(walk, protocol):
    programme = protocol.programme if protocol else walk.stability and walk.stability.protocol.programme
    return {"product": walk.product, "programme": programme, "assay": "assay"}


@answers("Protocol", "add-condition")
def a_condition(walk, protocol):
    name, storage = walk.chance.choice([(LONG_TERM, "long_term"), (ACCELERATED, "accelerated")])
    return {"name": name, "storage": storage, "months": [0, 3, 6], "programme": None, "chamber": None}


@answers("Protocol", "start-study")
def a_batch_in_a_pack(walk, protocol):
    batches = [batch.number for batch in rows("Batch", product=walk.product)] or [None]
    return {"batch": walk.chance.choice(batches), "pack": "Blister", "started_on": days_ago(9)}


@answers("Protocol", "draft-report")
@answers("stability.Report", "edit")
def a_shelf_life(walk, record):
    return {"proposed_months": walk.chance.choice([None, None, 3, 6, 12, 24])}


@event(lambda walk: 3 * bool(walk.stability))
def a_stability_result_arrives(walk):
    if not (
        studies := list(rows("stability.Study", protocol=walk.stability.protocol).exclude(status="cancelled"))
    ):
        batch = live_batches().filter(product=walk.product).first()
        return batch and f"{walk.stability.study(batch, days=0)} starts"
    study, value = walk.chance.choice(studies), walk.chance.choice(["100.0", "99.0", "97.0", "104.0", "90.0"])
    pull = walk.chance.choice(list(study.pulls.order_by("pk")))
    before = _release_data(study.batch)
    if not pull.sample:
        walk.take(
            an_analyst(walk),
            pull,
            "pull",
            taken_at=timezone.now().replace(second=0, microsecond=0),
            reason="Early.",
        )
    walk.stability.send(study, pull.months, pull.condition.name, an_analyst(walk), assay=value)
    assert _release_data(study.batch) == before, f"{pull} changed the release results"
    walk.reached.add("a stability result")
    return f"{pull} gives {value}"


def _release_data(batch):
    results = rows("ReportableResult", characteristic__product=batch.product)
    return list(results.values()), list(rows("InspectionCard", batch=batch).values())


@errand
def a_study_is_taken_to_its_report(walk):
    """The longest shelf life is proposed first, and then ever shorter ones until the product accepts one."""
    _a_protocol(walk)
    protocol = walk.do("Protocol", None, "add", "add-condition", "edit")
    walk.do("stability.Condition", protocol.conditions.last(), "remove")
    long_term = {"name": LONG_TERM, "storage": "long_term", "months": [0, 3, 6, 9]}
    walk.do("Protocol", protocol, "add-condition", "approve", **long_term)
    batch = walk.do("Batch", None, "add", product=walk.product, manufactured_on=days_ago(400), lots=[])
    walk.do("Protocol", protocol, "start-study", batch=batch.number, started_on=days_ago(390))
    study, values = protocol.studies.last(), walk.chance.choice([(100, 99.8, 99.7), (100, 98.4, 97)])
    for months, value in zip((0, 3, 6), values, strict=True):
        walk.stability.send(study, months, assay=value)
    walk.do("Protocol", protocol, "draft-report")
    report = protocol.reports.last()
    walk.do("Pull", study.pulls.get(months=9), "miss")
    for card in _of(report, "InspectionCard", "sample__pull__study"):
        walk.do("InspectionCard", card, "review")
    for warning in _of(report, "TrendWarning", "pull__study").filter(status="open"):
        walk.do("TrendWarning", warning, "assess")
    for months in (24, 13, 12, 6, None):
        walk.do("stability.Report", report, "edit", proposed_months=months)
        if walk.can("stability.Report", report, "approve"):
            break
    walk.do("stability.Report", report, "approve", "withdraw")
    walk.do("stability.Study", study, "stop", "resume")
    walk.do("Protocol", protocol, "withdraw")


@always
def a_pull_is_pulled_just_while_it_has_a_sample_that_counts(walk):
    counting = rows("Sample", record_table="stability_pull", status="taken").values_list("record_id", "pk")
    assert set(counting) == set(rows("Pull", status="pulled").values_list("pk", "sample"))


@always
def a_long_term_failure_holds_its_batch_and_an_accelerated_one_does_not(walk):
    for failure in rows(
        "LabInvestigation", card__sample__pull__isnull=False, status__in=["phase_1", "phase_2"]
    ):
        pull = failure.card.sample.pull
        is_held = pull.study.batch.holds.filter(
            record_id=failure.nonconformance_id, record_table="capa_nonconformance", lifted_at=None
        )
        if not pull.study.batch.is_set_aside:
            assert is_held.exists() == (pull.condition.storage == "long_term" or not pull.months), str(
                failure
            )


@always
def a_second_person_approved_each_protocol_and_report(walk):
    for name in ("Protocol", "stability.Report"):
        for record in rows(name, status__in=["approved", "withdrawn"]):
            approval = signatures(record)[0]
            writes = trail(record).filter(pk__lt=trail(approval).first().pk, actor=approval.user.username)
            assert not [each for each in writes if set(each.new or each.old) - {"status", "estimates"}], (
                f"{approval.user} wrote {record}"
            )
    assert not rows("stability.Study", protocol__status__in=["draft", "cancelled"]), "a study of a draft"


@always(**APPROVAL)
def a_stability_report_tells_of_every_study_and_failure_and_rests_on_reviewed_results(walk, report):
    text, failures = issued(report), _of(report, "LabInvestigation", "card__sample__pull__study")
    for record in (*_of(report, "stability.Study", "pk"), *failures):
        assert says(text.replace("- ", "-"), record.number), f"it is silent about {record}"
    assert not failures.filter(status__startswith="phase"), "a failure is open"
    assert not _of(report, "TrendWarning", "pull__study").filter(status="open"), "a warning is open"
    assert not _of(report, "Pull", "study").filter(status="planned", closes_on__lt=timezone.localdate())
    for result in verdicts.results(card__sample__pull__in=_of(report, "Pull", "study"), corrections=None):
        assert result.is_calculated or reviewers_of(result), f"no second person reviewed {result}"
    walk.reached.add("a stability report")


def _age(pull):
    day = timezone.localdate(pull.sample.taken_at)
    is_off = pull.is_timed and not pull.opens_on <= day <= pull.closes_on
    return max((day - pull.study.started_on).days, 0) / DAYS_IN_A_MONTH if is_off else pull.months


@always(**APPROVAL)
def a_shelf_life_goes_no_further_than_the_months_observed_allow(walk, report):
    if months := report.proposed_months:
        pulls = _of(report, "Pull", "study").filter(condition__storage="long_term")
        results = verdicts.results(card__sample__pull__in=pulls)
        observed = max((_age(result.card.sample.pull) for result in results), default=0)
        assert months <= min(2 * observed, observed + 12), f"{months} months, from {observed} observed"
        for failure in rows("LabInvestigation", card__sample__pull__in=pulls, status="confirmed"):
            assert months < _age(failure.card.sample.pull), f"{months} months, in spite of {failure}"
        walk.reached.add("a shelf life")
