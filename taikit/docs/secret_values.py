"""Finding the secret values in a text. Every pattern looks a bounded way, so the work is linear."""

import re
import string
from collections.abc import Iterator

import stringzilla

from taikit.core.regex import regex
from taikit.docs.secret_forms import Span, literal_part, secrets_in_forms
from taikit.docs.secret_names import STEMS, holds_secrets, is_secret_name, names_many

_STEMS = [stem.encode() for stem in STEMS]
# These begin with a stem and make no name a secret one. Passing over them early saves time.
_COMMON_WORDS = (b"_path", b"_patt", b"_patc", b"author", b"authent", b"keyword")
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_QUOTED = r""" "{3}(?P<a>[\s\S]{0,8192}?)"{3} | '{3}(?P<b>[\s\S]{0,8192}?)'{3}
             | "(?P<c>(?:[^"\\\n]|\\.|(?!))*+)" | '(?P<d>(?:[^'\n]|''|(?!))*+)' | \\"(?P<e>[^"\\\n]*+)\\" """

_NAME_END = regex(r"[\w.-]{0,64}", re.ASCII)
_TYPE = r"(?:(?:Optional|Final)\[)?(?:&(?:'static[ ])?|\[\])?(?i:(?:secret)?str(?:ing)?|bytes?|any|final)[\]?]?"
_SEPARATOR = regex(
    rf"""(?P<quote>\\?["'])?\]?
        (?: [ \t]*+(?P<assign>=>|:=|\?=|=(?![=~])|(?::[ ]?|(?<=[ \t])){_TYPE}(?:[ ]?\|[ ]?\w+)?[ ]*=)[ \t]*
          | (?:\*\*)?[ \t]*+(?P<colon>:)(?:\*\*(?=[ \t]))?(?P<gap>[ \t]*)
          | (?P<comma>,)\s*+(?=["']) | (?P<space>[ \t]++)(?!\n|\#[ ]) | (?=[ \t]*+[\n\#]) )""",
    re.VERBOSE,
)
_QUOTED_VALUE = regex(rf"(?:[bru]|![\w!]+[ ]|&[\w-]+[ ])?(?:{_QUOTED})", re.VERBOSE)
_OPEN_QUOTE = regex(r""""([^"]{0,8192})"(?=[ \t]*(?:\n|$))|'([^']{0,8192})'(?=[ \t]*(?:\n|$))""")
_TO_LINE_END = regex(r"(?:[^ \t\n]++|[ \t]++(?![#\n]|$)|(?!))*+")
_TO_SPACE = regex(r"(?:\$\{[^}\n]{0,256}\}|\$\([^)\n]{0,256}\)|\{\{[^}\n]{0,256}\}\}|\\ |\S|(?!))*+")
_TO_DELIMITER = regex(r"""(?:\$?\{\{?[^}\n]{0,256}\}|[^\s"'`;&,]|[;&,](?![\s"']|[\w ]{1,32}=|$)|(?!))*+""")
_TO_CLOSER = {"'": re.compile(r"[^'\n]*"), '"': re.compile(r'[^"\n]*'), "${": re.compile(r"[^}\n]*")}
_TO_SEMICOLON = regex(r"""[^;"'\n]{0,256}+(?=(?P<more>;[ ]?\w[\w ]{0,32}=)|[;"'\n]|$)""")
_TO_COMMA = regex(r"""[^\s,"']{0,256}+(?=(?P<more>(?:,[\w.-]{1,64}+){1,16}=[^\s=])|,)""")
_OPENS_MOUNT_OPTION = regex(r"(?:\S,|(?:-o|cifs|smb3|smbfs)[ \t]+|Options=)\Z")
_ELEMENT_TEXT = regex(
    r"""(?:["']|[ ][^<>]{0,256}+)?>(?:\s*+<value>)?
        (?:\s*+<!\[CDATA\[((?:[^\]<]|<(?!!\[CDATA)|\](?!\]>)|(?!))*+)\]\]>\s*+|([^<]*+))</(?:\w+:)?(?P<tag>[\w.-]+)""",
    re.VERBOSE,
)
_OPENS_ELEMENT = regex(r"<(?:\w+:)?\Z")
_STARTS_LINE = regex(
    r"""\n[ \t]*+(?:[#;]+[ \t]*|//[ \t]*)?(?P<item>[-*][ \t]+)?(?:(?:export|ENV|ARG|set)[ \t]+)?(?:["']|\*\*)?"""
)
_SETS_A_NAME = regex(r"(?:_header|cgi_param|Header (?:set|add)|SetEnv)[ \t]+\Z")
_SWITCH = regex(r"--(?:no|ask|skip|prompt|without|show)-")
_CONTAINER_OPTIONS = regex(
    r"""\b(?:docker|podman|nerdctl|buildah)[ ](?:\w+[ ])?(?:run|create|build)[\s\\]++
        (?:(?:-[dit]+|--rm|--detach|-[\w-]+=\S++)[\s\\]++|-\S++[\s\\]++(?:[^\s-]\S*+[\s\\]++)?|(?!))*+\Z""",
    re.VERBOSE,
)
_LISTS_COMMANDS = regex(r"(?:script|commands?|cmds?|run|args|install|steps)\Z")
# Bounded, because each comment may hold a name from which the same lines are read again.
_NO_CONTENT = r"(?:[ \t]*+(?:#.{0,256}+)?\n|(?!)){0,32}+"
_NEXT_ITEM = regex(rf"{_NO_CONTENT}(?<=\n)(?P<indent>[ \t]*+)-[ \t]++")
_NEXT_IN_BRACKETS = regex(r"(?:[\s,+]++|(?<=\s)#.{0,256}+|(?!)){0,64}+")
_PLAIN_ITEM = regex(r"[^\s,\[\]{}()]++(?=\s*+[,\]])")
_OPENS_MAPPING = regex(rf"""{_NO_CONTENT}[ \t]*+(?:- |#|\S+:(?:\s|$))""")
_PAIRED_VALUE = regex(
    r"""["']?,?(?:\s{1,80}+(?:#.{0,256}+)?|(?!)){0,8}+["']?(?:value|default)["']?[ ]*[:=][ \t]*""",
)
_VALUE_IN_BRACES = regex(r"""\{\s*+["']?value["']?[ ]*[:=][ \t]*(?=[^{}]*+\Z)""")
_NAMES_A_PAIR = regex(r"""\b(?:name|key)["']?[ ]*[:=][ \t]*["']?$""", re.IGNORECASE)
_VARIABLE_BLOCK = regex(r'"\s*\{[^{}]{0,512}?\bdefault\s*=\s*')
_BLOCK_MARK = regex(r"(?:![\w!]+[ ]+)?[|>][+\-0-9]{0,2}[ \t]*(?:#.*)?$", re.MULTILINE)
_CODE = regex(r"(?:await |new )?[A-Za-z_][\w.:]*+(?:\(.*[(),;\]]|\(|\[.*[\]),;])")
_COMMENT = regex(r"[ \t](?:#|//)")
_ONE_VALUE_A_LINE = regex(r"(?:^|[./])(?:env(?:\..*)?|ini|cnf|cfg|conf|properties|credentials)(?<!\.sh)$")


