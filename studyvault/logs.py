"""Log formatting. Log lines contain IDs and code locations, never data values."""

import json
import logging
import traceback
from datetime import UTC, datetime


class JsonFormatter(logging.Formatter):
    """One JSON object a line. An exception's message may quote a cell, so only its type and stack are kept."""

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": _format_message(record),
        }
        if hasattr(record, "milliseconds"):
            line["milliseconds"] = record.milliseconds
        if record.exc_info and record.exc_info[0]:
            line["error"] = record.exc_info[0].__name__
            frames = traceback.extract_tb(record.exc_info[2], limit=-12)
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(line)


def _format_message(record: logging.LogRecord) -> str:
    if request := getattr(record, "request", None):
        # The route, not the path: a path can hold an invitation's token.
        route = getattr(getattr(request, "resolver_match", None), "route", "an unknown route")
        return f"{getattr(record, 'status_code', '')} {request.method} {route}"
    # Other libraries put exceptions and arguments into their messages.
    return record.getMessage() if record.name.startswith("studyvault") else str(record.msg)
