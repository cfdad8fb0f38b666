"""Every setting, declared once."""

from __future__ import annotations

import functools
import os
import re
from typing import Annotated, Any, Literal, get_args, get_type_hints

from msgspec import Meta, Struct

from taikit.core.clock import DURATION
from taikit.core.fields import Duration, Name, Rate, Shaped

MIB = 1024 * 1024
PREFIX = "TAIKIT_"
SQLITE = "sqlite://"

URL = r"https?://([^\s/?#@:\[\]]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[^\s?#]*)?"

Reach = Literal["shared", "own", "fixed"]
"""What a reload does with a setting: hands it to every home on the database, swaps it in this home's processes,
or leaves it until a restart."""

Url = Annotated[str, Shaped(URL, "an http:// or https:// address")]
DatabaseUrl = Annotated[
    str, Shaped(r"postgres(?:ql)?://[^\x00]*|sqlite:///[^\x00]+", "a postgresql:// address, or sqlite:///PATH")
]
Origin = Annotated[str, Shaped(r"\*|https?://[^\s/?#@*]+/?", "origins such as https://app.example, or *")]
Provider = Annotated[str, Shaped(f"none|local|{URL}", "none, local, or an address such as http://127.0.0.1:11434/v1")]
Span = Annotated[str, Shaped(f"(?!0+[a-z]){DURATION}", "a duration above zero, such as 12h, 30d or 100y")]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Size = Annotated[int, Meta(ge=1, le=1024 * MIB)]
Count = Annotated[int, Meta(ge=1, le=1024)]


def _is(description: str, reach: Reach = "shared", *, secret: bool = False) -> Meta:
    return Meta(description=description, extra={"reach": reach, "secret": secret})


