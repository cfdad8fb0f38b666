"""One call of a tool, and how it can end."""

import functools
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from taikit.core.caller import Caller
from taikit.core.fields import About, Record
from taikit.core.late import hashlib
from taikit.tools.definition import FailureCode
from taikit.tools.stored import StoredTool

Presence = Literal["present", "away"]
Status = Literal["ok", "error", "pending-approval", "blocked", "connect-required"]

_encode = msgspec.json.Encoder(order="sorted").encode


class Call(Struct, dict=True):
    caller: Caller
    tool: StoredTool
    args: dict[str, Any]
    presence: Presence = "present"
    consented: bool = False
    """The operator, who makes it, has said yes to it."""

    @functools.cached_property
    def args_digest(self) -> str:
        return hashlib.sha256(_encode(self.args)).hexdigest()


class CallError(Record, kw_only=True):
    code: Annotated[
        FailureCode | Literal["filter", "unknown", "validation", "not-found", "conflict"],
        About(
            "Only with `unreachable` is it certain that nothing happened. With `unknown`, taikit stopped in mid-call."
        ),
    ]
    message: str


class Outcome(Record, kw_only=True):
    """How a call ended."""

    status: Status
    output: Annotated[Any, About("With `ok`; and with `error`, what the upstream said.")] = UNSET
    error: CallError | UnsetType = UNSET
    reason: Annotated[str, About("With `blocked`, `connect-required` and `pending-approval`.")] | UnsetType = UNSET
    approval_id: Annotated[str, About("With `pending-approval`, and for a call that was approved.")] | UnsetType = UNSET
    toolkit: Annotated[str, About("With `connect-required`: the source to connect to.")] | UnsetType = UNSET
    replayed: Annotated[bool, About("It did not run again: this is the approved call's outcome.")] | UnsetType = UNSET


def may_call(caller: Caller, name: str, risk: str) -> bool:
    return (caller.may("tools:call") or (risk == "read" and caller.may("tools:read"))) and caller.power.reaches(name)
