"""What copying and pruning have to know of each table. A test holds this list to the schema."""

from collections.abc import Callable

from msgspec import Struct

from taikit.core.settings import Settings


class Retention(Struct, frozen=True):
    """Rows go once the time in `column` is `keep` in the past, if they also meet `condition`."""

    column: str
    keep: Callable[[Settings], str] = lambda settings: "0s"
    condition: str = "1 = 1"


class Table(Struct, frozen=True):
    name: str
    columns: str
    """The first is the primary key."""
    serial: bool = False
    """The database hands out the key."""
    secrets: tuple[str, ...] = ()
    owner: str | None = None
    """The column that refers to a principal, which is kept as long as the row is."""
    retention: Retention | None = None
    transient: bool = False
    """It is about running processes, and stays behind when a home is copied."""

    @property
    def key(self) -> str:
        return self.columns.split()[0]


_OWNED = (
    Table(
        "tokens",
        "hash kind principal_id family expires_at created_at uses details",
        secrets=("hash", "details"),
        owner="principal_id",
        retention=Retention("expires_at"),
    ),
    Table(
        "keys",
        "position id name principal_id minted_by role lanes condition inherited hint created_at expires_at"
        " last_used_at revoked_at rate_limit",
        serial=True,
        secrets=("hint",),
        owner="principal_id",
    ),
    Table("milestones", "name"),
    Table("roles", "name version body updated_at"),
    Table("versions", "id kind record_id number body note author created_at", serial=True),
    Table("rates", "name spent ends_at", retention=Retention("ends_at")),
    Table(
        "audit",
        "id at principal_id key_id door operation target outcome credential",
        serial=True,
        retention=Retention("at", lambda settings: settings.audit_retention),
    ),
    Table("reloads", "id proposal generation shut_until shared", transient=True),
    Table("servers", "id report seen_at", retention=Retention("seen_at", lambda settings: "1h"), transient=True),
    Table(
        "jobs",
        "id kind payload state due_at dedupe_key ordering_key machine attempts error created_at",
        serial=True,
        # A job for one machine waits for ever once that machine is gone.
        retention=Retention("due_at", lambda settings: "7d", "(state = 'failed' OR machine IS NOT NULL)"),
    ),
    Table(
        "roots",
        "id source machine path is_file user_home lane project ingested_at owner uploaded",
        serial=True,
        owner="owner",
    ),
    Table("docs", "id root_id path stamp state lane title link size notice updated_at", serial=True),
    Table("doc_texts", "doc_id secrets text", secrets=("text",)),
)

_OWNS_NOTHING = " AND ".join(
    f"NOT EXISTS (SELECT 1 FROM {table.name} WHERE {table.name}.{table.owner} = principals.id)"
    for table in _OWNED
    if table.owner
)

TABLES = (
    Table(
        "principals",
        "id name kind created_at position role lanes host_id subject expires_at disabled_at deleted_at",
        retention=Retention("expires_at", condition=_OWNS_NOTHING),
    ),
    *_OWNED,
)
"""A table comes after those that it refers to."""
