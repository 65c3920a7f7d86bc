"""What an import counts."""

from django.utils.translation import gettext_lazy as _

from frame.imports.kinds import Count

BATCHES_ADDED = Count("batches.added", _("batches added"))
PRODUCTS_ADDED = Count("products.added", _("products added"))
LIMITS_ADDED = Count("limits.added", _("limits added"))
SPECIFICATIONS_ADDED = Count("specifications.added", _("specifications added"))
DRAFTS_ADDED = Count("specifications.drafted", _("drafts awaiting approval"))
TESTS_EXTENDED = Count("characteristics.extended", _("characteristics given more names or answers"))
TESTS_ADDED = Count("characteristics.added", _("characteristics added"))
BATCHES_RELEASED = Count("batches.released", _("batches added as “Released”"))
BATCHES_REJECTED = Count("batches.rejected", _("batches added as “Rejected”"))
SUMMARIES_ADDED = Count("summaries.added", _("process summaries added"))
SUMMARIES_STORED = Count("summaries.already_stored", _("process summaries already stored"))
