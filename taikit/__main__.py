"""The entry point of the `taikit` command."""

import contextlib
import gc
import os
import sys


def main() -> None:
    # Imports and large answers make many objects and few cycles, which frequent collections would only revisit.
    gc.set_threshold(200_000)
    from taikit.commands.main import run

    status = run()
    # Every command has closed what it opened, and tearing the interpreter down would only add to its time.
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(status)


if __name__ == "__main__":
    main()
