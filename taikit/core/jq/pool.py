"""Workers for jq expressions, and for Jinja templates, which can run away just as well.

jq can read the environment and files, and cannot be interrupted by a thread. So each expression runs in a
process with no environment, no modules, a deadline and a memory cap.
"""

from __future__ import annotations

import contextlib
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

import msgspec

from taikit.core.errors import Invalid, Unavailable, missing_extra
from taikit.core.settings import Settings

COMPILE_TIMEOUT = 5
RENDER_TIMEOUT = 2
WORKERS_PER_EXPRESSION = 2
SMALL_INPUT = 2048


class JqError(Exception):
    """An expression did not compile, raised an error, or passed a limit."""


class _Overrun(JqError):
    """The worker is gone."""


class _Answer(msgspec.Struct):
    outputs: list[str] = []
    error: str | None = None


class _Worker:
    def __init__(self, engine: str, settings: Settings) -> None:
        import subprocess

        script = os.path.join(os.path.dirname(__file__), "worker.py")
        search_path = [os.path.abspath(entry) for entry in sys.path if entry]
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", script, engine, str(settings.jq_memory_bytes), *search_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={},
            cwd="/",
            start_new_session=True,
        )
        greeting = self._exchange(b"")
        if greeting is None or greeting.error:
            self.stop()
            if greeting is None:
                raise Unavailable("a jq worker could not start: check that jq_memory_bytes is not too low")
            raise missing_extra(engine, "pyjq" if engine == "pyjq" else None)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, expression: str, text: str | None, timeout: float) -> _Answer:
        import signal

        answer = self._exchange(msgspec.json.encode([expression, text, timeout]) + b"\n")
        if answer is None:
            late = self._process.wait() == -signal.SIGALRM
            raise _Overrun(f"it ran for more than {timeout:g} s" if late else "it ran out of memory")
        return answer

    def stop(self) -> None:
        self._process.kill()
        with contextlib.suppress(OSError), self._process:
            pass

    def _exchange(self, line: bytes) -> _Answer | None:
        assert self._process.stdin
        assert self._process.stdout
        try:
            self._process.stdin.write(line)
            self._process.stdin.flush()
            return msgspec.json.decode(self._process.stdout.readline(), type=_Answer)
        except (OSError, msgspec.DecodeError):
            self._process.kill()
            return None


class _Turns:
    """Shares workers out, so that one runaway expression cannot take every thread of a server."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running: dict[str, int] = {}
        self._overran: set[str] = set()

    @contextlib.contextmanager
    def take(self, expression: str) -> Iterator[None]:
        with self._changed:
            while running := self._running.get(expression, 0):
                if expression in self._overran:
                    raise JqError("it passed a limit on its last run, and is running again")
                if running < WORKERS_PER_EXPRESSION:
                    break
                self._changed.wait()
            self._running[expression] = running + 1
        overran = False
        try:
            yield
        except _Overrun:
            overran = True
            raise
        finally:
            with self._changed:
                (self._overran.add if overran else self._overran.discard)(expression)
                if left := self._running.pop(expression) - 1:
                    self._running[expression] = left
                self._changed.notify_all()


class _Pool:
    """Starts workers as they are needed, and keeps them."""

    def __init__(self, engine: str, settings: Settings) -> None:
        self._engine = engine
        self._settings = settings
        self._idle: list[_Worker] = []
        self._turns = _Turns()

    def compile(self, expression: str) -> None:
        """Raise JqError unless `expression` is a program."""
        self._ask(expression, None, COMPILE_TIMEOUT)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().stop()

    def _ask(self, expression: str, text: str | None, timeout: float) -> list[str]:
        if "\0" in expression:
            raise JqError("it holds a NUL character")
        with self._turns.take(expression):
            worker = self._take_worker()
            try:
                answer = worker.ask(expression, text, timeout)
            except BaseException:
                worker.stop()
                raise
            self._idle.append(worker)
        if answer.error is not None:
            raise JqError(
                _first_clause(answer.error) if "compile error" in answer.error or text is None else answer.error[:500]
            )
        return answer.outputs

    def _take_worker(self) -> _Worker:
        with contextlib.suppress(IndexError):
            while not (worker := self._idle.pop()).alive:
                worker.stop()
            return worker
        return _Worker(self._engine, self._settings)


class Jq(_Pool):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.jq_engine, settings)
        self._recent: tuple[int, dict[tuple[str, str], list[str]]] = 0, {}

    def run(self, expression: str, value: Any, timeout: float | None = None, *, repeats: bool = False) -> list[Any]:
        """Every output of `expression` for the input `value`.

        With `repeats`, the same question is asked once a second. Only `now` could give it another answer.
        """
        text = msgspec.json.encode(value).decode()
        known = self._of_this_second() if repeats and len(text) < SMALL_INPUT and "now" not in expression else {}
        if (outputs := known.get((expression, text))) is None:
            outputs = known[expression, text] = self._ask(expression, text, timeout or self._settings.jq_timeout)
        try:
            return [msgspec.json.decode(output) for output in outputs]
        except (msgspec.DecodeError, RecursionError):
            raise JqError("its output is nested too deeply") from None

    def require_program(self, expression: str, path: str) -> None:
        """Refuse the field at `path` unless `expression` compiles."""
        try:
            self.compile(expression)
        except JqError as error:
            raise Invalid.field(path, f"does not compile as jq: {error}", "jq") from None

    def _of_this_second(self) -> dict[tuple[str, str], list[str]]:
        if self._recent[0] != (second := int(time.monotonic())):
            self._recent = second, {}
        return self._recent[1]


class Templates(_Pool):
    def __init__(self, settings: Settings) -> None:
        super().__init__("jinja2", settings)

    def render(self, template: str, variables: dict[str, Any]) -> str:
        return self._ask(template, msgspec.json.encode(variables).decode(), RENDER_TIMEOUT)[0]


def is_true(outputs: list[Any]) -> bool:
    """As jq has it, of any output."""
    return any(output is not False and output is not None for output in outputs)


def _first_clause(message: str) -> str:
    """jq follows a compile error with the program's text, which is not ours to repeat."""
    first_line = message.removeprefix("jq: error: ").partition("\n")[0]
    return re.sub(r" \(Unix shell quoting issues\?\)| at <top-level>.*", "", first_line)
