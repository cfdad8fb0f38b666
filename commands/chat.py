"""`taikit chat`: talk to the agent, at a terminal or in a pipe."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

import click

from taikit.commands import files, output
from taikit.commands.approvals import decision_asked
from taikit.commands.generated import own_command
from taikit.commands.invocation import Invocation
from taikit.commands.render.speech import DrawnSpeech, PlainSpeech
from taikit.commands.render.threads import call_line, result_line
from taikit.commands.render.tools import request_lines
from taikit.core.errors import TaikitError

STOP_SECONDS = 3


class _Chat:
    def __init__(self, invocation: Invocation, thread: str | None) -> None:
        self._invocation = invocation
        self._speech = DrawnSpeech() if sys.stdout.isatty() else PlainSpeech()
        self._may_ask = sys.stdin.isatty() and sys.stderr.isatty() and not invocation.wants_json
        self._deciding: list[threading.Thread] = []
        self.thread = thread

    def say(self, text: str, attached: list[dict[str, Any]]) -> int:
        message = {"parts": [{"type": "text", "text": text}, *attached]}
        return self._hear(self._invocation.session.stream("threads.send", thread_id=self.thread, message=message))

    def catch_up(self) -> int:
        """With the turn that is under way, if there is one."""
        return self._hear(self._invocation.session.stream("threads.stream", id=self.thread), may_be_none=True)

    def _hear(self, events: Iterator[dict[str, Any]], *, may_be_none: bool = False) -> int:
        status = None
        try:
            for event in events:
                may_be_none = False
                if self._invocation.wants_json:
                    self._invocation.print_json(event)
                else:
                    self._show(event)
                status = self._ending(event) if status is None else status
                if event["type"] == "tool-approval-request" and not self._settle(event["approvalId"]):
                    return output.NOT_DONE
        except (KeyboardInterrupt, click.Abort):
            self._stop()
            raise
        finally:
            self._speech.end()
        # With no server, the rest of a turn is run by the thread that decided.
        while self._deciding:
            self._deciding.pop().join()
        if status is None and not may_be_none:
            output.notices([f"The stream broke off: go on with `taikit chat --thread {self.thread}`."])
            return output.NOT_DONE
        return status or 0

    def _show(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "text-delta":
                self._speech.add(event["delta"])
            case "text-end":
                self._speech.end()
            case "tool-input-available" | "tool-input-error":
                self._speech.aside(call_line(event))
            case "data-control":
                self._speech.aside(f"A person answers in this thread: see `taikit threads show {self.thread}`.")
            case "error" | "abort":
                self._speech.end()
                output.notices([f"error: {event.get('errorText') or event['reason']}"])
            case "finish" if event["finishReason"] in ("length", "content-filter"):
                self._speech.aside(f"The answer was cut short ({event['finishReason']}).")
        if event["type"].startswith("tool-output") or event["type"] == "tool-input-error":
            self._speech.aside(result_line(event))

    def _ending(self, event: dict[str, Any]) -> int | None:
        if event["type"] == "start":
            self.thread = event["messageMetadata"]["threadId"]
        return {"finish": 0, "data-control": 0, "error": output.NOT_DONE, "abort": output.NOT_DONE}.get(event["type"])

    def _settle(self, approval_id: str) -> bool:
        """Gives whether it is worth listening on."""
        session = self._invocation.session
        approval = session.send("approvals.show", {"id": approval_id})["data"]
        if "request" not in approval:
            return True
        output.notices(request_lines(approval["request"]))
        if self._may_ask and "refusal" in approval:
            output.notices([f"Waiting for someone else to decide, since {approval['refusal']}. Ctrl-C stops."])
            return True
        if not self._may_ask or (approve := decision_asked()) is None:
            output.notices([f"It waits: decide in `taikit inbox`, then `taikit threads show {self.thread}`."])
            return False

        def decide() -> None:
            try:
                session.send("approvals.decide", {"ids": [approval_id], "decision": {"approve": approve}})
            except TaikitError as error:
                output.notices([f"error: {error.message}", f"Waiting for a decision on {approval_id}; Ctrl-C stops."])

        self._deciding.append(threading.Thread(target=decide, daemon=True))
        self._deciding[-1].start()
        return True

    def _stop(self) -> None:
        session, deadline = self._invocation.session, time.monotonic() + STOP_SECONDS
        with contextlib.suppress(TaikitError):
            while self.thread and session.send("threads.stop", {"id": self.thread})["data"]["stopped"]:
                if time.monotonic() > deadline:
                    return
                time.sleep(0.2)


def _chat(invocation: Invocation, words: tuple[str, ...], thread: str | None, attach: tuple[str, ...]) -> int:
    invocation.check_filter()
    chat, text = _Chat(invocation, thread), " ".join(words)
    if not sys.stdin.isatty() and "-" not in attach:
        from taikit.core.text import require_text

        text = "\n\n".join(filter(None, [text, require_text(sys.stdin.buffer.read(), "stdin")]))
        if not text.strip() and not thread:
            raise click.UsageError("Missing the QUESTION: give it as an argument, or on stdin.")
    if thread and attach:
        invocation.session.send("threads.show", {"id": thread})
    uploaded = [files.upload(invocation, path)["data"] for path in attach]
    attached = [{"type": "file", "url": each["url"], "mediaType": each["mediaType"]} for each in uploaded]
    if not text.strip():
        return _converse(invocation, chat, attached) if sys.stdin.isatty() else chat.catch_up()
    status = chat.say(text, attached)
    output.notices([f"Go on with --thread {chat.thread}"] * (not thread and not invocation.wants_json))
    return status


def _converse(invocation: Invocation, chat: _Chat, attached: list[dict[str, Any]]) -> int:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401

    output.notices(["Ctrl-C stops an answer, and Ctrl-D leaves."])
    if chat.thread:
        chat.catch_up()
    while True:
        try:
            if text := input("\n> ").strip():
                chat.say(text, attached)
                attached = []
        except (KeyboardInterrupt, click.Abort):
            output.notices([""])
        except TaikitError as error:
            if error.status in (401, 403, 501):
                raise
            output.failure(error, as_json=False)
        except EOFError:
            output.notices(["", f"Go on with `taikit chat --thread {chat.thread}`."] if chat.thread else [""])
            return 0


command = own_command(
    "chat",
    _chat,
    [
        click.Argument(["words"], nargs=-1, metavar="[QUESTION]"),
        click.Option(["--thread"], metavar="THREAD", help="Go on in this thread."),
        click.Option(["--attach"], multiple=True, metavar="PATH", help="Upload a file for it; - is stdin. Repeatable."),
    ],
    "Talk to the agent, which has your tools, files and memory.",
    'taikit chat "What would break if I moved port 5432?"',
    "With a QUESTION, stdin, or both, it answers once. A pipe gets the answer alone, and with --json each event."
    " It exits 3 if the turn fails or has to wait.",
)
