from django.utils.translation import gettext as _

from apps.capa.models import Action
from apps.products.models import Batch
from frame.pages.panels import Panel, panel, records_table
from frame.records.models import User
from frame.site.kept_rows import Kept


@panel(Batch, 9)
def actions_of_batch(batch: Batch, user: User) -> Panel | None:
    actions = Kept(batch.pk, lambda pk: Action.objects.filter(nonconformances__affected__batch=pk).distinct())
    return records_table(
        _("Actions from its nonconformances"), actions, ["self", "type", "status", "owner", "due_on"]
    )
