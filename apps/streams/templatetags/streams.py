from django import template

from apps.products.models import Characteristic
from apps.streams.admin.charts import chart_panel
from apps.streams.models import Monitor, Stream
from frame.pages.panels import Panel

register = template.Library()


@register.simple_tag
def period_picker(source: Stream | Monitor | Characteristic) -> Panel:
    return chart_panel(source)
