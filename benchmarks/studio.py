"""Weigh the Studio's first load, and time its lists in headless Chromium with 100,000 rows behind each.

    python benchmarks/studio.py

It needs playwright, and chromium on PATH. A time is the median of seven, up to the painted rows.
"""

import os
import shutil
import sqlite3
import statistics
import sys
import time
from contextlib import closing

from playwright.sync_api import Page, sync_playwright
from timing import EXAMPLE, TAIKIT, fresh_home, missed, report, serving

import taikit

ROWS = 100_000
ROUNDS = 7
VIEWS = {"Facts": "memory/facts", "Work log": "memory/log", "Activity": "activity", "Runs": "automations/runs"}

# Opens a view, or with none shows more of this one. Gives the milliseconds until so many elements are painted.
TIMED = """async ([view, selector, count]) => {
    const main = document.querySelector("main"), started = performance.now();
    if (view) {
        main.replaceChildren();
        history.pushState(null, "", `/studio/${view}`);
        dispatchEvent(new PopStateEvent("popstate"));
    } else main.querySelector(".pager button").click();
    await new Promise(resolve => new MutationObserver((_, observer) => {
        if (main.querySelectorAll(selector).length >= count) resolve(observer.disconnect());
    }).observe(main, { childList: true, subtree: true }));
    await new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - started;
}"""


def fill_home() -> str:
    """Makes one record of each kind, and copies its row. Gives an admin's key."""
    kit = taikit.open()
    kit.call("docs.ingest", paths=[EXAMPLE])
    kit.call("facts.add", fact="Backups run at night")
    kit.call("sessions.add", summary="Moved the backups to the NAS")
    kit.call("automations.add", name="look", when={"topic": "t"}, task={"steps": [{"id": "a", "tool": "facts_list"}]})
    kit.call("automations.run", id="look")
    key: str = kit.call("keys.create", name="on-call", role="admin")["data"]["key"]
    varied = {
        "facts": {"digest": "'d' || n", "fact": "'Host ' || n || ' is backed up nightly'"},
        "sessions": {},
        "audit": {"at": f"{time.time()} - ({ROWS} - n) * 20"},
        "runs": {"id": "printf('run_%020d', n)"},
    }
    with closing(sqlite3.connect(f"{os.environ['TAIKIT_HOME']}/taikit.db")) as db, db:
        for table, expressions in varied.items():
            copied = "SELECT name FROM pragma_table_info(?) WHERE NOT (pk AND type = 'INTEGER')"
            columns = [name for (name,) in db.execute(copied, [table])]
            db.execute(
                f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {ROWS})"
                f" INSERT INTO {table} ({', '.join(columns)})"
                f" SELECT {', '.join(expressions.get(name, name) for name in columns)}"
                f" FROM numbers, (SELECT * FROM {table} LIMIT 1)"
            )
    return key


def first_load(page: Page, url: str) -> None:
    page.goto(url)
    page.wait_for_selector(".empty")
    entries = "[...performance.getEntriesByType('navigation'), ...performance.getEntriesByType('resource')]"
    sizes = page.evaluate(f"{entries}.map(each => [each.decodedBodySize, each.transferSize])")
    whole, sent = (sum(column) / 1000 for column in zip(*sizes, strict=True))
    report("first load / 200 KB", whole, 200, "KB", at_most=1)
    report("first load, as it is sent / 200 KB", sent, 200, "KB")


def lists(page: Page) -> None:
    for name, view in VIEWS.items():
        times = []
        for _ in range(ROUNDS):
            opened = page.evaluate(TIMED, [view, "tbody tr", 50])
            if view == "activity":
                page.wait_for_selector(".bars")
            times.append((opened, page.evaluate(TIMED, [None, "tbody tr", 100])))
        first, more = map(statistics.median, zip(*times, strict=True))
        print(f"{name + ': first 50 rows, and next 50':<52}{first:>9,.0f} {more:>9,.0f} ms")
    charted = statistics.median(page.evaluate(TIMED, ["activity", ".bars", 1]) for _ in range(ROUNDS))
    print(f"{'Activity: with the chart of all its events':<52}{charted:>9,.0f} {'':>9} ms")


def main() -> int:
    program = shutil.which("chromium") or shutil.which("chromium-browser") or sys.exit("install chromium first")
    with fresh_home():
        key = fill_home()
        with (
            serving([TAIKIT, "serve", "--port"]) as port,
            sync_playwright() as playwright,
            playwright.chromium.launch(executable_path=program) as browser,
        ):
            page, url = browser.new_page(), f"http://127.0.0.1:{port}"
            page.request.post(f"{url}/api/login", data={"key": key})
            first_load(page, url)
            lists(page)
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
