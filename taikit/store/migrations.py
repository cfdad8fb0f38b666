"""The schema, as an append-only list of steps. A database's version is the number of steps it has taken."""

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
    owner TEXT NOT NULL REFERENCES principals,
    UNIQUE (machine, path)
);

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
    updated_at DOUBLE PRECISION NOT NULL,
    UNIQUE (root_id, path)
);
CREATE INDEX doc_stamps ON docs (root_id, path, stamp);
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

CREATE VIRTUAL TABLE doc_text_index USING {text_index};
CREATE VIRTUAL TABLE doc_name_index USING {text_index};
CREATE VIRTUAL TABLE doc_text_index_trigrams USING fts5vocab(doc_text_index, instance);
CREATE VIRTUAL TABLE doc_name_index_trigrams USING fts5vocab(doc_name_index, instance);
"""

MIGRATIONS = (_FIRST,)

_SQLITE = {
    # AUTOINCREMENT never hands out an id twice, so an old citation cannot come to name another doc.
    "serial": "INTEGER PRIMARY KEY AUTOINCREMENT",
    "text_index": "fts5(terms, tokenize='trigram case_sensitive 1', detail=none, columnsize=0)",
}


def statements_after(version: int) -> list[str]:
    """What brings a database from `version` up to date."""
    steps = "".join(MIGRATIONS[version:]).format_map(_SQLITE)
    return [statement for statement in steps.split(";\n") if statement.strip()]
