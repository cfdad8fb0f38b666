"""What sort of text a hit is in. In doubt it is `config`, which no gate sets aside by accident."""

import functools
import re
from typing import Literal, get_args

from taikit.core.regex import regex

Kind = Literal["config", "code", "record", "comment", "doc", "generated"]
KINDS: tuple[Kind, ...] = get_args(Kind)

_HASH_CODE = "sh bash zsh ksh fish py rb pl pm r ex exs ps1 psm1 awk"
_SLASH_CODE = "js mjs cjs jsx ts tsx go rs java kt scala groovy swift c h cc cpp hpp cs dart vue svelte php scss"
_CODE = frozenset(f"{_HASH_CODE} {_SLASH_CODE} sql lua hs html htm css bat cmd clj erl".split())
_DOC = frozenset("md markdown mdx rst adoc asciidoc org tex rtf".split())
_DOC_NAME = regex(r"(readme|changelog|changes|history|license|licence|copying|notice|authors|notes?|todo)(\.txt)?")
_GENERATED = regex(
    r".*\.(lock|lock\.hcl|lockb|svg|log(\.[\d-]+)?|min\.m?js|min\.css|(js|css)\.map)|.*-lock\.(json|ya?ml)"
    r"|go\.sum|npm-shrinkwrap\.json|nohup\.out"
)
_MARKERS = {
    **dict.fromkeys(_SLASH_CODE.split(), ("//", "/*")),
    **dict.fromkeys(("tf", "tfvars", "hcl", "php", "json", "jsonc", "json5"), ("#", "//", "/*")),
    **dict.fromkeys(("sql", "lua", "hs"), ("--", "/*")),
    **dict.fromkeys(("xml", "html", "htm", "plist"), ("<!--",)),
    **dict.fromkeys(("ini", "cnf", "cfg", "service", "socket", "timer", "mount", "zone"), ("#", ";")),
    "css": ("/*",),
}
_CLOSERS = {"/*": "*/", "<!--": "-->"}
_MINIFIED_LINE = 2000


@functools.lru_cache(maxsize=65_536)
def extension(path: str) -> str:
    """In lower case, looking past a template's own."""
    name = path.rpartition("/")[2].lower().removesuffix(".j2").removesuffix(".tpl").removesuffix(".tmpl")
    return name.rpartition(".")[2] if "." in name else ""


def kind_of_file(path: str, start: str = "") -> Kind:
    """`start` is the beginning of its text, where that is at hand."""
    kind, suffix = _kind_by_name(path), extension(path)
    if suffix in ("js", "mjs", "css") and len(start) > _MINIFIED_LINE and start.count("\n", 0, _MINIFIED_LINE) < 3:
        return "generated"
    return "code" if kind == "config" and not suffix and start.startswith("#!") else kind


@functools.lru_cache(maxsize=65_536)
def _kind_by_name(path: str) -> Kind:
    folder, _, name = path.lower().rpartition("/")
    suffix = extension(path)
    if _GENERATED.fullmatch(name):
        return "generated"
    if suffix in _DOC or _DOC_NAME.fullmatch(name) or (suffix == "txt" and {"doc", "docs"} & set(folder.split("/"))):
        return "doc"
    return "code" if suffix in _CODE else "config"


def comment_markers(path: str) -> tuple[str, ...]:
    return _MARKERS.get(extension(path), ("#",))


def comment_start(line: str, markers: tuple[str, ...]) -> int:
    """The column from which all is comment, or the line's length."""
    stripped = line.lstrip()
    if "/*" in markers and stripped.startswith("* ") and not stripped.rstrip().endswith((";", ",", ")")):
        return 0
    start = len(line)
    for marker in markers:
        if marker in line:
            start = min(start, _opening(line, marker))
    return start


def _opening(line: str, marker: str) -> int:
    # A semicolon opens a comment only at the start of a line, and #! is no comment.
    if marker == ";" or line.startswith("#!"):
        return 0 if line.lstrip().startswith(";") else len(line)
    if marker not in _CLOSERS and line.lstrip().startswith(marker):
        return 0
    for token in re.finditer(rf""""(?:[^"\\]|\\.|(?!))*+"?|(?<!\w)'[^']*+'?|(?<!\S)({re.escape(marker)})""", line):
        if token[1]:
            closer = _CLOSERS.get(marker)
            goes_on = closer and line[token.end() :].partition(closer)[2].strip()
            return len(line) if goes_on else token.start()
    return len(line)
