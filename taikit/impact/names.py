"""What a line can define, and so hand a dependency on to: variables and services."""

from typing import Literal

from msgspec import Struct

Style = Literal["env", "anchor", "helm", "jinja", "terraform", "config-key"]
Provider = Literal["compose", "kubernetes", "unit", "upstream", "host"]
BlockType = Literal["service", "unit", "cron job", "server block", "resource", "host"]


class Variable(Struct, frozen=True):
    style: Style
    name: str
    """As its uses spell it: `DB_PORT`, `var.port`, `metrics.port`."""
    folder: str
    """The tree in which it is used, as an absolute path with a final slash."""
    holder: str | None = None
    """The ConfigMap or Secret that it is a key of."""
    in_container: bool = False
    """It is set for a running process, and the file that sets it cannot interpolate it."""


class Service(Struct, frozen=True):
    provider: Provider
    name: str
    folder: str
    namespace: str | None = None
    shared: bool = False
    """Other compose projects can reach it."""


class Workload(Struct, frozen=True):
    """Pods, which are reached under the name of each Service that selects them."""

    labels: frozenset[tuple[str, str]]
    folder: str
    namespace: str | None


class Within(Struct, frozen=True):
    type: BlockType
    name: str
