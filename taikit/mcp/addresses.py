"""Where the door is. Every address comes from the settings, and never from a request's Host."""

import re

from taikit.core.fields import SLUG
from taikit.core.settings import Settings

DOOR = "/api/mcp"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
ISSUER_METADATA = "/.well-known/oauth-authorization-server"


def is_open(settings: Settings) -> bool:
    return settings.mcp


def is_issuer(settings: Settings) -> bool:
    return settings.mcp and settings.mcp_remote_as is None


def url(settings: Settings, slug: str | None = None) -> str:
    """Of the door or a sub-server, which is also its name as a resource. The door's names the issuer too."""
    return settings.public_url + path(slug)


def metadata_url(settings: Settings, slug: str | None) -> str:
    return settings.public_url + RESOURCE_METADATA + path(slug)


def slug_at(settings: Settings, given: str) -> str | None:
    """What a path names, with or without base_url's own: a sub-server's slug, or "" for the door. Else None."""
    prefix = re.sub("^https?://[^/]*", "", settings.public_url)
    found = re.fullmatch(f"(?:{re.escape(prefix)})?(?:{DOOR}(?:/({SLUG}))?)?/?", given)
    return (found[1] or "") if found else None


def path(slug: str | None) -> str:
    return f"{DOOR}/{slug}" if slug else DOOR
