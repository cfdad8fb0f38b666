"""Keys on the wire."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType

from taikit.access.keys import Status
from taikit.access.permit import Step
from taikit.core.caller import GLOBAL, Role
from taikit.core.clock import DURATION
from taikit.core.fields import (
    About,
    Argument,
    Duration,
    Expression,
    Lanes,
    Name,
    Option,
    Record,
    Request,
    Shaped,
    Timestamp,
)
from taikit.core.page import Page, PageRequest

_JQ_CONDITION = Expression(
    label="call",
    blurb="The call that the key is about to make, after its input has been validated.",
    keys={
        "key": "The calling key: id, name, role and lanes.",
        "principal": "The key's owner: id, name and kind.",
        "operation": "The operation's name, such as impact or docs.list.",
        "request": "method, path, and body: the whole input with its defaults, path and query included.",
        "time": "Now, in UTC, as a string that fromdate reads.",
    },
    returns="Exactly one `true` allows the call. Anything else denies it.",
    caveats=[
        "An error, a missed deadline or too much memory denies the call.",
        "env and $ENV are empty, and import and include are refused.",
    ],
    sample={
        "key": {"id": "key_5f0c2a9b1e7d4c3a8b60", "name": "ci", "role": "viewer", "lanes": ["global"]},
        "principal": {"id": "prn_91d3e0a47b6c2f58d1aa", "name": "ci", "kind": "service"},
        "operation": "impact",
        "request": {
            "method": "POST",
            "path": "/api/impact",
            "body": {
                "subject": "5432",
                "limit": 50,
                "cursor": None,
                "scopes": [],
                "exact": False,
                "direct": False,
                "removed": False,
                "failOn": [],
                "exclude": [],
                "sources": [],
                "project": None,
            },
        },
        "time": "2027-01-04T09:30:00Z",
    },
)

ConditionText = Annotated[str, Meta(min_length=1, max_length=8192)]
Expiry = Annotated[
    str,
    Shaped(
        f"{DURATION}|[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}([T ][0-9:.]{{5,18}}(Z|[+-][0-9:]{{4,5}})?)?",
        "a duration such as 30d, or a date such as 2030-01-31",
    ),
]
KeyReference = Annotated[Name, Argument("The key's id or name.", metavar="KEY")]

_ROLE = Option("What the key may do.")
_LANES = Option("A lane that the key holds. Every key can read global.", "--lane", "--scope", metavar="LANE")
_CONDITION = Option("A jq expression that has to give true for each call.", metavar="JQ")
_EXPIRES = Option("When the key stops working: a duration from now, or a date in UTC.", metavar="WHEN")


class CreateKey(Request, kw_only=True):
    name: Annotated[Name, Argument("What the key is for.")]
    role: Annotated[Role, _ROLE] = "viewer"
    lanes: Annotated[Lanes, _LANES] = []
    condition: Annotated[ConditionText | None, _CONDITION, _JQ_CONDITION] = None
    expires: Annotated[Expiry | None, _EXPIRES] = None


class ListKeys(PageRequest, kw_only=True):
    revoked: Annotated[bool, Option("List revoked keys too.")] = False


class OneKey(Request, kw_only=True):
    id: KeyReference


class EditKey(Request, kw_only=True):
    id: KeyReference
    name: Annotated[Name | UnsetType, Option("A new name.")] = UNSET
    role: Annotated[Role | UnsetType, _ROLE] = UNSET
    lanes: Annotated[Lanes | UnsetType, _LANES] = UNSET
    condition: Annotated[ConditionText | UnsetType | None, _CONDITION, _JQ_CONDITION] = UNSET
    expires: Annotated[Expiry | UnsetType | None, _EXPIRES] = UNSET


class RotateKey(Request, kw_only=True):
    id: KeyReference
    overlap: Annotated[Duration, Option("How long the old secret goes on working.", metavar="DURATION")] = "0s"


class CheckKey(Request, kw_only=True):
    id: KeyReference
    operation: Annotated[
        str,
        Meta(min_length=1, max_length=4096),
        Argument("An operation's name, such as docs.list, or a method and path, such as 'GET /api/docs'."),
    ]
    body: Annotated[dict[str, Any], Option("The call's input.")] = {}
    condition: Annotated[
        ConditionText | None,
        Option("Try this condition in place of the key's own, without saving it.", metavar="JQ"),
        _JQ_CONDITION,
    ] = None


class Principal(Record, kw_only=True):
    """The owner of a key."""

    id: str
    name: str
    kind: Literal["human", "service"]


class Key(Record, kw_only=True):
    """An API key, without its secret."""

    id: str
    name: str
    role: Role
    lanes: Annotated[list[str], About(f"Every key can also read {GLOBAL}, and an admin every lane.")]
    condition: Annotated[str | None, _JQ_CONDITION]
    inherited_conditions: Annotated[
        list[Annotated[str, _JQ_CONDITION]],
        About("The conditions of the key that minted this one. They bind this one too."),
    ]
    status: Status
    hint: Annotated[str, About("The first characters of the secret, to tell which key a client holds.")]
    principal: Principal
    created_at: Timestamp
    expires_at: Timestamp | None
    last_used_at: Annotated[Timestamp | None, About("Accurate to a minute.")]
    revoked_at: Timestamp | None


class NewKey(Key, kw_only=True):
    """An API key with its secret, which is shown this once."""

    key: str


class KeyPage(Page, kw_only=True):
    data: list[Key]


class Explanation(Record, kw_only=True):
    """Whether a key could make a call."""

    allowed: bool
    operation: str
    reason: Annotated[str, About("The first step that failed, or that all passed.")]
    steps: list[Step]
    input: Annotated[dict[str, Any], About("The document that a condition sees for this call.")]
