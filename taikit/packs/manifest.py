"""A pack's manifest, and the parts that it lists. Wherever `{setting: NAME}` stands, that setting's value is put."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from taikit.core.documents import parse_document
from taikit.core.errors import Invalid
from taikit.core.fields import Name, Slug
from taikit.core.text import require_text

NAMES = ("pack.yaml", "pack.yml", "pack.json")
MAX_PARTS = 200

Kind = Literal["source", "role", "resource", "automation", "app"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""Each may rely on those before it."""

Spec = dict[str, Any]
Listed = list[str | Spec]
"""Each is written out, or is the path of a file in the pack."""

# These alone are stored encrypted.
_SECRET_FIELDS = {"source": "apiKey", "automation": "webhookSecret"}


class Setting(Struct, forbid_unknown_fields=True):
    description: str = ""
    default: str | int | float | bool | msgspec.UnsetType = msgspec.UNSET
    secret: bool = False


class Manifest(Struct, forbid_unknown_fields=True):
    name: Slug
    version: Name | int
    description: Annotated[str, Meta(max_length=2000)] = ""
    settings: Annotated[dict[str, Setting], Meta(max_length=50)] = {}
    sources: Listed = []
    roles: Listed = []
    resources: Listed = []
    automations: Listed = []
    apps: Listed = []


class Part(Struct):
    kind: Kind
    name: str
    spec: Spec
    takes_secret: bool = False

    @property
    def key(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def settings(self) -> set[str]:
        return set(_settings_in(self.spec))

    def filled(self, values: Mapping[str, Any]) -> "Part":
        """A setting with no value stays as it is written, but a secret is left out."""
        spec, secret = _filled(self.spec, values), _SECRET_FIELDS.get(self.kind, "")
        kept = {field: value for field, value in spec.items() if field != secret or not _setting_of(value)}
        return Part(self.kind, self.name, kept, secret in spec)


class Pack(Struct):
    manifest: Manifest
    parts: list[Part]
    sha256: str
    origin: str


def read(files: Mapping[str, bytes], sha256: str, origin: str) -> Pack:
    name = next((name for name in files if name.lower() in NAMES), None)
    if name is None:
        raise Invalid.field("pack", f"must hold a {NAMES[0]} at its top")
    given = _document(files, name)
    if isinstance(given, dict):
        if isinstance(given.get("version"), float):
            raise Invalid.field("pack", f"{name}: put the version in quotes, or 1.10 would be read as 1.1")
        given = {field: value for field, value in given.items() if value is not None}
    try:
        manifest = msgspec.convert(given, Manifest)
    except msgspec.ValidationError as error:
        raise Invalid.field("pack", f"{name}: {error}") from None
    listed = [(kind, each) for kind in KINDS for each in getattr(manifest, f"{kind}s")]
    if not 1 <= len(listed) <= MAX_PARTS:
        raise Invalid.field("pack", f"must have from 1 to {MAX_PARTS} parts")
    parts: dict[str, Part] = {}
    for part in (_part(files, kind, each) for kind, each in listed):
        if parts.setdefault(part.key, part) is not part:
            raise Invalid.field("pack", f"lists the {part.key} twice")
        _check_settings(part, manifest)
    return Pack(manifest, list(parts.values()), sha256, origin)


def _part(files: Mapping[str, bytes], kind: Kind, listed: str | Spec) -> Part:
    spec, field = (
        _document(files, listed) if isinstance(listed, str) else listed,
        "id" if kind == "resource" else "name",
    )
    if not isinstance(spec, dict) or not isinstance(name := spec.get(field), str):
        raise Invalid.field("pack", f"each {kind} must be an object whose {field} is text")
    if kind == "source" and sum(each in spec for each in ("command", "openapi", "mcp")) != 1:
        raise Invalid.field("pack", f"the source {name} must have one of command, openapi and mcp")
    if kind == "source" and isinstance(spec.get("openapi"), str):
        spec = spec | {"openapi": _document(files, spec["openapi"])}
    if kind == "resource" and isinstance(spec.get("file"), str):
        spec = dict(spec)
        spec["text"] = _text(files, spec.pop("file")).replace("\r\n", "\n")
    return Part(kind, name, spec)


def _check_settings(part: Part, manifest: Manifest) -> None:
    if unknown := part.settings - manifest.settings.keys():
        raise Invalid.field("pack", f"the {part.key} uses the setting {min(unknown)}, which is not declared")
    in_the_open = {field: value for field, value in part.spec.items() if field != _SECRET_FIELDS.get(part.kind)}
    if secret := next((name for name in _settings_in(in_the_open) if manifest.settings[name].secret), None):
        raise Invalid.field("pack", f"the secret {secret} can stand only for {' or '.join(_SECRET_FIELDS.values())}")


def _document(files: Mapping[str, bytes], path: str) -> Any:
    return parse_document(_text(files, path), path)


def _text(files: Mapping[str, bytes], path: str) -> str:
    if (content := files.get(posixpath.normpath(path))) is None:
        raise Invalid.field("pack", f"names {path[:200]}, which is no file in it")
    return require_text(content, path)


def _setting_of(value: Any) -> str | None:
    is_one = isinstance(value, dict) and value.keys() == {"setting"} and isinstance(value["setting"], str)
    return value["setting"] if is_one else None


def _settings_in(value: Any) -> Iterator[str]:
    if name := _setting_of(value):
        yield name
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _settings_in(item)


def _filled(value: Any, values: Mapping[str, Any]) -> Any:
    if name := _setting_of(value):
        return values.get(name, value)
    if isinstance(value, list):
        return [_filled(item, values) for item in value]
    if isinstance(value, dict):
        return {key: _filled(item, values) for key, item in value.items()}
    return value
