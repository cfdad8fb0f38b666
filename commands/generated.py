"""Commands built from the operation table."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from taikit.commands.invocation import Invocation, shared_options
from taikit.core.errors import Invalid
from taikit.core.index import Entry, Field
from taikit.table import table

Run = Callable[..., int]
"""Given the Invocation, the input, and the value of each extra parameter by name. Gives the exit status."""


class Typed(str):
    """A VALUE as it was typed, which its command reads by what it is for."""


class _Verbs(click.Group):
    """It builds a command only when that is asked for."""

    def __init__(self, noun: str, runs: Mapping[str, Run]) -> None:
        index = table().index_of(noun)
        named = ((name.rpartition("."), entry) for name, entry in index.entries.items() if not entry.http_only)
        self._entries = {verb: entry for (before, _, verb), entry in named if before == noun}
        self._runs = runs
        first = next(at for name, at in index.entries.items() if name.startswith(f"{noun}.") and not at.http_only)
        super().__init__(noun.rpartition(".")[2], help=index.groups[noun], epilog=example(first.example))
        for inner in (group for group in index.groups if group.rpartition(".")[0] == noun):
            self.add_command(_Verbs(inner, runs))

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self._entries, *self.commands})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        entry = self._entries.get(cmd_name)
        return self.commands.get(cmd_name) or (command_for(entry, self._runs.get(entry.name)) if entry else None)


def group_for(noun: str, runs: Mapping[str, Run]) -> click.Group:
    """`runs` holds, by operation, what to do in place of simply calling it."""
    return _Verbs(noun, runs)


def command_for(
    entry: Entry, run: Run | None = None, extra: Sequence[click.Parameter] = (), more_help: str = ""
) -> click.Command:
    """The command that calls an operation, or that hands its input to `run`."""
    fields = [field for field in entry.fields if not field.secret]
    secrets = [field for field in entry.fields if field.secret]

    def callback(as_json: bool, jq: str | None, url: str | None, file: str | None = None, **values: Any) -> int:
        data = _from_file(file) | _given(fields, values)
        wanted = (field for field in secrets if field.name not in data and values.get(_key(field), True))
        data |= {field.name: read_secret(_words(field).capitalize()) for field in wanted}
        with Invocation(as_json=as_json, jq=jq, url=url) as invocation:
            if run is None:
                require(entry, data)
                return invocation.run(entry.name, data)
            return run(invocation, data, **{str(each.name): values[str(each.name)] for each in extra})
        return invocation.failure

    arguments = [f"{_metavar(field)}: {field.help}" for field in fields if not field.flags]
    arguments += [f"From stdin or a prompt: {field.help}" for field in secrets if field.required]
    parameters = [parameter for field in fields for parameter in _parameters(field)]
    parameters += [
        click.Option(
            [f"--{_words(field).replace(' ', '-')}-stdin", _key(field)],
            is_flag=True,
            help=f"From stdin or a prompt: {field.help}",
        )
        for field in secrets
        if not field.required
    ]
    file = click.Option(
        ["--file"], type=click.Path(readable=False), help="Read the input from JSON or YAML; - is stdin."
    )
    return click.Command(
        entry.name.rpartition(".")[2],
        callback=callback,
        params=[*parameters, *extra, *([file] if fields or secrets else []), *shared_options()],
        short_help=entry.summary,
        help="\n\n".join(filter(None, [entry.summary, entry.description, *arguments, more_help])),
        epilog=example(entry.example),
    )


def own_command(
    name: str, run: Run, parameters: Sequence[click.Parameter], summary: str, sample: str, more_help: str = ""
) -> click.Command:
    """A command whose input is no operation's. `run` is given the Invocation, and each parameter by name."""

    def callback(as_json: bool, jq: str | None, url: str | None, **values: Any) -> int:
        with Invocation(as_json=as_json, jq=jq, url=url) as invocation:
            return run(invocation, **values)
        return invocation.failure

    return click.Command(
        name,
        callback=callback,
        params=[*parameters, *shared_options()],
        short_help=summary if more_help else None,
        help=f"{summary}\n\n{more_help}".strip(),
        epilog=example(sample),
    )


