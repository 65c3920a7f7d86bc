"""An action's check, and the evidence behind a verdict."""

from django.utils.translation import gettext as _

from apps.capa.evidence import gather
from apps.capa.models import Action, EffectivenessCheck, Nonconformance
from frame.pages.panels import Panel, panel, records_table, table
from frame.records.display import Link
from frame.records.models import User


@panel(Action, 10)
def check_of_action(action: Action, user: User) -> Panel | None:
    checks = EffectivenessCheck.objects.filter(action=action)
    fields = ["self", "status", "criterion", "days", "ends_on"]
    return records_table(_("Effectiveness check"), checks, fields, empty=_("None is planned."))


@panel(EffectivenessCheck, 10)
def evidence(check: EffectivenessCheck, user: User) -> Panel | None:
    found = check.evidence or (gather(check) if check.is_watching else None)
    if not found:
        return None
    rows = [
        [figure["of"], figure["figure"], figure["before"], figure["after"]] for figure in found["figures"]
    ]
    visible = Nonconformance.visible_to(user).in_bulk(found["recurrences"], field_name="number")
    for heading, cases in check.recurrences_in(found):
        rows += [
            [heading, Link(f"{number} {title or case.title}", case.get_absolute_url()), None, None]
            for number, title in cases
            if (case := visible.get(number))
        ]
    return table(
        _("Evidence") if check.evidence else _("Evidence so far"),
        [_("Of"), _("Figure"), _("Before"), _("After")],
        rows,
        help=_("Before the action: %(before)s. After it: %(after)s.") % found,
    )
