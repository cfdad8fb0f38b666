import pytest

import taikit
from support.apps import listing


@pytest.fixture
def boxes(box):
    listing(box)
    return box


@pytest.fixture
def person(kit, server):
    """A session of a new human of this name."""

    def connect(name, role="editor", **more):
        kit.call("principals.create", name=name, kind="human", role=role)
        return taikit.connect(
            server.url, kit.call("keys.create", name=name, principal=name, role=role, **more)["data"]["key"]
        )

    return connect
