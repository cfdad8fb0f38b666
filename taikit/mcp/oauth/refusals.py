"""Failures that carry one of OAuth's own codes."""

from taikit.core.errors import Malformed, TaikitError, Unauthorized

_BY_STATUS = {401: "invalid_client", 403: "access_denied", 404: "not_found", 500: "server_error"}


def refusal(code: str, description: str) -> TaikitError:
    return Malformed(description, oauth=code)


def unproven(description: str) -> TaikitError:
    """A client that sent a wrong secret, or none."""
    error = Unauthorized(description)
    error.headers = {"WWW-Authenticate": 'Basic realm="taikit"'}
    return error


def required(value: str | None, name: str) -> str:
    if not value:
        raise refusal("invalid_request", f"{name} is required")
    return value


def in_oauth_words(error: TaikitError) -> dict[str, str]:
    fallback = "temporarily_unavailable" if error.status in (429, 502, 503) else "invalid_request"
    code = error.details.get("oauth") or _BY_STATUS.get(error.status, fallback)
    # RFC 6749 allows only ASCII here, and neither a double quote nor a backslash.
    description = error.with_id.encode("ascii", "replace").decode().replace('"', "'").replace("\\", "/")
    return {"error": code, "error_description": description}
