"""The process that runs jq or Jinja: a line of JSON in, a line out.

It runs as a script, imports nothing of taikit, and limits itself, so that it cannot outlive or outgrow its
parent's wishes even if the parent dies.
"""

import contextlib
import functools
import json
import os
import resource
import signal
import sys
from collections.abc import Callable
from typing import Any

Program = Callable[[str], list[str]]

MAX_RENDERED = 1_000_000

# `import` and `include` are syntax errors after this prefix, and the builtins that look at files are hidden.
PREFIX = "".join(
    f'def {name}: error("{name} is not available"); ' for name in ("modulemeta", "get_search_list", "get_jq_origin")
)


def engine(name: str) -> Callable[[str], Program]:
    if name == "jinja2":
        return jinja_engine()
    compile_source = jq_engine(name)

    def compile_closed(expression: str) -> Program:
        # Compiling it bare first proves that its brackets balance, so it cannot reach out of the pair below.
        compile_source(f"{PREFIX}{expression}\n")
        # jq rounds integers above 2^53 when it hands over a number, but not in `tojson`.
        return compile_source(f"{PREFIX}({expression}\n) | tojson")

    return compile_closed


def jinja_engine() -> Callable[[str], Program]:
    from jinja2 import DictLoader, StrictUndefined, TemplateSyntaxError
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    sandbox = ImmutableSandboxedEnvironment(
        loader=DictLoader({}), undefined=StrictUndefined, keep_trailing_newline=True
    )

    def compile_template(source: str) -> Program:
        try:
            template = sandbox.from_string(source)
        except TemplateSyntaxError as error:
            raise ValueError(f"line {error.lineno}: {error.message}") from None

        def render(text: str) -> list[str]:
            rendered = template.render(json.loads(text))
            if len(rendered) > MAX_RENDERED:
                raise ValueError(f"it gives more than {MAX_RENDERED:,} characters")
            return [rendered.encode(errors="replace").decode()]

        return render

    return compile_template


def jq_engine(name: str) -> Callable[[str], Program]:
    if name == "pyjq":
        import pyjq

        def compile_pyjq(source: str) -> Program:
            script = pyjq.compile(source)
            return lambda text: list(script.all(json.loads(text)))

        return compile_pyjq

    import jq

    def compile_jq(source: str) -> Program:
        script = jq.compile(source)
        return lambda text: list(script.input_text(text).all())

    return compile_jq


def serve(compile_source: Callable[[str], Program]) -> None:
    program = functools.lru_cache(maxsize=256)(compile_source)
    reply({})
    for line in sys.stdin.buffer:
        expression, text, timeout = json.loads(line)
        # jq holds the GIL, so no Python handler could run. The signal's default action ends the process.
        signal.setitimer(signal.ITIMER_REAL, timeout)
        try:
            run = program(expression)
            answer: dict[str, Any] = {"outputs": [] if text is None else run(text)}
        except Exception as error:
            answer = {"error": str(error) or type(error).__name__}
        signal.setitimer(signal.ITIMER_REAL, 0)
        reply(answer)


def reply(answer: dict[str, Any]) -> None:
    sys.stdout.write(json.dumps(answer) + "\n")
    sys.stdout.flush()


def main() -> None:
    name, memory, *sys.path = sys.argv[1:]
    os.environ.clear()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGALRM})
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A lower limit that is already in force cannot be raised, and macOS takes none.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (int(memory), int(memory)))
    try:
        compile_source = engine(name)
    except ImportError:
        reply({"error": "not installed"})
    else:
        serve(compile_source)


if __name__ == "__main__":
    main()
