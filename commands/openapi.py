"""`taikit openapi`: write, check and compare contracts, with no server and no home."""

from typing import Any

import click

from taikit.commands import output
from taikit.commands.generated import example
from taikit.commands.invocation import Invocation, given_url, shared_options

_FILE = click.Path(readable=False)


@click.command(
    "openapi",
    epilog=example(
        "taikit openapi --out openapi.json", "taikit openapi --check openapi.json", "taikit openapi --diff openapi.json"
    ),
)
@click.argument("files", nargs=-1, type=_FILE, metavar="[FILE...]")
@click.option("--out", type=_FILE, help="Write to this file, not to stdout.")
@click.option("--bundle", is_flag=True, help="The contract bundle: schemas, constants and conformance vectors.")
@click.option(
    "--check", is_flag=True, help="Name what differs between FILE and the code. With no FILE, check the shipped two."
)
@click.option(
    "--diff", is_flag=True, help="Given OLD [NEW], say which changes break clients. NEW defaults to taikit's own."
)
def command(files: tuple[str, ...], out: str | None, bundle: bool, check: bool, diff: bool, **shared: Any) -> int:
    """Write the OpenAPI document, or check one.

    It works offline, and always gives the same bytes. With --url, the server's document stands in for this
    version's, and has its plugins' routes too. Exit status: 1 for drift or a breaking change.
    """
    if check + diff + bool(out) > 1 or (diff and bundle):
        raise click.UsageError("Give only one of --out, --check and --diff, and no --bundle with --diff.")
    if len(files) not in ((1, 2) if diff else (0, 1) if check else (0,)):
        raise click.UsageError("--diff takes OLD [NEW], --check takes [FILE], and --out names a file to write.")
    server = given_url(shared["url"])
    if server and (check or bundle):
        raise click.UsageError("--check and --bundle are about this installed version, so they take no --url.")
    with Invocation(**shared) as invocation:
        if check:
            return invocation.show("openapi.check", {"data": {"drift": _drift(files)}})
        if diff:
            return invocation.show("openapi.diff", {"data": _changes(files, invocation if server else None)})
        document = _document(invocation if server else None, bundle=bundle)
        if out is None:
            return invocation.show("openapi", document)
        output.save(out, document)
        return 0
    return invocation.failure


command.params += shared_options()


def _document(server: Invocation | None, *, bundle: bool = False) -> bytes:
    if server:
        return bytes(server.session.send("openapi", {}))
    from taikit.contract import bundle as bundles
    from taikit.contract import openapi
    from taikit.schemas import serialise

    return serialise(bundles.document() if bundle else openapi.document())


def _drift(files: tuple[str, ...]) -> list[str]:
    from taikit.contract.drift import committed_drift, drift
    from taikit.core.documents import parse_document
    from taikit.core.text import read_text

    return drift(parse_document(read_text(files[0]), files[0]), files[0]) if files else committed_drift()


def _changes(files: tuple[str, ...], server: Invocation | None) -> dict[str, Any]:
    import msgspec

    from taikit.apidoc.diff import diff
    from taikit.apidoc.document import ApiDocument
    from taikit.core.documents import parse_document

    old, *given = map(ApiDocument.read, files)
    name = "taikit's own document"
    new = given[0] if given else ApiDocument(parse_document(_document(server).decode(errors="replace"), name), name)
    changes = diff(old, new)
    return {"breaking": any(change.breaking for change in changes), "changes": msgspec.to_builtins(changes)}
