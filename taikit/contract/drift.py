"""Saying how a saved contract differs from what the code gives now."""

from typing import Any

import msgspec

from taikit import schemas
from taikit.contract import bundle, openapi
from taikit.core.errors import Invalid

_SECTIONS = {
    ("paths",): "path",
    ("components", "schemas"): "component",
    ("components", "responses"): "component",
    ("components", "securitySchemes"): "component",
    ("$defs",): "component",
    ("operations",): "operation",
    ("entries",): "operation",
    ("constants",): "constant",
    ("vectors",): "vector",
}
_VERSIONS = (("info", "version"), ("version",))
_ABSENT = object()


def drift(saved: Any, name: str) -> list[str]:
    """One line for each part of an OpenAPI document or bundle that differs."""
    if not isinstance(saved, dict) or not ("openapi" in saved or "$defs" in saved):
        raise Invalid(f"{name} is neither an OpenAPI document nor a contract bundle")
    fresh = msgspec.json.decode(msgspec.json.encode(openapi.document() if "openapi" in saved else bundle.document()))
    return differences(saved, fresh, name)


def differences(saved: Any, fresh: Any, name: str) -> list[str]:
    return [f"{name}: {line}" for line in _differences(saved, fresh, ())]


def committed_drift() -> list[str]:
    names = (schemas.OPENAPI, schemas.BUNDLE)
    return [line for name in names for line in drift(msgspec.json.decode(schemas.read(name)), name)]


def _differences(saved: Any, fresh: Any, at: tuple[str, ...]) -> list[str]:
    if saved == fresh:
        return []
    if at in _VERSIONS:
        return [f"version is {'missing' if saved is _ABSENT else saved}, and the package's is {fresh}"]
    opens = at in _SECTIONS or at in ((), ("info",), ("components",))
    if opens and isinstance(fresh, dict) and (isinstance(saved, dict) or saved is _ABSENT):
        saved = {} if saved is _ABSENT else saved
        keys = sorted({*saved, *fresh})
        return [
            line for key in keys for line in _differences(saved.get(key, _ABSENT), fresh.get(key, _ABSENT), (*at, key))
        ]
    what = f"{_SECTIONS[at[:-1]]} {at[-1]}" if at[:-1] in _SECTIONS else ".".join(at)
    return [f"{what} {'is missing' if saved is _ABSENT else 'no longer exists' if fresh is _ABSENT else 'differs'}"]
