"""What an import counts."""

from django.utils.translation import gettext_lazy as _

from frame.imports.kinds import Count

STREAMS_ADDED = Count("streams.added", _("streams added"))
VARIABLES_ADDED = Count("variables.added", _("variables added"))
OBSERVATIONS_ADDED = Count("observations.added", _("observations added"))
OBSERVATIONS_STORED = Count("observations.already_stored", _("observations already there"))
OBSERVATIONS_LATE = Count("observations.late", _("observations older than the stream's latest"))
