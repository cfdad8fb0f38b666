"""Finding the secret values in a text. Every pattern looks a bounded way, so the work is linear."""

import re
import string
from collections.abc import Iterator

from taikit.docs.secret_names import STEMS, holds_secrets, is_secret_name

Span = tuple[int, int]

_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_QUOTED = r""" "{3}(?P<a>[\s\S]{0,8192}?)"{3} | '{3}(?P<b>[\s\S]{0,8192}?)'{3}
             | "(?P<c>(?:[^"\\\n]|\\.)*+)" | '(?P<d>(?:[^'\n]|'')*+)' | \\"(?P<e>[^"\\\n]*+)\\" """

_NAME_END = re.compile(r"[\w.-]{0,64}", re.ASCII)
_SEPARATOR = re.compile(
    r"""(?P<quote>\\?["'])?\]?
        (?: [ \t]*(?P<assign>=>|:=|\?=|=(?![=~])|:[ ]?str[ ]?=)[ \t]* | [ \t]*(?P<colon>:)(?P<gap>[ \t]*)
          | (?P<comma>,)[ \t]*(?=["']) | (?P<tag>>) | (?P<space>[ \t]+) | (?=\n) )""",
    re.VERBOSE,
)
_QUOTED_VALUE = re.compile(rf"(?:[bru]|![\w!]+[ ]|&[\w-]+[ ])?(?:{_QUOTED})", re.VERBOSE)
_OPEN_QUOTE = re.compile(r""""([^"]{0,8192})"(?=[ \t]*(?:\n|$))|'([^']{0,8192})'(?=[ \t]*(?:\n|$))""")
_TO_LINE_END = re.compile(r"(?:[^ \t\n]++|[ \t]++(?![#\n]|$))*+")
_TO_SPACE = re.compile(r"(?:\$\{[^}\n]{0,256}\}|\$\([^)\n]{0,256}\)|\{\{[^}\n]{0,256}\}\}|\S)*+")
_TO_DELIMITER = re.compile(r"""(?:\$?\{\{?[^}\n]{0,256}\}|[^\s"'`;&,]|[;&,](?![\s"']|[\w ]{1,32}=|$))*+""")
_TO_CLOSER = {"'": re.compile(r"[^'\n]*"), '"': re.compile(r'[^"\n]*'), "${": re.compile(r"[^}\n]*")}
_TO_TAG = re.compile(r"[^<\n]*(?=</)")
_STARTS_LINE = re.compile(r"\n[ \t]*(?:[#;]+[ \t]*|//[ \t]*)?(?:[-*][ \t]+)?(?:(?:export|ENV|ARG|set)[ \t]+)?[\"']?")
_PAIRED_VALUE = re.compile(r"""["']?(?:[ \t]*,?\s{1,80}|,|[ ])["']?(?:value|default)["']?[ ]*[:=][ \t]*""")
_NAMES_A_PAIR = re.compile(r"""\b(?:name|key)["']?[ ]*[:=][ \t]*["']?$""", re.IGNORECASE)
_VARIABLE_BLOCK = re.compile(r'"\s*\{[^{}]{0,512}?\bdefault\s*=\s*')
_BLOCK_MARK = re.compile(r"(?:![\w!]+[ ]+)?[|>][+\-0-9]{0,2}[ \t]*(?:#.*)?$", re.MULTILINE)
_SHELL_DEFAULT = re.compile(r"\$\{\w+:?[-=](.*)\}")
_NOT_A_SECRET = re.compile(
    r""" \$\{[\w.]+(?::?\?[^}]*)?\} | \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | \$\(.* | \$?\{\{.* | %\w+% | \*[a-z_][\w-]*
       | (?i:true|false|yes|no|on|off|null|none|nil|~) | [\[{(] | \[\] | \{\} | !(?:secret|env_var|include)[ ].*
       | (?:/(?:etc|run|srv|var|opt|home|mnt|media|usr|root|data|config|certs|secrets|tmp)|~|\.\.?)/[\w./-]*
       | (?:var|local|data|module|self|os|process\.env|settings|config|args|params)\.[\w.]+[,;)]*
    """,
    re.VERBOSE | re.DOTALL,
)
_CODE = re.compile(r"[A-Za-z_][\w.:]*(?:\(.*[(),;]|\(|\[.*[\]),;])")
_ONE_VALUE_A_LINE = re.compile(r"(?:^|[./])(?:env(?:\..*)?|ini|cnf|cfg|conf|properties|credentials)$")

