"""The OpenAPI document that is served: taikit's own, with the routes of each plugin."""

import functools

import msgspec

from taikit import schemas
from taikit.plugins import installed
from taikit.plugins.plugin import Plugin


def document() -> bytes:
    plugins = tuple(at for at in installed.listed() if at.manifest.entries and (at.is_loaded or at.has_contract()))
    return _merged(plugins) if plugins else schemas.read(schemas.OPENAPI)


@functools.lru_cache(maxsize=1)
def _merged(plugins: tuple[Plugin, ...]) -> bytes:
    whole = msgspec.json.decode(schemas.read(schemas.OPENAPI))
    for plugin in plugins:
        # Its failures refer to responses, which are taikit's, so its copy of Error is not reached.
        paths = plugin.openapi["paths"]
        used = schemas.reachable(paths, plugin.openapi["components"]["schemas"], schemas.COMPONENTS)
        # No name of taikit's own has a dot.
        ours, theirs = f'"{schemas.COMPONENTS}'.encode(), f'"{schemas.COMPONENTS}{plugin.name}.'.encode()
        paths, used = msgspec.json.decode(msgspec.json.encode([paths, used]).replace(ours, theirs))
        whole["paths"] |= paths
        for name, schema in used.items():
            whole["components"]["schemas"][f"{plugin.name}.{name}"] = schema | {"title": f"{plugin.name}.{name}"}
    return schemas.serialise(whole)
