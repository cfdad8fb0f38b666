"""Embedding what is pending, a batch at a time. Each batch is saved, so the work can stop and go on at any point."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from taikit.context import Context
from taikit.core.settings import Settings
from taikit.docs import register, sync
from taikit.memory.embedding import nearest, pending
from taikit.memory.embedding.provider import Refused, embed, model_of
from taikit.store.database import as_text

if TYPE_CHECKING:
    from taikit.memory.embedding.provider import Vectors

BATCH = 32
PIECE = 1200
MAX_PIECES = 200
# A write waits no longer than this for its own vector.
WRITE_TIMEOUT = 3


class Item(Struct):
    column: str
    id: int
    pieces: list[tuple[int, str]]
    """The first line of each, and its text."""
    updated_at: float | None = None


class Done(Struct):
    embedded: int = 0
    refused: int = 0
    remaining: int = 0


def embed_one(ctx: Context, typed_id: str) -> None:
    ctx = replace(ctx, settings=replace(ctx.settings, embed_timeout=min(ctx.settings.embed_timeout, WRITE_TIMEOUT)))
    for row_id, text in pending.records(ctx.db, ctx.settings, "typed_id = ?", typed_id):
        if not nearest.is_calibrated(ctx):
            nearest.calibrate(ctx)
        _embed(ctx, [Item("mention_id", row_id, list(pieces(text)))], Done())


def work_off(ctx: Context, seconds: float | None = None, *, verify: bool = False) -> Done:
    """With `verify`, the provider is asked even if nothing is pending, since its model may have been swapped."""
    deadline = time.monotonic() + (seconds or float("inf"))
    # A file's lane is as it is now, before any of its text is sent.
    sync.refresh(ctx)
    if verify or pending.count(ctx.db, ctx.settings):
        nearest.calibrate(ctx)
    total, done, batch = pending.count(ctx.db, ctx.settings), Done(), list[Item]()
    for item in _items(ctx):
        batch.append(item)
        if sum(len(each.pieces) for each in batch) >= BATCH or len(batch) == BATCH:
            _embed(ctx, batch, done)
            batch = []
            ctx.progress("embedding", done.embedded + done.refused, total)
            if time.monotonic() > deadline:
                break
    _embed(ctx, batch, done)
    done.remaining = pending.count(ctx.db, ctx.settings)
    return done


def pieces(text: str) -> Iterator[tuple[int, str]]:
    """Parts that a model reads whole, of about equal length, and cut at the end of a line where one is near."""
    text = text[: PIECE * MAX_PIECES]
    size, start, line = len(text) // (len(text) // PIECE + 1) + PIECE // 5, 0, 1
    while start < len(text):
        end = start + size
        if end < len(text):
            end = text.rfind("\n", end - PIECE // 5, end) + 1 or text.rfind(" ", end - PIECE // 5, end) + 1 or end
        if piece := " ".join(text[start:end].split()):
            yield line, piece
        line, start = line + text.count("\n", start, end), end


def _items(ctx: Context) -> Iterator[Item]:
    db, after, following = ctx.db, 0, f"id > ? ORDER BY id LIMIT {BATCH}"
    while rows := pending.records(db, ctx.settings, following, after):
        yield from (Item("mention_id", row_id, list(pieces(text))) for row_id, text in rows)
        after = rows[-1][0]
    after = 0
    while True:
        # In one snapshot, so that the text is that which the lane was judged for.
        with db.snapshot():
            rows = pending.docs(db, ctx.settings, following, after)
            texts = ((row_id, register.passage(db, row_id, path), at) for row_id, path, at in rows)
            found = [Item("doc_id", row_id, list(pieces(text.masked_text)), at) for row_id, text, at in texts if text]
        if not rows:
            return
        yield from found
        after = rows[-1][0]


def _embed(ctx: Context, items: Sequence[Item], done: Done) -> None:
    vectors = iter(_each_vector(ctx.settings, [text for item in items for _, text in item.pieces]))
    with ctx.db.transaction(durable=False):
        for item in items:
            got = [(line, next(vectors)) for line, _ in item.pieces]
            kept = [(line, vector) for line, vector in got if not isinstance(vector, str)]
            refusal = next((vector for _, vector in got if isinstance(vector, str)), None)
            done.refused, done.embedded = done.refused + bool(refusal), done.embedded + (not refusal)
            # A record that has changed meanwhile has another id, and a doc another time.
            unchanged = "mentions WHERE id = ?" if item.updated_at is None else "docs WHERE id = ? AND updated_at = ?"
            if ctx.db.row(f"SELECT 1 FROM {unchanged}", item.id, *filter(None, [item.updated_at])):
                data = np.array([vector for _, vector in kept], dtype=nearest.STORED).tobytes()
                ctx.db.run(
                    f"INSERT INTO vectors (model, {item.column}, refusal, lines, data) VALUES (?, ?, ?, ?, ?)"
                    " ON CONFLICT DO NOTHING",
                    *(model_of(ctx.settings), item.id, refusal, as_text([line for line, _ in kept]), data),
                )


def _each_vector(settings: Settings, texts: Sequence[str]) -> "list[Vectors | str]":
    """For each text its vector, or why the provider refused that one text."""
    if len(texts) > BATCH:
        return [each for at in range(0, len(texts), BATCH) for each in _each_vector(settings, texts[at : at + BATCH])]
    try:
        return list(embed(settings, texts)) if texts else []
    except Refused as refusal:
        # Some servers answer 500 for a text that is too long. One that refuses a plain word too is down.
        embed(settings, ["hello"])
        if len(texts) == 1:
            with contextlib.suppress(Refused):
                return list(embed(settings, texts))
            return [refusal.message]
    half = len(texts) // 2
    return _each_vector(settings, texts[:half]) + _each_vector(settings, texts[half:])
