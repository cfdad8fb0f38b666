"""The `taikit` command. It finds subcommands in the index, and loads only the one that is run."""

import importlib
import os
import sys

import click

import taikit
from taikit.commands import ingest, output
from taikit.commands.generated import Run, command_for, example, group_for
from taikit.core.errors import Invalid, TaikitError, internal_error
from taikit.table import table

INTERRUPTED = 130

# Every other module here is the command of its name, which does more than call one operation.
_PARTS = ("__init__", "generated", "ingest", "invocation", "main", "output", "polling", "progress", "transfers")


def _written() -> set[str]:
    return {name[:-3] for name in os.listdir(os.path.dirname(__file__)) if name.endswith(".py")}.difference(_PARTS)


def _own_run(name: str) -> Run | None:
    """What a generated command does in place of simply calling its operation."""
    if name not in ("embed", "export", "import"):
        return None
    return lambda *given: importlib.import_module("taikit.commands.transfers").RUNS[name](*given)


class _Taikit(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        nouns = {name.partition(".")[0] for name, entry in table().listed().items() if not entry.http_only}
        return sorted(nouns.union(_written()))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """From the index where it can be, since building every command takes longer than all the rest."""
        listed = {name: self._outline(ctx, name) for name in self.list_commands(ctx)}
        click.Group(commands={name: each for name, each in listed.items() if each}).format_commands(ctx, formatter)

    def _outline(self, ctx: click.Context, name: str) -> click.Command | None:
        if (entry := table().entries.get(name)) and not entry.http_only:
            return click.Command(name, short_help=entry.summary)
        return click.Command(name, help=table().groups[name]) if name in table().groups else self.get_command(ctx, name)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _written():
            command: click.Command = importlib.import_module(f"taikit.commands.{cmd_name}").command
            return command
        if "." in cmd_name:
            return None
        if cmd_name in table().index_of(cmd_name).groups:
            return group_for(cmd_name, {"docs.ingest": ingest.run})
        entry = table().entries.get(cmd_name)
        return command_for(entry, _own_run(cmd_name)) if entry and not entry.http_only else None


@click.group(
    "taikit",
    cls=_Taikit,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=example("taikit impact 5432 examples/homelab"),
)
@click.version_option(taikit.__version__, message="taikit %(version)s")
@click.option("--url", metavar="URL", help="Run against this server, with the key in TAIKIT_API_KEY.")
def cli(url: str | None) -> None:
    """Know what depends on something before you, a script or an AI agent changes it.

    \b
    Exit status: 0 fine; 1 the check said no; 2 bad usage or input;
    3 it could not be done, or not answered with certainty.
    """


def run() -> int:
    """Run the command line, and give its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        program = "tai" if os.path.basename(sys.argv[0]) == "tai" else "taikit"
        status: int = cli.main(prog_name=program, standalone_mode=False) or 0
    except click.ClickException as error:
        status = _usage_failure(error)
    except (click.Abort, KeyboardInterrupt):
        status = INTERRUPTED
    except TaikitError as error:
        status = output.failure(error, as_json=_asked_for_json())
    except Exception:
        # Python's own status for this is 1, which would read as an answer.
        status = output.failure(internal_error(), as_json=_asked_for_json())
    return status


def _usage_failure(error: click.ClickException) -> int:
    if _asked_for_json():
        return output.failure(Invalid(error.format_message()), as_json=True)
    error.show()
    # An agent reads 2 from a hook as an order to stop.
    return 0 if sys.argv[1:2] == ["brief"] and "--hook" in sys.argv else output.BAD_INPUT


def _asked_for_json() -> bool:
    """For a failure that comes before the options could be parsed."""
    return "--json" in sys.argv[1 : sys.argv.index("--") if "--" in sys.argv else None]