def find_secrets(text: str, path: str) -> list[Span]:
    """Where the secrets of the file at `path` lie: in order, and not touching."""
    # One byte a character, so offsets agree with the text's.
    lower = text.encode("ascii", "replace").lower()
    name = path.rpartition("/")[2].lower()
    found = [*secrets_in_forms(text, lower, name), *_named_values(text, lower, name)]
    if "Secret" in text and ("kind: Secret" in text or 'kind: "Secret"' in text):
        found += _kubernetes_data(text)
    if re.fullmatch(r"\s*+[^\s=:]++=*+\s*+", text) and (
        holds_secrets(path) or is_secret_name(name.removesuffix(".txt"))
    ):
        found.append((0, len(text)))
    return _merged(filter(None, (literal_part(text, *span) for span in found)))


def _named_values(text: str, lower: bytes, file_name: str) -> Iterator[Span]:
    done = reference_end = 0
    for at in _stem_positions(lower):
        if at < done:
            continue
        lead = text[max(0, at - 64) : at]
        start = at - len(lead) + len(lead.rstrip(_NAME_CHARACTERS))
        done = end = _end(_NAME_END, text, at)
        if not is_secret_name(text[start:end]):
            continue
        separator = _SEPARATOR.match(text, end)
        items = _items(text, start, end, separator) if separator else []
        for span in items or filter(None, [_value(text, start, end, separator, file_name)]):
            yield span
            # A reference hides nothing, and may hold a name and value of its own. One inside another is not
            # entered, because each would be read to the same end.
            if at < reference_end <= span[1] or literal_part(text, *span):
                done = max(done, span[1])
            else:
                reference_end = max(reference_end, span[1])


