"""Docs and roots on the wire."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta

from taikit.core.fields import (
    About,
    Argument,
    FilePath,
    FilePaths,
    Lane,
    Lanes,
    Name,
    Option,
    Record,
    Request,
    Shaped,
    Timestamp,
)
from taikit.core.page import Page, PageRequest
from taikit.docs.passage import CHUNK_LINES
from taikit.docs.roots import RESERVED_SOURCES

Source = Annotated[
    str,
    Shaped(
        rf"(?!(?:{'|'.join(RESERVED_SOURCES)}|\.\.?)$|doc:)[^\x00-\x20\x7f-\x9f/#][^\x00-\x1f\x7f-\x9f/#]{{0,127}}",
        f"a name of up to 128 characters with no / or #, other than {', '.join(RESERVED_SOURCES)}",
    ),
]


class Labels(Request, kw_only=True):
    """What a root is called, and who may read it. A label that is not given stays as it was."""

    source: Annotated[Source | None, Option("The name in citations; at first, the folder's.", metavar="NAME")] = None
    scope: Annotated[
        Lane | None, Option("The lane of its files; at first, global.", "--scope", "--lane", metavar="LANE")
    ] = None
    project: Annotated[Name | None, Option("A project, which searches can be narrowed to.")] = None


class Ingest(Labels, kw_only=True):
    paths: Annotated[FilePaths, Argument("Folders or files.", metavar="PATH")]
    dry_run: Annotated[bool, Option("Report what would change, and change nothing.")] = False

    def is_dry_run(self) -> bool:
        return self.dry_run


class ListDocs(PageRequest, kw_only=True):
    source: Annotated[Name | None, Option("Only this source.", metavar="NAME")] = None
    project: Annotated[Name | None, Option("Only this project.")] = None
    scopes: Annotated[
        Lanes, Option("Only this lane; by default, all that you hold.", "--scope", "--lane", metavar="LANE")
    ] = []

    def declared_lanes(self) -> Sequence[str]:
        return self.scopes


class GetDoc(Request, kw_only=True):
    id: Annotated[FilePath, Argument("A typed id such as doc:3, source/path, or a citation.", metavar="DOC")]
    chunk: Annotated[
        Annotated[int, Meta(ge=0, le=2**31)] | None, Option(f"Only this chunk of {CHUNK_LINES} lines, from 0.")
    ] = None


class ListRoots(PageRequest, kw_only=True):
    pass


class Forget(Request, kw_only=True):
    id: Annotated[FilePath, Argument("A source's name, a doc, or for the operator a path.", metavar="WHAT")]


class Prune(Request, kw_only=True):
    dry_run: Annotated[bool, Option("Report what would go, and change nothing.")] = False

    def is_dry_run(self) -> bool:
        return self.dry_run


class DocSummary(Record, kw_only=True):
    """An indexed file."""

    id: int
    typed_id: str
    source: str
    path: Annotated[str, About("From its root.")]
    title: str
    scope: Annotated[str, About("Its lane.")]
    project: str | None
    size: Annotated[int, About("In bytes.")]
    updated_at: Timestamp


class DocText(DocSummary, kw_only=True, tag_field="sourceType", tag="doc"):
    """An indexed file and its text, with secrets masked."""

    citation: str
    chunks: int
    first_line: Annotated[int, About("The number of the first line of text.")]
    text: Annotated[str | None, About("Null for a file that is too large to store, or a link to a folder.")]


class DocPage(Page, kw_only=True):
    data: list[DocSummary]


class RootSummary(Record, kw_only=True):
    """An indexed folder or file."""

    source: str
    path: Annotated[str | None, About("Shown to admins only.")]
    machine: Annotated[str | None, About("The machine that has its files, or null if it is this one.")]
    scope: str
    project: str | None
    status: Literal["ok", "missing", "empty", "unreadable", "incomplete", "old"]
    docs: int
    ingested_at: Timestamp | None


class RootPage(Page, kw_only=True):
    data: list[RootSummary]


class Forgotten(Record, kw_only=True):
    """What was removed from the index, or with dryRun would be."""

    sources: Annotated[list[str], About("The source of each root that went.")]
    docs: int
    dry_run: bool
