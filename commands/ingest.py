"""`taikit docs ingest`, whose files are read on this machine even when the index is on a server."""

from typing import Any

from taikit.commands.generated import require
from taikit.commands.invocation import Invocation
from taikit.table import table


def run(invocation: Invocation, data: dict[str, Any]) -> int:
    require(table().entry("docs.ingest"), data)
    if invocation.settings.url is None:
        return invocation.run("docs.ingest", data)
    from taikit.remote import Remote

    invocation.check_filter()
    assert isinstance(invocation.session, Remote)
    return invocation.show("docs.ingest", invocation.session.send_files(data, invocation.settings, invocation.progress))
