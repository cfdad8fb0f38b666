"""An OpenAI-compatible embeddings route on loopback, whose model knows a few synonyms."""

import http.server
import json
import random
import re
import threading

SYNONYMS = {"automobile": "car", "physician": "doctor", "feline": "cat"}


def vector(text, model, size):
    words = [SYNONYMS.get(word, word) for word in re.findall(r"\w+", text.lower())] or [""]
    chances = [random.Random(f"{model} {word}") for word in words]
    return [sum(chance.gauss(0, 1) for chance in chances) for _ in range(size)]


class Embedder(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.batches, self.headers, self.size = [], {}, 768
        self.status_for = lambda texts: 200
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()

    @property
    def seen(self):
        return "\n".join(text for batch in self.batches for text in batch)


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.batches.append(asked["input"])
        self.server.headers = self.headers
        status = self.server.status_for(asked["input"]) if self.path == "/v1/embeddings" else 404
        data = [
            {"object": "embedding", "index": at, "embedding": vector(text, asked.get("model"), self.server.size)}
            for at, text in enumerate(asked["input"])
        ]
        body = json.dumps({"data": data[::-1]} if status == 200 else {"error": {"message": str(asked)}}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
