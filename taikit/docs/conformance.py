"""What the docs index adds to the contract bundle."""

from taikit.core.vector import accepted, refused
from taikit.docs.passage import CHUNK_LINES, MASK
from taikit.docs.reading import MAX_STORED_BYTES
from taikit.docs.walk import SKIPPED_FOLDERS

CONSTANTS = {
    "CHUNK_LINES": CHUNK_LINES,
    "MASK": MASK,
    "MAX_STORED_BYTES": MAX_STORED_BYTES,
    "SKIPPED_FOLDERS": sorted(SKIPPED_FOLDERS),
}

_UPLOAD = "docs.upload"
_ROOT = {"machine": "nas", "path": "/etc"}

VECTORS = [
    accepted("an uploaded file needs only a path and text", _UPLOAD, _ROOT | {"files": [{"path": "a/b", "text": "x"}]}),
    refused("a path that climbs", _UPLOAD, _ROOT | {"files": [{"path": "a/../../b"}]}, "files.0.path", "pattern"),
    refused("an absolute path", _UPLOAD, _ROOT | {"files": [{"path": "/b"}]}, "files.0.path", "pattern"),
    refused("a source named as a route", _UPLOAD, _ROOT | {"source": "roots"}, "source", "pattern"),
    refused("a source with a slash", _UPLOAD, _ROOT | {"source": "a/b"}, "source", "pattern"),
]
