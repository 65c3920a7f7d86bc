"""Comments and attachments."""

from typing import Any

from django.core.files import File
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from frame.records.acting import require, save, service
from frame.records.models import Attachment, Comment, Record, StoredFile, User
from frame.records.refusals import Refused

MAX_ATTACHMENT_MB = 50


@service()
def add_comment(user: User, record: Record, *, text: str) -> Comment:
    return save(Comment(), record=record, user=user, text=text)


@service()
def attach_file(user: User, record: Record, *, file: "File[Any]") -> Attachment:
    if file.size > MAX_ATTACHMENT_MB << 20:
        raise Refused(_("An attachment may have at most %(limit)d MB.") % {"limit": MAX_ATTACHMENT_MB})
    return save(Attachment(), record=record, user=user, name=file.name, file=StoredFile.store(file))


def attachment_for(user: User, pk: int) -> Attachment:
    """Return an attachment to someone who may read its record."""
    attachment = get_object_or_404(Attachment, pk=pk)
    require(user, *attachment.record_model.readers)
    if not attachment.record_model.visible_to(user).filter(pk=attachment.record_id).exists():
        raise Http404
    return attachment
