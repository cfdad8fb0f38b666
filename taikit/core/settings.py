"""Every setting, declared once: defaults, then config.toml, then `TAIKIT_*`, then options."""

import os
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from taikit.core.errors import Invalid
from taikit.core.fields import About, Duration, Shaped

MIB = 1024 * 1024
PREFIX = "TAIKIT_"

URL = r"https?://[^\s/?#@]+(/[^\s?#]*)?"

Url = Annotated[str, Shaped(URL, "an http:// or https:// address")]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Size = Annotated[int, Meta(ge=1, le=1024 * MIB)]


class Settings(Struct, frozen=True, kw_only=True):
    home: Annotated[str, About("The folder of `config.toml` and `taikit.db`. Not read from the file.")] = "~/.taikit"
    url: Annotated[Url | None, About("Run commands against this server, not the home.")] = None
    api_key: Annotated[str | None, About("The key that commands present to `url`.")] = None
    request_timeout: Annotated[Seconds, About("Seconds that a command waits for `url` to answer.")] = 300
    host: Annotated[str, Meta(min_length=1), About("The address that `serve` listens on.")] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65_535), About("The port that `serve` listens on; 0 picks one.")] = 8000
    base_url: Annotated[Url | None, About("The server's public address; by default the bind address.")] = None
    admin_token: Annotated[str | None, About("A shared secret that the server accepts as an admin.")] = None
    no_auth: Annotated[bool, About("Serve callers with no key as admins. Loopback only.")] = False
    threads: Annotated[int, Meta(ge=1, le=1024), About("Requests that the server runs at once.")] = 8
    access_log: Annotated[bool, About("Write a line to stderr for each request.")] = True
    drain_timeout: Annotated[Seconds, About("Seconds that a stopping server gives requests under way.")] = 30
    max_body_bytes: Annotated[Size, About("The largest JSON body.")] = MIB
    max_body_depth: Annotated[int, Meta(ge=1, le=256), About("The most levels in a JSON body.")] = 64
    max_upload_bytes: Annotated[Size, About("The largest body of an upload.")] = 25 * MIB
    upload_max_age: Annotated[Duration, About("An older uploaded root cannot give a `clear` verdict.")] = "7d"
    jq_engine: Annotated[Literal["jq", "pyjq"], About("The library that runs jq.")] = "jq"
    jq_timeout: Annotated[Seconds, About("Seconds that a stored jq expression may run.")] = 0.5
    jq_memory_bytes: Annotated[int, Meta(ge=64 * MIB), About("The memory of one jq worker.")] = 512 * MIB

    def path(self, name: str) -> str:
        return os.path.join(self.home, name)

    @property
    def bind_url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.port}"

    @property
    def public_url(self) -> str:
        return (self.base_url or self.bind_url).rstrip("/")


def load_settings(**options: Any) -> Settings:
    """The settings in force. An option that is None was not given."""
    home = find_home(options.pop("home", None))
    given = {**_from_file(os.path.join(home, "config.toml")), **_from_environment()}
    given |= {name: (f"--{name.replace('_', '-')}", value) for name, value in options.items() if value is not None}
    given.pop("home", None)
    settings = Settings(home=home, **{name: _convert(name, *found) for name, found in given.items()})
    _refuse_contradictions(settings)
    return settings


def find_home(given: str | None = None) -> str:
    return os.path.realpath(os.path.expanduser(given or os.environ.get(f"{PREFIX}HOME") or Settings().home))


def is_loopback(host: str) -> bool:
    import ipaddress

    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _from_file(path: str) -> dict[str, tuple[str, Any]]:
    if not os.path.lexists(path):
        return {}
    import tomllib

    from taikit.core.text import read_text

    try:
        values = tomllib.loads("\n".join(read_text(path).splitlines()))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Invalid(f"{path} is not valid TOML: {error}") from None
    found = {_normal(name): (f"{name} in {path}", value) for name, value in values.items()}
    if "home" in found:
        raise Invalid(f"home cannot be set in {path}, which lies inside it: set {PREFIX}HOME")
    return found


def _from_environment() -> dict[str, tuple[str, Any]]:
    return {
        _normal(name.removeprefix(PREFIX)): (name, value)
        for name, value in os.environ.items()
        if name.startswith(PREFIX) and value
    }


def _normal(name: str) -> str:
    return name.lower().replace("-", "_")


def _convert(name: str, origin: str, value: Any) -> Any:
    kind = Settings.__annotations__.get(name)
    if kind is None:
        from difflib import get_close_matches

        close = get_close_matches(name, Settings.__struct_fields__, n=1)
        hint = f"did you mean {close[0]}?" if close else "remove it"
        raise Invalid(f"{origin} is not a setting: {hint}")
    try:
        return msgspec.convert(value.strip() if isinstance(value, str) else value, kind, strict=False)
    except msgspec.ValidationError as error:
        schema = msgspec.json.schema(kind)
        rule = next((s["x-taikit-rule"] for s in (schema, *schema.get("anyOf", ())) if "x-taikit-rule" in s), None)
        rule = rule or " or ".join(schema.get("enum", ()))
        raise Invalid(f"{origin} must be {rule}" if rule else f"{origin} is not valid: {error}") from None


def _refuse_contradictions(settings: Settings) -> None:
    if not settings.no_auth:
        return
    from urllib.parse import urlsplit

    if not is_loopback(settings.host):
        raise Invalid("no_auth (--no-auth) is accepted on loopback only: change host, or use keys")
    if settings.base_url and not is_loopback(urlsplit(settings.base_url).hostname or ""):
        raise Invalid("no_auth (--no-auth) contradicts a base_url that is not loopback: remove one")
    if settings.admin_token:
        raise Invalid(f"no_auth (--no-auth) contradicts admin_token ({PREFIX}ADMIN_TOKEN): remove one")
