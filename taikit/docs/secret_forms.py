"""Fixed forms: those that always hold a secret, and those of a value that never is one."""

import functools
import re
from collections.abc import Iterator

import stringzilla

from taikit.core.regex import regex

Span = tuple[int, int]

_BEGIN = r"-----BEGIN [A-Z0-9 ]{0,32}PRIVATE KEY(?: BLOCK)?-----"
_BASE64 = r"[A-Za-z0-9+/=]{32}"
# A script may name both edges of a key, so what lies between them has to look like one.
_WHOLE_KEY = rf"{_BEGIN}(?=[\s\S]{{0,512}}?{_BASE64}|[\w+/=\\\s]*+-----END )((?:[^-]++|-(?!----)|(?!))*+)-----END "
_KEY_LINE = r"\r?\n[ \t]*+(?:[\w+/=][\w+/=-]*+|(?:Proc-Type|DEK-Info|Version|Comment): .*)(?=[ \t\r]*+$)"
_CUT_KEY = rf"""{_BEGIN}((?:{_KEY_LINE}|(?:\\[nr]|[\s"',+#>]|(?!))*+{_BASE64}[\w+/=]*+|(?!))++)"""

_QUERY = r"\?[\w.%-]{1,64}="
_NO_PORT = rf"""(?![0-9]{{1,5}}(?:[/"',]|{_QUERY}))"""
# A password may hold an @ of its own, but one in the query after the host is not the password's.
_URL_PASSWORD = rf"""[^\s/"'@]{{0,256}}+(?:@(?![\w.:-]{{2,128}}+{_QUERY})[^\s/"'@]{{0,128}}+){{0,8}}"""
_AT_HOST = r"@(?=[\w\[$%{<])"
_LOGIN_TOOL = "|".join(f"(?<={tool} login)" for tool in "docker podman buildah skopeo nerdctl registry az oc".split())
_OPTIONS = r"(?:[^\n|;&]|(?<=\\)\n){0,256}?(?<= )"
_ARGUMENT = r"""["']?((?<=")[^"\n]++(?=")|(?<=')[^'\n]++(?=')|[^\s"']+)"""

# A form is tried only on a text that holds its sign, and begins at most this far before it.
_REACH = 300
# The first group is the secret.
_FORMS = {
    b"://": [
        rf"""://[^\s:/@"'?]{{0,128}}+:{_NO_PORT}({_URL_PASSWORD}|[^\s@"']{{1,256}}+){_AT_HOST}""",
        # The user may be an email address. A slash after one is a path: ssh://git@host:team/repo@v1
        rf"""://[^\s:/@"'?]{{1,128}}+@[\w.-]{{1,128}}+:{_NO_PORT}({_URL_PASSWORD}){_AT_HOST}""",
        r"://([\w-]{20,256}+)@(?![\w.-]{1,128}+:[^\s/@]{1,256}+@)",
    ],
    b"@tcp(": [r":([^\s:]{1,256})@tcp\("],
    b"private key": [_WHOLE_KEY, _CUT_KEY],
    b"private-lines": [r"Private-Lines: [0-9]+((?:\n[\w+/=]+$)+)"],
    b"age-secret-key-": [r"AGE-SECRET-KEY-(\w+)"],
    b"authorization": [r"""[Aa](?i:uthorization["']?[:=, ]{1,4}["']?(?:bearer|basic|token)) +([^\s"']+)"""],
    b"identified ": [r"""[Ii](?i:dentified (?:with \w+ )?by) ['"]([^'"\n]*)"""],
    b"mysql": [rf"mysql\w{{0,8}} {_OPTIONS}-p{_ARGUMENT}"],
    b"mariadb": [rf"mariadb[\w-]{{0,8}} {_OPTIONS}-p{_ARGUMENT}"],
    b"redis-cli": [rf"redis-cli {_OPTIONS}-a +{_ARGUMENT}"],
    b"sshpass": [rf"sshpass +-p *{_ARGUMENT}"],
    b" login ": [rf" login(?:{_LOGIN_TOOL}) {_OPTIONS}-p[ =]*{_ARGUMENT}"],
    b"curl ": [rf"""curl {_OPTIONS}(?:-u|--user) +["']?[^\s:]{{1,128}}:([^\s"']+)"""],
    b"stats auth": [r"stats auth[ \t]+[^\s:]{1,128}:(\S+)"],
    b'"auth"': [r'"auth": *"([\w+/=]{12,})"'],
    b"hooks.slack.com": [r"hooks\.slack\.com/services/([\w/]+)"],
}
_FORMS_BY_FILE = {
    ".pgpass": r"^(?:[^:\n]*:){4}(.+)",
    "pgpass": r"^(?:[^:\n]*:){4}(.+)",
    ".netrc": r"\bpassword\s+(\S+)",
    "_netrc": r"\bpassword\s+(\S+)",
    ".htpasswd": r"^[^:\n]*:(.+)",
    "htpasswd": r"^[^:\n]*:(.+)",
    "shadow": r"^[^:\n]*:([^:\n]+)",
}

_SHELL_DEFAULT = regex(r"\$\{\w+:?[-=](.*)\}")
_NOT_A_SECRET = regex(
    r""" \$\{[\w.]+(?::?\?[^}]*)?\} | \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | \$\(.* | \$?\{\{.* | %\w+% | \*[a-z_][\w-]*
       | (?i:true|false|yes|no|on|off|null|none|nil|~)[,)]* | [\[{(] | \[\] | \{\} | !(?:secret|env_var|include)[ ].*
       | (?:var|local|data|module|self|os|process\.env|settings|config|args|params)\.[\w.]+[,;)]*
       | (?:/(?:etc|run|srv|var|opt|home|mnt|media|usr|root|data|config|certs|secrets|tmp)|~|\.\.?)/[\w./-]*
       | \$(?:[A-Z_]+|\{\w+\})/[\w./-]*
       # Base64 may start with a slash too, but it mixes its cases and has no dot, dash or underscore.
       | (?:/[A-Z]?[a-z]++[0-9]*+|/[0-9]++|(?!)){2,}+/? | (?=[^._-]*+[._-])(?:/[\w.-]++|(?!)){2,}+/?
       | [\w./-]+\.(?:key|pem|crt|p8|p12|pfx|jks|ppk|keytab|gpg|asc) | [\w.-]++/[\w./-]+\.(?:json|txt|ya?ml|env)
       | [\w./-]*/id_(?:rsa|dsa|ecdsa|ed25519)
    """,
    re.VERBOSE | re.DOTALL,
)


def secrets_in_forms(text: str, lower: bytes, file_name: str) -> Iterator[Span]:
    """`lower` is the text in lower case, one byte a character."""
    for sign, patterns in _FORMS.items():
        if sign == b"://" and b"@" not in lower:
            continue  # Most texts hold a URL, and few of them one with a user.
        if (first := stringzilla.find(lower, sign)) >= 0:
            for pattern in patterns:
                yield from (match.span(1) for match in _compiled(pattern).finditer(text, max(0, first - _REACH)))
    if file_name in _FORMS_BY_FILE:
        yield from (match.span(1) for match in _compiled(_FORMS_BY_FILE[file_name]).finditer(text))


def literal_part(text: str, start: int, end: int) -> Span | None:
    """What is left to hide: not a reference to a variable, a switch or a path."""
    value = text[start:end]
    start += len(value) - len(value.lstrip())
    value = value.strip()
    if default := _SHELL_DEFAULT.fullmatch(value):
        start, value = start + default.start(1), default[1]
    return (start, start + len(value)) if value and not _NOT_A_SECRET.fullmatch(value) else None


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.MULTILINE)
