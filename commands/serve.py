"""`taikit serve`."""

import click

from taikit.commands import output
from taikit.commands.generated import example


@click.command("serve", epilog=example("taikit serve --port 8000"))
@click.option("--host", metavar="ADDRESS", help="The address to listen on. [default: 127.0.0.1]")
@click.option("--port", type=int, help="The port to listen on; 0 picks a free one. [default: 8000]")
@click.option("--workers", type=int, metavar="N", help="Processes that answer. [default: one for each core, up to 4]")
@click.option("--no-auth", is_flag=True, help="Serve callers with no key as admins. Loopback only.")
@click.option("--dev", is_flag=True, help="Serve the development routes too. Loopback only.")
def command(host: str | None, port: int | None, workers: int | None, no_auth: bool, dev: bool) -> None:
    """Serve the home over HTTP.

    It needs no set-up. On SIGTERM or Ctrl-C it finishes the requests under way, and stops. On SIGHUP it
    reloads the settings.
    """
    import logging

    from taikit.core.sources import Sources
    from taikit.server.supervisor import serve

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    sources = Sources(host=host, port=port, workers=workers, no_auth=no_auth or None).valid()
    serve(sources, lambda line: output.notices([line]), development=dev)
