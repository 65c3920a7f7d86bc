"""What an import counts."""

from django.utils.translation import gettext_lazy as _

from frame.imports.kinds import Count, GraveCount

RESULTS_STORED = Count("results.already_stored", _("results already stored"))
RESULTS_ADDED = Count("results.added", _("results added"))
RESULTS_FAILING = GraveCount("results.failing", _("results added that fail"))
RESULTS_OF_REJECTED = Count("results.of_rejected_batches", _("results added to a batch that is rejected"))
BLANKS = Count("results.blanks", _("blanks"))
