"""Time the MCP door beside a bare server of the official Python SDK, which has no key, no guard and no audit.

    python benchmarks/mcp_door.py

It needs the extra [mcp], and wrk. taikit's tool is `facts_get`, and the SDK's an async function that adds two numbers.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request

from timing import TAIKIT, fresh_home, load, missed, report, serving

import taikit

SDK_SERVER = """
import sys
from mcp.server.mcpserver import MCPServer
server = MCPServer("bare", log_level="CRITICAL")
@server.tool()
async def add(a: int, b: int) -> int:
    return a + b
if len(sys.argv) == 1:
    server.run()
else:
    import uvicorn
    app = server.streamable_http_app(stateless_http=True, json_response=True)
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="critical", access_log=False)
"""
VERSION = "2026-07-28"
META = {"io.modelcontextprotocol/protocolVersion": VERSION, "io.modelcontextprotocol/clientCapabilities": {}}


def calls_a_second(port: int, path: str, key: str, connections: int, name: str, arguments: dict[str, int]) -> float:
    params = {"name": name, "arguments": arguments, "_meta": META}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    headers |= {"MCP-Protocol-Version": VERSION, "Mcp-Method": "tools/call", "Mcp-Name": name}
    sample = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body.encode(), headers | {"x-api-key": key})
    with urllib.request.urlopen(sample) as reply:
        if json.load(reply)["result"]["isError"]:
            sys.exit(f"{name} failed")
    with tempfile.NamedTemporaryFile("w") as script:
        print(f'wrk.method = "POST"\nwrk.body = [==[{body}]==]', file=script, flush=True)
        options = [part for header in headers.items() for part in ("-H", ": ".join(header))]
        return load(port, connections, key, "-s", script.name, *options, path=path)


def calling() -> None:
    with fresh_home():
        with taikit.open() as kit:
            kit.call("facts.add", fact="Backups read /srv/data at 02:00")
            key = kit.call("keys.create", name="agent", role="editor")["data"]["key"]
        with serving([TAIKIT, "serve", "--port"]) as ours, serving([sys.executable, "-c", SDK_SERVER]) as theirs:
            for connections in (1, 16):
                rates = [
                    (
                        calls_a_second(ours, "/api/mcp", key, connections, "facts_get", {"id": 1}),
                        calls_a_second(theirs, "/mcp", key, connections, "add", {"a": 1, "b": 2}),
                    )
                    for _ in range(3)
                ]
                medians = map(statistics.median, zip(*rates, strict=True))
                report(
                    f"tools/call / the SDK's, {connections} connections",
                    *medians,
                    "/s",
                    at_least=2 if connections > 1 else 1,
                )


def first_answer(command: list[str], method: str) -> float:
    """In milliseconds from the start of the process."""
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"_meta": META}})
    started = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdin
        assert process.stdout
        print(message, file=process.stdin, flush=True)
        if "result" not in json.loads(process.stdout.readline()):
            sys.exit(f"{method} failed")
        return (time.perf_counter() - started) * 1000


def starting() -> None:
    commands = [TAIKIT, "mcp", "stdio"], [sys.executable, "-c", SDK_SERVER]
    with fresh_home():
        for method in ("server/discover", "tools/list"):
            times = [[first_answer(command, method) for command in commands] for _ in range(11)]
            medians = map(statistics.median, zip(*times, strict=True))
            report(f"stdio to its first answer / the SDK's, {method}", *medians, "ms", at_most=1 / 3)


if __name__ == "__main__":
    starting()
    calling()
    sys.exit(1 if missed else 0)
