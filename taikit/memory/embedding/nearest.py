"""The stored vectors that are nearest to a query's, and near enough to mean something.

Each model has its own idea of near, and to each, nonsense is nearest to something. So the vectors of some unrelated
sentences and of some gibberish are stored too. A match has to stand well above the former's likeness to each other,
and it and the query have to be nearer to each other than either is to the latter.
"""

import threading
import weakref
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from msgspec import Struct

from taikit.context import Context
from taikit.core.errors import Unavailable
from taikit.memory.embedding.provider import embed, model_of
from taikit.memory.recall.reach import Key, Reach
from taikit.store.database import Database, among
from taikit.store.store import Store

if TYPE_CHECKING:
    from taikit.memory.embedding.provider import Vectors

STORED = "<f2"
NEAREST = 50
ABOVE_UNRELATED = 0.2
ABOVE_GIBBERISH = 0.1

_UNRELATED = (
    "The recipe calls for two eggs and a cup of flour.",
    "Interest rates rose again in the third quarter.",
    "The goalkeeper was sent off in the second half.",
    "Glaciers carved these valleys during the last ice age.",
    "Restart the service after changing its configuration.",
    "She played the sonata from memory.",
)
_GIBBERISH = (
    "qzxvk jwpfh mbrtl",
    "asdfghjkl",
    "florbnak wibzy gruntel",
    "x7k2q9 zzv0 p4wj",
    "zzzzzz qqqqq",
    "lorem ipsum dolor",
    "plugh frobnicate snarf blorp",
    "vrq",
)
_CALIBRATION = "vectors WHERE model = ? AND doc_id IS NULL AND mention_id IS NULL"


class Near(Struct):
    likeness: float
    line: int


class _Held:
    """One model's vectors in memory. A process that lives long reads only those that are new."""

    def __init__(self, calibration: tuple[Any, ...]) -> None:
        self.calibration = calibration
        probes = _from_bytes(calibration[1], len(_UNRELATED) + len(_GIBBERISH))
        unrelated, self.gibberish = probes[: len(_UNRELATED)], probes[len(_UNRELATED) :]
        base = float(np.mean((unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)]))
        self.floor, self.margin = base + ABOVE_UNRELATED * (1 - base), ABOVE_GIBBERISH * (1 - base)
        self.blocks: list[tuple[Vectors, list[tuple[int, int]]]] = []
        """Vectors, and for each its row's id and its line."""
        self.last = self.rows = 0

    def read_new(self, db: Database, model: str) -> None:
        sql = "SELECT id, lines, data FROM vectors WHERE model = ? AND id > ? ORDER BY id LIMIT 2000"
        width = self.gibberish.shape[1]
        while rows := db.rows(sql, model, self.last):
            self.last, self.rows = rows[-1][0], self.rows + len(rows)
            lined = ((row_id, msgspec.json.decode(lines), data) for row_id, lines, data in rows)
            whole = [row for row in lined if row[1] and len(row[2]) == 2 * width * len(row[1])]
            if places := [(row_id, line) for row_id, lines, _ in whole for line in lines]:
                vectors = _from_bytes(b"".join(row[2] for row in whole), len(places))
                if self.blocks and len(self.blocks[-1][1]) < 1000:
                    earlier, their_places = self.blocks[-1]
                    self.blocks = [*self.blocks[:-1], (np.concatenate([earlier, vectors]), their_places + places)]
                else:
                    self.blocks = [*self.blocks, (vectors, places)]


_held: weakref.WeakKeyDictionary[Store, _Held] = weakref.WeakKeyDictionary()
_reading = threading.Lock()


def is_calibrated(ctx: Context) -> bool:
    return ctx.db.row(f"SELECT 1 FROM {_CALIBRATION}", model_of(ctx.settings)) is not None


def calibrate(ctx: Context) -> None:
    """If another model now answers to this one's name, its earlier vectors are of no use, and go."""
    model, probes = model_of(ctx.settings), embed(ctx.settings, [*_UNRELATED, *_GIBBERISH])
    with ctx.db.transaction(durable=False):
        if stored := ctx.db.value(f"SELECT data FROM {_CALIBRATION}", model):
            before = _from_bytes(stored, len(probes))
            if before.shape == probes.shape and np.abs(before - probes).max() < 0.1:
                return
        ctx.db.run("DELETE FROM vectors WHERE model = ?", model)
        ctx.db.insert("vectors", {"model": model, "lines": "[]", "data": probes.astype(STORED).tobytes()})


def nearest(ctx: Context, query: "Vectors", reach: Reach) -> dict[Key, Near]:
    """Inside one snapshot: the nearest items within reach, in order, each by its nearest piece."""
    held = _current(ctx)
    if held is None:
        return {}
    if len(query) != held.gibberish.shape[1]:
        raise Unavailable("the provider's model has changed: run `taikit embed`")
    found: list[tuple[float, int, int]] = []
    floor = max(held.floor, float((held.gibberish @ query).mean()) + held.margin)
    for vectors, places in held.blocks:
        likeness = vectors @ query
        close = np.flatnonzero(likeness >= floor)
        meant = close[likeness[close] >= (vectors[close] @ held.gibberish.T).max(axis=1) + held.margin]
        found += [(-float(likeness[at]), *places[at]) for at in map(int, meant)]
    found.sort()
    best: dict[Key, Near] = {}
    for start in range(0, len(found), 500):
        some = found[start : start + 500]
        keys = _within(ctx.db, reach, among({row_id for _, row_id, _ in some}))
        for unlikeness, row_id, line in some:
            if row_id in keys and len(best) < NEAREST:
                best.setdefault(keys[row_id], Near(-unlikeness, line))
        if len(best) == NEAREST:
            break
    return best


def _current(ctx: Context) -> _Held | None:
    db, model = ctx.db, model_of(ctx.settings)
    calibration = db.row(f"SELECT id, data FROM {_CALIBRATION}", model)
    if calibration is None:
        return None
    with _reading:
        held = _held.get(ctx.store)
        # What was deleted is never returned, but it takes memory, so it is let go once it is much.
        if not held or held.calibration != calibration or held.rows > 2 * _count(db, model):
            held = _held[ctx.store] = _Held(calibration)
        held.read_new(db, model)
        return held


def _count(db: Database, model: str) -> int:
    return int(db.value("SELECT count(*) FROM vectors WHERE model = ?", model))


def _within(db: Database, reach: Reach, vector_ids: among) -> dict[int, Key]:
    keys: dict[int, Key] = {}
    for kind, allowed in reach.items():
        of_docs = "SELECT id, doc_id AS rowid FROM vectors WHERE id IN ? AND doc_id IS NOT NULL"
        of_records = (
            "SELECT v.id, m.id AS rowid FROM vectors v JOIN mentions m ON m.id = mention_id"
            f" WHERE v.id IN ? AND source_type = '{kind}'"
        )
        sql = f"SELECT w.id, w.rowid FROM ({of_docs if kind == 'doc' else of_records}) w WHERE {allowed.sql}"
        keys |= {vector_id: (kind, row_id) for vector_id, row_id in db.each(sql, vector_ids, *allowed.parameters)}
    return keys


def _from_bytes(data: bytes, rows: int) -> "Vectors":
    return np.frombuffer(data, dtype=STORED).astype(np.float32).reshape(rows, -1)
