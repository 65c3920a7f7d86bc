"""Making a draft specification's tests from the columns of a wide file."""

from collections import defaultdict
from collections.abc import Iterable

from django.utils.translation import gettext as _

from apps.inspections.imports.batches import products_named
from apps.inspections.imports.columns import LOT, LOT_TEST, TEST, Target, Tests, stated_unit, targets_in
from apps.inspections.imports.spool import RowsByBatch
from apps.inspections.judging.values import read_number
from apps.products.imports.catalogue import add_product, add_test
from apps.products.imports.counts import DRAFTS_ADDED, LIMITS_ADDED
from apps.products.models import Characteristic, Product, Specification, Stage
from apps.products.services import specifications
from frame.imports.kinds import Job
from frame.imports.reading.headers import split_header, units_in
from frame.notation.quantities import split_quantity
from frame.records.refusals import Refused

MOST_ANSWERS = 20
Seen = dict[Target, set[str]]
"""A product's columns that hold anything, each with the words in it. The empty word stands for any number."""


def propose_tests(job: Job, chunks: Iterable[RowsByBatch]) -> None:
    """Add the unknown products, materials and tests. Each new test goes into a draft, without limits."""
    columns = targets_in(job, TEST, LOT_TEST)
    materials = {target.material for target in targets_in(job, LOT, LOT_TEST).values()}
    seen: dict[str, Seen] = {code: defaultdict(set) for code in sorted(materials)}
    spelt: dict[str, str] = {}
    for row in (row for batches in chunks for rows in batches.values() for row in rows):
        code = spelt.setdefault(row.values["product"].upper(), row.values["product"]).upper()
        own = seen.setdefault(code, defaultdict(set))
        for index, target in columns.items():
            if (value := row.further[index]) is not None:
                words = (seen[target.material] if target.material else own)[target]
                if len(words) <= MOST_ANSWERS:
                    words.add("" if _is_number(value) else value)
    products = products_named(set(seen))
    for code, targets in seen.items():
        with job.refusing(None, "product"):
            if code not in products:
                kind, name = (
                    Product.Kind.PRODUCT if code in spelt else Product.Kind.MATERIAL,
                    spelt.get(code, code),
                )
                products[code] = add_product(job, name, name, kind)
            _propose(
                job, products[code], {each: targets[each] for each in columns.values() if each in targets}
            )


def _is_number(text: str) -> bool:
    try:
        return bool(split_quantity(text) or read_number(text, "%"))
    except Refused:
        return False


def _propose(job: Job, product: Product, seen: Seen) -> None:
    tests = Tests(job)
    usual = Stage.INCOMING if product.kind == Product.Kind.MATERIAL else Stage.RELEASE
    new: dict[str, list[Target]] = defaultdict(list)
    for target in seen:
        if tests.find(product.code.upper(), target)[0] is None:
            name = split_header(target.name)[0] if _unit_in(target.name) else target.name
            new[tests.numbered(name)[0] if _is_replicate(tests, name) else name].append(target)
    if not new:
        return
    draft = product.specifications.filter(status=Specification.Status.DRAFT).first()
    if draft is None:
        change = _("Tests proposed by %(number)s. Give them their limits.") % {"number": job.number}
        draft = specifications.draft_specification(job.user, product, change=change)
        job.count(DRAFTS_ADDED)
    for name, targets in new.items():
        with job.refusing(None, targets[0].column):
            words = set().union(*(seen[target] for target in targets))
            answers = (
                sorted({word.casefold(): word for word in sorted(words)}.values()) if "" not in words else []
            )
            if len(answers) > MOST_ANSWERS:
                raise Refused(_("This column holds free text. Ignore it, or map it to label:NAME."))
            unit = "" if answers else stated_unit(job, targets[0], names=(name,))
            # A choice needs an answer that fails, which a file of good batches does not show.
            options = [*answers, _("Other")] if len(answers) == 1 else answers
            kind = Characteristic.Kind.CHOICE if answers else Characteristic.Kind.NUMERIC
            test = add_test(job, product, name, kind=kind, unit=unit, options=options)
            for stage in dict.fromkeys(target.stage or usual for target in targets):
                replicates = sum((target.stage or usual) == stage for target in targets)
                specifications.add_limit(
                    job.user, draft, characteristic=test, stage=stage, replicates=replicates, accepted=answers
                )
                job.count(LIMITS_ADDED)


def _unit_in(header: str) -> bool:
    return bool(split_header(header)[1] and units_in(header))


def _is_replicate(tests: Tests, name: str) -> bool:
    """With no specification to ask, only `#` shows that `Impurity 2` is a replicate and no test of its own."""
    return "#" in name and bool(tests.numbered(name)[1])
