"""The envelope of every list."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from msgspec import UNSET, Meta, UnsetType

from taikit.core.fields import About, Option, Record, Request, Shaped

DEFAULT_LIMIT = 50
MAX_LIMIT = 10_000

Cursor = Annotated[str, Shaped("[0-9]{1,15}", "the meta.cursor of an earlier page")]
Limit = Annotated[int, Meta(ge=1, le=MAX_LIMIT), Option("The most items in one page.")]
Item = TypeVar("Item")


class PageRequest(Request, kw_only=True):
    limit: Limit = DEFAULT_LIMIT
    cursor: Annotated[Cursor | None, Option("Go on from the page that gave this meta.cursor.")] = None

    @property
    def position(self) -> int:
        """Where the earlier page stopped: its last row's id in a stored list, else a count of items."""
        return int(self.cursor or 0)


class PageMeta(Record, kw_only=True):
    returned: Annotated[int, About("The number of items in this page.")]
    available: Annotated[int, About("The true number of items in all pages.")]
    truncated: Annotated[bool, About("Whether more items follow this page.")]
    limit: int
    cursor: Annotated[str, About("Send this to get the next page.")] | UnsetType = UNSET


class Page(Record, kw_only=True):
    """A reply that is its own envelope. A subclass narrows `data`."""

    data: list[Any]
    meta: PageMeta


def page_meta(request: PageRequest, returned: int, available: int, more_after: int | None) -> PageMeta:
    return PageMeta(
        returned=returned,
        available=available,
        truncated=more_after is not None,
        limit=request.limit,
        cursor=UNSET if more_after is None else str(more_after),
    )


def page_of(request: PageRequest, items: Sequence[Item]) -> tuple[list[Item], PageMeta]:
    end = request.position + request.limit
    page = list(items[request.position : end])
    return page, page_meta(request, len(page), len(items), end if end < len(items) else None)