# Each form is tried only on a text that holds its sign. The first group is the secret.
_FORMS = [
    (b"://", r"""://[^\s:/@"']{0,128}:(?![0-9]{1,5}[/"',])((?:[^\s/"']{1,256}|[^\s@"']{1,256}))@(?=[\w\[$%{<])"""),
    (b"://", r"://([\w-]{20,256})@"),
    (b"@tcp(", r":([^\s:]{1,256})@tcp\("),
    (b"private key", r"-----BEGIN [A-Z0-9 ]{0,32}PRIVATE KEY(?: BLOCK)?-----((?:[^-]++|-(?!----END ))*+)"),
    (b"private-lines", r"Private-Lines: [0-9]+((?:\n[\w+/=]+$)+)"),
    (b"age-secret-key-", r"AGE-SECRET-KEY-(\w+)"),
    (b"authorization", r"""[Aa](?i:uthorization["']?[:=, ]{1,4}["']?(?:bearer|basic|token)) +([^\s"']+)"""),
    (b"identified ", r"""(?i:identified (?:with \w+ )?by) ['"]([^'"\n]*)"""),
    (b"mysql", r"""mysql\w{0,8} [^\n|;&]{0,256}?(?<= )-p["']?([^\s"']+)"""),
    (b"mariadb", r"""mariadb[\w-]{0,8} [^\n|;&]{0,256}?(?<= )-p["']?([^\s"']+)"""),
    (b"redis-cli", r"""redis-cli [^\n|;&]{0,256}?(?<= )-a +["']?([^\s"']+)"""),
    (b"sshpass", r"""sshpass +-p *["']?([^\s"']+)"""),
    (b"curl ", r"""curl [^\n|;&]{0,256}?(?<= )(?:-u|--user) +["']?[^\s:]{1,128}:([^\s"']+)"""),
    (b'"auth"', r'"auth": *"([\w+/=]{12,})"'),
    (b"hooks.slack.com", r"hooks\.slack\.com/services/([\w/]+)"),
]
_FORMS_BY_FILE = {
    ".pgpass": r"^(?:[^:\n]*:){4}(.+)",
    "pgpass": r"^(?:[^:\n]*:){4}(.+)",
    ".netrc": r"\bpassword\s+(\S+)",
    "_netrc": r"\bpassword\s+(\S+)",
    ".htpasswd": r"^[^:\n]*:(.+)",
    "htpasswd": r"^[^:\n]*:(.+)",
    "shadow": r"^[^:\n]*:([^:\n]+)",
}


def find_secrets(text: str, path: str) -> list[Span]:
    """Where the secrets of the file at `path` lie: in order, and not touching."""
    # One byte a character, so offsets agree with the text's.
    lower = text.encode("ascii", "replace").lower()
    name = path.rpartition("/")[2].lower()
    patterns = [pattern for sign, pattern in _FORMS if sign in lower]
    if name in _FORMS_BY_FILE:
        patterns.append(_FORMS_BY_FILE[name])
    found = [match.span(1) for pattern in patterns for match in re.finditer(pattern, text, re.MULTILINE)]
    found += _named_values(text, lower, whole_lines=bool(_ONE_VALUE_A_LINE.search(name)))
    if b"kind: secret" in lower or b'kind: "secret"' in lower:
        found += _kubernetes_data(text)
    if re.fullmatch(r"\s*[^\s=:]+=*\s*", text) and (holds_secrets(path) or is_secret_name(name.removesuffix(".txt"))):
        found.append((0, len(text)))
    return _merged(filter(None, (_literal_part(text, *span) for span in found)))


def _named_values(text: str, lower: bytes, *, whole_lines: bool) -> Iterator[Span]:
    done = 0
    for at in sorted(at for stem in STEMS for at in _positions(lower, stem.encode())):
        if at < done:
            continue
        lead = text[max(0, at - 64) : at]
        start = at - len(lead) + len(lead.rstrip(_NAME_CHARACTERS))
        done = end = _end(_NAME_END, text, at)
        if is_secret_name(text[start:end]) and (span := _value(text, start, end, whole_lines=whole_lines)):
            yield span
            # A reference hides nothing, and may hold a name and value of its own.
            done = span[1] if _literal_part(text, *span) else end


def _value(text: str, start: int, end: int, *, whole_lines: bool) -> Span | None:
    """The value that belongs to the secret name at text[start:end]."""
    lead = ("\n" if start <= 200 else "") + text[max(0, start - 200) : start]
    first = "\n" in lead and _STARTS_LINE.fullmatch(lead, lead.rfind("\n")) is not None
    if lead.endswith('variable "') and (block := _VARIABLE_BLOCK.match(text, end)):
        return _quoted(text, block.end())
    if _NAMES_A_PAIR.search(lead[-24:]) and (pair := _PAIRED_VALUE.match(text, end)):
        return _line_value(text, pair.end())
    separator = _SEPARATOR.match(text, end)
    if separator is None or lead.endswith("://"):
        return None
    at = separator.end()
    if separator["assign"]:
        return _assigned(text, at, lead, separator, first=first, whole_lines=whole_lines)
    if separator["colon"]:
        return _after_colon(text, at, lead, separator, first=first)
    if separator["comma"]:
        # getenv("NAME", "default"), define('NAME', 'value'), ["--password", "value"]
        return _quoted(text, at) if lead.endswith(('("', "('")) or text.startswith("--", start) else None
    if separator["tag"]:
        closed = _TO_TAG.match(text, at)
        return closed.span() if closed and lead.endswith("<") else None
    return _after_space(text, at, is_option=text.startswith("-", start), first=first) if separator["space"] else None


