"""Time opening an app, beside its slowest query and an ordinary request.

python benchmarks/apps.py
"""

import statistics
import sys

from timing import TAIKIT, clocked, fresh_home, missed, report, serving
from tools import asking, connection

import taikit

UPSTREAM = """
import bottle, logging, sys, time, waitress
logging.disable()
@bottle.route("/<rows:int>/<pause:int>")
def rows(rows, pause):
    time.sleep(pause / 1000)
    return {"rows": [{"name": f"web-{at}", "state": "running", "size": at} for at in range(rows)]}
waitress.serve(bottle.default_app(), port=int(sys.argv[1]), host="127.0.0.1", threads=8)
"""

# The rows of each query, and each one's milliseconds.
CASES = [(10, [0]), (10, [20]), (10, [20, 10, 10, 5]), (100, [20])]


def app_over(tools: list[str]) -> dict[str, object]:
    columns = [{"label": name, "value": {"jq": f".{name}"}} for name in ("name", "state", "size")]
    stats = [
        {"type": "stat", "label": name, "value": {"jq": f"${name}.rows | length"}} for name in dict.fromkeys(tools)
    ]
    table = {"type": "table", "rows": {"jq": f"${tools[0]}.rows"}, "columns": columns}
    return {
        "name": "a",
        "queries": {at: {"tool": at} for at in tools},
        "view": {"type": "stack", "children": [*stats, table]},
    }


def opening(upstream: int, rows: int, pauses: list[int]) -> None:
    paths = {f"/{rows}/{pause + at}": {"get": {"operationId": f"q{at}"}} for at, pause in enumerate(pauses)}
    with fresh_home():
        with taikit.open() as kit:
            document = {"openapi": "3.1.0", "paths": paths}
            kit.call("tools.import", document=document, name="x", baseUrl=f"http://127.0.0.1:{upstream}")
            app = kit.call("apps.create", **app_over([f"x_q{at}" for at in range(len(pauses))]))["data"]["id"]
            key = kit.call("keys.create", name="a", role="admin")["data"]["key"]
        with serving([TAIKIT, "serve", "--port"]) as port, connection(port) as link:
            requests = [
                asking(link, key, "GET", f"/api/apps/{app}/open", b'"web-9"'),
                asking(link, key, "POST", "/api/tools/x_q0/call", b'"web-9"'),
                asking(link, key, "GET", "/api/auth/api-keys", b'"admin"'),
            ]
            times = [[clocked(request) * 1000 for request in requests] for _ in range(300)]
    whole, slowest, ordinary = (statistics.median(column) for column in zip(*times, strict=True))
    work = f"open - slowest query ({len(pauses)} of {rows} rows, {pauses[0]} ms) / list"
    report(work, whole - slowest, ordinary, "µs", at_most=3)


def main() -> int:
    with serving([sys.executable, "-c", UPSTREAM]) as upstream:
        for case in CASES:
            opening(upstream, *case)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
