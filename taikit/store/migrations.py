"""The schema, as an append-only list of steps. A database's version is the number of steps it has taken.

A line that begins with the name of one kind of database and a colon is for that kind alone.
"""

import re

from taikit.core.errors import Unavailable
from taikit.store.database import Kind

_FIRST = """
CREATE TABLE principals (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    UNIQUE (kind, name)
);
INSERT INTO principals VALUES ('prn_operator', 'operator', 'human', 0);

CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    principal_id TEXT NOT NULL REFERENCES principals,
    family TEXT NOT NULL,
    expires_at DOUBLE PRECISION,
    created_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX tokens_by_family ON tokens (family);

CREATE TABLE keys (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    principal_id TEXT NOT NULL REFERENCES principals,
    minted_by TEXT,
    role TEXT NOT NULL,
    lanes TEXT NOT NULL,
    condition TEXT,
    inherited TEXT NOT NULL,
    hint TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION,
    last_used_at DOUBLE PRECISION,
    revoked_at DOUBLE PRECISION
);
CREATE INDEX keys_by_name ON keys (name);

CREATE TABLE audit (
    id {serial},
    at DOUBLE PRECISION NOT NULL,
    principal_id TEXT,
    key_id TEXT,
    door TEXT NOT NULL,
    operation TEXT NOT NULL,
    target TEXT,
    outcome TEXT NOT NULL
);

CREATE TABLE gates (
    name TEXT PRIMARY KEY,
    shut_until DOUBLE PRECISION NOT NULL
);

CREATE TABLE roots (
    id {serial},
    source TEXT NOT NULL,
    machine TEXT NOT NULL,
    path TEXT NOT NULL,
    is_file INTEGER NOT NULL,
    user_home TEXT NOT NULL,
    lane TEXT NOT NULL,
    project TEXT,
    ingested_at DOUBLE PRECISION,
    owner TEXT NOT NULL REFERENCES principals
    sqlite: , UNIQUE (machine, path)
);
postgresql: CREATE UNIQUE INDEX roots_by_path ON roots (machine, md5(path));

CREATE TABLE docs (
    id {serial},
    root_id BIGINT NOT NULL REFERENCES roots,
    path TEXT NOT NULL,
    stamp BIGINT NOT NULL,
    state TEXT NOT NULL,
    lane TEXT,
    title TEXT NOT NULL,
    link TEXT,
    size BIGINT NOT NULL,
    notice TEXT,
    updated_at DOUBLE PRECISION NOT NULL
    sqlite: , UNIQUE (root_id, path)
);
sqlite: CREATE INDEX doc_stamps ON docs (root_id, path, stamp);
-- A B-tree of PostgreSQL cannot hold a long path.
postgresql: CREATE UNIQUE INDEX docs_by_root ON docs (root_id, md5(path));
postgresql: CREATE INDEX docs_by_path ON docs USING spgist (path);
CREATE INDEX docs_by_state ON docs (state, root_id);

CREATE TABLE doc_texts (
    doc_id BIGINT PRIMARY KEY REFERENCES docs,
    secrets TEXT NOT NULL,
    text TEXT NOT NULL
);

CREATE VIEW laned_docs AS
SELECT d.id, d.root_id, r.source, r.project, d.path, d.state, d.title, d.link, d.size, d.notice, d.updated_at,
       CASE WHEN r.lane = 'private' THEN r.lane ELSE COALESCE(d.lane, r.lane) END AS lane
FROM docs d JOIN roots r ON r.id = d.root_id;

sqlite: CREATE VIRTUAL TABLE doc_text_index USING {text_index};
sqlite: CREATE VIRTUAL TABLE doc_name_index USING {text_index};
sqlite: CREATE VIRTUAL TABLE doc_text_index_trigrams USING fts5vocab(doc_text_index, instance);
sqlite: CREATE VIRTUAL TABLE doc_name_index_trigrams USING fts5vocab(doc_name_index, instance);
postgresql: CREATE TABLE doc_text_index {text_index};
postgresql: CREATE TABLE doc_name_index {text_index};
postgresql: CREATE INDEX doc_text_trigrams ON doc_text_index USING gin (terms gin_trgm_ops);
postgresql: CREATE INDEX doc_name_trigrams ON doc_name_index USING gin (terms gin_trgm_ops);
postgresql: CREATE INDEX doc_text_marks ON doc_text_index USING gin (marks);
"""

