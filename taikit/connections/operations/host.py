"""What a host product needs in order to trust a call, and round trips that prove it."""

from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from taikit.connections import host
from taikit.context import Context
from taikit.core.caller import Caller
from taikit.core.fields import About, NoInput, Record
from taikit.core.operation import Content, operation
from taikit.core.outbound import Limits, Outbound, origin_of
from taikit.tools.credential import with_credential

_PROBE = "a-probe-and-no-credential"


class Echo(Record, kw_only=True):
    """What arrived. No value is repeated."""

    credential: Annotated[bool, About("Whether there was one.")]
    accepted: Annotated[bool, About("Whether it was the one that was meant.")]


class RoundTrip(Record, kw_only=True):
    ok: bool
    reaches_host: Annotated[bool, About("The host's origin got the credential that it should.")]
    withheld_elsewhere: Annotated[bool, About("Another origin got none.")]


@operation("jwks", "GET /.well-known/jwks.json", needs=None, http_only=True, media_type="application/json")
def jwks(ctx: Context, request: NoInput) -> Content:
    """Get the public keys by which a host verifies an act-as token.

    Example: curl http://127.0.0.1:8000/.well-known/jwks.json
    """
    return Content.json({"keys": host.public_keys(ctx.settings)})


@operation("doctor.present", "POST /api/doctor/present", needs=None, mutates=False, development=True)
def check_present(ctx: Context, request: NoInput) -> RoundTrip:
    """Prove that a present caller's credential goes to the host alone. This server stands in for the host.

    Example: curl --json '{}' http://127.0.0.1:8000/api/doctor/present
    """
    return _round_trip(ctx, "present", present=True)


@operation("doctor.present-echo", "GET /api/doctor/present/echo", needs=None, development=True)
def echo_present(ctx: Context, request: NoInput) -> Echo:
    """Say whether the probe's credential arrived.

    Example: curl http://127.0.0.1:8000/api/doctor/present/echo
    """
    return Echo(credential=bool(ctx.presented), accepted=ctx.presented == _PROBE)


@operation("doctor.act-as", "POST /api/doctor/act-as", needs=None, mutates=False, development=True)
def check_act_as(ctx: Context, request: NoInput) -> RoundTrip:
    """Prove that an away call carries a token that verifies, with this server standing in for the host.

    Example: curl --json '{}' http://127.0.0.1:8000/api/doctor/act-as
    """
    return _round_trip(ctx, "act-as", present=False)


@operation("doctor.act-as-echo", "GET /api/doctor/act-as/echo", needs=None, development=True)
def echo_act_as(ctx: Context, request: NoInput) -> Echo:
    """Say whether an act-as token for this server arrived, and verifies.

    Example: curl http://127.0.0.1:8000/api/doctor/act-as/echo
    """
    genuine = host.is_genuine(ctx.settings, ctx.presented or "", origin_of(ctx.settings.bind_url))
    return Echo(credential=bool(ctx.presented), accepted=genuine)


def _round_trip(ctx: Context, mode: str, *, present: bool) -> RoundTrip:
    url, caller = f"{ctx.settings.bind_url}/api/doctor/{mode}/echo", replace(Caller.operator("http"), credential="key")

    def echo(host_origin: str) -> Any:
        probe = replace(ctx, caller=caller, presented=_PROBE, settings=replace(ctx.settings, host_origin=host_origin))
        credential = host.credential_for(probe, url, "doctor", present=present)
        reply = ctx.resources.get(Outbound).send("GET", *with_credential(url, {}, credential), None, Limits(10))
        return msgspec.json.decode(reply.body)["data"]

    reaches, withheld = echo(ctx.settings.bind_url)["accepted"], not echo("https://elsewhere.invalid")["credential"]
    return RoundTrip(ok=reaches and withheld, reaches_host=reaches, withheld_elsewhere=withheld)
