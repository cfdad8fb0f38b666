"""Time ticks among idle automations, a burst of signed deliveries, and the runs that these start.

    python benchmarks/automations.py

It needs wrk. With TAIKIT_DATABASE_URL set to an empty database, the deliveries and runs are timed there.
"""

import datetime
import os
import statistics
import sys
import tempfile
import time

from standardwebhooks import Webhook
from timing import BARE_SERVER, TAIKIT, clocked, fresh_home, load, missed, report, serving, timed

import taikit

TASK = {"steps": [{"id": "a", "tool": "vision_list"}]}
BODY = b'{"order": 1}'

# Each request is another delivery.
NEXT_DELIVERY = """
local sent, signatures = 0, {%s}
request = function()
  sent = sent + 1
  wrk.headers["webhook-id"], wrk.headers["webhook-signature"] = "m" .. sent, signatures[sent]
  return wrk.format("POST", nil, nil, [[%s]])
end
"""


def ticking() -> None:
    times = []
    for count in (10_000, 100):
        with fresh_home(), taikit.open() as kit:
            drafts = [{"name": f"n{number}", "when": {"cron": "@yearly"}, "task": TASK} for number in range(count)]
            kit.call("automations.apply", folder="idle", automations=drafts)
            kit.call("tick")
            called = statistics.median(clocked(lambda kit=kit: kit.call("tick")) for _ in range(200))
            times.append((called * 1000, statistics.median(timed([TAIKIT, "tick"]) for _ in range(20))))
    report("a tick in Python: 10,000 idle / 100", times[0][0], times[1][0], "µs", at_most=2)
    report("`taikit tick`: 10,000 idle / 100", times[0][1], times[1][1], "ms", at_most=2)


def delivering() -> None:
    with fresh_home(), taikit.open() as kit, tempfile.NamedTemporaryFile("w") as script:
        saved = kit.call("automations.add", name="shop", when={"webhook": "shop"}, task=TASK, overlap="allow")
        signer, at = Webhook(saved["data"]["webhookSecret"]), datetime.datetime.now(datetime.UTC)
        signatures = ",".join(f'"{signer.sign(f"m{number}", at, BODY)}"' for number in range(1, 20_000))
        print(NEXT_DELIVERY % (signatures, BODY.decode()), file=script, flush=True)
        options = "-s", script.name, "-H", f"webhook-timestamp: {int(at.timestamp())}"
        with serving([sys.executable, "-c", BARE_SERVER]) as port:
            bare = load(port, 16, "")
        os.environ["TAIKIT_TOOL_CALL_RATE"] = "1000000/m"
        with serving([TAIKIT, "serve", "--port"]) as port:
            started = time.perf_counter()
            stored = load(port, 16, "", *options, path="/api/webhooks/shop")
            while kit.call("runs.list", status="queued", limit=1)["data"]:
                time.sleep(0.1)
            ran = kit.call("runs.list", status="ok", limit=1)["meta"]["available"] / (time.perf_counter() - started)
    report("deliveries stored / bare route, 16 connections", stored, bare, "/s")
    report("deliveries stored and run to their end / the same", ran, bare, "/s")


if __name__ == "__main__":
    delivering()
    os.environ.pop("TAIKIT_DATABASE_URL", None)
    ticking()
    sys.exit(1 if missed else 0)
