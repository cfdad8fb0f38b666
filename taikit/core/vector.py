"""Conformance vectors: cases that ship in the contract bundle, for any implementation or client to run."""

from typing import Any

from taikit.core.fields import Record


class Vector(Record, kw_only=True, omit_defaults=True):
    name: str
    operation: str
    input: Any
    valid: bool
    fields: list[dict[str, str]] = []
    """What the refusal lists, if it is not valid."""
    given: dict[str, str] = {}
    """Files that are indexed first, by path."""
    expect: dict[str, Any] = {}
    """By jq expression over the envelope, its one output."""


def accepted(name: str, operation: str, data: Any) -> Vector:
    return Vector(name=name, operation=operation, input=data, valid=True)


def refused(name: str, operation: str, data: Any, path: str, keyword: str) -> Vector:
    return Vector(name=name, operation=operation, input=data, valid=False, fields=[{"path": path, "type": keyword}])
