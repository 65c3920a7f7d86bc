"""Offering imported process summaries to the models, beside those that streams work out."""

from collections import defaultdict
from collections.abc import Collection

from apps.products.models import ProcessSummary, Product
from apps.products.process_data import Figures, Source

PREFIX = "summary:"


class ImportedFigures(Source):
    def offered(self, product: Product) -> dict[str, str]:
        numbers = ProcessSummary.objects.filter(batch__product=product, number__isnull=False)
        return {
            PREFIX + name: name for name in numbers.order_by("name").values_list("name", flat=True).distinct()
        }

    def figures(self, batch_ids: Collection[int], keys: Collection[str]) -> Figures:
        names = [key.removeprefix(PREFIX) for key in keys if key.startswith(PREFIX)]
        found: Figures = defaultdict(dict)
        rows = ProcessSummary.objects.filter(batch__in=batch_ids, name__in=names)
        for batch_id, name, number in rows.values_list("batch", "name", "number"):
            if number is not None:
                found[batch_id][PREFIX + name] = number
        return found