def _items(text: str, start: int, end: int, separator: re.Match[str]) -> list[Span]:
    """The items of a list of secrets, or the strings of one secret that is written in parentheses."""
    if not (separator["assign"] or separator["colon"]):
        return []
    at, many = separator.end(), names_many(text[start:end])
    items = []
    if text.startswith(("(", "[") if many else "(", at):
        plain = separator["colon"] and text[at] == "["
        at = _end(_NEXT_IN_BRACKETS, text, at + 1)
        while item := _QUOTED_VALUE.match(text, at) or (_PLAIN_ITEM.match(text, at) if plain else None):
            items.append(item.span(item.lastindex or 0))
            at = _end(_NEXT_IN_BRACKETS, text, item.end())
            if not many and "," in text[item.end() : at].partition("#")[0]:
                return []  # A tuple, such as the names of options that go together
    elif many and (dash := _NEXT_ITEM.match(text, at)):
        indent = dash["indent"]
        while dash and dash["indent"] == indent and len(indent) >= _indent(text, start):
            if _OPENS_MAPPING.match(text, dash.end()):
                break
            at = _end(_TO_LINE_END, text, dash.end())
            items.append(_quoted(text, dash.end()) or (dash.end(), at))
            dash = _NEXT_ITEM.match(text, at)
    return items


def _value(text: str, start: int, end: int, separator: re.Match[str] | None, file_name: str) -> Span | None:
    """The value that belongs to the secret name at text[start:end]."""
    name, lead = text[start:end], ("\n" if start <= 200 else "") + text[max(0, start - 200) : start]
    if declared := _declared(text, start, end, lead):
        return declared
    if separator is None or lead.endswith("://") or (name == "--secret" and _CONTAINER_OPTIONS.search(lead)):
        return None
    at = separator.end()
    if text.startswith(("$(", "{{", "${{"), at) or (not separator["quote"] and _closes_string(text, at, lead)):
        return None
    first = "\n" in lead and _STARTS_LINE.fullmatch(lead, lead.rfind("\n")) is not None
    if separator["assign"]:
        return _quoted(text, at) or _assigned(text, at, name, lead, file_name, first=first)
    if separator["colon"]:
        return _after_colon(text, at, lead, separator, first=first)
    if _SWITCH.match(name):
        return None
    if separator["comma"]:
        # getenv("NAME", "default"), define('NAME', 'value'), ["--password", "value"]
        return _quoted(text, at) if lead.endswith(('("', "('")) or name.startswith("--") else None
    if separator["space"]:
        return _after_space(text, at, lead, is_option=name.startswith("-"), first=first)
    # An option and its value as two items of a YAML list
    item = _NEXT_ITEM.match(text, at) if first and name.startswith("--") else None
    return _line_value(text, item.end()) if item and not text.startswith(("-", '"-', "'-"), item.end()) else None


