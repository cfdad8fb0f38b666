"""`taikit mcp`, with `stdio` and `install` beside its operations."""

import os
import re
import sys

import click

from taikit.commands import output
from taikit.commands.generated import example, group_for
from taikit.commands.invocation import given_url
from taikit.core.errors import Invalid
from taikit.core.fields import SLUG
from taikit.core.sources import Sources

DEFAULT_AGENT = "mcp-agent"

command = group_for("mcp", {})

_server_option = click.option("--server", "slug", metavar="SLUG", help="Only the tools of this sub-server.")


def _sources(url: str | None, slug: str | None, agent: str | None) -> Sources:
    """`--as` names a key of this home, so it wins over a url in the settings, whose key may be a person's."""
    url = given_url(url)
    if url and agent:
        raise click.UsageError("--as contradicts --url, where the agent is the key in TAIKIT_API_KEY.")
    if slug is not None and not re.fullmatch(SLUG, slug):
        raise Invalid("--server must be a slug: see `taikit mcp servers list`")
    return Sources(url=url).valid()


@command.command("stdio", epilog=example("taikit mcp stdio --as claude-code"))
@click.option("--as", "agent", metavar="KEY", help=f"The key that the agent is, by name. [default: {DEFAULT_AGENT}]")
@_server_option
@click.option("--url", metavar="URL", help="Pass each message on to this server, with the key in TAIKIT_API_KEY.")
def stdio(agent: str | None, slug: str | None, url: str | None) -> None:
    """Serve MCP on stdin and stdout, for a client that starts this command.

    The agent is not the operator. It is a principal of its own, with a key of the role editor that is made on
    first use, and that `taikit keys edit` can narrow.
    """
    from taikit.server import mcp_stdio

    sources = _sources(url, slug, agent)
    settings = sources.settings()
    answerer: mcp_stdio.Answerer
    if settings.url and not agent:
        from taikit.server.mcp_bridge import Bridge

        answerer = Bridge(settings, slug)
    else:
        from taikit.server.mcp_local import Local

        answerer = Local(sources, agent or DEFAULT_AGENT, slug)
    mcp_stdio.serve(settings, answerer)


@command.command("install", epilog=example("taikit mcp install claude-code --write"))
@click.argument("client", type=click.Choice(["claude-code", "cursor", "codex", "vscode"]))
@click.option("--write", is_flag=True, help="Merge it into the client's file, and keep what is there.")
@click.option("--user/--project", default=None, help="Whose file: yours, or this folder's. [default: for codex yours]")
@click.option("--path", type=click.Path(readable=False), help="This file, in place of those.")
@click.option("--as", "agent", metavar="KEY", help="The key that the agent is, by name. [default: CLIENT]")
@_server_option
@click.option("--url", metavar="URL", help="Reach this server over HTTP, and sign in by OAuth.")
@click.option("--with-key", is_flag=True, help="With --url: have the client send the key in its TAIKIT_API_KEY.")
@click.option("--force", is_flag=True, help="Though that drops variables or headers that the entry has.")
def install(
    client: str,
    write: bool,
    force: bool,
    user: bool | None,
    path: str | None,
    agent: str | None,
    slug: str | None,
    url: str | None,
    with_key: bool,
) -> None:
    """Print the configuration by which a client uses taikit, or with --write add it to the client's file."""
    from taikit.mcp import addresses, installing, merging

    sources, kind = _sources(url, slug, agent), installing.CLIENTS[client]
    settings = sources.settings()
    if settings.url and not agent:
        base, named = installing.parts_of(settings.url)
        slug = slug or named
        entry = installing.over_http(kind, base + addresses.path(slug), with_key=with_key)
    elif with_key:
        raise click.UsageError("--with-key goes with --url.")
    else:
        if slug:
            _require_server(sources, slug)
        arguments = ["mcp", "stdio", "--as", agent or client, *(["--server", slug] if slug else [])]
        entry = installing.over_stdio(kind, [*_program(), *arguments], settings.home)
    wanted = merging.Wanted(f"taikit-{slug}" if slug else "taikit", entry, keeps_options=not agent, force=force)
    path = path or (installing.users_file(client) if (client == "codex" if user is None else user) else kind.in_project)
    if write:
        changed = merging.write(kind, path, wanted)
        output.notices([f"{wanted.name} is {'now' if changed else 'already'} in {path}."])
    else:
        output.write(merging.merged(kind, "", wanted).splitlines())
        output.notices([f"Put this in {path}, or give --write."])


def _require_server(sources: Sources, slug: str) -> None:
    from taikit.dispatch import typed_errors
    from taikit.kit import Kit
    from taikit.mcp import servers

    with Kit(sources) as kit, typed_errors():
        servers.find(kit.store.database(), slug)


def _program() -> list[str]:
    """By its whole path, since a client that was started from a desktop has another PATH than a shell."""
    script = os.path.abspath(sys.argv[0])
    return [script] if os.access(script, os.X_OK) and not script.endswith(".py") else [sys.executable, "-m", "taikit"]
