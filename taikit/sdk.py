"""All that a plugin imports. These names last as long as the plugin interface does: see docs/plugins.md."""

from taikit.context import Context
from taikit.core.errors import (
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    TaikitError,
    Unauthorized,
    Unimplemented,
    Upstream,
)
from taikit.core.fields import About, Argument, Name, NoInput, Option, Record, Request, Secret, Shaped, Slug, Timestamp
from taikit.core.job import job
from taikit.core.operation import Content, operation
from taikit.core.outbound import Limits, NoReply, Outbound
from taikit.core.page import Page, PageRequest, page_meta, page_of
from taikit.doctor.finding import Result, ok, problem
from taikit.inbox.notifications import Notification
from taikit.jobs.queue import enqueue
from taikit.plugins.points import Attempt, channel, doctor_check, sign_in_provider

__all__ = [
    "About", "Argument", "Attempt", "Conflict", "Content", "Context", "Forbidden", "Invalid", "Limits", "Name",
    "NoInput", "NoReply", "NotFound", "Notification", "Option", "Outbound", "Page", "PageRequest", "Record", "Request",
    "Result", "Secret", "Shaped", "Slug", "TaikitError", "Timestamp", "Unauthorized", "Unimplemented", "Upstream",
    "channel", "doctor_check", "enqueue", "job", "ok", "operation", "page_meta", "page_of", "problem",
    "sign_in_provider",
]  # fmt: skip
