"""What the inbox adds to the contract bundle."""

from taikit.core.vector import accepted, refused
from taikit.inbox.media import MEDIA_ID_PATTERN, MEDIA_ROUTE_PREFIX
from taikit.inbox.questions import PERSON_KIND

CONSTANTS = {"PERSON_KIND": PERSON_KIND, "MEDIA_ROUTE_PREFIX": MEDIA_ROUTE_PREFIX, "MEDIA_ID_PATTERN": MEDIA_ID_PATTERN}

VECTORS = [
    accepted("a message may be a template", "notify", {"message": {"content": "{{ a }}", "kwargs": {"a": 1}}}),
    refused("a question of an unknown format", "ask", {"question": "x", "format": "essay"}, "format", "enum"),
]
