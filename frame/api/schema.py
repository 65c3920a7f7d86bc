"""What the OpenAPI schema says of every call: its errors, and that a POST can be repeated safely."""

from typing import Any

from frame.api.idempotency import HEADER, MAX_KEY_LENGTH

ERRORS = {
    "type": "object",
    "required": ["type", "errors"],
    "properties": {
        "type": {"type": "string", "enum": ["validation_error", "client_error", "server_error"]},
        "errors": {
            "type": "array",
            "items": {
                "type": "object",
                "required": ["code", "detail", "attr"],
                "properties": {
                    "code": {"type": "string"},
                    "detail": {"type": "string"},
                    "attr": {"type": "string", "nullable": True, "description": "Such as `results.3.value`."},
                },
            },
        },
    },
}
REFUSAL = {
    "description": "400 bad input, 401 no valid token, 403 wrong role or scope, 404 no such record, "
    "409 conflict with what is stored, 413 too large, 429 too fast. Nothing was stored.",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Errors"}}},
}
OUTAGE = REFUSAL | {"description": "The database is busy or out of reach. Send the same call again."}
KEY = {
    "name": HEADER,
    "in": "header",
    "description": "The same key again returns the first answer and changes nothing.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_KEY_LENGTH},
}


def add_common_parts(result: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
    result["components"]["schemas"]["Errors"] = ERRORS
    for operations in result["paths"].values():
        for method, operation in operations.items():
            operation["responses"]["4XX"] = REFUSAL
            operation["responses"]["503"] = OUTAGE
            if method == "post":
                operation.setdefault("parameters", []).append(KEY)
    return result
