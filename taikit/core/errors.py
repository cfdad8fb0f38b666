"""Failures that every door reports alike. Each carries its stable code and its HTTP status."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

MAX_NAMED = 5

Fault = tuple[str, str, str]
"""A field's path, the keyword that it breaks, and the rule in words."""

CODES: dict[str, tuple[int, ...]] = {
    "validation": (400, 422),
    "unauthorized": (401,),
    "cloud-required": (402,),
    "forbidden": (403,),
    "blocked": (403,),
    "not-found": (404,),
    "method-not-allowed": (405,),
    "conflict": (409,),
    "base-url-not-set-in-production": (409,),
    "too-large": (413, 431),
    "rate-limited": (429,),
    "internal": (500,),
    "not-implemented": (501,),
    "sandbox-unavailable": (501,),
    "upstream": (502,),
    "unavailable": (503,),
}


class TaikitError(Exception):
    """A failure whose message is fit to show: it names the fix, and repeats no rejected value."""

    code = "internal"
    status = 500
    headers: Mapping[str, str] = {}

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.details = details

    def envelope(self) -> dict[str, Any]:
        return {"error": self.message, "code": self.code, **self.details}

    @property
    def with_id(self) -> str:
        """The message, and the id of the traceback if the log has one."""
        return f"{self.message} ({self.details['error_id']})" if "error_id" in self.details else self.message


class Malformed(TaikitError):
    code, status = "validation", 400


class Invalid(TaikitError):
    code, status = "validation", 422
    faults: Sequence[Fault] = ()

    @classmethod
    def field(cls, path: str, rule: str, kind: str = "value") -> Invalid:
        return cls.of([(path, kind, rule)])

    @classmethod
    def of(cls, faults: Sequence[Fault]) -> Invalid:
        message = "; ".join(f"{path}: {rule}" if path else rule for path, _, rule in faults)
        error = cls(message, fields=[{"path": path, "type": kind} for path, kind, _ in faults])
        error.faults = faults
        return error

    def within(self, prefix: str) -> Invalid:
        """The same, of a part of a larger input."""
        fields = [at | {"path": f"{prefix}.{at['path']}".rstrip(".")} for at in self.details.get("fields", ())]
        return Invalid(f"{prefix}: {self.message}", fields=fields or [{"path": prefix, "type": "value"}])


class Unauthorized(TaikitError):
    code, status = "unauthorized", 401
    headers: Mapping[str, str] = {"WWW-Authenticate": 'Bearer realm="taikit"'}


class Unverified(Unauthorized):
    """A delivery's signature. Each is audited, until its address is slowed."""


class CloudRequired(TaikitError):
    code, status = "cloud-required", 402


class Forbidden(TaikitError):
    code, status = "forbidden", 403


class NotFound(TaikitError):
    code, status = "not-found", 404


class MethodNotAllowed(TaikitError):
    code, status = "method-not-allowed", 405

    def __init__(self, allowed: list[str]) -> None:
        super().__init__(f"this path takes {', '.join(allowed)}")
        self.headers = {"Allow": ", ".join(allowed)}


class Conflict(TaikitError):
    code, status = "conflict", 409


class TooLarge(TaikitError):
    code, status = "too-large", 413


class RateLimited(TaikitError):
    code, status = "rate-limited", 429


class Unimplemented(TaikitError):
    code, status = "not-implemented", 501


class Upstream(TaikitError):
    code, status = "upstream", 502


class Unavailable(TaikitError):
    code, status = "unavailable", 503


class Reloading(Unavailable):
    headers: Mapping[str, str] = {"Retry-After": "1"}

    def __init__(self) -> None:
        super().__init__("the settings are being reloaded: try again in a second", reloading=True)


def some(names: Sequence[str]) -> str:
    """The first few, for a message."""
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more


def in_use(what: str, dependents: Sequence[str]) -> Conflict:
    return Conflict(
        f"{what} is relied on by {some(dependents)}: change that first, or give --force", dependents=list(dependents)
    )


def missing_extra(package: str, extra: str | None) -> Unimplemented:
    wanted = f".[{extra}]" if extra else "."
    return Unimplemented(f'{package} is not installed: in a checkout, run pip install "{wanted}"')


def internal_error() -> TaikitError:
    """Log the exception being handled, and give the failure to show in its place."""
    import logging

    from taikit.core.ids import new_id

    error_id = new_id("err")
    logging.getLogger("taikit").exception("unexpected error %s", error_id)
    return TaikitError("internal error: the log has the details under this error_id", error_id=error_id)


def from_envelope(status: int, envelope: dict[str, Any], headers: Mapping[str, str]) -> TaikitError:
    """The error that a server reported, as the class that it raised."""
    kinds = (kind for kind in TaikitError.__subclasses__() if kind is not MethodNotAllowed)
    details = dict(envelope)
    error = next((kind for kind in kinds if kind.status == status), TaikitError)(str(details.pop("error")))
    error.code, error.status, error.details = str(details.pop("code")), status, details
    error.headers = {"Retry-After": headers["Retry-After"]} if "Retry-After" in headers else {}
    return error
