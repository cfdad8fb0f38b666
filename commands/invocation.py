"""One run of a command: where its calls go, and how its reply is printed."""

from __future__ import annotations

import contextlib
import functools
import sys
from typing import TYPE_CHECKING, Any, Self

import click

from taikit.commands import output
from taikit.core.errors import Invalid, TaikitError
from taikit.core.index import Entry
from taikit.table import table

if TYPE_CHECKING:
    from taikit.commands.progress import ProgressBar
    from taikit.core.jq.pool import Jq
    from taikit.core.settings import Settings
    from taikit.core.sources import Sources
    from taikit.session import Session

FILTER_TIMEOUT = 300
FILTER_MEMORY = 16 * 1024**3


def shared_options() -> list[click.Parameter]:
    return [
        click.Option(["--json", "as_json"], is_flag=True, help="Print the HTTP envelope."),
        click.Option(["--jq"], metavar="EXPR", help="Filter the envelope. Strings print bare."),
        click.Option(["--url"], metavar="URL", help="Run against this server, with the key in TAIKIT_API_KEY."),
    ]


def given_url(url: str | None) -> str | None:
    """`--url` may also stand before the command."""
    return url or click.get_current_context().find_root().params.get("url")


class Invocation:
    """A context that prints a TaikitError raised inside it, and leaves the exit status in `failure`."""

    def __init__(self, *, as_json: bool, jq: str | None, url: str | None) -> None:
        self.failure = output.NOT_DONE
        self._as_json = as_json
        self._filter = jq
        self._lenient = False
        self._url = given_url(url)
        self._resources = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        with self._resources:
            if isinstance(error, TaikitError):
                self.progress.finish()
                self.failure = output.failure(error, as_json=self._as_json and self._filter is None)
                if self._filter is not None:
                    with contextlib.suppress(TaikitError):
                        self._print_filtered(error.envelope())
        return isinstance(error, TaikitError)

    def allow_wrong_settings(self) -> None:
        """Go on with the ones that are right."""
        self._lenient = True

    @functools.cached_property
    def _sources(self) -> Sources:
        from taikit.core.sources import Sources

        sources = Sources(url=self._url)
        if self._url and sources.settings().url is None:
            raise Invalid(sources.problems[-1])
        return sources if self._lenient else sources.valid()

    @functools.cached_property
    def settings(self) -> Settings:
        return self._sources.settings()

    def origin_of(self, setting: str) -> str:
        return self._sources.given().get(setting, ("default",))[0]

    @functools.cached_property
    def here(self) -> Session:
        from taikit.kit import Kit

        return self._resources.enter_context(Kit(self._sources, "cli", self.progress))

    @functools.cached_property
    def session(self) -> Session:
        if self.settings.url is None:
            return self.here
        from taikit.remote import Remote

        remote = Remote(self.settings.url, self.settings.api_key, self.settings.request_timeout)
        return self._resources.enter_context(remote)

    @property
    def is_served(self) -> bool:
        """Whether a server is running on the home."""
        from taikit.kit import Kit
        from taikit.store import servers

        assert isinstance(self.here, Kit)
        return bool(servers.running(self.here.store.database()))

    @property
    def wants_json(self) -> bool:
        return self._as_json or self._filter is not None

    def run(self, name: str, data: dict[str, Any]) -> int:
        return self.show(name, self.send(name, data))

    def send(self, name: str, data: dict[str, Any], session: Session | None = None, *, whole: bool = False) -> Any:
        self.check_filter()
        session = session or self.session
        # A pipe cannot see that a list was cut short, so it gets all of it.
        plain_pipe = not self.wants_json and not sys.stdout.isatty()
        if (whole or plain_pipe) and "limit" not in data and _is_complete_list(table().entry(name)):
            return session.send_for_all(name, data)
        return session.send(name, data)

    def show(self, name: str, reply: Any, **context: Any) -> int:
        """Print a reply, and give the exit status that it stands for."""
        from taikit.commands.render.views import view_of

        self.progress.finish()
        if isinstance(reply, bytes):
            return self._show_content(reply.decode(errors="replace"))
        view = view_of(name)(reply, **context)
        if self._filter is not None:
            return self._filter_or_keep(reply) or view.status()
        if self._as_json:
            output.write([output.as_json(reply)])
        elif sys.stdout.isatty():
            from taikit.commands.render.terminal import new_console

            view.draw(new_console())
        else:
            output.write(view.lines())
            output.notices(view.pipe_notices())
        if not self._as_json:
            output.notices(view.notices())
        return view.status()

    def print_json(self, envelope: Any) -> None:
        if self._filter is None:
            output.write([output.as_json(envelope)])
        else:
            self._print_filtered(envelope)

    def check_filter(self) -> None:
        """Before the call, so that a slip in the filter does not cost a reply that is given only once."""
        if self._filter is not None:
            from taikit.core.jq.pool import JqError

            try:
                self._jq.compile(self._filter)
            except JqError as error:
                raise Invalid(f"--jq does not compile: {error}") from None

    @functools.cached_property
    def progress(self) -> ProgressBar:
        from taikit.commands.progress import ProgressBar

        bar = ProgressBar()
        self._resources.callback(bar.finish)
        return bar

    @functools.cached_property
    def _jq(self) -> Jq:
        from msgspec.structs import replace

        from taikit.core.jq.pool import Jq

        workers = Jq(replace(self.settings, jq_memory_bytes=FILTER_MEMORY))
        return self._resources.enter_context(contextlib.closing(workers))

    def _show_content(self, text: str) -> int:
        """A reply with no envelope is printed as it is, and can be filtered if it is JSON."""
        if self._filter is None:
            output.write([text.removesuffix("\n")])
        else:
            from taikit.core.documents import parse_document

            self._print_filtered(parse_document(text, "this reply"))
        return 0

    def _filter_or_keep(self, reply: Any) -> int:
        try:
            self._print_filtered(reply)
        except Invalid as error:
            output.write([output.as_json(reply)])
            output.notices([f"error: {error.message}; the whole reply was printed"])
            return output.BAD_INPUT
        return 0

    def _print_filtered(self, envelope: Any) -> None:
        from taikit.core.jq.pool import JqError

        try:
            values = self._jq.run(self._filter or ".", envelope, FILTER_TIMEOUT)
        except JqError as error:
            raise Invalid(f"--jq failed: {error}") from None
        output.write(value if isinstance(value, str) else output.as_json(value) for value in values)


def _is_complete_list(entry: Entry) -> bool:
    """A ranking is not: its tail is of no use."""
    return (
        entry.reply == "page"
        and entry.name not in ("recall", "tools.search")
        and any(field.name == "cursor" for field in entry.fields)
    )
