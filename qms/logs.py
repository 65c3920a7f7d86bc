"""Logs as one JSON object a line."""

import json
import logging
import re
from datetime import UTC, datetime

# Libraries quote URLs and paths in their messages, and those can hold a secret.
SECRETS = re.compile(
    r"""
      (?P<url>://[^\s:/@]*:)[^\s/]+(?=@)
    | (?P<named>\b(?:password|token|secret|code)=)[^\s&'"]+
    | (?P<link>/)[0-9a-f]{32,}  # The key in the link that creates the first accounts.
    | (?P<header>\bBearer\ )[^\s'"]+
    """,
    re.VERBOSE | re.IGNORECASE,
)


def without_secrets(text: str) -> str:
    return SECRETS.sub(r"\g<url>\g<named>\g<link>\g<header>***", text)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": without_secrets(record.getMessage()),
        }
        if record.exc_info:
            line["exception"] = without_secrets(self.formatException(record.exc_info))
        return json.dumps(line | getattr(record, "fields", {}))
