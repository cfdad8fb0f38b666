"""The corpus as the rules see it. A file is parsed only when a lookup has led to it, and then once."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

from taikit.core.folding import fold
from taikit.docs.corpus import Corpus, Doc, Wanted
from taikit.docs.marks import Mark
from taikit.impact.formats.choice import sheet_for
from taikit.impact.formats.compose import Compose
from taikit.impact.formats.sheet import Sheet
from taikit.impact.kinds import extension, kind_of_file
from taikit.impact.records import Records

Found = tuple[Sheet, int, re.Match[str]]
Result = TypeVar("Result")


def is_live(doc: Doc) -> bool:
    """Prose and generated files may mention a subject, but nothing reaches it through them."""
    return doc.state == "text" and kind_of_file(doc.path) in ("config", "code")


def is_config(doc: Doc) -> bool:
    return doc.state == "text" and (kind_of_file(doc.path) == "config" or extension(doc.path) in ("sh", "bash"))


def is_env_file(doc: Doc) -> bool:
    return bool(re.search(r"(?:/\.env\.[^/]*|\.env)$", doc.location))


def _is_compose_by_name(doc: Doc) -> bool:
    return "compose" in doc.path.rpartition("/")[2]


class Shelf:
    def __init__(self, corpus: Corpus, records: Records | None = None) -> None:
        self.corpus = corpus
        self.records = records
        self._sheets: dict[Doc, Sheet | None] = {}
        self._results: dict[Hashable, Any] = {}

    def sheet(self, doc: Doc) -> Sheet | None:
        if doc not in self._sheets:
            passage = self.corpus.passage(doc)
            self._sheets[doc] = sheet_for(doc, passage) if passage else None
        return self._sheets[doc]

    def sheets(self, docs: Iterable[Doc]) -> Iterator[Sheet]:
        return (sheet for sheet in map(self.sheet, docs) if sheet and sheet.kind != "generated")

    def holding(self, text: str, folder: str = "/", wanted: Wanted = is_live) -> Iterator[Sheet]:
        return self.sheets(self.once(self.corpus.holding, fold(text), folder, wanted))

    def marked(self, marks: Sequence[Mark], wanted: Wanted) -> Iterator[Sheet]:
        return self.sheets(self.corpus.marked(marks, wanted))

    def matches(self, text: str, pattern: str, folder: str = "/", wanted: Wanted = is_live) -> list[Found]:
        """Each match of `pattern`, outside comments, on the lines that hold `text`."""
        return self.once(self._matches, text, pattern, folder, wanted)

    def once(self, work: Callable[..., Result], *arguments: Hashable) -> Result:
        """Remember a result, since many subjects and many leads ask the same things."""
        key = work, arguments
        if key not in self._results:
            self._results[key] = work(*arguments)
        result: Result = self._results[key]
        return result

    def _matches(self, text: str, pattern: str, folder: str, wanted: Wanted) -> list[Found]:
        sheets = self.holding(text, folder, wanted)
        return [(sheet, index, found) for sheet in sheets for index, found in matches_in(sheet, text, pattern)]

    def named(self, name: str) -> list[Doc]:
        return [doc for doc in self.corpus.named(fold(f"/{name}")) if doc.location.endswith(f"/{name}")]

    @cached_property
    def compose_files(self) -> list[Compose]:
        found = self.holding("services", wanted=lambda doc: extension(doc.path) in ("yml", "yaml"))
        return [sheet for sheet in found if isinstance(sheet, Compose)]

    @cached_property
    def _compose_services(self) -> dict[str, set[str]]:
        by_project: dict[str, set[str]] = {}
        for each in self.compose_files:
            by_project.setdefault(each.project, set()).update(each.services)
        return by_project

    @cached_property
    def including_projects(self) -> tuple[str, ...]:
        """The compose projects that pull other compose files in."""
        found = self.matches("include:", "^include:", wanted=_is_compose_by_name)
        return tuple(sheet.project for sheet, _, _ in found)

    def composes(self, project: str | None, service: str) -> bool:
        """Whether a compose project has a service of this name."""
        return service in self._compose_services.get(project or "", ())

    def compose_project(self, sheet: Sheet) -> str | None:
        """The folder of the innermost compose project that a file lies in."""
        if isinstance(sheet, Compose):
            return sheet.project
        return next((folder for folder in sheet.folders_above if folder in self._compose_services), None)


def matches_in(sheet: Sheet, text: str, pattern: str) -> Iterator[tuple[int, re.Match[str]]]:
    compiled = re.compile(pattern)
    for index, line in sheet.live_lines_with(fold(text)):
        for found in compiled.finditer(line):
            yield index, found