_TEAMS = """
ALTER TABLE principals ADD position BIGINT NOT NULL DEFAULT 0;
UPDATE principals SET position = numbered.place
FROM (SELECT id, row_number() OVER (ORDER BY created_at, id) AS place FROM principals) numbered
WHERE numbered.id = principals.id;
CREATE UNIQUE INDEX principals_in_order ON principals (position);
CREATE INDEX principals_by_name ON principals (name);
ALTER TABLE principals ADD role TEXT;
ALTER TABLE principals ADD lanes TEXT NOT NULL DEFAULT '[]';
ALTER TABLE principals ADD host_id TEXT;
ALTER TABLE principals ADD subject TEXT;
CREATE UNIQUE INDEX principals_by_host ON principals (host_id, subject);
ALTER TABLE principals ADD expires_at DOUBLE PRECISION;
ALTER TABLE principals ADD disabled_at DOUBLE PRECISION;
ALTER TABLE principals ADD deleted_at DOUBLE PRECISION;

ALTER TABLE tokens ADD uses INTEGER;
ALTER TABLE tokens ADD details TEXT NOT NULL DEFAULT '{{}}';
CREATE INDEX tokens_by_principal ON tokens (principal_id);

ALTER TABLE keys ADD rate_limit TEXT;
CREATE INDEX keys_by_principal ON keys (principal_id);
CREATE INDEX keys_by_role ON keys (role);

CREATE TABLE milestones (
    name TEXT PRIMARY KEY
);
INSERT INTO milestones SELECT DISTINCT 'setup' FROM keys WHERE role = 'admin';

CREATE TABLE roles (
    name TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    body TEXT NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE versions (
    id {serial},
    kind TEXT NOT NULL,
    record_id TEXT NOT NULL,
    number INTEGER NOT NULL,
    body TEXT NOT NULL,
    note TEXT NOT NULL,
    author TEXT,
    created_at DOUBLE PRECISION NOT NULL,
    UNIQUE (kind, record_id, number)
);

CREATE TABLE rates (
    name TEXT PRIMARY KEY,
    spent BIGINT NOT NULL,
    ends_at DOUBLE PRECISION NOT NULL
);

ALTER TABLE audit ADD credential TEXT;
UPDATE audit SET credential = CASE
    WHEN key_id IN ('admin_token', 'no_auth') THEN 'setting' WHEN key_id IS NOT NULL THEN 'key' ELSE 'operator' END
WHERE principal_id IS NOT NULL;
CREATE INDEX audit_by_principal ON audit (principal_id, id);
CREATE INDEX audit_by_time ON audit (at);

DROP TABLE gates;
CREATE TABLE reloads (
    id INTEGER PRIMARY KEY,
    proposal BIGINT NOT NULL,
    generation BIGINT NOT NULL,
    shut_until DOUBLE PRECISION NOT NULL,
    shared TEXT NOT NULL
);
INSERT INTO reloads VALUES (1, 0, 0, 0, '{{}}');

CREATE TABLE servers (
    id TEXT PRIMARY KEY,
    report TEXT NOT NULL,
    seen_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE jobs (
    id {serial},
    kind TEXT NOT NULL,
    payload TEXT NOT NULL,
    state TEXT NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    dedupe_key TEXT,
    ordering_key TEXT,
    machine TEXT,
    attempts INTEGER NOT NULL,
    error TEXT,
    created_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX jobs_due ON jobs (due_at, id) WHERE state <> 'failed';
CREATE INDEX jobs_by_dedupe ON jobs (kind, dedupe_key);
CREATE INDEX jobs_in_order ON jobs (ordering_key, id);

ALTER TABLE roots ADD uploaded INTEGER NOT NULL DEFAULT 0;
UPDATE roots SET uploaded = 1 WHERE machine <> '';
"""

