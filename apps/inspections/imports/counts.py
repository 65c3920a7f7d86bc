"""What an import counts."""

from django.utils.translation import gettext_lazy as _

from frame.imports.kinds import Count, GraveCount

RESULTS_STORED = Count("results.already_stored", _("results already stored"))
RESULTS_ADDED = Count("results.added", _("results added"))
RESULTS_FAILING = GraveCount("results.failing", _("results added that fail"))
BLANKS = Count("results.blanks", _("blanks"))