def require(entry: Entry, data: dict[str, Any]) -> None:
    if missing := next((field for field in entry.fields if field.required and field.name not in data), None):
        raise click.UsageError(f"Missing {missing.flags[0] if missing.flags else _metavar(missing)}.")


def read_secret(label: str) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(label, hide_input=True, err=True))
    from taikit.core.text import require_text

    if secret := require_text(sys.stdin.buffer.read(), "stdin").strip():
        return secret
    raise click.UsageError(f"Missing the {label.lower()}: give it on stdin.")


class _Choices(click.Choice[str]):
    """Several at once, as in `config,code`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return [click.Choice.convert(self, each.strip(), param, ctx) for each in value.split(",")]


def example(*commands: str) -> str:
    """An epilog that click does not rewrap."""
    return "\b\nExample:\n" + "\n".join(f"  {command}" for command in commands)


def _parameters(field: Field) -> list[click.Parameter]:
    """Nothing has a default or is required here: the file may give it, and the contract knows the rest."""
    key = _key(field)
    kind: Any = click.Choice(field.choices) if field.choices else {"integer": int, "number": float}.get(field.kind, str)
    if field.choices and field.repeats:
        kind = _Choices(field.choices)
    if field.metavar == "PATH":
        kind = click.Path(readable=False)
    if field.metavar == "FILE":
        kind = click.Path(readable=False, resolve_path=True, allow_dash=True)
    if not field.flags:
        metavar = _metavar(field) + ("..." if field.repeats else "")
        return [click.Argument([key], type=kind, required=False, nargs=-1 if field.repeats else 1, metavar=metavar)]
    if field.kind == "boolean":
        flags = [f"{flag}/--no-{flag[2:]}" if field.clearable else flag for flag in field.flags]
        return [click.Option([*flags, key], is_flag=True, default=None, help=field.help)]
    several = " Several go with commas." if field.choices else " Repeatable."
    note = several if field.repeats else f" [default: {field.default}]" if field.default else ""
    metavar_or_json = field.metavar if field.kind != "json" or field.metavar == "VALUE" else "JSON"
    option = click.Option(
        [*field.flags, key],
        type=kind,
        multiple=field.repeats,
        metavar=metavar_or_json,
        help=field.help + note,
        shell_complete=(lambda _, __, typed: [at for at in field.suggestions if at.startswith(typed)])
        if field.suggestions
        else None,
    )
    if not field.clearable:
        return [option]
    return [option, click.Option([f"--no-{field.flags[0][2:]}", f"no_{key}"], is_flag=True, help="Remove it.")]


def _given(fields: Sequence[Field], values: dict[str, Any]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for field in fields:
        value = values[_key(field)]
        if field.choices and field.repeats:
            value = tuple(each for several in value for each in several)
        if value is not None and value != ():
            is_parsed = field.kind == "json" and field.metavar != "VALUE"
            data[field.name] = (
                _parsed(value, field.flags[0]) if is_parsed else Typed(value) if field.kind == "json" else value
            )
        if values.get(f"no_{_key(field)}"):
            if field.name in data:
                raise click.UsageError(f"{field.flags[0]} contradicts --no-{field.flags[0][2:]}.")
            data[field.name] = None
    return data


def _from_file(path: str | None) -> dict[str, Any]:
    if path is None:
        return {}
    from taikit.core.text import read_text, require_text

    name = "stdin" if path == "-" else path
    data = _parsed(require_text(sys.stdin.buffer.read(), name) if path == "-" else read_text(path), name)
    if not isinstance(data, dict):
        raise Invalid.field("", f"{name} must hold one object of fields", "type")
    return data


def _parsed(text: str, name: str) -> Any:
    from taikit.core.documents import parse_document

    return parse_document(text, name)


def _words(field: Field) -> str:
    return "".join(f" {letter.lower()}" if letter.isupper() else letter for letter in field.name)


def _key(field: Field) -> str:
    return f"field_{field.name.lower()}"


def _metavar(field: Field) -> str:
    return field.metavar or field.name.upper()