_MEMORY = """
CREATE TABLE facts (
    id {serial},
    fact TEXT NOT NULL,
    detail TEXT,
    scope TEXT NOT NULL,
    category TEXT,
    topic_key TEXT,
    pinned INTEGER NOT NULL,
    importance DOUBLE PRECISION NOT NULL,
    archived INTEGER NOT NULL,
    expires_at DOUBLE PRECISION,
    live INTEGER NOT NULL,
    digest TEXT NOT NULL,
    version INTEGER NOT NULL,
    author TEXT NOT NULL REFERENCES principals,
    created_at DOUBLE PRECISION NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL,
    UNIQUE (scope, topic_key)
);
CREATE INDEX facts_by_digest ON facts (digest, scope);
CREATE INDEX facts_by_author ON facts (author);
CREATE INDEX facts_by_rank ON facts (scope, pinned, importance, updated_at, id) WHERE live = 1;
CREATE INDEX facts_by_expiry ON facts (expires_at) WHERE live = 1 AND expires_at IS NOT NULL;

CREATE TABLE fact_counts (
    scope TEXT PRIMARY KEY,
    facts BIGINT NOT NULL
);

CREATE TABLE sessions (
    id {serial},
    summary TEXT NOT NULL,
    details TEXT,
    project TEXT,
    agent TEXT,
    machine TEXT,
    tags TEXT NOT NULL,
    author TEXT NOT NULL REFERENCES principals,
    created_at DOUBLE PRECISION NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX sessions_by_project ON sessions (project, id);
CREATE INDEX sessions_by_author ON sessions (author);

CREATE TABLE visions (
    id {serial},
    scope TEXT NOT NULL UNIQUE,
    text TEXT NOT NULL,
    author TEXT NOT NULL REFERENCES principals,
    created_at DOUBLE PRECISION NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE mentions (
    id {serial},
    typed_id TEXT NOT NULL UNIQUE,
    source_type TEXT NOT NULL,
    reader TEXT NOT NULL,
    project TEXT,
    weight DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION,
    updated_at DOUBLE PRECISION NOT NULL,
    scope TEXT,
    about TEXT NOT NULL DEFAULT '',
    text TEXT NOT NULL
);
CREATE INDEX mentions_by_expiry ON mentions (expires_at) WHERE expires_at IS NOT NULL;
sqlite: CREATE VIRTUAL TABLE mention_index USING {text_index};
sqlite: CREATE VIRTUAL TABLE mention_index_trigrams USING fts5vocab(mention_index, instance);
postgresql: CREATE TABLE mention_index {text_index};
postgresql: CREATE INDEX mention_trigrams ON mention_index USING gin (terms gin_trgm_ops);

CREATE TABLE word_totals (
    name TEXT PRIMARY KEY,
    entries BIGINT NOT NULL,
    length BIGINT NOT NULL
);
CREATE TABLE word_backlog (
    doc_id BIGINT PRIMARY KEY REFERENCES doc_texts ON DELETE CASCADE
);
INSERT INTO word_backlog SELECT doc_id FROM doc_texts;

CREATE TABLE vectors (
    id {serial},
    model TEXT NOT NULL,
    doc_id BIGINT REFERENCES doc_texts ON DELETE CASCADE,
    mention_id BIGINT REFERENCES mentions ON DELETE CASCADE,
    refusal TEXT,
    lines TEXT NOT NULL,
    data {bytes} NOT NULL
);
CREATE INDEX vectors_by_model ON vectors (model, id);
CREATE UNIQUE INDEX vectors_by_doc ON vectors (doc_id, model);
CREATE UNIQUE INDEX vectors_by_mention ON vectors (mention_id, model);
""" + "".join(
    f"""
sqlite: CREATE VIRTUAL TABLE {name}_word_index USING fts5(terms, tokenize=ascii);
postgresql: CREATE TABLE {name}_word_index {{word_index}};
postgresql: CREATE INDEX {name}_words ON {name}_word_index USING gin (bag);
"""
    for name in ("doc", "fact", "session", "vision")
)

