"""Clients that a document describes, and tokens and sign-ins of another issuer."""

import base64
import json
import time

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey, RSAKey

from support.documents import Documents
from support.door import CALLBACK, Browser, Client, Door, query_of
from support.processes import wait_until

SECRET = "a-secret-that-both-sides-have-been-given"


def test_a_metadata_document_is_a_client_and_is_fetched_under_the_address_policy(kit, serve, admin, tmp_path):
    with Documents(tmp_path / "loopback.pem") as site:
        trusting = {"SSL_CERT_FILE": str(tmp_path / "loopback.pem")}
        strict, server = serve(**trusting), serve(**trusting, TAIKIT_MCP_CLIENT_ORIGINS=site.url)
        client, person = Client(server), Browser(server, admin)
        client.id = f"{site.url}/client.json"
        good = {"client_id": client.id, "client_name": "Described", "redirect_uris": [CALLBACK]}
        site.at["/client.json"] = good
        if not kit.store.is_shared:
            assert (strict.get(client.address()).json["error"], site.asked) == ("invalid_client", [])
        for wrong in (
            {"client_id": f"{site.url}/another.json"},
            {"redirect_uris": ["https://a.example/"]},
            {"redirect_uris": [CALLBACK, "javascript:a"]},
            {"token_endpoint_auth_method": "client_secret_post"},
            {"token_endpoint_auth_methods_supported": ["private_key_jwt"]},
            {"client_name": None},
            {"padding": "x" * 70_000},
        ):
            site.at["/client.json"] = good | wrong
            assert server.get(client.address()).status == 400, wrong
        dotted = "/a/%2e%2E/client.json"
        site.at[dotted] = site.at["/client.json"] = good | {"client_id": site.url + dotted}
        for address in (
            site.url,
            site.url + dotted,
            f"{site.url}/a/../client.json",
            f"{client.id}#a",
            f"{site.url}/none",
        ):
            assert server.get(client.address(client_id=address)).json["error"] == "invalid_client"
        site.at["/client.json"], site.cache_control, site.asked = good, "max-age=600", []
        assert b"any program on this computer can claim it" in person.get(client.address()).body
        unencoded = {"Authorization": "Basic " + base64.b64encode(f"{client.id}:".encode()).decode()}
        tokens = client.redeem(client.code(person), client_id=None, headers=unencoded).json
        assert (client.refresh(tokens["refresh_token"]).status, bool(client.code(person)), len(site.asked)) == (
            200,
            True,
            1,
        )
    assert server.request("DELETE", f"/api/mcp/clients/{client.id}", key=admin).json["data"]["revoked"] == 2
    assert Door(server, tokens["access_token"]).status == 401


@pytest.fixture
def issuer():
    with Documents() as site:
        site.key = RSAKey.generate_key(2048, {"kid": "first"})
        site.at["/realm/.well-known/openid-configuration"] = {
            "issuer": f"{site.url}/realm",
            "jwks_uri": f"{site.url}/keys",
        }
        site.at["/keys"] = {"keys": [{"kty": "unheard of"}, site.key.as_dict(private=False)]}
        yield site


def signed(issuer, server, key=None, algorithm="RS256", **changes):
    claims = {
        "iss": f"{issuer.url}/realm",
        "aud": f"{server.url}/api/mcp",
        "sub": "person",
        "exp": int(time.time()) + 600,
    }
    claims = {name: at for name, at in (claims | {"scope": "openid write"} | changes).items() if at is not None}
    key = key or issuer.key
    return jwt.encode({"alg": algorithm, "kid": key.kid or "first"}, claims, key, [algorithm])


