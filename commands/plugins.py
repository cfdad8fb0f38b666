"""`taikit plugins`: list the installed ones, and build the files that one ships."""

import os
import sys
from typing import Any

import click

from taikit.commands import output
from taikit.commands.generated import example, group_for
from taikit.commands.invocation import Invocation, shared_options
from taikit.core.errors import Invalid


@click.command("build", epilog=example("taikit plugins build examples/plugin/taikit_gitea --check"))
@click.argument("folder", type=click.Path(readable=False))
@click.option("--name", help="That of its entry point; by default, the folder's without `taikit_`.")
@click.option("--check", is_flag=True, help="Write nothing, and name what differs between the files and the code.")
def build(folder: str, name: str | None, check: bool, **shared: Any) -> int:
    """Write a plugin's manifest, OpenAPI document and contract bundle.

    FOLDER is its Python package, which is imported. Exit status: 1 for drift.
    """
    from taikit import schemas
    from taikit.contract import plugin

    with Invocation(**shared, url=None) as invocation:
        package = os.path.realpath(folder)
        module = _made_importable(package)
        name = name or os.path.basename(package).removeprefix("taikit_").replace("_", "-")
        if check:
            return invocation.show("plugins.check", {"data": {"drift": plugin.drift(name, module, package)}})
        files = {os.path.join(folder, file): content for file, content in plugin.documents(name, module).items()}
        for path, document in files.items():
            output.save(path, schemas.serialise(document))
        return invocation.show("plugins.build", {"data": {"name": name, "package": module, "files": list(files)}})
    return invocation.failure


def _made_importable(package: str) -> str:
    """Gives its name, under which it is now found before any installed copy."""
    root = package
    while os.path.isfile(os.path.join(root, "__init__.py")) and root != os.sep:
        root = os.path.dirname(root)
    if root == package:
        raise Invalid(f"{package} is no Python package: name the folder that holds the plugin's __init__.py")
    sys.path.insert(0, root)
    return os.path.relpath(package, root).replace(os.sep, ".")


build.params += [option for option in shared_options() if option.name != "url"]
command = group_for("plugins", {})
command.help = "List the installed plugins, and build your own."
command.add_command(build)
