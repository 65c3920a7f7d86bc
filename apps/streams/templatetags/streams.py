from django import template

from apps.products.models import Characteristic
from apps.records.ui.panels import Panel
from apps.streams.admin.charts import chart_panel
from apps.streams.models import Monitor, Stream

register = template.Library()


@register.simple_tag
def period_picker(source: Stream | Monitor | Characteristic) -> Panel:
    return chart_panel(source)
