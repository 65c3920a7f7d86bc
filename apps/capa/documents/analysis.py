"""The chain of whys and the fishbone in the nonconformance report."""

from collections.abc import Iterator

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from apps.capa.models import Hypothesis, Nonconformance
from frame.printing.blocks import Block, facts, heading, table
from frame.records.display import value_of

DRAWN = 60
"""Characters of a hypothesis in the drawing, which must fit one page. The table has them all."""


def whys_and_hypotheses(case: Nonconformance) -> Iterator[Block | None]:
    if case.whys:
        yield heading(_("Chain of whys"), 2)
        asked = (_("Why? (%(number)d)") % {"number": number} for number in range(1, len(case.whys) + 1))
        yield facts(zip(asked, case.whys, strict=True), columns=1)
    if bones := Hypothesis.by_family(case):
        yield heading(_("Hypotheses"), 2)
        drawn = [
            {
                "name": str(family),
                "causes": [
                    {"text": Truncator(each.statement).chars(DRAWN), "outcome": each.outcome}
                    for each in found
                ],
            }
            for family, found in bones
        ]
        yield {"kind": "fishbone", "text": case.title, "bones": drawn}
        yield table(
            {_("Kind"): 1.8, _("Hypothesis"): 3.5, _("Outcome"): 1.6, _("Evidence"): 5},
            (
                [family, each, value_of(each, "outcome"), each.evidence]
                for family, found in bones
                for each in found
            ),
        )