_TOOLS = """
ALTER TABLE keys ADD tools TEXT;
ALTER TABLE keys ADD rotated_by TEXT NOT NULL DEFAULT '';

ALTER TABLE mentions ADD tools TEXT NOT NULL DEFAULT '';
ALTER TABLE mentions ADD owner TEXT;
CREATE INDEX mentions_by_type ON mentions (source_type);
CREATE INDEX mentions_by_owner ON mentions (owner) WHERE owner IS NOT NULL;
INSERT INTO mentions (typed_id, source_type, reader, weight, expires_at, updated_at, text)
SELECT 'key:' || id, 'key', 'keys:read', 0.5, expires_at, created_at, condition FROM keys
WHERE condition IS NOT NULL AND revoked_at IS NULL;
INSERT INTO mention_index (rowid, terms
    postgresql: , marks
) SELECT id, ' ' || lower(text) || ' '
    postgresql: , '{{}}'
FROM mentions WHERE source_type = 'key';

CREATE TABLE sources (
    name TEXT PRIMARY KEY,
    body TEXT NOT NULL
);
CREATE TABLE tools (
    name TEXT PRIMARY KEY,
    source TEXT NOT NULL REFERENCES sources,
    risk TEXT NOT NULL,
    description TEXT NOT NULL,
    edits TEXT NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL,
    draft TEXT NOT NULL
);
CREATE INDEX tools_by_source ON tools (source);

CREATE TABLE connectors (
    source TEXT PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    body TEXT NOT NULL,
    client_secret TEXT NOT NULL
);
CREATE TABLE connections (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL REFERENCES sources,
    owner TEXT REFERENCES principals,
    kind TEXT NOT NULL,
    status TEXT NOT NULL,
    recipient TEXT NOT NULL,
    sub_services TEXT NOT NULL,
    sealed TEXT NOT NULL,
    refreshing_until DOUBLE PRECISION NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX connections_by_source ON connections (source, owner);

CREATE TABLE switches (
    name TEXT PRIMARY KEY,
    note TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL
);
CREATE TABLE rules (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL
);
CREATE TABLE asks (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL REFERENCES principals,
    continuation TEXT NOT NULL,
    answer TEXT,
    answered_by TEXT,
    answered_at DOUBLE PRECISION,
    created_at DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX asks_by_expiry ON asks (expires_at);
CREATE TABLE approvals (
    id TEXT PRIMARY KEY REFERENCES asks (id) ON DELETE CASCADE,
    owner TEXT NOT NULL,
    key_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    tool_digest TEXT NOT NULL,
    args_digest TEXT NOT NULL,
    approved INTEGER,
    denies_until DOUBLE PRECISION,
    denies_all INTEGER NOT NULL DEFAULT 0,
    running_until DOUBLE PRECISION,
    finished_at DOUBLE PRECISION,
    parked TEXT NOT NULL,
    outcome TEXT
);
CREATE INDEX approvals_by_call ON approvals (args_digest, tool_digest, owner);
CREATE INDEX approvals_denying ON approvals (owner, tool, denies_until);
CREATE TABLE grants (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL REFERENCES principals,
    key_id TEXT,
    tool TEXT NOT NULL,
    tool_digest TEXT NOT NULL,
    args_digest TEXT,
    approval_id TEXT NOT NULL,
    granted_by TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION
);
CREATE INDEX grants_by_tool ON grants (tool, owner);
"""

_MCP = """
ALTER TABLE keys ADD personal INTEGER NOT NULL DEFAULT 0;
ALTER TABLE principals ADD signed_out_at DOUBLE PRECISION;
ALTER TABLE audit ADD via TEXT;
ALTER TABLE approvals ADD via TEXT NOT NULL DEFAULT '';
ALTER TABLE grants ADD via TEXT;
ALTER TABLE tokens ADD via TEXT;
ALTER TABLE tokens ADD chain TEXT;
CREATE INDEX tokens_by_chain ON tokens (chain) WHERE chain IS NOT NULL;

CREATE TABLE mcp_clients (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL,
    secret_hash TEXT,
    fresh_until DOUBLE PRECISION,
    created_at DOUBLE PRECISION NOT NULL,
    consented_at DOUBLE PRECISION
);
CREATE INDEX mcp_clients_unused ON mcp_clients (created_at) WHERE consented_at IS NULL;
CREATE TABLE mcp_servers (
    slug TEXT PRIMARY KEY,
    description TEXT,
    tools TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL
);
"""

