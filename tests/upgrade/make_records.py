"""Adds to the example plant what the upgrade test needs. Release 0.1.0 runs this, so its imports are that release's.

It writes the addresses of what it made, and of a record of each kind, to `addresses.json` in the data folder.
"""

# isort: skip_file
import io
import json
from datetime import date

from django.conf import settings
from django.contrib import admin
from django.core.files.base import ContentFile
from django.core.management import call_command

from apps.capa.services import flow
from apps.capa.services.closing import cancel_nonconformance
from apps.grading.services.checklists import create_design, score_card
from apps.plugins.services.fitting import fit_now
from apps.records.services.evidence import attach_file
from apps.reviews.services import issuing, product_reviews
from apps.streams.models import Alarm
from tests.plugins.cases import Cases, entry
from tests.plugins.lab import Lab
from tests.plugins.people import People, proof
from tests.plugins.plant import Plant
from tests.plugins.process import Press

people = People()
plant, lab, cases, qa = Plant(people), Lab(people), Cases(people), people.qa
product = plant.product("OLD")


def tested(number, of=product, **values):
    batch = plant.batch(of, number)
    lab.fill(batch, **{"assay": "99.5", "impurity_total": "0.20"} | values)
    return batch


def certified(batch, reason=""):
    lab.review(batch)
    lab.sign(issuing.issue_certificate, lab.release(batch, reason))
    return batch


def inconclusive_release():
    batch = tested("INCONCLUSIVE", assay="80.0")
    (failure,) = lab.failures(batch)
    lab.conclude(lab.phase_two(failure), "inconclusive")
    lab.free(failure)
    return certified(batch, "ok")


def buried_case():
    case = cases.reported("Metal wire in a tablet", "A patient was injured.")
    category = entry("Equipment failure")
    flow.assess(people.qa2, case, category=category, risk="critical", owner=qa)
    flow.assess(qa, case, category=category, risk="minor", reason="x")
    return cases.close(case, justification="x")


def review_of(reviewed):
    review = product_reviews.start_review(
        qa, product=reviewed, first_day=date(2020, 1, 1), last_day=date(2020, 12, 31)
    )
    return product_reviews.write_review(qa, review, conclusion="All is well.")


def review_that_said_none():
    reviewed, file = plant.product("PAST"), settings.DATA_DIR / "history.csv"
    file.write_text(
        "product,batch,date,disposition,assay\nPAST,H1,2020-03-01,released,99\nPAST,H2,2020-04-01,released,80\n"
    )
    call_command(
        "import_file", "results", file, "--user", "analyst", "--history", "Old LIMS", stdout=io.StringIO()
    )
    file.unlink()
    review = review_of(reviewed)
    product_reviews.approve_review(people.qa2, review, proof=proof(people.qa2))
    return review


def rewritten_checks():
    failure = lab.phase_two(lab.failures(tested("REWRITTEN", assay="90.0"))[0])
    type(failure).objects.filter(pk=failure.pk).update(findings="Nothing was checked.")
    return failure


def released_over_an_excursion():
    """Sound under the new rules too."""
    limits = [{"code": "assay", "lower": "95.0"}, {"code": "hardness", "stage": "in_process", "upper": "150"}]
    batch = plant.batch(plant.product("HARD", limits), "EXCURSION")
    lab.fill(batch, assay="99.0", hardness="160")
    (failure,) = lab.failures(batch)
    lab.conclude(lab.phase_two(failure), "confirmed")
    lab.free(failure)
    return certified(batch, "The finished tablets dissolve well.")


made = {
    "inconclusive release": inconclusive_release(),
    "buried case": buried_case(),
    "cancelled case": cancel_nonconformance(qa, cases.assessed("critical"), reason="x"),
    "unchecked case": cases.closed(),
    "impossible value": certified(tested("IMPOSSIBLE", impurity_total="-0.35")),
    "review that said none": review_that_said_none(),
    "rewritten checks": rewritten_checks(),
    "sound release": certified(tested("SOUND")),
    "justified release": released_over_an_excursion(),
    "sound case": cases.close(cases.assessed("minor"), justification="One chipped tablet."),
    "draft specification": plant.draft("NEXT"),
    "draft review": review_of(product),
    "tested batch": tested("TESTED"),
    "failed batch": tested("FAILED", assay="91.0"),
    "open case": cases.under_way(risk="minor"),
}
made["tested card"], made["failed card"] = (
    made[f"{name} batch"].cards.get() for name in ("tested", "failed")
)
made["open failure"] = lab.check(lab.failures(made["failed batch"])[0], "The wrong flask was used.")
made["open action"] = cases.action(made["open case"])
attach_file(people.analyst, made["open case"], file=ContentFile(bytes(range(256)) * 50, "photo.bin"))

check = {"kind": "choice", "options": ["Yes", "Not needed", "No"], "accepted": ["Yes", "Not needed"]}
kit = plant.product("KIT", [{"code": code, **check} for code in "ab"])
design = create_design(people.analyst, name="Kit", checks=[2], difficulties=[3.5])
for number in ("SCORED", "CORRECTED"):
    card = lab.fill(plant.batch(kit, number), a="Yes", b="Yes")
    score_card(people.analyst, card, design=design)
lab.correct(card.batch, "a", card.results.earliest("pk"), "Not needed")

press = Press(people, "OLD-PRESS", silent_minutes=None)
press.run(400)
for plugin in ("hotelling_t2", "mewma"):
    press.watch(plugin, name=plugin)
for plugin in ("i_mr", "ewma", "cusum", "xbar_r", "xbar_s"):
    press.watch(plugin, name=plugin, variables=[press.variable("force")])
press.run(10, speed=12)
press.run(60)
made["open alarm"] = Alarm.objects.filter(stream=press.stream).earliest("pk")
made["candidate"] = fit_now(people.analyst, press.monitor(name="Next"), plugin="hotelling_t2")

pages = {
    f"{model._meta.label} {getattr(record, 'status', '')}": record.get_absolute_url()
    for model in admin.site._registry
    for record in (model.visible_to(qa).order_by("-pk")[:300] if qa.has_role(*model.readers) else [])
}
addresses = {name: record.get_absolute_url() for name, record in made.items()}
(settings.DATA_DIR / "addresses.json").write_text(json.dumps({"made": addresses, "pages": pages}))
