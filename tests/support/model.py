"""A scripted model on loopback. It speaks OpenAI's and Anthropic's streams, and refuses what they would refuse.

Each event is held to the type that the provider's own library has for it.
"""

import http.server
import json
import re
import threading
from collections import deque
from dataclasses import dataclass

import anthropic.types
import openai.types.chat
from pydantic import TypeAdapter

_CHUNK = openai.types.chat.ChatCompletionChunk
_EVENT = TypeAdapter(anthropic.types.RawMessageStreamEvent)

HANG_UP = object()


@dataclass
class Call:
    name: str
    args: dict | str

    @property
    def halves(self):
        text = self.args if isinstance(self.args, str) else json.dumps(self.args)
        return text[: len(text) // 2], text[len(text) // 2 :]


@dataclass
class Thought:
    text: str


@dataclass
class Refusal:
    status: int
    message: str = "no"


class Model(http.server.ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers, self.script = [], [], deque()
        self.otherwise = ["Done."]
        self.gate = threading.Event()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()

    def __exit__(self, *_):
        self.gate.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass

    def will(self, *answers):
        """Each is a Refusal, or one or a list of: words, a Call, a Thought, `gate` to wait for, and HANG_UP."""
        self.script.extend(answers)

    @property
    def heard(self):
        return json.dumps(self.requests[-1], ensure_ascii=False)

    @property
    def offered(self):
        return [tool.get("function", tool)["name"] for tool in self.requests[-1]["tools"]]


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.headers.append(self.headers)
        self.server.requests.append(body)
        check, speak = {
            "/v1/chat/completions": (_check_openai, _openai),
            "/v1/messages": (_check_anthropic, _anthropic),
        }[self.path]
        answer = self.server.script.popleft() if self.server.script else self.server.otherwise
        try:
            check(body)
        except (AssertionError, KeyError) as fault:
            answer = Refusal(422, f"the request breaks the API: {fault!r}")
        if isinstance(answer, Refusal):
            data = json.dumps({"type": "error", "error": {"type": "api_error", "message": answer.message}}).encode()
            self.begin(
                answer.status, {"Content-Type": "application/json", "Content-Length": len(data), "retry-after-ms": 5}
            )
            self.wfile.write(data)
            return
        self.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for event in speak(self.paced(answer if isinstance(answer, list) else [answer])):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event.encode()), event.encode()))
        self.wfile.write(b"0\r\n\r\n")

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def paced(self, pieces):
        for piece in pieces:
            if piece is HANG_UP:
                raise ConnectionAbortedError
            if isinstance(piece, threading.Event):
                piece.wait(120)
            else:
                yield piece

    def log_message(self, *arguments):
        pass


def _check_openai(body):
    unanswered = []
    for message in body["messages"]:
        if message["role"] == "tool":
            assert message["tool_call_id"] == unanswered.pop(0)
        else:
            assert not unanswered, "each call needs its result"
            unanswered = [call["id"] for call in message.get("tool_calls", ())]
            assert all(
                isinstance(json.loads(at["function"]["arguments"]), dict) for at in message.get("tool_calls", ())
            )
    assert (unanswered, body["messages"][1]["role"], body["messages"][-1]["role"] != "assistant") == ([], "user", True)
    assert all(re.fullmatch(r"[\w-]{1,64}", tool["function"]["name"]) for tool in body.get("tools", ()))


def _check_anthropic(body):
    unanswered = []
    for message in body["messages"]:
        blocks = message["content"]
        assert blocks
        assert all(at["text"].strip() for at in blocks if at["type"] == "text"), "no blank text"
        assert [at["tool_use_id"] for at in blocks if at["type"] == "tool_result"] == unanswered
        unanswered = [at["id"] for at in blocks if at["type"] == "tool_use" and isinstance(at["input"], dict)]
    assert (unanswered, body["messages"][0]["role"], body["messages"][-1]["role"]) == ([], "user", "user")
    assert body["max_tokens"] > 0
    assert all(at["text"] for at in body["system"])
    assert all(tool["input_schema"]["type"] == "object" for tool in body.get("tools", ()))


def _encodable(value):
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _openai(pieces):
    def chunk(delta=None, reason=None, **more):
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": reason}]
        whole = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": choices}
        _CHUNK.model_validate(_encodable(whole | more))
        return f"data: {json.dumps(whole | more)}\n\n"

    calls = 0
    yield chunk({"role": "assistant", "content": ""})
    for piece in pieces:
        if isinstance(piece, Call):
            first = {"index": calls, "id": f"call_{calls}", "type": "function", "function": {"name": piece.name}}
            yield chunk({"tool_calls": [first]})
            yield from (chunk({"tool_calls": [{"index": calls, "function": {"arguments": at}}]}) for at in piece.halves)
            calls += 1
        else:
            yield chunk({"reasoning_content": piece.text} if isinstance(piece, Thought) else {"content": piece})
    yield chunk({}, "tool_calls" if calls else "stop")
    yield chunk(usage={"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110})
    yield "data: [DONE]\n\n"


def _anthropic(pieces):
    def event(kind, **more):
        _EVENT.validate_python(_encodable({"type": kind} | more))
        return f"event: {kind}\ndata: {json.dumps({'type': kind} | more)}\n\n"

    usage, reason = {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 1}, "end_turn"
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    yield event("message_start", message=message)
    yield 'event: ping\ndata: {"type": "ping"}\n\n'
    for index, piece in enumerate(pieces):
        if isinstance(piece, Call):
            block, reason = {"type": "tool_use", "id": f"toolu_{index}", "name": piece.name, "input": {}}, "tool_use"
            deltas = [{"type": "input_json_delta", "partial_json": half} for half in piece.halves]
        elif isinstance(piece, Thought):
            block = {"type": "thinking", "thinking": "", "signature": ""}
            deltas = [
                {"type": "thinking_delta", "thinking": piece.text},
                {"type": "signature_delta", "signature": "sealed"},
            ]
        else:
            block, deltas = {"type": "text", "text": ""}, [{"type": "text_delta", "text": piece}]
        yield event("content_block_start", index=index, content_block=block)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield event("content_block_stop", index=index)
    yield event("message_delta", delta={"stop_reason": reason, "stop_sequence": None}, usage={"output_tokens": 10})
    yield event("message_stop")


def talk(session, message="Hello", **more):
    return list(session.stream("threads.send", message=message, **more))


def until(events, kind):
    """The events up to and with the first of this kind."""
    seen = []
    for event in events:
        seen.append(event)
        if event["type"] == kind:
            return seen
    raise AssertionError(f"no {kind} in {seen}")


def kinds(events):
    return [event["type"] for event in events]


def words(events):
    return "".join(event["delta"] for event in events if event["type"] == "text-delta")


def thread_of(events):
    return events[0]["messageMetadata"]["threadId"]


def messages(session, thread_id):
    return session.call("threads.show", id=thread_id)["data"]["messages"]