class Settings(Struct, frozen=True, kw_only=True):
    home: Annotated[str, _is("The folder of `config.toml` and `taikit.db`. Not read from the file.", "fixed")] = (
        "~/.taikit"
    )
    database_url: Annotated[DatabaseUrl | None, _is("The database; by default `taikit.db` in the home.", "fixed")] = (
        None
    )
    database_pool: Annotated[Count, _is("The most connections that one process holds to PostgreSQL.", "fixed")] = 16
    machine: Annotated[Name | None, _is("What other machines on the database know this one by.", "fixed")] = None
    url: Annotated[Url | None, _is("Run commands against this server, not the home.", "own")] = None
    api_key: Annotated[str | None, _is("The key that commands present to `url`.", "own", secret=True)] = None
    request_timeout: Annotated[Seconds, _is("Seconds that a command waits for `url` to answer.", "own")] = 300
    host: Annotated[str, Meta(min_length=1), _is("The address that `serve` listens on.", "fixed")] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65_535), _is("The port that `serve` listens on; 0 picks one.", "fixed")] = 8000
    base_url: Annotated[Url | None, _is("The server's public address; by default the bind address.", "own")] = None
    admin_token: Annotated[
        str | None, _is("A shared secret that the server accepts as an admin.", "own", secret=True)
    ] = None
    no_auth: Annotated[bool, _is("Serve callers with no key as admins. Loopback only.", "own")] = False
    cors_origins: Annotated[tuple[Origin, ...], _is("The origins whose pages may call the API with a token.")] = ()
    login_lifetime: Annotated[Span, _is("How long a browser stays signed in.")] = "12h"
    failure_rate: Annotated[Rate, _is("Wrong credentials from one address beyond this get 429.")] = "30/m"
    workers: Annotated[
        Annotated[int, Meta(ge=1, le=64)] | None,
        _is("The server's processes; by default one for each core, up to 4.", "fixed"),
    ] = None
    threads: Annotated[Count, _is("Requests that each worker runs at once.", "fixed")] = 8
    job_threads: Annotated[Count, _is("Jobs that each worker runs at once.", "fixed")] = 2
    run_threads: Annotated[
        Count, _is("Runs that each worker has going at once; and turns that no client began.", "fixed")
    ] = 4
    access_log: Annotated[bool, _is("Write a line to stderr for each request.")] = True
    drain_timeout: Annotated[Seconds, _is("Seconds that a stopping server gives work under way.")] = 30
    max_body_bytes: Annotated[Size, _is("The largest JSON body.")] = MIB
    max_body_depth: Annotated[int, Meta(ge=1, le=256), _is("The most levels in a JSON body.")] = 64
    max_upload_bytes: Annotated[Size, _is("The largest body of an upload.")] = 25 * MIB
    upload_max_age: Annotated[Duration, _is("An older uploaded root cannot give a `clear` verdict.")] = "7d"
    copy_max_age: Annotated[Duration, _is("The same, for a root that another machine on the database reads.")] = "15m"
    max_watches: Annotated[int, Meta(ge=0), _is("The most files and folders that `serve` watches. 0 is none.")] = (
        200_000
    )
    sweep_every: Annotated[Span, _is("How often watched roots are swept all the same.")] = "5m"
    audit_retention: Annotated[Span, _is("How long audit events are kept.")] = "90d"
    approval_lifetime: Annotated[Span, _is("How long a parked call waits for a person.")] = "60m"
    tool_call_rate: Annotated[Rate | None, _is("The most tool calls of one principal.")] = None
    tool_write_rate: Annotated[Rate, _is("The most of them that write to a source.")] = "120/m"
    host_origin: Annotated[Url | None, _is("The one origin that tools call with the caller's own identity.")] = None
    callback_origins: Annotated[
        tuple[Url, ...], _is("Other origins that a browser may return to after connecting.")
    ] = ()
    secret_key: Annotated[
        Annotated[str, Meta(min_length=32)] | None,
        _is("What credentials are encrypted under; by default `secret.key` in the home.", "own", secret=True),
    ] = None
    automations: Annotated[bool, _is("Serve and fire automations.")] = True
    scheduler: Annotated[bool, _is("Have `serve` fire schedules. Without it, something has to call `tick`.", "own")] = (
        True
    )
    tick_secret: Annotated[
        Annotated[str, Meta(min_length=16)] | None,
        _is("What may call `/api/tick`, as a bearer or by signing with it.", "own", secret=True),
    ] = None
    run_retention: Annotated[Span, _is("How long finished runs, the ids of deliveries and notifications are kept.")] = (
        "30d"
    )
    apps: Annotated[bool, _is("Serve apps and slots.")] = True
    pack_index: Annotated[
        Annotated[str, Meta(min_length=1)] | None, _is("The address or path of the JSON index that names packs.")
    ] = None
    studio: Annotated[bool, _is("Serve the Studio at `/`.")] = True
    mcp: Annotated[bool, _is("Serve MCP, over HTTP and stdio.")] = True
    mcp_max_tools: Annotated[
        Annotated[int, Meta(ge=0)], _is("A caller with more tools in the catalog than this searches for them.")
    ] = 40
    mcp_refresh_grace: Annotated[Seconds, _is("Seconds for which a used refresh token still works.")] = 10
    mcp_client_origins: Annotated[
        tuple[Url, ...], _is("Private origins from which a client's metadata document may be fetched.")
    ] = ()
    mcp_remote_as: Annotated[Url | None, _is("The issuer of MCP tokens, in place of taikit.")] = None
    mcp_remote_jwks: Annotated[Url | None, _is("Its public keys; by default, where its metadata says.")] = None
    mcp_remote_audience: Annotated[str | None, _is("The `aud` of its tokens; by default the MCP address.")] = None
    mcp_federation_secret: Annotated[
        Annotated[str, Meta(min_length=32)] | None,
        _is("Shared with an issuer that signs people in through taikit.", "own", secret=True),
    ] = None
    model: Annotated[
        str | None, _is("The agent's model. With `anthropic:` before its name, Anthropic's API is spoken.", "own")
    ] = None
    model_url: Annotated[Url | None, _is("Its address, up to `/v1`; by default OpenAI's or Anthropic's.", "own")] = None
    model_key: Annotated[str | None, _is("The key of that address.", "own", secret=True)] = None
    model_context: Annotated[int, Meta(ge=2048, le=10_000_000), _is("The tokens that the model can hold.", "own")] = (
        32_768
    )
    model_private: Annotated[bool, _is("Let the agent, and so its provider, read the private lane.")] = False
    model_instructions: Annotated[str | None, _is("More for the agent's system prompt.")] = None
    turn_steps: Annotated[Count, _is("How often the model is asked in one turn or goal.")] = 20
    turn_timeout: Annotated[Seconds, _is("Seconds of work in one turn or goal.")] = 600
    turn_idle: Annotated[Seconds, _is("Seconds without a heartbeat, after a first, that stop a turn.")] = 30
    max_streams: Annotated[
        Annotated[int, Meta(ge=1, le=800)], _is("Open streams on one server, and turns at work for one principal.")
    ] = 128
    file_quota_bytes: Annotated[int, Meta(ge=0), _is("What one principal's files may take up.")] = 256 * MIB
    text_secret: Annotated[
        Annotated[str, Meta(min_length=16)] | None,
        _is("What the text channel's secrets follow from.", "own", secret=True),
    ] = None
    text_number: Annotated[
        Annotated[str, Shaped(r"\+?[0-9]{3,15}", "a number such as +15550100")] | None,
        _is("The number that people text."),
    ] = None
    text_url: Annotated[
        Url | None, _is("The webhook for replies; with text_account, an API in Twilio's place.", "own")
    ] = None
    text_account: Annotated[str | None, _is("Twilio's account SID.", "own")] = None
    text_token: Annotated[str | None, _is("Its auth token.", "own", secret=True)] = None
    embed_provider: Annotated[
        Provider, _is("`none`, `local`, or an OpenAI-compatible address, up to its `/v1`.", "own")
    ] = "none"
    embed_model: Annotated[
        str | None, _is("The model's name; for `local` also a folder, by default all-MiniLM-L6-v2.", "own")
    ] = None
    embed_key: Annotated[str | None, _is("The key of that address.", "own", secret=True)] = None
    embed_timeout: Annotated[Seconds, _is("Seconds to wait for that address.", "own")] = 60
    jq_engine: Annotated[Literal["jq", "pyjq"], _is("The library that runs jq.", "fixed")] = "jq"
    jq_timeout: Annotated[Seconds, _is("Seconds that a stored jq expression may run.")] = 0.5
    jq_memory_bytes: Annotated[int, Meta(ge=64 * MIB), _is("The memory of one jq worker.", "fixed")] = 512 * MIB

    def path(self, name: str) -> str:
        return os.path.join(self.home, name)

    @property
    def shares_database(self) -> bool:
        """Whether other machines can open it."""
        return not (self.database_url or SQLITE).startswith(SQLITE)

    @property
    def bind_url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.port}"

    @property
    def public_url(self) -> str:
        return (self.base_url or self.bind_url).rstrip("/")

    @property
    def is_on_loopback(self) -> bool:
        """Whether it neither listens nor is published beyond this machine."""
        published = re.fullmatch(URL, self.public_url)
        return is_loopback(self.host) and published is not None and is_loopback(published[1].strip("[]"))

    @property
    def machine_name(self) -> str:
        """Host names repeat, so by default a digest of the machine's id is added."""
        import zlib

        if self.machine:
            return self.machine
        try:
            with open("/etc/machine-id", "rb") as file:
                return f"{os.uname().nodename}-{zlib.crc32(file.read()):08x}"
        except OSError:
            return os.uname().nodename


@functools.cache
def types() -> dict[str, Any]:
    """Worked out only when they are needed, which with no setting given they are not."""
    return get_type_hints(Settings, include_extras=True)


def reach_of(name: str) -> Reach:
    reach: Reach = get_args(types()[name])[-1].extra["reach"]
    return reach


def is_secret(name: str) -> bool:
    return bool(get_args(types()[name])[-1].extra["secret"])


def without_password(url: str) -> str:
    return re.sub(r"(?<=password=)[^&]*", "********", re.sub(r"^(\w+://[^:@/]*:).*@", r"\1********@", url, flags=re.S))


def is_loopback(host: str) -> bool:
    import ipaddress

    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
