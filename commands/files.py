"""`taikit files`, which reads and writes the bytes here."""

import os
import sys
from typing import Any

import click

from taikit.commands import output
from taikit.commands.generated import group_for, own_command, require
from taikit.commands.invocation import Invocation
from taikit.core.errors import Invalid, TooLarge
from taikit.table import table

MOST_BYTES = 1024**3


def read_bytes(path: str) -> bytes:
    try:
        with click.open_file(path, "rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MOST_BYTES:
        raise TooLarge(f"{path} is over max_upload_bytes")
    return bytes(content)


def upload(invocation: Invocation, path: str, name: str | None = None) -> Any:
    return invocation.session.upload(name or ("stdin" if path == "-" else os.path.basename(path)), read_bytes(path))


def _upload(invocation: Invocation, path: str, name: str | None) -> int:
    invocation.check_filter()
    return invocation.show("files.upload", upload(invocation, path, name))


def _download(invocation: Invocation, data: dict[str, Any]) -> int:
    require(table().entry("files.download"), data)
    content = invocation.send("files.download", data)
    if sys.stdout.isatty() or invocation.wants_json:
        return invocation.show("files.download", content)
    output.write_part(content)
    return 0


command = group_for("files", {"files.download": _download})
command.add_command(
    own_command(
        "upload",
        _upload,
        [
            click.Argument(["path"], type=click.Path(readable=False, allow_dash=True)),
            click.Option(["--name"], help="What to call it. [default: its own name]"),
        ],
        "Store a file, for the agent to read. - is stdin.",
        "taikit files upload examples/homelab/compose.yaml",
    )
)