def _declared(text: str, start: int, end: int, lead: str) -> Span | None:
    """A value that stands apart from its name: in an element, a block, or the `value` beside a `name`."""
    if lead.endswith('variable "') and (block := _VARIABLE_BLOCK.match(text, end)):
        return _quoted(text, block.end())
    if lead.endswith(("<", ":")) and _OPENS_ELEMENT.search(lead[-24:]):
        return _element_text(text, end, tags=(text[start:end], "value"))
    if not _NAMES_A_PAIR.search(lead[-24:]):
        return None
    if pair := _PAIRED_VALUE.match(text, end):
        return _line_value(text, pair.end())
    if text.startswith(('">', "'>"), end):
        return _element_text(text, end, tags=(lead.rpartition("<")[2].partition(" ")[0], "value"))
    if pair := _VALUE_IN_BRACES.search(text, max(0, start - 200), start):
        return _quoted(text, pair.end()) or (pair.end(), _end(_TO_DELIMITER, text, pair.end()))
    # The keys of a YAML item come in any order.
    line = lead.rpartition("\n")[2]
    indent = line[: len(line) - len(line.lstrip(" "))]
    if not indent or line.lstrip().startswith("-"):
        return None
    opening = re.compile(rf"^{indent[2:]}- (?:.*+\n(?:[ ]*+(?:#.*+)?\n|(?!))*+{indent})*?value:[ \t]*", re.MULTILINE)
    item = text.rfind(f"\n{indent[2:]}- ", max(0, start - 1024), start) + 1
    pair = opening.match(text, item, start) if item or start <= 1024 else None
    return _line_value(text, pair.end()) if pair else None


def _element_text(text: str, at: int, *, tags: tuple[str, str]) -> Span | None:
    element = _ELEMENT_TEXT.match(text, at)
    return element.span(2 if element[1] is None else 1) if element and element["tag"] in tags else None


def _closes_string(text: str, at: int, lead: str) -> bool:
    """Whether the quote at `at` ends the string that the name is in, as that of a prompt does."""
    quote = text[at : at + 1]
    if quote not in ("'", '"') or "\n" not in lead or text[at + 1 : at + 2] not in " \t\n;,)|&>+]":
        return False
    line = re.sub(r"""\\.|(?<=\w\w)'(?=\w)""", "", lead.rpartition("\n")[2])
    return line.count(quote) % 2 == 1


def _assigned(text: str, at: int, name: str, lead: str, file_name: str, *, first: bool) -> Span | None:
    """The value after `=`, when it has no quotes of its own."""
    bare = text.endswith(f"{name}=", 0, at)
    whole_lines = _ONE_VALUE_A_LINE.search(file_name) is not None
    if first and whole_lines and lead[-1] not in "\"'":
        return at, _end(_TO_LINE_END, text, at)
    if not whole_lines and (code := _code(text, at)) and (not (bare and first) or code.endswith(",")):
        return None
    if bare and (field := _field(text, at, name, lead)):
        return field
    if not first:
        opener = "${" if lead.endswith("${") else lead[-1:] if bare and lead[-2:-1] != " " else ""
        return at, _end(_TO_CLOSER.get(opener, _TO_DELIMITER), text, at)
    if bare and lead[-1] in "\"'":
        return at, _end(_TO_CLOSER[lead[-1]], text, at)
    # Anywhere else a command may follow: PGPASSWORD=x psql -h db
    return at, _end(_TO_SPACE if bare and not _in_environment(text, at, lead, file_name) else _TO_LINE_END, text, at)


def _field(text: str, at: int, name: str, lead: str) -> Span | None:
    """A password among the fields of a connection string, or the options of a mount."""
    # In capitals and after a space, it is a variable of the shell, whose value may hold any mark.
    if name.lower() not in ("password", "pwd", "pass", "secret") or (name.isupper() and lead[-1].isspace()):
        return None
    field = _TO_SEMICOLON.match(text, at)
    if field and (field["more"] or (lead.endswith((";", "; ") if name.istitle() else ";") and "=" in lead[-64:])):
        return field.span()
    option = _TO_COMMA.match(text, at)
    return option.span() if option and (option["more"] or _OPENS_MOUNT_OPTION.search(lead[-24:])) else None


