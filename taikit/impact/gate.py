"""Which findings are left out, and which decide the verdict."""

import re
from typing import Literal

from taikit.core.errors import Invalid
from taikit.core.regex import regex
from taikit.docs.corpus import Doc
from taikit.docs.ignores import compile_pattern
from taikit.impact.finding import Finding
from taikit.impact.kinds import KINDS
from taikit.impact.models import Question

IGNORE_MARK = "taikit:ignore"

_IGNORE_COMMENT = regex(rf"(?:#|//|;|--|/\*)[^\n]{{0,200}}?{IGNORE_MARK}(?![\w-])")


class Gate:
    def __init__(self, question: Question) -> None:
        self.failing = [kind for kind in KINDS if kind in (question.fail_on or KINDS)]
        self._patterns = []
        for at, glob in enumerate(question.exclude):
            pattern = compile_pattern(glob.removeprefix("./"))
            if pattern is None or not pattern[1]:
                raise Invalid.field(f"exclude.{at}", "must be a pattern as in .gitignore, with no ! or #")
            self._patterns.append(pattern[0])
        self._excluded: dict[Doc, bool] = {}

    def excludes(self, doc: Doc) -> bool:
        """A pattern may match the path from the root, with or without the source, or a folder on it."""
        if self._patterns and doc not in self._excluded:
            paths = (doc.path, f"{doc.root.source}/{doc.path}")
            steps = [path[: end.end()] for path in paths for end in re.finditer("/|$", path)]
            steps.remove(f"{doc.root.source}/")
            self._excluded[doc] = any(pattern.search(step) for pattern in self._patterns for step in steps)
        return self._excluded.get(doc, False)

    def leaves_out(self, finding: Finding) -> Literal["excluded", "ignored"] | None:
        if self._patterns and self.excludes(finding.doc):
            return "excluded"
        return "ignored" if IGNORE_MARK in finding.text and _IGNORE_COMMENT.search(finding.text) else None
