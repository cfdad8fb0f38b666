"""The reference pages, from real `--help`, the OpenAPI document and the settings' declarations."""

from collections.abc import Iterator
from typing import Any

import click
import msgspec

from taikit.commands.main import cli as root
from taikit.contract import openapi
from taikit.core.settings import PREFIX, Settings, reach_of
from taikit.plugins import installed

NOTE = "<!-- `make generate` writes what follows. -->"


def cli() -> str:
    introduction = "The `--help` of every command. [Using the command line](command-line.md) has what they share."
    return "\n\n".join(["# CLI reference", NOTE, introduction, *_helps(_without_plugins(), None, "taikit")]) + "\n"


def _without_plugins() -> click.Group:
    ctx = click.Context(root)
    names = (name for name in root.list_commands(ctx) if not installed.owner(name))
    commands = {name: command for name in names if (command := root.get_command(ctx, name))}
    about = {"help": root.help, "epilog": root.epilog, "context_settings": root.context_settings}
    return click.Group(root.name, commands, params=root.params, **about)


def _helps(command: click.Command, parent: click.Context | None, name: str) -> Iterator[str]:
    ctx = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield f"## {ctx.command_path}\n\n```text\n{command.get_help(ctx)}\n```"
    if isinstance(command, click.Group):
        for child in command.list_commands(ctx):
            if found := command.get_command(ctx, child):
                yield from _helps(found, ctx, child)


def http() -> str:
    document = openapi.document()
    introduction = "Every route and schema. [The server](server.md) has the envelope, credentials, errors and limits."
    parts = ["# HTTP reference", NOTE, introduction, "## Routes"]
    for path, methods in document["paths"].items():
        for method, entry in methods.items():
            parts += _route(method.upper(), path, entry)
    parts.append("## Schemas")
    for name, schema in document["components"]["schemas"].items():
        fields = [(field, each, field in schema["required"]) for field, each in schema["properties"].items()]
        parts += filter(None, [f"### {name}", schema.get("description"), _fields(fields)])
    return "\n\n".join(parts) + "\n"


def _route(method: str, path: str, entry: dict[str, Any]) -> Iterator[str]:
    yield f"### {method} {path}"
    yield " ".join(filter(None, [entry["summary"], entry.get("description")]))
    facts = [f"Operation: `{entry['operationId']}`"]
    needs = entry.get("x-taikit-permission")
    facts.append(f"Needs: `{needs}`{', local only' if 'x-taikit-local-only' in entry else ''}" if needs else "Public")
    facts += ["Only under `serve --dev`"] if "x-taikit-development" in entry else []
    if "requestBody" in entry:
        [(sent_as, sent)] = entry["requestBody"]["content"].items()
        body = entry["requestBody"].get("description") or _type(sent["schema"])
        facts.append(f"Body: {body}" + ("" if sent_as == "application/json" else f" (`{sent_as}`)"))
    status, response = next(iter(entry["responses"].items()))
    media_type, content = next(iter(response.get("content", {"": {"schema": {}}}).items()))
    schema = content["schema"]
    reply = _type(schema) if "$ref" in schema else f"`{media_type}`" if media_type else "with no body"
    facts.append(
        f"Reply: {status}, " + (f"{_type(schema['properties']['data'])} in `data`" if "properties" in schema else reply)
    )
    yield "\n".join(f"- {fact}" for fact in facts)
    if parameters := entry.get("parameters"):
        yield _fields(
            [
                (each["name"], each["schema"] | {"description": each["description"]}, each["required"])
                for each in parameters
            ]
        )


def _fields(fields: list[tuple[str, dict[str, Any], bool]]) -> str:
    rows = ["| Field | Type | Meaning |", "|---|---|---|"]
    for name, schema, required in fields:
        default = f" Default: `{_json(schema['default'])}`." if schema.get("default") else ""
        meaning = (schema.get("description", "") + default).strip()
        rows.append(f"| `{name}`{'' if required else '?'} | {_type(schema)} | {meaning} |")
    return "\n".join(rows)


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[{name}](#{name.lower()})"
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    return f"list of {_type(schema['items'])}" if "items" in schema else str(schema.get("type", "any"))


def settings(page: str) -> str:
    """The page, with its table written again."""
    rows = ["| In `config.toml` | Variable | Default | Reload | Meaning |", "|---|---|---|---|---|"]
    for name, schema in msgspec.json.schema(Settings)["$defs"]["Settings"]["properties"].items():
        default = "" if schema["default"] is None else f"`{_json(schema['default'])}`"
        choices = f" One of {_type(schema)}." if "enum" in schema else ""
        in_file = "" if name == "home" else f"`{name}`"
        cells = (in_file, f"`{PREFIX}{name.upper()}`", default, reach_of(name), schema["description"] + choices)
        rows.append(f"| {' | '.join(cells)} |")
    return page.partition(NOTE)[0] + NOTE + "\n\n" + "\n".join(rows) + "\n"


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
