"""`impact` on the wire."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta

from taikit.core.fields import About, Argument, FilePaths, Lanes, Name, Option, Record, Shaped
from taikit.core.page import Page, PageMeta, PageRequest

SourceType = Literal["doc"]
Verdict = Literal["clear", "dependents", "uncertain"]
ReasonCode = Literal[
    "nothing-to-search",
    "root-missing",
    "root-empty",
    "root-unreadable",
    "file-unreadable",
    "upload-incomplete",
    "upload-old",
    "near-misses",
]

SubjectText = Annotated[
    str,
    Meta(max_length=1024),
    Shaped(r"\s*[^\x00\s](?:[^\x00\n\r]*[^\x00\s])?\s*", "one line of text"),
    Argument("A port, host, path, variable or name, taken literally."),
]


class Question(PageRequest, kw_only=True):
    subject: SubjectText
    scopes: Annotated[
        Lanes,
        Option(
            "A lane whose text may be shown; by default global, or all for the operator.",
            "--scope",
            "--lane",
            metavar="LANE",
        ),
    ] = []
    exact: Annotated[bool, Option("Do not let near misses, such as postgresql for postgres, cast doubt.")] = False

    def declared_lanes(self) -> Sequence[str]:
        return self.scopes


class Impact(Question, kw_only=True):
    sources: Annotated[list[SourceType], Meta(max_length=16), Option("Only this type of source.", "--source")] = []
    project: Annotated[Name | None, Option("Only the roots of this project.")] = None


class Scan(Question, kw_only=True):
    paths: Annotated[FilePaths, Argument("Folders or files.", metavar="PATH")]


class Hit(Record, kw_only=True, gc=False):
    """One line that holds the subject, or a file whose name does."""

    subject: str
    source_type: SourceType
    typed_id: Annotated[str | None, About("Null for a file that was searched on the spot.")]
    title: Annotated[str | None, About("Null outside the declared lanes.")]
    source: str
    path: Annotated[str, About("From its root.")]
    line: Annotated[int | None, About("From 1. Null for a hit in the file's name or link target.")]
    citation: str
    snippet: Annotated[str | None, About("Under 200 characters, secrets masked. Null outside the declared lanes.")]
    highlight: Annotated[list[int] | None, About("The match's start and end in the snippet, in code points.")]
    match: Literal["exact", "partial"]
    scope: Annotated[str, About("The lane of its doc.")]
    in_scope: bool


class NearMiss(Record, kw_only=True):
    """A longer word that holds the subject."""

    source: str
    path: str
    line: int | None
    citation: str
    snippet: Annotated[str | None, About("Null outside the declared lanes.")]
    highlight: list[int] | None


class Reason(Record, kw_only=True):
    """Why the search may have missed a dependent."""

    code: ReasonCode
    message: str


class ImpactMeta(PageMeta, kw_only=True):
    verdict: Annotated[Verdict, About("`clear` only if there is no hit and no reason for doubt.")]
    withheld: Annotated[int, About("How many of the available hits are citation-only.")]
    by_source: Annotated[dict[str, int], About("The available hits by sourceType.")]
    searched: Annotated[int, About("The number of files that were searched.")]
    reasons: list[Reason]
    near_misses: Annotated[list[NearMiss], About("With no hit, the first few.")]


class ImpactPage(Page, kw_only=True):
    data: list[Hit]
    meta: ImpactMeta