_AUTOMATIONS = """
ALTER TABLE jobs ADD holder TEXT;
DROP INDEX jobs_by_dedupe;
CREATE INDEX jobs_by_dedupe ON jobs (dedupe_key, kind);
CREATE INDEX jobs_running ON jobs (due_at) WHERE state = 'running';
ALTER TABLE approvals ADD grant_set TEXT;
CREATE INDEX approvals_by_via ON approvals (via) WHERE via <> '';
CREATE INDEX grants_by_via ON grants (via);

CREATE TABLE resources (
    id TEXT PRIMARY KEY,
    text TEXT NOT NULL,
    description TEXT,
    owner TEXT NOT NULL REFERENCES principals,
    created_at DOUBLE PRECISION NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE questions (
    id TEXT PRIMARY KEY REFERENCES asks (id) ON DELETE CASCADE,
    recipient TEXT,
    cancelled INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE TABLE media (
    id TEXT PRIMARY KEY,
    ask_id TEXT NOT NULL REFERENCES asks (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    data {bytes} NOT NULL
);
CREATE INDEX media_by_ask ON media (ask_id);
CREATE TABLE notifications (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    recipient TEXT NOT NULL,
    sender TEXT,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    message TEXT NOT NULL,
    about TEXT,
    link TEXT,
    created_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX notifications_by_recipient ON notifications (recipient, position);
CREATE TABLE channels (
    name TEXT PRIMARY KEY,
    body TEXT NOT NULL,
    sealed TEXT NOT NULL,
    sent_at DOUBLE PRECISION,
    error TEXT
);

CREATE TABLE automations (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL REFERENCES principals,
    name TEXT NOT NULL,
    agent TEXT,
    listens TEXT,
    armed INTEGER NOT NULL,
    disarmed_by TEXT,
    next_at DOUBLE PRECISION,
    version INTEGER NOT NULL,
    folder TEXT,
    uses TEXT NOT NULL,
    sealed TEXT,
    noticed_at DOUBLE PRECISION,
    created_at DOUBLE PRECISION NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL,
    standing TEXT NOT NULL,
    definition TEXT NOT NULL,
    UNIQUE (owner, name)
);
CREATE INDEX automations_due ON automations (next_at) WHERE next_at IS NOT NULL;
CREATE INDEX automations_listening ON automations (listens);
CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    at DOUBLE PRECISION NOT NULL
);
CREATE INDEX deliveries_by_time ON deliveries (at);
CREATE TABLE runs (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    automation_id TEXT NOT NULL,
    name TEXT NOT NULL,
    owner TEXT NOT NULL REFERENCES principals,
    agent TEXT,
    status TEXT NOT NULL,
    segment INTEGER NOT NULL,
    waiting_for TEXT,
    error TEXT,
    created_at DOUBLE PRECISION NOT NULL,
    started_at DOUBLE PRECISION,
    finished_at DOUBLE PRECISION,
    cause TEXT NOT NULL,
    plan TEXT NOT NULL,
    event TEXT NOT NULL
);
CREATE INDEX runs_by_automation ON runs (automation_id, position);
CREATE INDEX runs_by_owner ON runs (owner, position);
CREATE INDEX runs_by_status ON runs (status, automation_id);
CREATE INDEX runs_by_end ON runs (finished_at);
CREATE TABLE run_calls (
    position {serial},
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    step TEXT NOT NULL,
    number INTEGER NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (run_id, step, number)
);
"""

_CONVERSATIONS = """
CREATE TABLE threads (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL REFERENCES principals ON DELETE CASCADE,
    title TEXT NOT NULL,
    taken_by TEXT,
    channel TEXT,
    readers TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX threads_by_owner ON threads (owner, position);
CREATE TABLE messages (
    position {serial},
    thread_id TEXT NOT NULL REFERENCES threads (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (thread_id, id)
);
CREATE INDEX messages_in_order ON messages (thread_id, position);
CREATE TABLE turns (
    id TEXT PRIMARY KEY,
    thread_id TEXT NOT NULL REFERENCES threads (id) ON DELETE CASCADE,
    owner TEXT NOT NULL,
    state TEXT NOT NULL,
    events INTEGER NOT NULL,
    waiting_for TEXT,
    stop TEXT,
    beat_at DOUBLE PRECISION,
    ended_at DOUBLE PRECISION,
    steers TEXT,
    setup TEXT NOT NULL
);
CREATE INDEX turns_by_thread ON turns (thread_id, ended_at);
CREATE INDEX turns_live ON turns (owner) WHERE ended_at IS NULL;
CREATE TABLE turn_events (
    position {serial},
    turn_id TEXT NOT NULL REFERENCES turns ON DELETE CASCADE,
    last INTEGER NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (turn_id, last)
);

CREATE TABLE files (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL REFERENCES principals ON DELETE CASCADE,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    size INTEGER NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    data {bytes} NOT NULL
);
CREATE INDEX files_by_owner ON files (owner, position);
CREATE TABLE phones (
    phone TEXT PRIMARY KEY,
    owner TEXT NOT NULL UNIQUE REFERENCES principals ON DELETE CASCADE,
    standing TEXT NOT NULL
);
CREATE TABLE conversations (
    thread_id TEXT PRIMARY KEY REFERENCES threads (id) ON DELETE CASCADE,
    phone TEXT NOT NULL REFERENCES phones ON DELETE CASCADE,
    name TEXT NOT NULL,
    approval_id TEXT,
    asked_at DOUBLE PRECISION,
    UNIQUE (phone, name)
);
"""