def _in_environment(text: str, at: int, lead: str, file_name: str) -> bool:
    """Whether this line is an item in a list of variables. One in a CI job's list of commands looks the same."""
    if not lead.rpartition("\n")[2].lstrip().startswith("-"):
        return False
    colon = max(0, text.rfind(":\n", max(0, at - 2048), at))
    parent = text[max(0, colon - 16) : colon]
    return parent.endswith(("environment", "env")) or (
        (".yml" in file_name or ".yaml" in file_name) and not _LISTS_COMMANDS.search(parent)
    )


def _after_colon(text: str, at: int, lead: str, separator: re.Match[str], *, first: bool) -> Span | None:
    if lead.endswith("${"):
        return (at + 1, _end(_TO_CLOSER["${"], text, at)) if text[at : at + 1] in ("-", "=") else None
    if quoted := _quoted(text, at):
        return quoted
    if not separator["gap"] and not separator["quote"] and text[at : at + 1] != "\n":
        # host:port and image:tag, unless a line opens with it and no number follows
        return (at, _end(_TO_SPACE, text, at)) if first and text[at : at + 1].isalpha() else None
    if _code(text, at).endswith((",", ";", "(")):
        return None
    if text.startswith("`", at) and (span := _TO_DELIMITER.match(text, at + 1)) and text.startswith("`", span.end()):
        return span.span()
    return _line_value(text, at) if first else (at, _end(_TO_DELIMITER, text, at))


def _after_space(text: str, at: int, lead: str, *, is_option: bool, first: bool) -> Span | None:
    if quoted := _quoted(text, at):
        return quoted
    if is_option or _SETS_A_NAME.search(lead[-24:]):
        return None if text.startswith("-", at) else (at, _end(_TO_DELIMITER, text, at))
    end = _end(_TO_DELIMITER, text, at) if first else at
    # A directive, such as `requirepass x`. A sentence goes on.
    return (at, end) if first and _end(_TO_LINE_END, text, at) <= end + 1 else None


def _line_value(text: str, at: int) -> Span | None:
    """A YAML value: quoted, plain, or on the more deeply indented lines below."""
    if quoted := _quoted(text, at):
        return quoted
    end = _end(_TO_LINE_END, text, at)
    if end > at and not _BLOCK_MARK.match(text, at):
        return at, end
    # Under a bare key, a mapping or a list is not the secret: its own keys decide.
    return None if end == at and _OPENS_MAPPING.match(text, at) else _indented_below(text, at)


def _indent(text: str, at: int) -> int:
    line = text[max(0, at - 400) : at].rpartition("\n")[2]
    return len(line) - len(line.lstrip(" \t-"))


def _indented_below(text: str, at: int) -> Span:
    block = re.compile(rf"[^\n]*+((?:\n++[ \t]{{{_indent(text, at) + 1},}}+[^\n]*+|(?!))*+)").match(text, at)
    assert block
    return block.span(1)


def _kubernetes_data(text: str) -> Iterator[Span]:
    """Every value under `data` or `stringData` of a Secret."""
    start = end = 0
    for document in text.split("\n---"):
        if re.search(r"""^[ \t-]*+kind: "?Secret"?[ \t]*$""", document, re.MULTILINE):
            for block in re.finditer(r"^[ \t]*+(?:data|stringData):[ \t]*$", document, re.MULTILINE):
                if start + block.start() < end:
                    continue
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


def _code(text: str, at: int) -> str:
    """The rest of the line without its comment, if that is a call or a look-up."""
    rest = _COMMENT.split(text[at : at + 400].partition("\n")[0], maxsplit=1)[0].rstrip()
    return rest if _CODE.fullmatch(rest) else ""


def _merged(spans: Iterator[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _stem_positions(lower: bytes) -> list[int]:
    positions = []
    for stem in _STEMS:
        at = stringzilla.find(lower, stem)
        while at >= 0:
            if not lower.startswith(_COMMON_WORDS, at):
                positions.append(at)
            at = stringzilla.find(lower, stem, at + len(stem))
    return sorted(positions)


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at
