"""Time ordinary requests among open streams, and a turn's first token beside the model's own.

    python benchmarks/threads.py

It needs the extra [chat]. The model is a stand-in on loopback, which says one word at once and then is silent.
"""

import contextlib
import http.client
import json
import os
import statistics
import sys
import time
from typing import Any

from timing import TAIKIT, clocked, fresh_home, missed, report, serving

import taikit

MODEL = r"""
import http.server, sys, time
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    def do_POST(self):
        is_slow = b"slowly" in self.rfile.read(int(self.headers["Content-Length"]))
        first = b'data: {"choices": [{"delta": {"content": "token"}}]}\n\n'
        last = b'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n'
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(first + last), first))
        time.sleep(600 if is_slow else 0.005)
        self.wfile.write(last)
http.server.ThreadingHTTPServer.request_queue_size = 256
http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


class Client(http.client.HTTPConnection):
    key = ""

    def begin(self, path: str, body: Any = None) -> http.client.HTTPResponse:
        self.request(
            "GET" if body is None else "POST", path, body and json.dumps(body).encode(), {"x-api-key": self.key}
        )
        reply = self.getresponse()
        if reply.status >= 300:
            sys.exit(reply.read().decode())
        return reply

    def first_token(self, body: Any) -> tuple[float, http.client.HTTPResponse]:
        started = time.perf_counter()
        reply = self.begin("/api/threads", body)
        if not any(b'"token"' in line for line in reply):
            sys.exit("the model said nothing")
        return (time.perf_counter() - started) * 1e6, reply

    def median(self, rounds: int, path: str, body: Any = None) -> float:
        def paced(number: int) -> float:
            time.sleep(0.005)
            return clocked(lambda: self.begin(path, body and body(number)).read())

        return statistics.median(map(paced, range(rounds))) * 1000


def first_tokens(port: int) -> float:
    times, client = [], Client("127.0.0.1", port)
    for _ in range(200):
        taken, reply = client.first_token({"message": "Hello"})
        times.append(taken)
        reply.read()
        time.sleep(0.005)
    return statistics.median(times)


def main() -> int:
    with fresh_home(), serving([sys.executable, "-c", MODEL]) as model:
        os.environ |= {"TAIKIT_MODEL": "m", "TAIKIT_MODEL_URL": f"http://127.0.0.1:{model}/v1"}
        with taikit.open() as kit:
            Client.key = kit.call("keys.create", name="a", role="admin")["data"]["key"]
        with serving([TAIKIT, "serve", "--port"]) as port, contextlib.ExitStack() as streams:
            client = Client("127.0.0.1", port)
            added = first_tokens(port) - first_tokens(model)
            write = client.median(200, "/api/facts", lambda number: {"fact": f"Fact {number}"})
            report("first token, less the model's own / a write", added, write, "µs", at_most=2)
            idle = client.median(500, "/api/auth/api-keys")
            for _ in range(100):
                stream = streams.enter_context(contextlib.closing(Client("127.0.0.1", port)))
                streams.enter_context(stream.first_token({"message": "Hello, slowly"})[1])
            report(
                "a list among 100 open turns / idle", client.median(500, "/api/auth/api-keys"), idle, "µs", at_most=2
            )
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
