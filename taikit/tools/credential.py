"""A source's credential: where in a call it goes, and masking it in what comes back."""

from typing import Any

import msgspec
from msgspec import Struct

from taikit.core.late import base64, parse

MASK = "********"
# A shorter secret would be found all over a reply that does not repeat it.
MIN_MASKED = 6


class Credential(Struct, frozen=True):
    """A secret, and where in a call it goes."""

    placement: str
    """`bearer`, `basic`, or one of `header`, `query`, `cookie` and `env`, a colon, and a name."""
    secret: str

    def __repr__(self) -> str:
        return f"Credential({self.placement})"

    def at(self, place: str) -> dict[str, str]:
        kind, _, name = self.placement.partition(":")
        if place == "header" and kind in ("bearer", "basic"):
            return {"Authorization": f"Bearer {self.secret}" if kind == "bearer" else f"Basic {self._base64}"}
        return {name: self.secret} if kind == place else {}

    def hidden_in(self, value: Any) -> Any:
        """An upstream may repeat what it was sent."""
        text = before = msgspec.json.encode(value)
        for form in self._forms:
            text = text.replace(msgspec.json.encode(form)[1:-1], MASK.encode())
        try:
            return value if text == before else msgspec.json.decode(text)
        except ValueError:
            return MASK

    def hidden_in_bytes(self, body: bytes) -> bytes:
        """For a reply that may go on as base64."""
        for form in self._forms:
            body = body.replace(form.encode(), MASK.encode())
        return body

    @property
    def _forms(self) -> list[str]:
        password = self.secret.partition(":")[2] if self.placement == "basic" else ""
        parts = [part for part in (self.secret, password) if len(part) >= MIN_MASKED]
        return [self._base64, *(form for part in parts for form in (part, parse.quote(part, safe="")))] if parts else []

    @property
    def _base64(self) -> str:
        return base64.b64encode(self.secret.encode()).decode()


def with_credential(url: str, headers: dict[str, str], credential: Credential | None) -> tuple[str, dict[str, str]]:
    if credential is None:
        return url, headers
    ours = credential.at("header")
    headers = {name: value for name, value in headers.items() if name.lower() not in map(str.lower, ours)} | ours
    for name, value in credential.at("cookie").items():
        headers["Cookie"] = "; ".join(filter(None, [f"{name}={value}", headers.get("Cookie")]))
    if query := credential.at("query"):
        url += ("&" if "?" in url else "?") + parse.urlencode(query, quote_via=parse.quote)
    return url, headers
