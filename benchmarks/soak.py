"""Keep a server at mixed work for ten minutes, and exit 1 unless its memory, threads and descriptors are flat.

    python benchmarks/soak.py [MINUTES]

It needs the extra [test], for the tests' stand-ins of a model and an upstream, and Linux, for /proc. Each figure is a
sum over the server and all its descendants. Pools and caches grow with the busiest moment so far, so a rush is first.
"""

import collections
import contextlib
import itertools
import os
import re
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import taikit
from support import apps, automations
from support.door import Door
from support.model import Call, Model, talk, thread_of
from support.processes import Server
from support.upstream import Upstream

SAMPLES = 120
# Records are deleted once there are this many newer ones, so that a larger database is not taken for a leak.
KEPT = 50
FILES = 200


class Usage(NamedTuple):
    mebibytes: float
    threads: float
    descriptors: float
    processes: float


# How far the last part of the run may lie above the first. Pools grow and shrink by a thread or a connection,
# and the page cache of each connection fills slowly, up to SQLite's 2 MiB.
ALLOWED = Usage(mebibytes=8, threads=2, descriptors=4, processes=1)


def family(process: int) -> Iterator[int]:
    yield process
    for listed in Path(f"/proc/{process}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in listed.read_text().split():
                yield from family(int(child))


def usage(root: int) -> Usage:
    """Memory is the anonymous part, since the kernel drops and shares the pages of files as it likes."""
    each = []
    for process in family(root):
        with contextlib.suppress(OSError, KeyError):
            status = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
            memory = sum(int(status[name].split()[0]) for name in ("RssAnon", "VmSwap")) / 1024
            each.append((memory, int(status["Threads"]), len(os.listdir(f"/proc/{process}/fd")), 1))
    return Usage(*map(sum, zip(*each, strict=True)))


class Work:
    """Each method is one round of a kind of work. Inputs differ from round to round, so an unbounded cache shows."""

    def __init__(self, server: Server, model: Model, upstream: Upstream, root: Path) -> None:
        self.server, self.model, self.root = server, model, root
        operator = self.operator = taikit.connect(server.url, server.operator_key)
        for number in range(FILES):
            (root / f"{number}.conf").write_text(f"listen {5000 + number}\nupstream db{number}.lan\n")
        operator.call("docs.ingest", paths=[str(root)])
        operator.call("tools.import", source=f"{upstream.url}/openapi.json")
        operator.call("tools.add", name="say", command=["echo", "{text}"], risk="read")
        self.key = operator.call("keys.create", name="agent", role="editor", condition=".time != null")["data"]["key"]
        self.agent = taikit.connect(server.url, self.key)
        apps.listing(upstream)
        self.app = apps.create(self.agent)
        listing = {"id": "list", "tool": "box_list"}
        automations.add(self.agent, listing, when={"topic": "soak"})
        automations.add(operator, listing, when={"cron": "* * * * *"})
        self.facts: collections.deque[int] = collections.deque()
        self.threads: collections.deque[str] = collections.deque()

    def reads(self, number: int) -> None:
        self.agent.call(("facts.list", "docs.list", "runs.list", "activity", "inbox")[number % 5])

    def writes(self, number: int) -> None:
        self.facts.append(self.agent.call("facts.add", fact=f"Job {number} reads db{number % FILES}.lan")["data"]["id"])
        if len(self.facts) > KEPT:
            self.agent.call("facts.delete", id=self.facts.popleft())

    def impact(self, number: int) -> None:
        (self.root / f"{number % FILES}.conf").write_text(f"upstream host-{number}.lan\n")
        assert self.agent.call("impact", subject=f"host-{number}.lan")["data"], "a saved file is not in the answer"

    def recall(self, number: int) -> None:
        self.agent.call("recall" if number % 4 else "brief", query=f"what reads db{number}")

    def mcp(self, number: int) -> None:
        door = Door(self.server, self.key)
        assert door.tools if number % 5 == 0 else not door.call("recall", query=f"job {number}").get("isError")

    def tools(self, number: int) -> None:
        name, args = ("box_show", {"name": f"c{number}"}) if number % 4 else ("say", {"text": str(number)})
        assert self.agent.call("tools.call", name=name, args=args)["data"]["status"] == "ok"

    def approvals(self, number: int) -> None:
        parked = self.agent.call("tools.call", name="box_remove", args={"name": f"c{number}"})["data"]
        automations.decide(self.operator, parked["approvalId"], approve=number % 3 > 0)

    def automations(self, number: int) -> None:
        assert self.agent.call("emit", topic="soak", event={"n": number}, id=str(number))["data"]["runs"]

    def chat(self, number: int) -> None:
        self.model.will(Call("box_show", {"name": f"c{number}"}), ["It ", "runs."])
        events = talk(self.agent, f"How is c{number}?")
        assert "error" not in {event["type"] for event in events}, events
        self.threads.append(thread_of(events))
        if len(self.threads) > KEPT:
            self.agent.call("threads.delete", id=self.threads.popleft())

    def apps(self, number: int) -> None:
        apps.opened(self.agent, self.app)

    def expressions(self, number: int) -> None:
        self.agent.call("expressions.eval", expression=f". + {number}", input=1)

    def refusals(self, number: int) -> None:
        assert self.server.get(f"/api/nothing/{number}", self.key).status == 404
        assert self.server.post("/api/facts", {f"field{number}": 1}, self.key).status == 422
        with self.server.connect() as vanishing:
            vanishing.sendall(b"POST /api/facts HTTP/1.1\r\nContent-Length: 99\r\n\r\n{")

    def rates(self) -> dict[Callable[[int], None], float]:
        """Rounds a second."""
        often = {self.reads: 5, self.writes: 2, self.mcp: 2, self.tools: 2.0}
        once = dict.fromkeys(
            (self.impact, self.recall, self.automations, self.apps, self.expressions, self.refusals), 1
        )
        return often | once | {self.approvals: 0.5, self.chat: 0.5}


def rush(work: Work, numbers: Iterator[int]) -> None:
    """Takes each pool and cache to its limit, beyond which nothing may grow."""
    with ThreadPoolExecutor(32) as clients:
        for step in work.rates():
            count = 4000 if step == work.expressions else 64
            list(clients.map(step, itertools.islice(numbers, count)))


def soak(work: Work, seconds: float) -> tuple[list[Usage], collections.Counter[str], list[str]]:
    rounds, failures, over = collections.Counter[str](), [], threading.Event()
    rush(work, itertools.count(1_000_000))
    started = time.monotonic()

    def repeat(step: Callable[[int], None], rate: float) -> None:
        for number in itertools.count():
            if over.wait(max(0, started + number / rate - time.monotonic())):
                return
            try:
                step(number)
                rounds[step.__name__] += 1
            except Exception as error:
                failures.append(f"{step.__name__}: {error!r}")

    clients = [threading.Thread(target=repeat, args=each, daemon=True) for each in work.rates().items()]
    for client in clients:
        client.start()
    samples = []
    for number in range(1, SAMPLES + 1):
        time.sleep(max(0, started + number * seconds / SAMPLES - time.monotonic()))
        samples.append(usage(work.server.process.pid))
        if number % (SAMPLES // 10) == 0:
            shown = ", ".join(f"{value:.4g} {name}" for name, value in samples[-1]._asdict().items())
            print(f"{number * seconds / SAMPLES:4.0f} s  {shown}", flush=True)
    over.set()
    for client in clients:
        client.join()
    return samples, rounds, failures


def grown(samples: list[Usage]) -> list[str]:
    """Holds the median of the last fifth to that of the second."""
    fifth, names = len(samples) // 5, []
    for name, allowed, values in zip(Usage._fields, ALLOWED, zip(*samples, strict=True), strict=True):
        before, after = statistics.median(values[fifth : 2 * fifth]), statistics.median(values[-fifth:])
        is_flat = after - before <= allowed
        print(f"{name:12} {before:7.1f} -> {after:7.1f}  {'flat' if is_flat else 'GROWS'} (at most +{allowed})")
        names += [] if is_flat else [name]
    return names


def main(minutes: str = "10") -> int:
    with tempfile.TemporaryDirectory() as folder, Model() as model, Upstream() as upstream:
        for recorded in (model, "requests"), (model, "headers"), (upstream, "calls"):
            setattr(*recorded, collections.deque(maxlen=1))
        os.environ |= {"TAIKIT_HOME": f"{folder}/home", "TAIKIT_MODEL": "scripted", "TAIKIT_MODEL_URL": model.url}
        Path(folder, "root").mkdir()
        server = Server(Path(folder, "log"))
        try:
            samples, rounds, failures = soak(Work(server, model, upstream, Path(folder, "root")), float(minutes) * 60)
        finally:
            server.stop()
        failures += re.findall(r"^Traceback.*\n(?: .*\n)*.*", server.log, re.MULTILINE)
    print(f"{rounds.total():,} rounds:", ", ".join(f"{count:,} {name}" for name, count in rounds.most_common()))
    print(f"{len(failures)} failures", *list(dict.fromkeys(failures))[:10], sep="\n")
    return 1 if grown(samples) or failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
