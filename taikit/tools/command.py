"""A tool that is a command: a list of arguments with `{name}` placeholders, which no shell reads."""

import os
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from taikit.core.errors import Invalid
from taikit.core.text import decode
from taikit.tools.child import GRACE, Child
from taikit.tools.definition import Failure

_PLACEHOLDER = re.compile(r"(?<!\{)\{([A-Za-z_][A-Za-z0-9_]*)\}")
_OPTION_WITH_PLACEHOLDER = re.compile(r"--?[\w.-]+=\{\w+\}")
_UNPASSABLE = re.compile("[\0\ud800-\udfff]")
_POLL = 0.05

_SHELL = re.compile(r"(a|ba|c|da|k|mk|tc|z)?sh")
_AWK = re.compile(r"[gmn]?awk")
# For each interpreter: the options that bring a script, and the others that take the next element as their value.
_INTERPRETERS = {
    r"(python|pypy)[\d.]*": (r"-[bBdEiIOPqsSuvx]*c", r"-[WX]"),
    r"node|nodejs|bun": (r"-pe|-[ep]|--eval|--print", r"-r|--require|--import|--input-type"),
    r"perl[\d.]*": (r"-[\dalnpstTwWi]*[eE]", r"-I"),
    r"ruby[\d.]*": (r"-[\dalnpsw]*e", r"-[CIr]"),
    r"php[\d.]*": (r"-[rBRE]", r"-[cd]"),
    r"lua[\d.]*|luajit|Rscript|osascript|julia": (r"-e|--eval", r"-l"),
    r"fish": (r"-[il]*[cC]|--command", r"-d"),
    r"pwsh": (r"(?i)-c(ommand)?$", r"(?i)-ExecutionPolicy"),
    r"su|runuser|flock": (r"-l?c|--command", r"-[gsuw]|[^-].*"),
    r"env": (r"-i?S|--split-string", r"-[uC]"),
}


def placeholders(argv: list[str]) -> list[str]:
    """The names of the arguments that a command takes, each once, in order."""
    if not argv or not argv[0]:
        raise Invalid.field("command", "must start with a program")
    if _PLACEHOLDER.search(argv[0]):
        raise Invalid.field("command", "the program cannot be a placeholder: name it, and pass values as arguments")
    # A wrapper such as sudo, timeout or docker exec puts the interpreter further along.
    for index, element in enumerate(argv):
        if any(map(_PLACEHOLDER.search, _scripts(os.path.basename(element), argv[index + 1 :]))):
            raise Invalid.field(
                "command",
                "a placeholder inside a script would run as code: pass it as a further argument, as in "
                """sh -c 'echo "$1"' sh {name}; if the braces are the script's own, write $name or { name }""",
            )
    return list(dict.fromkeys(name for element in argv for name in _PLACEHOLDER.findall(element)))


def _scripts(program: str, arguments: list[str]) -> Iterator[str]:
    """The arguments that this program reads as code."""
    if _SHELL.fullmatch(program):
        options, operand = _first_operand(arguments, r"[-+][A-Za-z]*[oO]|--rcfile|--init-file")
        if any(re.fullmatch(r"-[A-Za-z]*c[A-Za-z]*", option) for option in options):
            yield operand
    elif _AWK.fullmatch(program):
        options, operand = _first_operand(arguments, r"-[Ffv]")
        if "-f" not in options:
            yield operand
    for names, (brings_script, takes_value) in _INTERPRETERS.items():
        if re.fullmatch(names, program):
            yield from _option_scripts(arguments, brings_script, takes_value)


def _first_operand(arguments: list[str], takes_value: str) -> tuple[list[str], str]:
    options: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        if not argument.startswith(("-", "+")):
            return options, argument
        options.append(argument)
        if re.fullmatch(takes_value, argument):
            next(rest, "")
    return options, ""


def _option_scripts(arguments: list[str], brings_script: str, takes_value: str) -> Iterator[str]:
    rest = iter(arguments)
    for argument in rest:
        if option := re.match(brings_script, argument):
            yield argument[option.end() :] or next(rest, "")
        elif re.fullmatch(takes_value, argument):
            if argument.startswith("-"):
                next(rest, "")
        elif argument == "--" or not argument.startswith("-"):
            return


