"""A small container service on loopback, with its OpenAPI document and an OAuth provider. It records each request."""

import base64
import copy
import hashlib
import http.server
import json
import threading
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode, urlsplit

_NAME = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
_BODY = {"content": {"application/json": {"schema": {"type": "object", "properties": {"name": {"type": "integer"}}}}}}
_LIST = {"200": {"description": "", "content": {"application/json": {"schema": {"type": "array"}}}}}

DOCUMENT = {
    "openapi": "3.0.3",
    "info": {"title": "Box API", "version": "1"},
    "servers": [{"url": "/v1"}],
    "paths": {
        "/containers": {"get": {"operationId": "list", "summary": "List the containers", "responses": _LIST}},
        "/containers/{name}": {
            "parameters": [_NAME],
            "get": {"operationId": "show", "summary": "Inspect a container"},
            "put": {"operationId": "restart", "summary": "Restart a container", "requestBody": _BODY},
            "delete": {"operationId": "remove", "summary": "Remove a container for good"},
        },
    },
}


@dataclass
class Seen:
    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes


class Upstream(http.server.ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.document, self.calls, self.grants = copy.deepcopy(DOCUMENT), [], []
        self.answer = lambda seen: (200, {"did": f"{seen.method} {seen.target}"}, {})
        self.consents, self.refresh_token, self.lifetime = {}, None, 3600
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def authorize(self, query):
        code = f"code-{len(self.consents)}"
        self.consents[code] = query
        back = {"error": "access_denied"} if "deny" in query else {"code": code, "iss": self.url}
        return 302, {}, {"Location": f"{query['redirect_uri']}?{urlencode(back | {'state': query['state']})}"}

    def token(self, form, authorization):
        self.grants.append(form)
        if authorization != "Basic " + base64.b64encode(b"client:client-secret").decode():
            return 401, {"error": "invalid_client"}, {}
        if form["grant_type"] == "authorization_code":
            asked, digest = self.consents[form["code"]], hashlib.sha256(form["code_verifier"].encode()).digest()
            proof = base64.urlsafe_b64encode(digest).rstrip(b"=").decode(), form["redirect_uri"]
            good = proof == (asked["code_challenge"], asked["redirect_uri"])
        else:
            good = form["refresh_token"] == self.refresh_token
        if not good:
            return 400, {"error": "invalid_grant"}, {}
        self.refresh_token = f"refresh-{len(self.grants)}"
        issued = {"access_token": f"access-{len(self.grants)}", "refresh_token": self.refresh_token}
        return 200, issued | {"token_type": "Bearer", "expires_in": self.lifetime}, {}


class _Handler(http.server.BaseHTTPRequestHandler):
    def serve(self):
        seen = Seen(self.command, self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0)))
        match urlsplit(self.path).path:
            case "/openapi.json":
                reply = 200, self.server.document, {}
            case "/authorize":
                reply = self.server.authorize(dict(parse_qsl(urlsplit(self.path).query)))
            case "/token":
                reply = self.server.token(dict(parse_qsl(seen.body.decode())), self.headers["Authorization"])
            case _:
                self.server.calls.append(seen)
                reply = self.server.answer(seen)
        if reply:
            body = json.dumps(reply[1]).encode()
            self.send_response(reply[0])
            for name, value in ({"Content-Type": "application/json", "Content-Length": len(body)} | reply[2]).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_PUT = do_POST = do_DELETE = serve

    def log_message(self, *arguments):
        pass
