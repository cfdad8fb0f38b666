"""Merging taikit's entry into an MCP client's own file, and keeping all else that is there."""

import functools
import json
import operator
import shutil
from pathlib import Path
from typing import Any

from msgspec import Struct

from taikit.core import jsonc
from taikit.core.errors import Invalid
from taikit.core.files import replacing
from taikit.mcp.installing import DATABASE_VARIABLE, KEY_VARIABLE, Client

# How a client reaches a server. An entry keeps all else that it has, such as a timeout.
_WAYS = ("type", "command", "args", "url")
_OF_STDIO = ("env", "env_vars", "cwd")
_OF_HTTP = ("headers", "http_headers", "env_http_headers", "bearer_token_env_var")


class Wanted(Struct):
    name: str
    entry: dict[str, Any]
    keeps_options: bool
    """Those of an `mcp stdio` that is there already, which may narrow its agent."""
    force: bool


def merged(client: Client, text: str, wanted: Wanted) -> str:
    """Raises ValueError for a text that is not the client's configuration."""
    place = [client.section, wanted.name]
    if not client.is_toml:
        text = text if jsonc.has_value(text) else f"{text.rstrip()}\n{{}}\n".lstrip()
        for path, value in _edits(_entry_in(jsonc.parse(text), place), wanted):
            text = jsonc.without(text, place + path) if value is None else jsonc.with_value(text, place + path, value)
        return text
    import tomlkit

    document = tomlkit.parse(text.replace("\r\n", "\n"))
    edits = _edits(_entry_in(document.unwrap(), place), wanted)
    section = document.setdefault(client.section, tomlkit.table(is_super_table=True))
    for path, value in edits:
        *parents, name = [wanted.name, *path]
        table = functools.reduce(operator.getitem, parents, section)
        if value is None:
            del table[name]
        else:
            table[name] = value
    written = tomlkit.dumps(document)
    if tomlkit.parse(written).unwrap() != document.unwrap():
        raise ValueError("its tables are laid out in a way that cannot be added to")
    return written.replace("\n", "\r\n") if "\r\n" in text else written


def write(client: Client, path: str, wanted: Wanted) -> bool:
    """Gives whether the file changed."""
    file = Path(path)
    try:
        data = file.read_bytes() if file.exists() else None
        # It is written back, so its encoding is never guessed at: UTF-8, or what its first bytes show.
        before = data.decode(json.detect_encoding(data)) if data else ""
        after = merged(client, before, wanted)
        if after != before:
            file.resolve().parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                Path(draft).write_bytes(after.encode())
                if data is not None:
                    shutil.copymode(path, draft)
    except UnicodeError:
        raise Invalid(f"{path} was left as it is, since it is not UTF-8: save it as that") from None
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{path} was left as it is, since it cannot be read as configuration: {error}") from None
    except OSError as error:
        raise Invalid(f"cannot change {path}: {error.strerror}") from None
    return after != before


def _entry_in(document: Any, place: list[str]) -> dict[str, Any] | None:
    for name in [*place, None]:
        if not isinstance(document, dict):
            raise ValueError(f"it, {' and '.join(place)} each have to be an object")
        if name is not None and (document := document.get(name, ...)) is ...:
            return None
    return dict(document)


def _edits(kept: dict[str, Any] | None, wanted: Wanted) -> list[tuple[list[str], Any]]:
    """Each place within the entry, and its new value, or None to remove it."""
    entry = dict(wanted.entry)
    if kept is None:
        return [([], entry)]
    # What was meant for another address, a key above all, does not go to the new one.
    stale = _OF_HTTP if "url" not in entry else _OF_STDIO + (_OF_HTTP if kept.get("url") != entry["url"] else ())
    dropped = [key for key in stale if key in kept]
    if not wanted.force and (own := [key for key in dropped if not _is_ours(kept[key])]):
        raise Invalid(f"the entry {wanted.name} has {' and '.join(own)}, which this would drop: give --force")
    earlier = kept["args"] if isinstance(kept.get("args"), list) else []
    if wanted.keeps_options and "args" in entry and "stdio" in earlier:
        entry["args"] = entry["args"][: entry["args"].index("stdio")] + earlier[earlier.index("stdio") :]
    gone = [*dropped, *(key for key in _WAYS if key in kept and key not in entry)]
    edits: list[tuple[list[str], Any]] = [([key], None) for key in gone]
    for key, value in entry.items():
        had = None if key in gone else kept.get(key)
        if isinstance(value, dict) and isinstance(had, dict):
            edits += [([key, name], each) for name, each in value.items() if had.get(name) != each]
        elif key == "env_vars" and isinstance(had, list):
            edits += [([key], had + value)] if value[0] not in had else []
        elif had != value:
            edits.append(([key], value))
    return edits


def _is_ours(value: Any) -> bool:
    """Whether an earlier install could have written all of it."""
    if isinstance(value, dict):
        return all(name in ("TAIKIT_HOME", DATABASE_VARIABLE) or KEY_VARIABLE in str(at) for name, at in value.items())
    return value in (KEY_VARIABLE, [DATABASE_VARIABLE])
