from typing import Any

from rest_framework.pagination import CursorPagination
from rest_framework.response import Response


class Paging(CursorPagination):
    ordering = "-id"
    page_size = 100
    page_size_query_param = "limit"
    max_page_size = 1000

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        properties = {"results": schema, "next": {"type": "string", "format": "uri", "nullable": True}}
        return {"type": "object", "required": list(properties), "properties": properties}
