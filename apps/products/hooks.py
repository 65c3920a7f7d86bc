from django.utils.translation import gettext_lazy as _

from apps.products.conditions import OWN_CONDITIONS, refuse_to_lift_conditions
from apps.products.documents.declared import DOCUMENTS
from apps.products.exceptions import EXCEPTIONS
from apps.products.home import FIRST_STEPS
from apps.products.imports.kind import SPECIFICATION_FILES
from apps.products.models import Batch, Characteristic, Product
from apps.products.summaries import ImportedFigures
from apps.products.workflows.batches import BATCHES
from apps.products.workflows.specifications import SPECIFICATIONS
from frame.imports.leaving import Shared
from frame.metrics.scope import Dimension
from frame.registry import register
from frame.site.current import BeforeSwitchingOff

register(*SPECIFICATIONS, *BATCHES, *OWN_CONDITIONS, *DOCUMENTS, SPECIFICATION_FILES, ImportedFigures())
register(Shared(Product), Shared(Characteristic), Shared(Batch))
register(*FIRST_STEPS)
register(BeforeSwitchingOff(refuse_to_lift_conditions))
register(Dimension("product", _("Product"), lambda: Product.objects.exclude(kind="programme")))
register(*EXCEPTIONS)
