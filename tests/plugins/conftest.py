import base64
import hashlib
import http.server
import json
import shutil
import subprocess
import sys
import threading
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from support.processes import REPOSITORY, taikit


@pytest.fixture(scope="session")
def site_packages(tmp_path_factory):
    """A folder into which pip has installed the example. It builds from a copy, which it is free to litter."""
    source, target = tmp_path_factory.mktemp("plugin") / "source", tmp_path_factory.mktemp("site")
    shutil.copytree(REPOSITORY / "examples/plugin", source)
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, "--target", target, source], check=True)
    return target


class Gitea(http.server.BaseHTTPRequestHandler):
    """As much of Gitea as the example uses. Whoever comes to its consent page is the user 42."""

    def do_GET(self):
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        if address.path == "/login/oauth/authorize":
            self.server.challenge = query["code_challenge"]
            back = f"{query['redirect_uri']}?{urlencode({'code': 'a-code', 'state': query['state']})}"
            self.reply(303, {}, Location=back)
        elif address.path == "/api/v1/repos/ops/lab/issues":
            self.reply(200, self.server.issues, **{"X-Total-Count": len(self.server.issues)})
        elif address.path in ("/api/v1/user", "/api/v1/users/on-call"):
            self.reply(200, {"id": 42, "login": "on-call"})
        else:
            self.reply(404, {})

    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/login/oauth/access_token":
            challenge = base64.urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest())
            is_right = (sent["code"], challenge.decode().rstrip("=")) == ("a-code", self.server.challenge)
            self.reply(200 if is_right else 400, {"access_token": "adas"})
        elif (self.path, self.headers["Authorization"]) == ("/api/v1/repos/ops/lab/issues", "Bearer a-token"):
            number = len(self.server.issues) + 1
            self.server.issues.append(sent | {"number": number, "html_url": f"{self.server.url}/{number}"})
            self.reply(201, self.server.issues[-1])
        else:
            self.reply(401, {})

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def gitea(site_packages, monkeypatch):
    """The example is installed for each process that is started from now on, and this is its Gitea."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Gitea) as running:
        running.url, running.issues = f"http://127.0.0.1:{running.server_port}", []
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("PYTHONPATH", str(site_packages))
        for name, value in {"URL": running.url, "TOKEN": "a-token", "CLIENT_ID": "taikit"}.items():
            monkeypatch.setenv(f"GITEA_{name}", value)
        yield running
        running.shutdown()


@pytest.fixture
def install(write, tmp_path, monkeypatch):
    """Lay a plugin of one module out as pip would, and give its folder."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def lay_out(name, code, *, package=None, build=True):
        package = package or f"taikit_{name}"
        files = {
            f"{package}/__init__.py": f'"""The plugin {name}."""\n{code}',
            f"{package}-1.2.dist-info/METADATA": f"Name: {package}\nVersion: 1.2\n",
            f"{package}-1.2.dist-info/entry_points.txt": f"[taikit.plugins]\n{name} = {package}\n\n[other]\na = b\n",
        }
        folder = write(files, "site") / package
        if build:
            built = taikit("plugins", "build", folder, "--name", name)
            assert built.status == 0, built.err
        return folder

    return lay_out
