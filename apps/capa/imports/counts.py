"""What an import counts."""

from django.utils.translation import gettext_lazy as _

from frame.imports.kinds import Count, GraveCount

OPENED = GraveCount("nonconformances.opened", _("nonconformances opened"))
ENDED = Count("nonconformances.ended", _("closed or cancelled nonconformances"))
STILL_OPEN = Count("nonconformances.open", _("open nonconformances"))
UNOWNED = Count("nonconformances.unowned", _("open ones to reassign, as their owner has no account"))
ACTIONS = Count("actions.added", _("actions"))
ALREADY_THERE = Count("nonconformances.already_stored", _("already there, and left as they are"))
UNKNOWN_PRODUCTS = Count("products.unknown", _("unknown products, kept as text"))
UNKNOWN_BATCHES = Count("batches.unknown", _("unknown batches, kept as text"))
ENTRIES_ADDED = Count("pick_list_entries.added", _("pick list entries added"))
TAKEN_OVER = Count("nonconformances.taken_over", _("changed ones taken over"))
