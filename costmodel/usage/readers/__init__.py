"""The registry of log formats. docs/architecture.md shows how to add one."""

from costmodel.usage.readers.base import Reader
from costmodel.usage.readers.bedrock import InvocationLog
from costmodel.usage.readers.claude_code import Transcript
from costmodel.usage.readers.codex import Rollout
from costmodel.usage.readers.events import StreamEvents
from costmodel.usage.readers.flat import FlatRecords, MappedRecords
from costmodel.usage.readers.reports import Pages, UsageReport
from costmodel.usage.readers.responses import NestedResponses, Responses
from costmodel.usage.readers.telemetry import Spans

READERS: list[type[Reader]] = [
    Transcript,
    Rollout,
    InvocationLog,
    UsageReport,
    Spans,
    MappedRecords,
    StreamEvents,
    Responses,
    Pages,
    FlatRecords,
    NestedResponses,
]
"""The more particular a format, the earlier it stands."""
