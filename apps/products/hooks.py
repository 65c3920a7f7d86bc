from collections.abc import Iterator
from typing import Any

from apps.products import process_data
from apps.products.documents.declared import DOCUMENTS
from apps.products.imports.kind import SPECIFICATION_FILES
from apps.products.models import Batch, Characteristic, Product
from apps.products.services.release import review
from apps.products.summaries import ImportedFigures
from frame.imports.leaving import Shared
from frame.registry import register
from frame.workflow.steps import Shows, records_naming


def _on_a_batch(pk: int) -> Iterator[Any]:
    yield from records_naming(Batch, pk)
    yield Batch.objects.filter(went_into=pk)
    for batch in Batch.objects.filter(pk=pk).select_related("product"):
        yield batch.product_name
        yield [str(blocker) for _title, blockers in review(batch) for blocker in blockers]


register(Shows(Batch, _on_a_batch))
register(*DOCUMENTS)
register(SPECIFICATION_FILES)
process_data.sources.append(ImportedFigures())
register(Shared(Product), Shared(Characteristic), Shared(Batch))
