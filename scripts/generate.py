"""Write every generated file. With --check, name the stale ones instead, and exit 1 if there are any."""

import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))


def generated() -> Iterator[tuple[str, bytes]]:
    """In order: each is saved before the next is made, because the references read the index and the contract."""
    from taikit.contract import bundle, index, openapi
    from taikit.schemas import serialise

    yield "taikit/operations.json", serialise(index.document())
    yield "schemas/openapi.json", serialise(openapi.document())
    yield "schemas/contract-schema.json", serialise(bundle.document())

    import references

    yield "docs/cli.md", references.cli().encode()
    yield "docs/http.md", references.http().encode()
    yield "docs/settings.md", references.settings((ROOT / "docs/settings.md").read_text()).encode()


def main() -> int:
    stale = 0
    for name, content in generated():
        path = ROOT / name
        if path.exists() and path.read_bytes() == content:
            continue
        if "--check" in sys.argv:
            print(f"{name} is stale: run `make generate`")
            stale = 1
        else:
            path.write_bytes(content)
            print(f"wrote {name}")
    return stale


if __name__ == "__main__":
    sys.exit(main())