def command_line(argv: list[str], args: dict[str, Any]) -> list[str]:
    """Exactly what would run."""
    line = []
    for index, element in enumerate(argv):
        names = _PLACEHOLDER.findall(element)
        for values in _fillings(element, names, args):
            text = _fill(element, values)
            if text.startswith("-") and not element.startswith("-") and "--" not in argv[:index]:
                _refuse_option(names, values)
            line.append(text)
    return line


def _fillings(element: str, names: list[str], args: dict[str, Any]) -> list[dict[str, Any]]:
    """The values for each element that this one becomes."""
    if _PLACEHOLDER.fullmatch(element):
        value = args.get(names[0])
        return [{names[0]: item} for item in (value if isinstance(value, list) else [value]) if item is not None]
    absent = [name for name in names if args.get(name) is None]
    if not absent:
        return [args]
    if _OPTION_WITH_PLACEHOLDER.fullmatch(element):
        return []
    # With nothing in its place, /srv/{name} would be all of /srv.
    raise Invalid.field(f"args.{absent[0]}", "is required, as it is part of a longer argument")


def _fill(element: str, values: dict[str, Any]) -> str:
    def text(placeholder: re.Match[str]) -> str:
        name, value = placeholder[1], values[placeholder[1]]
        with suppress(UnicodeEncodeError):
            written = value if isinstance(value, str) else msgspec.json.encode(value).decode()
            if not _UNPASSABLE.search(written):
                return written
        raise Invalid.field(f"args.{name}", "must not hold a NUL or half of a surrogate pair")

    return _PLACEHOLDER.sub(text, element)


def _refuse_option(names: list[str], values: dict[str, Any]) -> None:
    """A negative number may pass. An empty string may not, as it lets what follows come first."""
    if isinstance(values[names[0]], str):
        name = next((name for name in names if str(values[name]).startswith("-")), names[0])
        raise Invalid.field(
            f"args.{name}", "must not make an argument begin with a dash, unless the command has -- before it"
        )


def run(
    argv: list[str], args: dict[str, Any], *, cwd: str | None, env: Mapping[str, str], timeout: float, max_bytes: int
) -> Any:
    child = Child(command_line(argv, args), cwd=cwd, env=env, stdin=subprocess.DEVNULL)
    deadline = time.monotonic() + timeout
    try:
        stdout, stderr = _read(child, deadline, max_bytes)
        status = child.process.wait(deadline - time.monotonic())
    except (TimeoutError, subprocess.TimeoutExpired):
        raise Failure("timeout", f"{argv[0]} did not finish in {timeout:g} s, and was stopped") from None
    finally:
        _stop(child)
    output = {"exitCode": status, "stdout": _text(stdout), "stderr": _text(stderr)}
    if status:
        ending = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
        raise Failure("upstream", f"{argv[0]} {ending}", output)
    return output


def _read(child: Child, deadline: float, max_bytes: int) -> tuple[bytes, bytes]:
    stdout, stderr = bytearray(), bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ, stdout)
        selector.register(child.stderr, selectors.EVENT_READ, stderr)
        while selector.get_map():
            if time.monotonic() > deadline:
                raise TimeoutError
            # What it left in the background may hold the pipes open, so its own end is the end.
            running = child.running
            ready = selector.select(_POLL)
            if not (ready or running):
                break
            for pipe, _ in ready:
                if chunk := os.read(pipe.fd, 65536):
                    pipe.data.extend(chunk)
                else:
                    selector.unregister(pipe.fd)
            if len(stdout) + len(stderr) > max_bytes:
                raise Failure("too-large", f"the command wrote more than {max_bytes} bytes, and was stopped")
    return bytes(stdout), bytes(stderr)


def _stop(child: Child) -> None:
    try:
        if child.running:
            child.signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(GRACE)
    finally:
        child.close()


def _text(data: bytes) -> str:
    text = decode(data)
    return data.decode(errors="replace") if text is None else text
