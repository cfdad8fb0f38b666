"""`taikit config`, which has to work while the settings are wrong, so that it can put them right."""

from typing import Any

import click

from taikit.commands.generated import Run, group_for, read_secret, require
from taikit.commands.invocation import Invocation
from taikit.table import table


def _lenient(name: str) -> Run:
    def run(invocation: Invocation, data: dict[str, Any]) -> int:
        invocation.allow_wrong_settings()
        if name == "config.set" and "name" in data:
            _take_secret(data)
        require(table().entry(name), data)
        # A `url` in the file is no reason to change another home's, or it could never be taken out again.
        here = name != "config.check" and invocation.origin_of("url") == "file"
        return invocation.show(name, invocation.send(name, data, invocation.here if here else None))

    return run


def _take_secret(data: dict[str, Any]) -> None:
    from taikit.core.settings import Settings, is_secret
    from taikit.core.sources import normal

    name = normal(str(data["name"]))
    if "value" not in data:
        data["value"] = read_secret("Value")
    elif name in Settings.__struct_fields__ and is_secret(name):
        raise click.UsageError(f"{name} is a secret: leave VALUE out, and give it on stdin or at the prompt.")


command = group_for("config", {name: _lenient(name) for name in ("config.check", "config.set", "config.unset")})
