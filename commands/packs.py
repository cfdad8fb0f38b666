"""`taikit packs`: a person is shown a pack before it is installed, and a pack's files are read here."""

import base64
import os
import sys
from typing import Any

import click
from msgspec import UNSET

from taikit.commands import output
from taikit.commands.generated import command_for, group_for, own_command, read_secret, require
from taikit.commands.invocation import Invocation
from taikit.table import table

_SETTINGS = [
    click.Option(["--set", "pairs"], multiple=True, metavar="NAME=VALUE", help="One of its settings. Repeatable."),
    click.Option(["--secret"], metavar="NAME", help="A secret setting, whose value is read from stdin or a prompt."),
]


def _command(name: str) -> click.Command:
    def run(invocation: Invocation, data: dict[str, Any], pairs: tuple[str, ...], secret: str | None) -> int:
        from taikit.packs import files, finding

        if any("=" not in pair for pair in pairs):
            raise click.UsageError("--set takes NAME=VALUE.")
        given = dict(pair.split("=", 1) for pair in pairs)
        if invocation.settings.url and isinstance(data.get("pack"), str) and finding.is_path(data["pack"]):
            data["archive"] = base64.b64encode(files.archive_at(data.pop("pack"))).decode()
        if given or secret:
            data["settings"] = data.get("settings", {}) | given | ({secret: read_secret(secret)} if secret else {})
        is_asked = name != "packs.preview" and sys.stdin.isatty() and sys.stderr.isatty() and "accept" not in data
        if is_asked and not _consents(invocation, data):
            return output.SAID_NO
        return invocation.run(name, data)

    return command_for(table().entry(name), run, _SETTINGS)


def _consents(invocation: Invocation, data: dict[str, Any]) -> bool:
    """The answer is bound to the hash of what was shown."""
    from taikit.commands.render.packs import PreviewView

    def previewed() -> Any:
        return invocation.send("packs.preview", {field: value for field, value in data.items() if field != "force"})

    reply = previewed()
    if missing := [each for each in reply["data"]["settings"] if each["missing"]]:
        for each in missing:
            label = output.harmless(f"{each['name']} ({each['description']})" if each["description"] else each["name"])
            data.setdefault("settings", {})[each["name"]] = click.prompt(label, hide_input=each["secret"], err=True)
        reply = previewed()
    view = PreviewView(reply)
    output.notices([*view.lines(), *view.notices()])
    data |= {"sha256": view.data["sha256"], "accept": sorted({risk["accept"] for risk in view.data["risks"]})}
    return click.confirm("Go ahead?", err=True)


def _build(invocation: Invocation, folder: str, out: str | None) -> int:
    from taikit.packs import files, installing, records

    archive = files.archive_at(folder)
    pack = files.opened(archive, folder)
    manifest = pack.manifest
    defaults = {name: each.default for name, each in manifest.settings.items() if each.default is not UNSET}
    for part in pack.parts:
        with installing.naming(part.key):
            records.check_shape(table(), part.filled(defaults))
    path = out or f"{manifest.name}-{manifest.version}.zip".replace("/", "-")
    output.save(path, archive)
    entry = {"name": manifest.name, "version": str(manifest.version), "description": manifest.description}
    entry |= {"url": os.path.basename(path), "sha256": pack.sha256}
    invocation.print_json({"data": entry} if invocation.wants_json else entry)
    return 0


def _uninstall(invocation: Invocation, data: dict[str, Any]) -> int:
    require(table().entry("packs.uninstall"), data)
    return invocation.show("packs.uninstall", invocation.send("packs.uninstall", data), is_dry_run=data.get("dryRun"))


command = group_for("packs", {"packs.uninstall": _uninstall})
for _name in ("packs.preview", "packs.install", "packs.update"):
    command.add_command(_command(_name))
command.add_command(
    own_command(
        "build",
        _build,
        [
            click.Argument(["folder"], type=click.Path(readable=False), metavar="DIR"),
            click.Option(
                ["--out"], type=click.Path(readable=False), help="Where to write it. [default: NAME-VERSION.zip]"
            ),
        ],
        "Make a pack's zip file, which is the same on any machine, and print its entry for an index.",
        "taikit packs build examples/packs/daily-digest",
    )
)
