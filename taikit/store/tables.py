"""What copying, exporting and pruning have to know of each table. A test holds this list to the schema."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from taikit.core.caller import Condition
from taikit.core.clock import seconds
from taikit.core.settings import Settings


class Retention(Struct, frozen=True):
    """Rows go once the time in `column` is `keep` in the past, if they meet `condition`, in which {now} is the time."""

    column: str
    keep: Callable[[Settings], str] = lambda settings: "0s"
    condition: str = "1 = 1"


class Table(Struct, frozen=True, kw_only=True):
    name: str
    columns: str
    """The first is the primary key."""
    serial: bool = False
    """The database hands out the key."""
    numbered: str | None = None
    """Another column that counts the rows off."""
    known_as: str | None = None
    """The column by which its parts refer to a row, unless that is the key."""
    identities: tuple[str, ...]
    """Each is columns by which an import knows a row that the home has already. With none, it is not exported:
    it is all secret, or can be made again."""
    secrets: tuple[str, ...] = ()
    """These are exported empty."""
    documents: dict[str, Any] = {}
    """What the columns of JSON hold."""
    owner: str | None = None
    """The column that refers to a principal, which is kept as long as the row is."""
    parent: Callable[[dict[str, Any]], tuple[str, str] | None] = lambda row: None
    """The table of the row that a row is a part of, and its column that refers there."""
    retention: Retention | None = None
    transient: bool = False
    """It is about running processes, and stays behind when a home is copied."""

    @property
    def key(self) -> str:
        return self.columns.split()[0]


SLOT_DECAY = "30d"
CLIENT_DECAY = "1y"
KEPT_VERSIONS = 100

_ORPHANED = "owner IN (SELECT id FROM principals WHERE deleted_at IS NOT NULL)"
_OF_WHO_HAS_GONE = "owner IN (SELECT id FROM principals WHERE deleted_at IS NOT NULL OR expires_at < {now})"
_DENIES_NOTHING = "NOT EXISTS (SELECT 1 FROM approvals a WHERE a.id = asks.id AND a.denies_until > {now})"
_SUPERSEDED = f"""number <= (
    SELECT max(number) FROM versions later WHERE later.kind = versions.kind AND later.record_id = versions.record_id
) - {KEPT_VERSIONS}"""
# An editor registers afresh whenever it has lost its tokens, and never removes what it registered before.
_OUT_OF_USE = f"""(consented_at IS NULL OR consented_at < {{now}} - {seconds(CLIENT_DECAY)}
    AND NOT EXISTS (SELECT 1 FROM tokens WHERE via = mcp_clients.id)
    AND NOT EXISTS (SELECT 1 FROM grants WHERE via = mcp_clients.id))"""
_VERSIONED = {"role": "roles", "fact": "facts", "app": "apps"}

_OWNED = (
    Table(
        name="tokens",
        columns="hash kind principal_id family expires_at created_at uses details via chain",
        identities=(),
        owner="principal_id",
        retention=Retention("expires_at"),
    ),
    Table(
        name="keys",
        columns="position id name principal_id minted_by role lanes condition inherited hint created_at expires_at"
        " last_used_at revoked_at rate_limit tools rotated_by personal",
        serial=True,
        identities=("id",),
        secrets=("hint",),
        documents={"lanes": list[str], "inherited": list[Condition]},
        owner="principal_id",
    ),
    Table(name="milestones", columns="name", identities=()),
    Table(name="roles", columns="name version body updated_at", identities=("name",)),
    Table(name="rates", columns="name spent ends_at", identities=(), retention=Retention("ends_at")),
    Table(
        name="audit",
        columns="id at principal_id key_id door operation target outcome credential via",
        serial=True,
        identities=("at operation",),
        retention=Retention("at", lambda settings: settings.audit_retention),
    ),
    Table(name="reloads", columns="id proposal generation shut_until shared", identities=(), transient=True),
    Table(
        name="servers",
        columns="id report seen_at",
        identities=(),
        retention=Retention("seen_at", lambda settings: "1h"),
        transient=True,
    ),
    Table(
        name="jobs",
        columns="id kind payload state due_at dedupe_key ordering_key machine attempts error created_at holder",
        serial=True,
        identities=(),
        # A job for one machine waits for ever once that machine is gone.
        retention=Retention("due_at", lambda settings: "7d", "(state = 'failed' OR machine IS NOT NULL)"),
    ),
    Table(
        name="roots",
        columns="id source machine path is_file user_home lane project ingested_at revision owner uploaded",
        serial=True,
        identities=("machine path",),
        owner="owner",
    ),
    Table(
        name="docs",
        columns="id root_id path stamp state lane title link size notice updated_at",
        serial=True,
        identities=("root_id path",),
        parent=lambda row: ("roots", "root_id"),
    ),
    Table(
        name="doc_texts", columns="doc_id secrets text", identities=("doc_id",), parent=lambda row: ("docs", "doc_id")
    ),
    Table(name="word_backlog", columns="doc_id", identities=()),
    Table(name="word_totals", columns="name entries length", identities=()),
    Table(
        name="facts",
        columns="id fact detail scope category topic_key pinned importance archived expires_at live digest version"
        " author created_at updated_at",
        serial=True,
        identities=("created_at", "scope digest archived"),
        owner="author",
    ),
    Table(name="fact_counts", columns="scope facts", identities=()),
    Table(
        name="sessions",
        columns="id summary details project agent machine tags author created_at updated_at",
        serial=True,
        identities=("created_at",),
        documents={"tags": list[str]},
        owner="author",
    ),
    Table(
        name="visions",
        columns="id scope text author created_at updated_at",
        serial=True,
        identities=("scope",),
        owner="author",
    ),
    Table(
        name="apps",
        columns="position id owner name component review awaits_review forked_from job_id created_at updated_at"
        " progress latest approval",
        serial=True,
        known_as="id",
        identities=("id",),
        owner="owner",
    ),
    Table(
        name="app_shares",
        columns="position app_id principal_id role level created_at",
        serial=True,
        identities=("app_id principal_id", "app_id role"),
        owner="principal_id",
        parent=lambda row: ("apps", "app_id"),
        retention=Retention("created_at", condition=_OF_WHO_HAS_GONE.replace("owner", "principal_id")),
    ),
    Table(
        name="placements",
        columns="position owner slot app_id created_at",
        serial=True,
        identities=("owner slot",),
        owner="owner",
        retention=Retention("created_at", condition=_OF_WHO_HAS_GONE),
    ),
    Table(
        name="slots",
        columns="position owner slot label seen_at",
        serial=True,
        identities=(),
        retention=Retention("seen_at", lambda settings: SLOT_DECAY),
    ),
    Table(name="baselines", columns="component body", identities=("component",)),
    Table(name="packs", columns="name body", identities=("name",)),
    Table(
        name="versions",
        columns="id kind record_id number body note author created_at",
        serial=True,
        identities=("kind record_id number",),
        parent=lambda row: (_VERSIONED.get(row["kind"], ""), "record_id"),
        retention=Retention("created_at", lambda settings: settings.audit_retention, _SUPERSEDED),
    ),
    Table(
        name="mentions",
        columns="id typed_id source_type reader project weight expires_at updated_at text scope about tools owner",
        serial=True,
        identities=(),
    ),
    Table(name="sources", columns="name body", identities=("name",)),
    Table(
        name="tools",
        columns="name source risk description edits updated_at draft",
        identities=("name",),
        parent=lambda row: ("sources", "source"),
    ),
    Table(
        name="connectors",
        columns="source body client_secret",
        identities=("source",),
        secrets=("client_secret",),
        parent=lambda row: ("sources", "source"),
    ),
    Table(
        name="connections",
        columns="position id source owner kind status recipient sub_services sealed refreshing_until"
        " created_at updated_at",
        serial=True,
        identities=(),
        owner="owner",
        retention=Retention("updated_at", condition=_ORPHANED),
    ),
    Table(name="switches", columns="name note at", identities=("name",)),
    Table(name="rules", columns="id body", identities=("id",)),
    Table(
        name="asks",
        columns="position id owner continuation answer answered_by answered_at created_at expires_at",
        serial=True,
        identities=(),
        owner="owner",
        retention=Retention("expires_at", lambda settings: "7d", _DENIES_NOTHING),
    ),
    Table(
        name="approvals",
        columns="id owner key_id tool tool_digest args_digest approved denies_until denies_all running_until"
        " finished_at parked outcome via grant_set",
        identities=(),
    ),
    Table(
        name="grants",
        columns="position id owner key_id tool tool_digest args_digest approval_id granted_by created_at expires_at"
        " via",
        serial=True,
        identities=("id",),
        owner="owner",
    ),
    Table(
        name="mcp_clients",
        columns="id body secret_hash fresh_until created_at consented_at",
        identities=(),
        retention=Retention("created_at", lambda settings: "7d", _OUT_OF_USE),
    ),
    Table(
        name="mcp_servers",
        columns="slug description tools created_at",
        identities=("slug",),
        documents={"tools": list[str]},
    ),
    Table(
        name="resources", columns="id text description owner created_at updated_at", identities=("id",), owner="owner"
    ),
    Table(name="questions", columns="id recipient cancelled body", identities=()),
    Table(name="media", columns="id ask_id name media_type data", identities=()),
    Table(
        name="notifications",
        columns="position id recipient sender kind title message about link created_at",
        serial=True,
        identities=(),
        retention=Retention("created_at", lambda settings: settings.run_retention),
    ),
    Table(name="channels", columns="name body sealed sent_at error", identities=()),
    Table(
        name="automations",
        columns="position id owner name agent listens armed disarmed_by next_at version folder uses sealed noticed_at"
        " created_at updated_at standing definition",
        serial=True,
        identities=("id", "owner name"),
        secrets=("sealed",),
        owner="owner",
    ),
    Table(
        name="deliveries",
        columns="id at",
        identities=(),
        retention=Retention("at", lambda settings: settings.run_retention),
    ),
    # What a run or a notification holds may have come from the private lane.
    Table(
        name="runs",
        columns="position id automation_id name owner agent status segment waiting_for error created_at started_at"
        " finished_at cause plan event",
        serial=True,
        identities=(),
        owner="owner",
        retention=Retention("finished_at", lambda settings: settings.run_retention),
    ),
    Table(name="run_calls", columns="position run_id step number body", serial=True, identities=()),
    # Threads and files are for their owner's eyes, and an ephemeral principal's go with it.
    Table(
        name="threads",
        columns="position id owner title taken_by channel readers created_at updated_at",
        serial=True,
        identities=(),
        retention=Retention("updated_at", lambda settings: settings.run_retention, _ORPHANED),
    ),
    Table(name="messages", columns="position thread_id id body", serial=True, identities=()),
    Table(
        name="turns",
        columns="id thread_id owner state events waiting_for stop beat_at ended_at steers setup",
        identities=(),
        retention=Retention("ended_at", lambda settings: "10m"),
    ),
    Table(name="turn_events", columns="position turn_id last data", serial=True, identities=()),
    Table(
        name="files",
        columns="position id owner name media_type size created_at data",
        serial=True,
        identities=(),
        retention=Retention("created_at", condition=_ORPHANED),
    ),
    Table(name="phones", columns="phone owner standing", identities=()),
    Table(name="conversations", columns="thread_id phone name approval_id asked_at", identities=()),
    Table(name="vectors", columns="id model doc_id mention_id refusal lines data", serial=True, identities=()),
)

_OWNS_NOTHING = " AND ".join(
    f"NOT EXISTS (SELECT 1 FROM {table.name} WHERE {table.name}.{table.owner} = principals.id)"
    for table in _OWNED
    if table.owner
)

TABLES = (
    Table(
        name="principals",
        numbered="position",
        identities=("id", "name"),
        documents={"lanes": list[str]},
        columns="id name kind created_at position role lanes host_id subject expires_at disabled_at deleted_at"
        " signed_out_at",
        retention=Retention("expires_at", condition=_OWNS_NOTHING),
    ),
    *_OWNED,
)
"""A table comes after those that it refers to."""
