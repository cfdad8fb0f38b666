"""What keys, principals and roles share on the wire."""

from typing import Annotated, Any, TypeVar

from msgspec import Meta

from taikit.access.keys import Status, StoredKey
from taikit.access.principals import Kind, StoredPrincipal
from taikit.access.roles import BUILT_IN
from taikit.core.clock import moment, optional_moment
from taikit.core.fields import SLUG, About, Expression, Option, Record, Shaped, Timestamp
from taikit.core.power import GLOBAL

JQ_CONDITION = Expression(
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
RoleName = Annotated[str, Shaped(SLUG, "a role's name: up to 64 lower-case letters, digits, _ and -")]

CONDITION = Option("A jq expression that has to give true for each call.", metavar="JQ")


def role_option(description: str) -> Meta:
    return Option(description, metavar="ROLE", suggest=list(BUILT_IN))


def lane_option(description: str) -> Meta:
    return Option(description, "--lane", "--scope", metavar="LANE")


class Principal(Record, kw_only=True):
    """A person or a service. It owns keys, and what they create."""

    id: str
    name: str
    kind: Kind
    role: Annotated[str | None, About("With its lanes, the most that its keys can do. Null narrows nothing.")]
    lanes: list[str]
    disabled: bool
    ephemeral: bool
    host: Annotated[str | None, About("The principal of the host product that it is a user of.")]
    subject: Annotated[str | None, About("What that product knows it by.")]
    created_at: Timestamp

    @classmethod
    def of(cls, stored: StoredPrincipal) -> "Principal":
        return cls(
            id=stored.id,
            name=stored.name,
            kind=stored.kind,
            role=stored.role,
            lanes=stored.lanes,
            disabled=stored.disabled_at is not None,
            ephemeral=stored.is_ephemeral,
            host=stored.host_id,
            subject=stored.subject,
            created_at=moment(stored.created_at),
        )


class Owner(Record, kw_only=True):
    """The principal that a key belongs to."""

    id: str
    name: str
    kind: Kind
    role: Annotated[str | None, About("It narrows the key's.")]


class Key(Record, kw_only=True):
    """An API key, without its secret."""

    id: str
    name: str
    role: str
    lanes: Annotated[list[str], About(f"Every key can also read {GLOBAL} and its role's, and an admin every lane.")]
    condition: Annotated[str | None, JQ_CONDITION]
    inherited_conditions: Annotated[
        list[Annotated[str, JQ_CONDITION]],
        About("The conditions of the key that minted this one. They bind this one too."),
    ]
    tools: Annotated[list[str] | None, About("Patterns that narrow its role's. Null narrows nothing.")]
    rate_limit: str | None
    status: Annotated[Status, About("It is `disabled` while its owner is.")]
    hint: Annotated[str, About("The first characters of the secret, to tell which key a client holds.")]
    principal: Owner
    minted_by: Annotated[str | None, About("The key that made it. Null for the operator.")]
    created_at: Timestamp
    expires_at: Timestamp | None
    last_used_at: Annotated[Timestamp | None, About("Accurate to a minute.")]
    revoked_at: Timestamp | None


class NewKey(Key, kw_only=True):
    """An API key with its secret, which is shown this once."""

    key: str


Shown = TypeVar("Shown", bound=Key)


def shown_key(stored: StoredKey, kind: type[Shown], **more: Any) -> Shown:
    owner = stored.owner
    return kind(
        id=stored.id,
        name=stored.name,
        role=stored.role,
        lanes=stored.lanes,
        condition=stored.condition,
        inherited_conditions=[condition.expression for condition in stored.inherited],
        tools=stored.tools,
        rate_limit=stored.rate_limit,
        status=stored.status,
        hint=stored.hint,
        principal=Owner(id=owner.id, name=owner.name, kind=owner.kind, role=owner.role),
        minted_by=stored.minted_by,
        created_at=moment(stored.created_at),
        expires_at=optional_moment(stored.expires_at),
        last_used_at=optional_moment(stored.last_used_at),
        revoked_at=optional_moment(stored.revoked_at),
        **more,
    )
