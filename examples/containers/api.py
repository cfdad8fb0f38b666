"""A pretend container service to try approvals on. It changes only a list in its own memory.

Usage: python examples/containers/api.py [PORT]
"""

import sys
from wsgiref.simple_server import make_server

import bottle

TOKEN = "demo-token"
NAME = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
DOCUMENT = {
    "openapi": "3.1.0",
    "info": {"title": "Containers", "version": "1"},
    "security": [{"token": []}],
    "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    "paths": {
        "/containers": {"get": {"operationId": "list", "summary": "List the containers"}},
        "/containers/{name}": {
            "delete": {"operationId": "remove", "summary": "Remove a container", "parameters": [NAME]}
        },
        "/containers/{name}/restart": {
            "post": {"operationId": "restart", "summary": "Restart a container", "parameters": [NAME]}
        },
    },
}

app = bottle.Bottle()
running = ["db", "gitea", "jellyfin", "redis"]


def require(name=None):
    if bottle.request.get_header("Authorization") != f"Bearer {TOKEN}":
        raise bottle.HTTPResponse({"error": "wrong token"}, 401)
    if name and name not in running:
        raise bottle.HTTPResponse({"error": "no such container"}, 404)


@app.get("/openapi.json")
def document():
    return DOCUMENT


@app.get("/containers")
def list_containers():
    require()
    return {"running": running}


@app.post("/containers/<name>/restart")
def restart(name):
    require(name)
    return {"restarted": name}


@app.delete("/containers/<name>")
def remove(name):
    require(name)
    running.remove(name)
    return {"removed": name}


with make_server("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8001, app) as server:
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