def test_with_a_remote_issuer_its_jwts_are_checked_and_our_own_endpoints_are_gone(kit, box, serve, issuer, admin):
    kit.call("principals.create", name="person", role="editor")
    server = serve(TAIKIT_MCP_REMOTE_AS=f"{issuer.url}/realm")
    gone = [server.get(f"/.well-known/oauth-authorization-server{path}") for path in ("", "/api/mcp")]
    gone += [
        server.get("/api/mcp/authorize"),
        *(server.post(f"/api/mcp/{at}", {}) for at in ("token", "revoke", "register")),
    ]
    assert ({each.status for each in gone}, server.get("/api/mcp/connect").status) == ({404}, 200)
    assert server.get("/.well-known/oauth-protected-resource").json["authorization_servers"] == [f"{issuer.url}/realm"]
    door = Door(server, signed(issuer, server))
    assert (door.call("facts_add", fact="x")["structuredContent"]["data"]["author"], Door(server, admin).status) == (
        "person",
        200,
    )
    assert "facts_add" not in Door(server, signed(issuer, server, scope=None)).tools
    kit.call(
        "approvals.decide",
        ids=[door.call("box_remove", name="a")["structuredContent"]["approvalId"]],
        decision={"approve": True},
    )
    wait_until(lambda: box.calls)
    head, body, _ = signed(issuer, server).split(".")
    unsigned = base64.urlsafe_b64encode(json.dumps({"alg": "none"}).encode()).decode().rstrip("=")
    wrong = [f"{unsigned}.{body}.", f"{head}.{body}.AAAA", "a.b.c", "..", "W10.W10.W10"]
    wrong += [signed(issuer, server, RSAKey.generate_key(2048))]
    wrong += [signed(issuer, server, OctKey.import_key(issuer.key.as_dict(private=False)["n"]), "HS256")]
    for changes in ({"iss": issuer.url}, {"aud": "https://other.example"}, {"aud": None}, {"exp": None}, {"exp": 1}):
        wrong.append(signed(issuer, server, **changes))
    wrong += [signed(issuer, server, sub=subject) for subject in ("nobody", "operator", "prn_operator", "\0")]
    assert [Door(server, token).status for token in wrong] == [401] * len(wrong)
    assert (
        server.get("/api/facts", signed(issuer, server)).status,
        issuer.asked.count("/keys") <= len(server.workers),
    ) == (401, True)
    kit.call("principals.sign-out", id="person")
    assert door.status == 401
    door = Door(server, signed(issuer, server, iat=int(time.time()) + 1))
    assert door.status == 200
    kit.call("principals.disable", id="person")
    assert door.status == 401


@pytest.mark.databases("sqlite")
def test_an_issuers_new_key_is_fetched_and_its_outage_is_503(serve, issuer, new_key):
    new_key(name="person")
    settings = {"TAIKIT_MCP_REMOTE_AS": f"{issuer.url}/realm", "TAIKIT_FAILURE_RATE": "999/s", "TAIKIT_WORKERS": "1"}
    server, lost = serve(**settings), serve(**settings, TAIKIT_MCP_REMOTE_JWKS=f"{issuer.url}/none")
    tools = Door(server, signed(issuer, server)).tools
    assert ("recall" in tools, "facts_add" in tools, Door(lost, signed(issuer, lost)).status) == (True, False, 503)
    second = ECKey.generate_key("P-256", {"kid": "second"})
    issuer.at["/keys"] = {"keys": [second.as_dict(private=False)]}
    wait_until(lambda: Door(server, signed(issuer, server, second, "ES256")).status == 200, pause=0.5)
    assert Door(server, signed(issuer, server)).status == 401


def test_federation_vouches_for_a_key_to_the_issuer_that_asked(kit, serve, issuer, new_key):
    assert kit.store.is_shared or serve().get("/api/mcp/federate").status == 404
    realm, key = f"{issuer.url}/realm", OctKey.import_key(SECRET)
    server = serve(TAIKIT_MCP_REMOTE_AS=realm, TAIKIT_MCP_FEDERATION_SECRET=SECRET)

    def address(signer=key, **changes):
        claims = {"iss": realm, "aud": f"{server.url}/api/mcp", "exp": int(time.time()) + 300, "jti": "once"}
        claims |= {"redirect_uri": f"{issuer.url}/back?state=kept", "scopes": ["write"], "client_name": "A"} | changes
        return "/api/mcp/federate?request=" + jwt.encode({"alg": "HS256"}, claims, signer)

    wrong = [
        {"aud": "a"},
        {"exp": 1},
        {"exp": int(time.time()) + 900},
        {"redirect_uri": "https://a.example/"},
        {"jti": None},
    ]
    for each in (address(OctKey.import_key(SECRET[::-1])), "/api/mcp/federate", *(address(**at) for at in wrong)):
        assert server.get(each).json["error"] == "invalid_request"
    back = query_of(Browser(server, new_key(role="editor", tools=["brief"])).submit(address()))
    claims = jwt.decode(back["assertion"], key).claims
    assert (back["state"], claims["aud"], claims["jti"], claims["exp"] - claims["iat"]) == ("kept", realm, "once", 60)
    assert set(Door(server, signed(issuer, server, sub=claims["sub"], iat=claims["iat"])).tools) == {"brief"}
