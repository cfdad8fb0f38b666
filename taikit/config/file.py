"""Changing config.toml, with its comments and order kept."""

import os
from typing import Any

import msgspec
import tomlkit
from tomlkit.exceptions import TOMLKitError

from taikit.core.errors import Invalid
from taikit.core.files import locked, write_private
from taikit.core.settings import Settings
from taikit.core.sources import CONFIG_FILE, Sources, contradiction, normal
from taikit.core.text import read_text, with_line_feeds


def change(sources: Sources, name: str, value: Any) -> None:
    """Give a setting a value, or with None take it out. Other faults in the file may stay, but none is added."""
    path = os.path.join(sources.home, CONFIG_FILE)
    with locked(sources.home):
        before = sources.again().settings()
        after = msgspec.structs.replace(before, **{name: getattr(Settings(), name) if value is None else value})
        if (contradicted := contradiction(after)) and contradicted != contradiction(before):
            raise Invalid.field("value", contradicted)
        _write(path, name, value)


def drop_unknown(home: str, name: str) -> bool:
    """Gives whether the file had it."""
    with locked(home):
        return _write(os.path.join(home, CONFIG_FILE), name, None)


def _write(path: str, name: str, value: Any) -> bool:
    document = _read(path)
    spellings = [key for key in document if normal(key) == name]
    if value is None and not spellings:
        return False
    if value is not None:
        document[spellings.pop(0) if spellings else name] = list(value) if isinstance(value, tuple) else value
    for key in spellings:
        del document[key]
    write_private(path, tomlkit.dumps(document))
    return True


def _read(path: str) -> tomlkit.TOMLDocument:
    text = with_line_feeds(read_text(path)) if os.path.lexists(path) else ""
    try:
        return tomlkit.parse(text and text.removesuffix("\n") + "\n")
    except (TOMLKitError, RecursionError) as error:
        raise Invalid(f"{path} is not valid TOML ({error}): correct it in an editor") from None
