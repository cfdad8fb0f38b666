"""Time tools: an import beside parsing its document, and a guarded call beside a list request.

    python benchmarks/tools.py DOCUMENT...

The paths of each OpenAPI DOCUMENT are repeated until it has 1,000 operations. It is written
as JSON, which parses far faster than YAML.
"""

import argparse
import http.client
import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from timing import BARE_SERVER, TAIKIT, clocked, fresh_home, missed, report, serving

import taikit
from taikit.core.documents import parse_document

METHODS = {"get", "put", "post", "delete", "patch"}


def grown(document: Any) -> Any:
    each = sum(len(METHODS & set(item)) for item in document["paths"].values())
    copies = range(-(-1000 // each))
    paths = {f"/v{copy}{path}": item for copy in copies for path, item in document["paths"].items()}
    return json.loads(json.dumps(document | {"paths": paths}))


def importing(source: Path) -> None:
    text, rows = json.dumps(grown(parse_document(source.read_text(), source.name))), []
    for _ in range(5):
        with tempfile.NamedTemporaryFile("w") as file, fresh_home(), taikit.open() as kit:
            print(text, file=file, flush=True)
            kit.call("tools.sources")
            load = partial(kit.call, "tools.import", source=file.name, name="x", baseUrl="http://127.0.0.1:1")
            rows.append((clocked(load), clocked(partial(parse_document, text, "x"))))
    ours, parse = (statistics.median(column) for column in zip(*rows, strict=True))
    report(f"import / parse, {source.name}", ours, parse, "ms", at_most=10)


def calling() -> None:
    document = {"openapi": "3.1.0", "paths": {"/api/auth/api-keys": {"get": {"operationId": "list"}}}}
    with fresh_home(), serving([sys.executable, "-c", BARE_SERVER]) as upstream:
        with taikit.open() as kit, tempfile.NamedTemporaryFile("w") as file:
            print(json.dumps(document), file=file, flush=True)
            kit.call("tools.import", source=file.name, name="x", baseUrl=f"http://127.0.0.1:{upstream}")
            key = kit.call("keys.create", name="a", role="admin")["data"]["key"]
        with serving([TAIKIT, "serve", "--port"]) as port, connection(port) as ours, connection(upstream) as bare:
            requests = [
                asking(ours, key, "POST", "/api/tools/x_list/call", b'"status":"ok"'),
                asking(ours, key, "GET", "/api/auth/api-keys", b'"admin"'),
                asking(bare, "", "GET", "/api/auth/api-keys", b'"data"'),
            ]
            rows = [[clocked(request) * 1000 for request in requests] for _ in range(1000)]
    call, listing, direct = (statistics.median(column) for column in zip(*rows, strict=True))
    report("a guarded read, less the upstream / list keys", call - direct, listing, "µs", at_most=2)


def connection(port: int) -> closing[http.client.HTTPConnection]:
    return closing(http.client.HTTPConnection("127.0.0.1", port))


def asking(link: http.client.HTTPConnection, key: str, method: str, path: str, expected: bytes) -> Callable[[], None]:
    def ask() -> None:
        link.request(method, path, b'{"args": {}}' if method == "POST" else None, {"x-api-key": key})
        if expected not in (reply := link.getresponse().read()):
            sys.exit(reply.decode())

    return ask


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("documents", type=Path, nargs="*")
    for document in parser.parse_args().documents:
        importing(document)
    calling()
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
