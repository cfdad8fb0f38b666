"""The files of examples/deploy, with the real nginx and systemd's own checker."""

import contextlib
import http.client
import os
import re
import shutil
import ssl
import subprocess

import pytest

from support.manual import blocks
from support.model import Call
from support.processes import REPOSITORY, TAIKIT, Reply, taikit, unused_port, wait_until

pytestmark = pytest.mark.databases("sqlite")

DEPLOY = REPOSITORY / "examples/deploy"
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
SITE = (DEPLOY / "nginx.conf").read_text()


class Proxy:
    """nginx on the example's configuration, with only its ports and paths changed."""

    def __init__(self, folder):
        self.folder, self.certificate = folder, folder / "fullchain.pem"
        self.port = unused_port()
        self.url = f"https://127.0.0.1:{self.port}"
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
        command += " -addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)

    @contextlib.contextmanager
    def running(self, site, server):
        site = site.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")
        site = re.sub("/etc/ssl/taikit|/var/log/nginx", str(self.folder), site)
        site = site.replace("listen 443", f"listen 127.0.0.1:{self.port}")
        spools = "".join(f"{at}_temp_path {at};" for at in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        whole = f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {spools} {site} }}"
        (self.folder / "nginx.conf").write_text(whole)
        with subprocess.Popen([NGINX, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
            try:
                wait_until(lambda: (self.folder / "nginx.pid").exists() or process.poll() is not None)
                yield self
            finally:
                process.terminate()

    def open(self, method, path, body, headers):
        trusting = ssl.create_default_context(cafile=self.certificate)
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=30, context=trusting)
        connection.request(method, path, body, headers | {"Connection": "close"})
        return connection.getresponse()

    def request(self, method, path, body=None, headers=()):
        with self.open(method, path, body, dict(headers)) as response:
            return Reply(response.status, response.headers, response.read())


@pytest.fixture
def nginx(tmp_path):
    if not NGINX:
        pytest.skip("no nginx")
    return Proxy(tmp_path)


@pytest.fixture
def proxy(nginx, model, serve):
    with nginx.running(SITE, serve(TAIKIT_BASE_URL=nginx.url)):
        yield nginx


def test_nginx_passes_uploads_names_and_streams_and_logs_no_secret(proxy, admin, kit, model):
    key = {"x-api-key": admin}
    assert taikit("doctor", "--url", proxy.url, TAIKIT_API_KEY=admin, SSL_CERT_FILE=str(proxy.certificate)).status == 0

    most, upload = kit.settings.max_upload_bytes, key | {"x-taikit-upload": "1"}
    assert proxy.request("POST", "/api/files?name=a", b"x" * most, upload).json["data"]["size"] == most
    too_long = upload | {"Content-Length": str(most + 1)}
    assert proxy.request("POST", "/api/files?name=a", None, too_long).json["code"] == "too-large"

    proxy.request("POST", "/api/auth/tokens", b'{"subject": "user-42"}', key)
    user = proxy.request("GET", "/api/auth/principals/admin%2Fuser-42", headers=key)
    assert user.json["data"]["name"] == "admin/user-42"

    # The turn waits for a person, so its stream never ends, and a proxy that buffers would pass nothing on.
    kit.call("tools.add", name="stop", command=["true"])
    model.will(Call("stop", {}))
    with proxy.open("POST", "/api/threads", b'{"message": "Stop it"}', key) as stream:
        assert any(b"tool-approval-request" in line for line in stream)

    link = proxy.request("POST", "/api/trigger-links", b'{"topic": "released"}', key).json["data"]["url"]
    assert proxy.request("POST", link.removeprefix(proxy.url), b"{}").status == 202
    log = proxy.folder / "taikit.log"
    wait_until(lambda: "POST 202" in log.read_text())
    assert link.rpartition("/")[2] not in log.read_text()


def test_the_guides_changes_put_it_under_a_path(nginx, serve, admin):
    [changes] = blocks(REPOSITORY / "docs/guides/deploy.md", "nginx")
    top, location, target = changes.splitlines()
    site = f"{top}\n{SITE}".replace("    location / {", location).replace("proxy_pass http://taikit;", target)
    key = {"x-api-key": admin}
    with nginx.running(site, serve(TAIKIT_BASE_URL=f"{nginx.url}/kit")):
        assert nginx.request("GET", "/kit/api/facts?limit=3", headers=key).json["meta"]["limit"] == 3
        assert "no principal" in nginx.request("GET", "/kit/api/auth/principals/a%2Fb", headers=key).json["error"]
        issuer = nginx.request("GET", "/.well-known/oauth-authorization-server/kit/api/mcp").json["issuer"]
        assert issuer == f"{nginx.url}/kit/api/mcp"
        script = re.search(r'<script type="module" src="(.*?)"', nginx.request("GET", "/kit/").body.decode())[1]
        assert nginx.request("GET", f"/kit/{script}").status == 200


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="no systemd-analyze")
def test_systemd_finds_no_fault_in_the_units(tmp_path):
    units = [tmp_path / unit.name for unit in DEPLOY.glob("taikit*")]
    for unit in units:
        unit.write_text((DEPLOY / unit.name).read_text().replace("/opt/taikit/bin/taikit", TAIKIT))
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "taikit" in line]) == (0, [])


def test_the_dockerfile_copies_every_folder_that_the_package_is_built_from():
    copied = re.findall(r"^COPY (\w+) \1$", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    assert copied == re.findall(r"^    taikit\S* = (\w+)$", (REPOSITORY / "setup.cfg").read_text(), re.MULTILINE)
