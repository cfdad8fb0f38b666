"""Checks that need no database: settings, file modes, jq, the contract and the bind address."""

import contextlib
import functools
import os
import shutil
import stat
from collections.abc import Iterator

from taikit.access.credentials import OPERATOR_KEY
from taikit.connections.cipher import KEY_FILE
from taikit.context import Context
from taikit.core.errors import TaikitError, some
from taikit.core.jq.pool import JqError
from taikit.core.settings import MIB, is_loopback
from taikit.doctor.finding import Result, ok, problem

MIN_ADMIN_TOKEN = 24
MIN_FREE_BYTES = 16 * MIB

_PRIVATE_FILES = ("config.toml", "taikit.db", "taikit.db-wal", "taikit.db-shm", OPERATOR_KEY, KEY_FILE)


def check_settings(ctx: Context) -> Iterator[Result]:
    problems = ctx.live.candidate().problems
    for message in problems:
        yield problem("fail", "settings-invalid", message, "correct it; docs/settings.md lists each setting")
    if not problems:
        yield ok("settings", "the settings are valid")


def check_modes(ctx: Context) -> Iterator[Result]:
    home = ctx.settings.home
    wanted = {home: 0o700} | {ctx.settings.path(name): 0o600 for name in _PRIVATE_FILES}
    modes = {path: stat.S_IMODE(os.stat(path).st_mode) for path in wanted if os.path.exists(path)}
    if os.path.exists(home) and not (os.path.isdir(home) and os.access(home, os.R_OK | os.W_OK | os.X_OK)):
        yield problem("fail", "home-unusable", f"{home} is not a folder that you can write", "check TAIKIT_HOME")
        return
    loose = {path: mode for path, mode in modes.items() if mode & 0o077}
    for path, mode in loose.items():
        # Other users get at a file only if the home lets them in.
        exposed = home in loose and path != home
        yield problem(
            "fail" if exposed else "warn",
            "file-mode",
            f"{path} has mode {mode:04o}, which lets other users in",
            f"chmod {wanted[path]:o} {path}",
            functools.partial(os.chmod, path, wanted[path]),
        )
    # SQLite gives the database's mode to the two files beside it, and they keep it when that is mended.
    for path in filter(lambda path: "taikit.db" in os.path.basename(path) and not os.access(path, os.W_OK), modes):
        mend = functools.partial(os.chmod, path, wanted[path])
        yield problem("fail", "file-unwritable", f"{path} cannot be written", f"own it, and chmod 600 {path}", mend)
    if not loose:
        yield ok("modes", "only its owner can open the home" if modes else f"{home} will be created on first use")


def check_space(ctx: Context) -> Iterator[Result]:
    with contextlib.suppress(OSError):
        if (free := shutil.disk_usage(ctx.settings.home).free) < MIN_FREE_BYTES:
            message = f"the disk of the home has {free // 1024:,} KiB free, and nothing is saved once it is full"
            yield problem("warn", "disk-full", message, "free some space")


def check_jq(ctx: Context) -> Iterator[Result]:
    try:
        outputs = ctx.jq.run("[.a + 1, (env | length)]", {"a": 1})
    except (JqError, TaikitError) as error:
        yield problem("fail", "jq-broken", f"jq does not run: {error}", "reinstall, or check the jq_* settings")
        return
    if outputs == [[2, 0]]:
        yield ok("jq", f"{ctx.settings.jq_engine} runs in a worker with no environment")
    else:
        yield problem("fail", "jq-broken", "jq gave a wrong answer, or saw an environment", "reinstall taikit")


def check_contract(ctx: Context) -> Iterator[Result]:
    if lines := ctx.table.drift():
        fix = "reinstall taikit, or in a checkout run `make generate`"
        yield problem("fail", "contract-drift", f"the contract differs from the code: {some(lines)}", fix)
    else:
        yield ok("contract", "the committed contract matches the code")


def check_exposure(ctx: Context) -> Iterator[Result]:
    settings = ctx.settings
    if settings.no_auth:
        message = "the server needs no key, so every program and user on this machine is an admin"
        yield problem("warn", "no-auth", message, "create keys, and serve without --no-auth")
    elif is_loopback(settings.host):
        yield ok("bind", f"the server listens on {settings.host}, which only this machine reaches")
    elif settings.public_url.startswith("https://"):
        yield ok("bind", f"the server listens on {settings.host}, behind {settings.public_url}")
    else:
        message = f"the server listens on {settings.host}, so keys cross the network unencrypted"
        fix = "listen on 127.0.0.1, or put a TLS proxy in front and set TAIKIT_BASE_URL to its https address"
        yield problem("warn", "bind-exposed", message, fix)
    if settings.admin_token and len(settings.admin_token) < MIN_ADMIN_TOKEN:
        message = f"the admin token is under {MIN_ADMIN_TOKEN} characters"
        yield problem("warn", "admin-token-weak", message, "use a random one, such as `openssl rand -hex 24` gives")
