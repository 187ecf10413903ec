"""One JSON object to a line on standard error. Logs hold job ids, never specs, results or keys."""

import logging
import sys
import traceback

import structlog
from structlog.typing import EventDict

log: structlog.stdlib.BoundLogger = structlog.get_logger("fda")


def configure_logging() -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper("iso"),
        _exception_without_message,
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(structlog.processors.JSONRenderer(), foreign_pre_chain=shared)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("fda").setLevel(logging.INFO)


def _exception_without_message(_: object, __: str, event: EventDict) -> EventDict:
    """An exception's message can quote a user's data; its type and frames cannot."""
    if caught := event.pop("exc_info", None):
        kind, _, trace = caught if isinstance(caught, tuple) else sys.exc_info()
        event["exception"] = getattr(kind, "__name__", None)
        event["frames"] = [
            f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(trace)
        ]
    return event
