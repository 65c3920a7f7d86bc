"""Reading a JSON body, within limits that are checked before it is parsed.

Parsed JSON takes up to thirty times the memory of its text, so a limit counts values as well as bytes.
"""

import hashlib
import re
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _
from pydantic_core import from_json
from rest_framework.exceptions import APIException, ParseError
from rest_framework.parsers import BaseParser

from frame.api.idempotency import HEADER

_FLAT_LIST = rb'\[(?:[^\[\]{"]++|"(?:[^"\\]++|\\.)*+")*+\]'
_ROW = re.compile(rb"\s*+" + _FLAT_LIST + rb"\s*+([,\]])")


@dataclass(frozen=True)
class BodyLimit:
    megabytes: int = settings.MAX_FORM_MB
    values: int = 50_000
    """The most that are parsed at once. Each comma, list and object counts as one."""
    table: str = ""
    """A member that holds a list of flat lists. In a body with more `values`, it is given as a `LongTable`."""


class TooLarge(APIException):
    status_code, default_code = 413, "request_entity_too_large"


class JsonParser(BaseParser):
    """Refuses a body past the handler's `limit`, NaN, broken Unicode and nesting past 200 levels."""

    media_type = "application/json"

    def parse(self, stream: Any, media_type: str | None = None, parser_context: Any = None) -> Any:
        request, view = parser_context["request"], parser_context["view"]
        limit = getattr(getattr(view, request.method.lower(), None), "limit", BodyLimit())
        if int(request.META["CONTENT_LENGTH"]) > limit.megabytes << 20:
            raise TooLarge(_("This call takes at most %(limit)d MB of JSON.") % {"limit": limit.megabytes})
        body = stream.read()
        if HEADER in request.headers:  # The body is not kept, so its fingerprint is taken here.
            request.digest = hashlib.sha256(request.get_full_path().encode())
            request.digest.update(body)
        if limit.table and _count_values(body) > limit.values and (data := _with_long_table(body, limit)):
            return data
        return _parsed(body, limit)


def _count_values(text: bytes) -> int:
    return text.count(b",") + text.count(b"[") + text.count(b"{")


def _too_many(limit: BodyLimit) -> TooLarge:
    return TooLarge(_("This call takes at most %(limit)d values. Send fewer.") % {"limit": limit.values})


def _parsed(text: bytes, limit: BodyLimit) -> Any:
    if len(text) > limit.values and _count_values(text) > limit.values:
        raise _too_many(limit)
    try:
        return from_json(text.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        raise ParseError(_("The body is not valid JSON: %(error)s.") % {"error": error}) from error


def _with_long_table(body: bytes, limit: BodyLimit) -> dict[str, Any] | None:
    """Parse all but the table. Return None if the body has none."""
    if not (opening := re.search(rb'[{,]\s*+"%s"\s*+:\s*+\[' % limit.table.encode(), body)):
        return None
    edges = [opening.end()]
    while len(edges) <= limit.values and (row := _ROW.match(body, edges[-1])):
        edges.append(row.end())
        if row[1] == b"]":
            rest = _parsed(body[: edges[0]] + body[edges[-1] - 1 :], limit)
            if isinstance(rest, dict) and rest.get(limit.table) == []:
                return rest | {limit.table: LongTable(body, edges, limit)}
            break
    return None


class LongTable(Sequence[list[Any]]):
    """Rows that wait as text in a temporary file, and are parsed when they are asked for."""

    def __init__(self, body: bytes, edges: list[int], limit: BodyLimit) -> None:
        self.edges, self.limit = edges, limit
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 - It is closed with this object.
        weakref.finalize(self, self.file.close)
        self.file.write(body)

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, chosen: Any) -> Any:
        if not isinstance(chosen, slice):
            chosen = range(len(self))[chosen]
            return self[chosen : chosen + 1][0]
        first, last, _step = chosen.indices(len(self))
        rows, values = [], 0
        self.file.seek(self.edges[first])
        for start, end in pairwise(self.edges[first : last + 1]):
            rows.append(_parsed(self.file.read(end - start)[:-1], self.limit))
            if (values := values + len(rows[-1])) > self.limit.values:
                raise _too_many(self.limit)
        return rows
