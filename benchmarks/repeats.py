"""How often a proposed repeat is of the same kind of defect, in the US FDA's drug recalls.

Each recall is reported in its order, with its firm as the equipment. Nobody has marked their true repeats, so a
proposal counts as right if the earlier recall has the same category of defect, which the product is not shown.
"""

from datetime import UTC, datetime

from benchmarks.processor import cpu_seconds
from benchmarks.tables import print_heading, print_row
from harness.advisor_cases import read_recalls
from harness.reference_data import FOLDER, skip_without_them
from harness.running_system import RunningSystem


def measure() -> None:
    """Runs inside the system, with Django set up."""
    from apps.capa.models import Comparison, Nonconformance
    from apps.capa.services.repeats import WITHIN, compare_new_cases
    from apps.capa.services.reporting import report_nonconformance
    from harness.fixtures.people import People

    reporter, categories = People().reporter, {}
    cases: list[Nonconformance] = []
    for recall in read_recalls(FOLDER, "drug-train") + read_recalls(FOLDER, "drug-test"):
        text, at = recall["description"], datetime.fromisoformat(recall["date"]).replace(tzinfo=UTC)
        cases.append(
            report_nonconformance(
                reporter, title=text[:80], description=text, equipment=recall["firm"], at=at
            )
        )
        categories[cases[-1].pk] = recall["defect_category"]
    seconds = 0.0
    while Comparison.objects.count() < len(cases):
        seconds += cpu_seconds(compare_new_cases)
    earlier = {
        case.pk: [
            other.pk
            for other in cases[:place]
            if other.equipment == case.equipment and case.reported_at - other.reported_at <= WITHIN
        ]
        for place, case in enumerate(cases)
    }
    repeats = sum(categories[case] in map(categories.get, others) for case, others in earlier.items())
    title = f"{len(cases):,} recalls, of which {repeats} follow one of their firm and category within a year"
    print_heading(title, "What is proposed", "Proposals", "Of the same category", "Of those repeats, found")
    for name, proposed in {
        "The product's choice": dict(Comparison.proposals().values_list("case_id", "earlier_id")),
        "The firm's latest recall": {case: others[-1] for case, others in earlier.items() if others},
    }.items():
        right = sum(categories[case] == categories[other] for case, other in proposed.items())
        print_row(name, len(proposed), f"{right / len(proposed):.0%}", f"{right / repeats:.0%}")
    print(f"\nComparing a case takes {1000 * seconds / len(cases):.1f} ms of the worker's CPU.")


def main() -> None:
    skip_without_them()
    with RunningSystem() as system:
        system.stop()
        print(system.python("from benchmarks.repeats import measure; measure()"))


if __name__ == "__main__":
    main()
