"""`impact` on the wire."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta

from taikit.core.fields import About, Argument, FilePaths, Lanes, Name, Option, Record, Shaped, Timestamp
from taikit.core.page import Page, PageMeta, PageRequest
from taikit.impact.finding import ViaReason
from taikit.impact.kinds import Kind
from taikit.store.mentions import SourceType

MatchName = Literal["exact", "partial", "indirect"]
Verdict = Literal["clear", "dependents", "uncertain"]
ReasonCode = Literal[
    "nothing-to-search",
    "root-missing",
    "root-empty",
    "root-unreadable",
    "file-unreadable",
    "upload-incomplete",
    "upload-old",
    "copy-incomplete",
    "copy-old",
    "near-misses",
    "too-many-names",
]

MAX_SUBJECTS = 10_000

SubjectText = Annotated[
    str, Meta(max_length=1024), Shaped(r"\s*[^\x00\s](?:[^\x00\n\r]*[^\x00\s])?\s*", "one line of text")
]
Subjects = Annotated[list[SubjectText], Meta(max_length=MAX_SUBJECTS)]


class Question(PageRequest, kw_only=True):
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
    direct: Annotated[bool, Option("Only lines that spell the subject, and no indirect dependents.")] = False
    removed: Annotated[
        bool, Option("The subject is already gone: leave out longer names, and what a namesake still serves.")
    ] = False
    fail_on: Annotated[
        list[Kind], Meta(max_length=16), Option("The kinds of hit that decide the verdict; by default all.")
    ] = []
    exclude: Annotated[
        list[Annotated[str, Meta(min_length=1, max_length=256)]],
        Meta(max_length=100),
        Option("Leave out the files that match this pattern, written as in .gitignore.", metavar="GLOB"),
    ] = []

    def declared_lanes(self) -> Sequence[str]:
        return self.scopes


class IndexedQuestion(Question, kw_only=True):
    sources: Annotated[list[SourceType], Meta(max_length=16), Option("Only this type of source.", "--source")] = []
    project: Annotated[Name | None, Option("Only the roots of this project, and no other project's records.")] = None


class Impact(IndexedQuestion, kw_only=True):
    subject: Annotated[SubjectText, Argument("A port, host, path, variable or name, taken literally.")]


class ImpactOfMany(IndexedQuestion, kw_only=True):
    subjects: Annotated[Subjects, Option("A subject.", "--subject")]


class Scan(Question, kw_only=True):
    subjects: Annotated[Subjects, Option("A subject.", "--subject")]
    paths: Annotated[FilePaths, Argument("Folders or files.", metavar="PATH")]


class Via(Record, kw_only=True, gc=False):
    """How an indirect hit depends on the subject."""

    reason: ViaReason
    name: Annotated[
        str | None, About("The variable, service, image, range or folder. Null outside the declared lanes.")
    ]
    source: str | None
    path: Annotated[str | None, About("Of the line that led here. Null if the subject itself did.")]
    line: int | None


class Hit(Record, kw_only=True, gc=False):
    """One line that depends on the subject, or a file whose name holds it."""

    subject: str
    source_type: SourceType
    typed_id: Annotated[str | None, About("Null for a file that was searched on the spot.")]
    title: Annotated[str | None, About("Null outside the declared lanes.")]
    source: str
    path: Annotated[str, About("From its root. A record's is its typed id.")]
    line: Annotated[int | None, About("From 1. Null for a hit in the file's name or link target.")]
    citation: str
    snippet: Annotated[str | None, About("Under 200 characters, secrets masked. Null outside the declared lanes.")]
    highlight: Annotated[list[int] | None, About("The match's start and end in the snippet, in code points.")]
    match: MatchName
    kind: Kind
    within: Annotated[
        str | None, About("The enclosing service, unit, resource or server block, in the declared lanes.")
    ]
    via: Annotated[Via | None, About("Null unless the match is indirect.")]
    scope: Annotated[str, About("The lane of its doc.")]
    in_scope: bool


class NearMiss(Record, kw_only=True):
    """A longer word that holds the subject."""

    subject: str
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


class Copy(Record, kw_only=True):
    """A root on another machine, which was searched as it was last stored."""

    source: str
    machine: str
    as_of: Annotated[Timestamp | None, About("When it last matched its files. Null if it is not whole.")]
    age_seconds: int | None


class SetAside(Record, kw_only=True):
    """Hits that do not decide the verdict."""

    excluded: Annotated[int, About("Left out by exclude.")]
    ignored: Annotated[int, About("Left out by a taikit:ignore comment.")]
    unaffected: Annotated[int, About("Left out by removed.")]
    kind: Annotated[int, About("Listed, but of a kind that is not in failOn.")]


class SubjectSummary(Record, kw_only=True):
    subject: str
    verdict: Verdict
    available: int
    dependents: Annotated[dict[str, int], About("How many services, units, cron jobs and so on, and other files.")]
    mentions: Annotated[dict[str, int], About("How many files, and how many records of each type, have hits.")]


class ImpactMeta(PageMeta, kw_only=True):
    verdict: Annotated[Verdict, About("`clear` only if there is no hit and no reason for doubt.")]
    withheld: Annotated[int, About("How many of the available hits are citation-only.")]
    by_source: Annotated[dict[str, int], About("The available hits by sourceType.")]
    by_kind: Annotated[dict[Kind, int], About("The available hits by kind.")]
    fail_on: list[Kind]
    set_aside: SetAside
    subjects: Annotated[list[SubjectSummary], About("Each subject's own verdict.")]
    searched: Annotated[int, About("The number of files that were searched.")]
    copies: list[Copy]
    reasons: list[Reason]
    near_misses: Annotated[list[NearMiss], About("The first few of each subject that has no dependent.")]


class ImpactPage(Page, kw_only=True):
    data: list[Hit]
    meta: ImpactMeta
