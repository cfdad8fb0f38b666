"""What automations add to the contract bundle."""

from taikit.automations.definition import MAX_ITEMS, MAX_STEPS
from taikit.core.vector import accepted, refused

CONSTANTS = {"MAX_STEPS": MAX_STEPS, "MAX_FOR_EACH_ITEMS": MAX_ITEMS}

_TASK = {"steps": [{"id": "a", "tool": "brief"}]}

VECTORS = [
    accepted("an event is any JSON value", "emit", {"topic": "a", "event": [None]}),
    refused("a topic of two segments", "emit", {"topic": "a/b"}, "topic", "pattern"),
    refused(
        "a schedule that never fires",
        "automations.add",
        {"name": "a", "when": {"cron": "0 0 30 2 *"}, "task": _TASK},
        "when.cron",
        "format",
    ),
    refused(
        "a task with no step",
        "automations.add",
        {"name": "a", "when": {"every": "1h"}, "task": {"steps": []}},
        "task",
        "oneOf",
    ),
]
