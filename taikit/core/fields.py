"""The vocabulary of requests and responses. Each annotation reaches the contract and the CLI."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct
from msgspec.structs import asdict

from taikit.core.clock import DURATION, now, seconds
from taikit.core.errors import Invalid


class Request(Struct, rename="camel", forbid_unknown_fields=True, kw_only=True):
    """The whole input of an operation: path parameters, query and body alike."""

    def declared_lanes(self) -> Sequence[str]:
        """The lanes that this request asks for, which its caller has to hold."""
        return ()

    def is_dry_run(self) -> bool:
        return False

    def is_local_only(self) -> bool:
        """Whether this input names a server path or a command, though others of its operation do not."""
        return False


def given_for(request: Request, target: type[Struct]) -> dict[str, Any]:
    """The fields that an edit sets, of those that its target has."""
    fields = asdict(request).items()
    return {name: value for name, value in fields if value is not UNSET and name in target.__struct_fields__}


class NoInput(Request, kw_only=True):
    pass


class Sent(Request, rename=None, forbid_unknown_fields=False, kw_only=True):
    """The input of a protocol's endpoint: its path, its query or form, and any `Header` or `Body` field.

    Names are spelled as the protocol spells them, and unknown ones are ignored.
    """


class Record(Struct, rename="camel", kw_only=True):
    """A part of a response."""


class Deleted(Record, kw_only=True):
    id: str
    deleted: bool


class Revoked(Record, kw_only=True):
    id: str


def Argument(description: str, *, metavar: str | None = None) -> Meta:
    """A field that the CLI takes as a positional argument."""
    return Meta(description=description, extra={"argument": True, "metavar": metavar})


def Option(description: str, *flags: str, metavar: str | None = None, suggest: Sequence[str] = ()) -> Meta:
    """A field that the CLI takes as an option: by default `--field-name`. The shell completes from `suggest`."""
    return Meta(description=description, extra={"flags": flags, "metavar": metavar, "suggest": suggest})


def Secret(description: str) -> Meta:
    """A field that the CLI reads from stdin or a prompt, so that it shows in no list of processes."""
    return Meta(description=description, extra={"secret": True, "metavar": None}, extra_json_schema={"writeOnly": True})


def Header(name: str, description: str) -> Meta:
    """A field of a `Sent`. A name that ends in * gives a dictionary, by the rest of each name in lower case."""
    return Meta(description=description, extra={"header": name})


def Body(description: str, media_type: str = "application/json") -> Meta:
    """A field of a `Sent` that holds the untouched bytes of the body."""
    return Meta(description=description, extra={"body": media_type})


def InPath(description: str) -> Meta:
    """A field of a `Sent` that some of its handler's routes have in their path, and the others lack."""
    return Meta(description=description, extra={"in_path": True})


def hints_of(annotation: Any) -> dict[str, Any] | None:
    """What `Option` and its like have said of a field."""
    metas = getattr(annotation, "__metadata__", ())
    return next((meta.extra for meta in metas if isinstance(meta, Meta) and meta.extra), None)


def About(description: str) -> Meta:
    """What a field of a response means."""
    return Meta(description=description)


def Shaped(pattern: str, rule: str) -> Meta:
    """A string that matches `pattern` whole. A refusal says "must be" and then `rule`."""
    # Python's `$` also matches before a final newline, and JSON Schema's does not.
    return Meta(pattern=f"^(?:{pattern})$(?!\\n)", extra_json_schema={"x-taikit-rule": rule})


def Expression(
    *,
    label: str,
    blurb: str,
    keys: dict[str, str],
    returns: str,
    caveats: Sequence[str],
    sample: Any,
    variables: Mapping[str, tuple[str, Any]] = {},
) -> Meta:
    """A string that holds jq, described so that a client can offer an editor for it."""
    annotation = {
        "language": "jq",
        "label": label,
        "blurb": blurb,
        "keys": [{"name": name, "gloss": gloss} for name, gloss in keys.items()],
        "returns": returns,
        "caveats": list(caveats),
        "sample": sample,
    }
    if variables:
        annotation["variables"] = [
            {"name": name, "blurb": at, "sample": value} for name, (at, value) in variables.items()
        ]
    return Meta(extra_json_schema={"x-tai42-expression": annotation})


VISIBLE = r"[^\x00-\x20\x7f-\x9f]"
PRINTABLE = r"[^\x00-\x1f\x7f-\x9f]"
SLUG = "[a-z0-9][a-z0-9_-]{0,63}"
LANE = "[a-z0-9][a-z0-9_.:-]{0,63}"

Timestamp = Annotated[datetime, Meta(tz=True)]
Duration = Annotated[str, Shaped(DURATION, "a duration such as 90s, 12h or 30d")]
Expiry = Annotated[
    str,
    Shaped(
        f"{DURATION}|[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}([T ][0-9:.]{{5,18}}(Z|[+-][0-9:]{{4,5}})?)?",
        "a duration such as 30d, or a date such as 2030-01-31",
    ),
]
Rate = Annotated[str, Shaped("[1-9][0-9]{0,8}/[smhd]", "a rate such as 5/s, 60/m or 1000/d")]
Lane = Annotated[str, Shaped(LANE, "a lane name: up to 64 lower-case letters, digits and _ . : -")]
Lanes = Annotated[list[Lane], Meta(max_length=64)]
Name = Annotated[str, Shaped(f"{VISIBLE}{PRINTABLE}{{0,127}}", "one line of 1 to 128 characters")]
Slug = Annotated[str, Shaped(SLUG, "one path segment: up to 64 lower-case letters, digits, _ and -")]
ToolName = Annotated[str, Shaped("[A-Za-z0-9_-]{1,48}", "a name of up to 48 letters, digits, _ and -")]
ToolPatterns = Annotated[
    list[Annotated[str, Shaped("[A-Za-z0-9_*-]{1,64}", "a tool's name, in which * stands for any text")]],
    Meta(max_length=256),
]
EarlierVersion = Annotated[int, Meta(ge=1, le=2**31 - 1), Argument("The version to restore.")]
FilePath = Annotated[str, Shaped(r"[^\x00]+", "a path"), Meta(max_length=4096)]
FilePaths = Annotated[list[FilePath], Meta(min_length=1, max_length=10_000)]


def time_of(expiry: str, path: str) -> float:
    """When an Expiry is. `path` is its field's."""
    if expiry[-1] in "smhdwy":
        at = now() + seconds(expiry)
    else:
        try:
            date = datetime.fromisoformat(expiry)
            at = date.replace(tzinfo=date.tzinfo or UTC).timestamp()
        except ValueError:
            raise Invalid.field(path, "must be a date that exists", "format") from None
    if not 0 <= at < datetime(9999, 1, 1, tzinfo=UTC).timestamp():
        raise Invalid.field(path, "must be from the year 1970 to 9998")
    return at
