from django import template
from django.utils.translation import gettext as _

from apps.products.models import Characteristic
from apps.streams.admin.changes import sizes_table
from apps.streams.admin.charts import chart_panel
from apps.streams.forms import NewNormalForm
from apps.streams.models import Alarm, Monitor, Stream
from apps.streams.services.normals import proposed_normal
from frame.pages.panels import Panel

register = template.Library()


@register.simple_tag
def period_picker(source: Stream | Monitor | Characteristic) -> Panel:
    return chart_panel(source)


@register.simple_tag
def new_normal(alarm: Alarm, form: NewNormalForm) -> Panel | None:
    return sizes_table(_("What becomes normal"), alarm, proposed_normal(alarm, form.shown_until).sizes)
