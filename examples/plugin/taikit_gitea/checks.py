"""A check for `taikit doctor`."""

from collections.abc import Iterator

from taikit.sdk import Context, Result, TaikitError, doctor_check, ok, problem

from taikit_gitea import api


@doctor_check("gitea")
def check_token(ctx: Context) -> Iterator[Result]:
    try:
        user, _ = api.ask(ctx, "GET", "/user")
    except TaikitError as error:
        yield problem("warn", "unusable", error.message, "set GITEA_URL and GITEA_TOKEN")
    else:
        yield ok("token", f"Gitea knows the token as {user['login']}")