_APPS = """
CREATE TABLE apps (
    position {serial},
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL REFERENCES principals,
    name TEXT NOT NULL,
    component TEXT,
    review INTEGER NOT NULL,
    awaits_review INTEGER NOT NULL,
    forked_from TEXT,
    job_id BIGINT,
    created_at DOUBLE PRECISION NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL,
    progress TEXT NOT NULL,
    latest TEXT,
    approval TEXT
);
CREATE INDEX apps_by_owner ON apps (owner, position);
CREATE INDEX apps_by_name ON apps (name);
CREATE INDEX apps_by_component ON apps (component, owner);
CREATE INDEX apps_in_review ON apps (position) WHERE awaits_review = 1;
CREATE TABLE app_shares (
    position {serial},
    app_id TEXT NOT NULL REFERENCES apps (id) ON DELETE CASCADE,
    principal_id TEXT REFERENCES principals ON DELETE CASCADE,
    role TEXT,
    level TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX shares_by_app ON app_shares (app_id);
CREATE INDEX shares_by_principal ON app_shares (principal_id);
CREATE INDEX shares_by_role ON app_shares (role);
CREATE TABLE placements (
    position {serial},
    owner TEXT NOT NULL REFERENCES principals ON DELETE CASCADE,
    slot TEXT NOT NULL,
    app_id TEXT NOT NULL REFERENCES apps (id) ON DELETE CASCADE,
    created_at DOUBLE PRECISION NOT NULL,
    UNIQUE (owner, slot)
);
CREATE INDEX placements_by_app ON placements (app_id);
CREATE TABLE slots (
    position {serial},
    owner TEXT NOT NULL REFERENCES principals ON DELETE CASCADE,
    slot TEXT NOT NULL,
    label TEXT NOT NULL,
    seen_at DOUBLE PRECISION NOT NULL,
    UNIQUE (owner, slot)
);
CREATE TABLE baselines (component TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE packs (name TEXT PRIMARY KEY, body TEXT NOT NULL);
"""

_WATCHER = """
ALTER TABLE roots ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
"""

# Each doc is indexed again from its stored text, by whoever next asks about it.
_MARKS = """
sqlite: DROP TABLE doc_text_index;
sqlite: CREATE VIRTUAL TABLE doc_text_index USING {text_index};
postgresql: DELETE FROM doc_text_index;
-- Merging every four segments, as FTS5 would, makes a large ingest a tenth slower.
sqlite: INSERT INTO doc_text_index (doc_text_index, rank) VALUES ('automerge', 8);
sqlite: INSERT INTO doc_word_index (doc_word_index, rank) VALUES ('automerge', 8);
DELETE FROM word_backlog;
INSERT INTO word_backlog SELECT doc_id FROM doc_texts;
"""

MIGRATIONS = (_FIRST, _TEAMS, _MEMORY, _TOOLS, _MCP, _AUTOMATIONS, _CONVERSATIONS, _APPS, _WATCHER, _MARKS)
VERSION = len(MIGRATIONS)

_WORDS: dict[Kind, dict[str, str]] = {
    "sqlite": {
        # AUTOINCREMENT never hands out an id twice, so an old citation cannot come to name another doc.
        "serial": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "text_index": "fts5(terms, tokenize='trigram case_sensitive 1', detail=none, columnsize=0)",
        "bytes": "BLOB",
        "word_index": "",
    },
    "postgresql": {
        "serial": "BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY",
        "text_index": "(rowid BIGINT PRIMARY KEY, marks text[] NOT NULL, terms TEXT NOT NULL)",
        "bytes": "BYTEA",
        "word_index": '(rowid BIGINT PRIMARY KEY, length INT, counts INT[], bag text[] COLLATE "C", terms TEXT)',
    },
}


def statements_after(version: int, kind: Kind) -> list[str]:
    """What brings a database from `version` up to date."""
    if version > VERSION:
        raise Unavailable(
            f"the database has format {version}, newer than the {VERSION} that this taikit knows: upgrade taikit"
        )
    steps = "".join(MIGRATIONS[version:]).format_map(_WORDS[kind])
    steps = re.sub(r"(?m)^ *(sqlite|postgresql): (.*)", lambda line: line[2] if line[1] == kind else "", steps)
    if kind == "postgresql":
        # Text sorts by code point, as on SQLite, whatever the server's locale.
        steps = re.sub(r"\bTEXT\b", 'TEXT COLLATE "C"', steps)
    return [statement for statement in steps.split(";\n") if statement.strip()]
