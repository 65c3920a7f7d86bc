import json
import logging
import sys

import pytest

from qms.logs import JsonFormatter


def logged(message, exc_info=None):
    return JsonFormatter().format(logging.LogRecord("qms", logging.ERROR, "", 0, message, (), exc_info))


@pytest.mark.parametrize(
    "text",
    [
        "Cannot connect to redis://:hunter2@broker:6379/0",
        "postgresql://qms_app:hun@ter2@db/qms",
        "host=db password=hunter2 user=qms",
        "Authorization: Bearer hunter2",
        "/callback/?state=1&code=hunter2",
        "Forbidden: /set-up/" + "0a" * 32 + "/",
    ],
)
def test_secrets_are_masked_in_messages_and_tracebacks(text):
    try:
        raise OSError(text)
    except OSError:
        line = logged(text, sys.exc_info())
    assert "ter2" not in line and "0a0a" not in line
    assert "***" in json.loads(line)["message"]


def test_text_with_a_line_break_stays_one_entry():
    line = logged('title\n{"level": "INFO"}')
    assert "\n" not in line
    assert json.loads(line)["message"] == 'title\n{"level": "INFO"}'
