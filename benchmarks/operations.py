"""Time every operation through each interface, in a home and in one ten times as full.

    python benchmarks/operations.py [--all]

It plays the script of the parity test, and so needs the extra [test]. A read is the best of several calls, and a change
is timed once. `health` is the cheapest call, so a ratio to it is an operation's own cost.
"""

import argparse
import contextlib
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from timing import HERE, clocked

import taikit
from taikit.table import table

sys.path.append(str(HERE.parent / "tests"))

from support import script
from support.apps import saying
from support.embedder import Embedder
from support.model import Model
from support.processes import Server
from support.upstream import Upstream

SMALL = 100
INTERFACES = ("Python", "HTTP", "MCP", "CLI")
WORST = 12

Call = Callable[[str, dict[str, Any]], Any]


def fill(home: Path, count: int) -> None:
    """As many files, facts, log entries and tools; and a fifth as many keys, resources, automations and apps."""
    files = home.with_name(f"{home.name}-files")
    files.mkdir()
    for number in range(count):
        (files / f"web-{number}.conf").write_text(f"server web-{number}.lan\nlisten {20_000 + number}\n" * 10)
    paths = {f"/things/{number}": {"get": {"operationId": f"thing{number}"}} for number in range(count)}
    with taikit.open(home) as kit:
        kit.call("docs.ingest", paths=[files])
        kit.call(
            "tools.import", document={"openapi": "3.1.0", "paths": paths}, name="many", baseUrl="http://127.0.0.1:1"
        )
        for number in range(count):
            kit.call("facts.add", fact=f"web-{number} serves the port {20_000 + number}")
            kit.call("sessions.add", summary=f"Restarted web-{number}")
        for name in (f"n{number}" for number in range(count // 5)):
            kit.call("keys.create", name=name)
            kit.call("resources.set", id=name, text=name)
            kit.call("automations.add", name=name, when={"topic": name}, task=script.TASK)
            kit.call("apps.create", name=name, view={"type": "text", "text": name})
        # Or the queue would be worked off while others are timed.
        kit.call("embed")
        kit.call("tick")


@contextlib.contextmanager
def surroundings(folder: Path) -> Iterator[list[tuple[str, dict[str, Any]]]]:
    """Gives the script."""
    with Embedder() as embedder, Model() as model, Upstream() as box, Upstream() as carrier:
        model.otherwise = [saying("more")]
        settings = {
            "EMBED_PROVIDER": embedder.url,
            "MODEL": "scripted",
            "MODEL_URL": model.url,
            "TEXT_URL": carrier.url,
        }
        settings |= {"TEXT_SECRET": "x" * 16, "TEXT_NUMBER": "+15550100", "PACK_INDEX": script.PACK_INDEX}
        os.environ |= {f"TAIKIT_{name}": value for name, value in settings.items()}
        for name, text in script.FILES.items():
            (folder / "infra" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "infra" / name).write_text(text)
        yield script.calls(str(folder / "infra"), box.url)
        embedder.shutdown()


def through_mcp(server: Server) -> Call:
    def call(name: str, data: dict[str, Any]) -> Any:
        if not table().entry(name).mcp:
            return script.through_http(server)(name, data)
        params = {"name": table().entry(name).tool, "arguments": data}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return server.post("/api/mcp", message, server.operator_key).json["result"]["structuredContent"]

    return call


def played(steps: list[Any], filled: Path, interface: str) -> dict[str, float]:
    """Milliseconds by operation."""
    home, times = filled.with_name(f"{filled.name}-{interface}"), dict[str, float]()
    shutil.copytree(filled, home)
    os.environ["TAIKIT_HOME"] = str(home)
    with taikit.open() as kit, contextlib.ExitStack() as running:
        call = script.through_cli() if interface == "CLI" else script.through_python(kit)
        if interface in ("HTTP", "MCP"):
            server = Server(home / "log", "--workers", "1")
            running.callback(server.stop)
            call = script.through_http(server) if interface == "HTTP" else through_mcp(server)

        def timing(name: str, data: dict[str, Any]) -> Any:
            entry, replies = table().entry(name), []
            if interface != "CLI":
                # A feature is loaded by its first call, which a refusal does as well.
                call(name, {"unknown": 1} | dict.fromkeys(entry.route.parameters, "x"))
            rounds = 1 if entry.mutates or name == "tools.call" else 2 if interface == "CLI" else 5
            took = min(clocked(lambda: replies.append(call(name, data))) for _ in range(rounds))
            if (entry.mcp or interface != "MCP") and not (isinstance(replies[0], dict) and "error" in replies[0]):
                times[name] = min(took, times.get(name, took))
            return replies[0]

        list(script.play(steps, timing, kit))
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--all", action="store_true", help=f"print every row, and not only the worst {WORST}")
    shown = None if parser.parse_args().all else WORST
    with tempfile.TemporaryDirectory() as scratch, surroundings(Path(scratch)) as steps:
        homes = [Path(scratch, f"home{count}") for count in (SMALL, 10 * SMALL)]
        fill(homes[0], SMALL), fill(homes[1], 10 * SMALL)
        floors = {}
        for interface in INTERFACES:
            small, large = (played(steps, home, interface) for home in homes)
            floor = floors[interface] = small.get("health") or floors["HTTP"]
            growth = {name: large[name] / took for name, took in small.items() if name in large}
            typical = statistics.median(small.values())
            print(f"\n{interface}: {len(growth)} operations. The median takes {typical:.2f} ms,", end=" ")
            print(f"{typical / floor:.1f} times health, and grows {statistics.median(growth.values()):.2f} times.")
            print(f"{'':<28}{'ms':>9}{'/ health':>10}{'larger':>9}{'/ small':>9}")
            for name in sorted(growth, key=lambda name: -large[name])[:shown]:
                print(
                    f"{name:<28}{small[name]:>9.1f}{small[name] / floor:>10.1f}{large[name]:>9.1f}{growth[name]:>9.1f}"
                )
    return 0


if __name__ == "__main__":
    sys.exit(main())
