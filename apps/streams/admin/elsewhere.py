"""Process data and alarms on the pages of other apps' records."""

from django.utils.translation import gettext as _

from apps.capa.models import Nonconformance
from apps.products.models import Batch, Characteristic, Product
from apps.streams.admin.alarms import alarms_table
from apps.streams.admin.charts import batch_url, chart_panel
from apps.streams.admin.monitors import monitors_table
from apps.streams.models import Alarm, Monitor, Watch
from apps.streams.names import FROM_AN_ALARM
from apps.streams.summaries import FIGURES, numbers_of, of_span
from frame.pages.panels import MAX_ROWS, Panel, panel, records_table, table
from frame.records.display import Link
from frame.records.models import User
from frame.site.kept_rows import Kept

MAX_SUMMED_READINGS = 2_000_000
SUMMED_VARIABLES = 30


@panel(Batch, 40)
def batch_alarms(batch: Batch, user: User) -> Panel | None:
    return alarms_table(batch, most=MAX_ROWS)


@panel(Batch, 41)
def process_data(batch: Batch, user: User) -> Panel | None:
    tables = []
    for span in Kept(
        batch.pk, lambda pk: Batch(pk=pk).spans.select_related("stream__running_variable").order_by("stream")
    ):
        variables = list(numbers_of([span.stream])[:SUMMED_VARIABLES])
        is_small = (span.last_number - span.first_number) * len(variables) <= MAX_SUMMED_READINGS
        rows = [
            [variable.label, *map(figures.get, FIGURES), variable.lower, variable.upper]
            for variable, figures in (of_span(span, variables) if is_small else {}).items()
        ]
        columns = [
            _("Variable"),
            *(label.capitalize() for label in FIGURES.values()),
            _("Lower limit"),
            _("Upper limit"),
        ]
        figures = table(span.stream.code, columns, rows)
        tables.append((span, Link(_("Open the chart"), batch_url(span)), figures))
    return Panel(_("Process data"), "streams/batch_panel.html", {"spans": tables}) if tables else None


@panel(Characteristic, 10)
def results_chart(test: Characteristic, user: User) -> Panel | None:
    if test.kind == Characteristic.Kind.CHOICE:
        return None
    return chart_panel(test, watches=Watch.objects.filter(is_active=True, monitor__characteristic=test))


@panel(Characteristic, 20)
def lab_monitors(test: Characteristic, user: User) -> Panel | None:
    return monitors_table(test.monitors.all()) if user.has_role(*Monitor.readers) else None


@panel(Product, 60)
def product_streams(product: Product, user: User) -> Panel | None:
    return records_table(_("Streams"), product.streams.all(), ["self", "equipment", "last_at"])


@panel(Nonconformance, 5)
def case_alarms(case: Nonconformance, user: User) -> Panel | None:
    is_shown = case.origin == FROM_AN_ALARM.key and user.has_role(*Alarm.readers)
    return alarms_table(case) if is_shown else None
