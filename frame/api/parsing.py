from typing import Any

from django.utils.translation import gettext as _
from pydantic_core import from_json
from rest_framework.exceptions import ParseError
from rest_framework.parsers import BaseParser


class JsonParser(BaseParser):
    """Refuses NaN, broken Unicode and nesting past 200 levels, and leaves `request.body` readable."""

    media_type = "application/json"

    def parse(self, stream: Any, media_type: str | None = None, parser_context: Any = None) -> Any:
        try:
            return from_json(
                parser_context["request"].body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False
            )
        except ValueError as error:
            raise ParseError(_("The body is not valid JSON: %(error)s.") % {"error": error}) from error
