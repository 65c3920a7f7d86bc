"""A step's input, kept until a worker takes the step.

The worker signs, writes and stores in one transaction, as the request would have. So nothing is signed without its
document, and the step is refused if the record has changed since the signer saw it.
"""

import pickle
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from django.core import signing
from django.core.files import File

from frame.documents.models import Preparation
from frame.records.models import Listed
from frame.records.refusals import Refused
from frame.site.numbers import reusing, still_drawn
from frame.site.words import site_words


@dataclass(frozen=True)
class Order:
    values: dict[str, Any]
    """The form's checked values. Of a signed step they hold the proof of identity, and never the password."""
    seen: int | None = None
    """The revision of the record on which the person decided."""
    is_from_a_page: bool = False
    numbers: list[str] = field(default_factory=list)
    """The record numbers that the attempt within the request drew."""
    file_names: dict[str, str] = field(default_factory=dict)


def _signer(preparation: Preparation) -> signing.TimestampSigner:
    """The key is outside the database, so whoever can write there cannot make up an order or redirect one."""
    return signing.TimestampSigner(salt=f"order {preparation.user_id} {preparation} {preparation.step_name}")


class _Pickling:
    dumps, loads = staticmethod(pickle.dumps), staticmethod(pickle.loads)


def leave(preparation: Preparation, order: Order) -> None:
    files = {name: value for name, value in order.values.items() if isinstance(value, File)}
    for name, file in files.items():
        preparation.keep(file, name)
    values = {name: value for name, value in order.values.items() if name not in files}
    names = {name: str(file.name) for name, file in files.items()}
    kept = replace(order, values=values, file_names=names, numbers=still_drawn(order.numbers))
    preparation.order = _signer(preparation).sign_object(kept, _Pickling)
    preparation.save()


def carry_out(preparation: Preparation, record: Listed | None, oldest: timedelta) -> None:
    user, step = preparation.user, preparation.step
    order = _signer(preparation).unsign_object(preparation.order, _Pickling, max_age=oldest)
    if step.signs and user.signing_obstacle:
        raise Refused(user.signing_obstacle)
    with ExitStack() as stack, reusing(order.numbers):
        if order.is_from_a_page:
            stack.enter_context(site_words())
        for name, file_name in order.file_names.items():
            file = stack.enter_context(tempfile.TemporaryFile())
            file.writelines(preparation.content(name))
            file.seek(0)
            order.values[name] = File(file, file_name)
        result = step.take(user, record, order.values, order.seen)
    preparation.order = ""
    preparation.pieces.all().delete()
    if isinstance(result, Listed):
        preparation.result_model, preparation.result_id = result._meta.label, result.pk
