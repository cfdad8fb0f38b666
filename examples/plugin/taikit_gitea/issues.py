"""Two operations, which are tools too, and a channel."""

from typing import Annotated, Any
from urllib.parse import unquote, urlencode, urlsplit

from msgspec import Meta
from taikit.sdk import (
    About,
    Argument,
    Context,
    Notification,
    Option,
    Page,
    PageRequest,
    Record,
    Request,
    Shaped,
    channel,
    operation,
    page_meta,
)

from taikit_gitea import api

# Gitea gives no more than this in a page, unless it is told otherwise.
PAGE = 50

Repository = Annotated[
    str, Shaped("[A-Za-z0-9][A-Za-z0-9_.-]*/[.]?[A-Za-z0-9_][A-Za-z0-9_.-]*", "OWNER/NAME"), Argument("OWNER/NAME.")
]


class ListIssues(PageRequest, kw_only=True):
    repository: Repository
    about: Annotated[str | None, Option("Only those that hold these words.")] = None


class OpenIssue(Request, kw_only=True):
    repository: Repository
    title: Annotated[str, Meta(min_length=1, max_length=255), Argument("One line.")]
    body: Annotated[str, Option("More, in Markdown.")] = ""


class Issue(Record, kw_only=True):
    number: int
    title: str
    url: Annotated[str, About("Its page.")]


class IssuePage(Page, kw_only=True):
    data: list[Issue]


@operation("gitea.issues", "GET /api/plugins/gitea/issues", needs="tools:read", mcp=True)
def list_issues(ctx: Context, request: ListIssues) -> IssuePage:
    """List a repository's open issues.

    Example: taikit gitea issues ops/homelab --about backup
    """
    number, skipped = divmod(request.position, PAGE)
    query = urlencode({"state": "open", "type": "issues", "q": request.about or "", "limit": PAGE, "page": number + 1})
    found, total = api.ask(ctx, "GET", f"/repos/{request.repository}/issues?{query}")
    issues = [_issue(each) for each in found[skipped : skipped + request.limit]]
    end = request.position + len(issues)
    return IssuePage(data=issues, meta=page_meta(request, len(issues), total, end if issues and end < total else None))


# Without `batched`, every other writer would wait for Gitea's answer.
@operation("gitea.open", "POST /api/plugins/gitea/issues", needs="tools:write", creates=True, batched=True, mcp=True)
def open_issue(ctx: Context, request: OpenIssue) -> Issue:
    """Open an issue.

    Example: taikit gitea open ops/homelab "The backup is late"
    """
    fields = {"title": request.title, "body": request.body}
    issue = _issue(api.ask(ctx, "POST", f"/repos/{request.repository}/issues", fields)[0])
    ctx.target = f"{request.repository}#{issue.number}"
    return issue


@channel("gitea")
def notify(ctx: Context, address: str, notification: Notification) -> None:
    """Each notification becomes an issue of the repository at https://:TOKEN@HOST/OWNER/NAME."""
    parts = urlsplit(address)
    prefix, owner, name = f"//{parts.path.strip('/')}".rsplit("/", 2)
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{prefix[1:]}/api/v1/repos/{owner}/{name}/issues"
    # Indented, it is code to Markdown, and so mentions nobody.
    quoted = "".join(f"    {line}\n" for line in notification.message.splitlines())
    fields = {"title": notification.title, "body": f"{quoted}\n{notification.link or ''}"}
    api.exchange(ctx, "POST", url, fields, unquote(parts.password or ""))


def _issue(given: dict[str, Any]) -> Issue:
    return Issue(number=given["number"], title=given["title"], url=given["html_url"])