def _assigned(
    text: str, at: int, lead: str, separator: re.Match[str], *, first: bool, whole_lines: bool
) -> Span | None:
    if quoted := _quoted(text, at):
        return quoted
    bare = separator[0] == "="
    if bare and lead[-1:] in ("'", '"') and first:
        return at, _end(_TO_CLOSER[lead[-1]], text, at)
    if not first:
        opener = "${" if lead.endswith("${") else lead[-1:] if bare and lead[-2:-1] != " " else ""
        span = at, _end(_TO_CLOSER.get(opener, _TO_DELIMITER), text, at)
    else:
        span = at, _end(_TO_LINE_END, text, at)
        # In a script, a command may follow: PGPASSWORD=x psql -h db
        if bare and not whole_lines and re.search(r" .*[-/=$.]|^\S+ \S+$", text[slice(*span)]):
            span = at, _end(_TO_SPACE, text, at)
    return None if not whole_lines and _is_code(text, at) and not (bare and first) else span


def _after_colon(text: str, at: int, lead: str, separator: re.Match[str], *, first: bool) -> Span | None:
    if lead.endswith("${"):
        return (at + 1, _end(_TO_CLOSER["${"], text, at)) if text[at : at + 1] in ("-", "=") else None
    if quoted := _quoted(text, at):
        return quoted
    if not separator["gap"] and not separator["quote"] and text[at : at + 1] != "\n":
        # host:port and image:tag, unless a line opens with it and no number follows
        return (at, _end(_TO_SPACE, text, at)) if first and text[at : at + 1].isalpha() else None
    if _is_code(text, at) and text[_end(_TO_LINE_END, text, at) - 1] in ",;(":
        return None
    return _line_value(text, at) if first else (at, _end(_TO_DELIMITER, text, at))


def _after_space(text: str, at: int, *, is_option: bool, first: bool) -> Span | None:
    if quoted := _quoted(text, at):
        return quoted
    end = _end(_TO_DELIMITER, text, at)
    if is_option:
        return None if text.startswith("-", at) else (at, end)
    # A directive, such as `requirepass x`. A sentence goes on.
    return (at, end) if first and _end(_TO_LINE_END, text, at) <= end + 1 else None


def _line_value(text: str, at: int) -> Span | None:
    """A YAML value: quoted, plain, or on the more deeply indented lines below."""
    if quoted := _quoted(text, at):
        return quoted
    end = _end(_TO_LINE_END, text, at)
    if end > at and not _BLOCK_MARK.match(text, at):
        return at, end
    below = _indented_below(text, at)
    # Under a bare key, a mapping or a list is not the secret: its own keys decide.
    return None if end == at and re.match(r"\s*(?:- |#|\S+:(?:\s|$))", text[slice(*below)]) else below


def _indented_below(text: str, at: int) -> Span:
    line = text[max(0, at - 400) : at].rpartition("\n")[2]
    indent = len(line) - len(line.lstrip(" \t-"))
    block = re.compile(rf"[^\n]*+((?:\n+[ \t]{{{indent + 1},}}+[^\n]*+)*+)").match(text, at)
    assert block
    return block.span(1)


def _kubernetes_data(text: str) -> Iterator[Span]:
    """Every value under `data` or `stringData` of a Secret."""
    start = 0
    for document in text.split("\n---"):
        if re.search(r"""^[ \t-]*+kind: "?Secret"?[ \t]*$""", document, re.MULTILINE):
            for block in re.finditer(r"^[ \t]*+(?:data|stringData):[ \t]*$", document, re.MULTILINE):
                at, end = _indented_below(text, start + block.end())
                while key := re.compile(r"\n[ \t]++[^\s:#]++:[ \t]*").search(text, at, end):
                    span = _line_value(text, key.end()) or (key.end(), key.end())
                    yield span
                    at = span[1]
        start += len(document) + len("\n---")


def _quoted(text: str, at: int) -> Span | None:
    if match := _QUOTED_VALUE.match(text, at) or _OPEN_QUOTE.match(text, at):
        return match.span(match.lastindex or 0)
    return None


def _is_code(text: str, at: int) -> bool:
    return _CODE.fullmatch(text[at : at + 400].partition("\n")[0].rstrip()) is not None


def _literal_part(text: str, start: int, end: int) -> Span | None:
    """What is left to hide: not a reference to a variable, a switch or a path."""
    value = text[start:end]
    start += len(value) - len(value.lstrip())
    value = value.strip()
    if default := _SHELL_DEFAULT.fullmatch(value):
        start, value = start + default.start(1), default[1]
    return (start, start + len(value)) if value and not _NOT_A_SECRET.fullmatch(value) else None


def _merged(spans: Iterator[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _positions(haystack: bytes, needle: bytes) -> Iterator[int]:
    at = haystack.find(needle)
    while at >= 0:
        yield at
        at = haystack.find(needle, at + len(needle))


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at
