"""Reading what is stored. The rules use only this and plain queries, never the product's own conditions."""

import json
from functools import cache

from django.apps import apps
from django.db.models import Q


@cache
def model(name):
    """Find `Batch`, or `capa.AffectedBatch` where two apps share a name, wherever its code has moved."""
    (found,) = (each for each in apps.get_models() if name in (each.__name__, each._meta.label))
    return found


def rows(name, /, **where):
    return model(name)._default_manager.filter(**where).order_by("pk")


def attached(name, record):
    return rows(name, record_table=record._meta.db_table, record_id=record.pk)


def signatures(record):
    """Return a record's signatures, oldest first, each with the `content` that it covers."""
    found = list(attached("Signature", record).select_related("user"))
    for signature in found:
        signature.content = json.loads(signature.snapshot)["content"]
    return found


def trail(record):
    """Return the audit entries of a record and of its parts, oldest first."""
    table = record._meta.db_table
    return rows("AuditEntry").filter(
        Q(table_name=table, row_id=record.pk) | Q(owner_table=table, owner_id=record.pk)
    )


def changes(record, *columns):
    """Return the entries that set any of these columns of the record itself."""
    return list(trail(record).filter(table_name=record._meta.db_table, new__has_any_keys=columns))
