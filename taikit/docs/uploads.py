"""An upload on the wire."""

from typing import Annotated

from msgspec import Meta

from taikit.core.fields import (
    FilePath,
    Name,
    Option,
    Record,
)
from taikit.core.page import Page, PageRequest
from taikit.docs.models import Labels
from taikit.docs.reading import File, RelativePath
from taikit.docs.walk import State

Machine = Annotated[Name, Option("The name of the machine that holds the files.")]
RemotePath = Annotated[FilePath, Option("The root's absolute path on that machine.")]


class Upload(Labels, kw_only=True):
    machine: Machine
    path: RemotePath
    is_file: Annotated[bool, Option("The root is one file.")] = False
    user_home: Annotated[FilePath | None, Option("What ~ means on that machine.")] = None
    files: Annotated[list[File], Meta(max_length=10_000), Option("The files that are new or changed.")] = []
    removed: Annotated[list[RelativePath], Meta(max_length=10_000), Option("A path that is gone.")] = []
    more: Annotated[bool, Option("More batches follow. Until the last, no verdict is clear.")] = False


class ListStamps(PageRequest, kw_only=True):
    machine: Machine
    path: RemotePath


class Stamp(Record, kw_only=True):
    """What the server holds of an uploaded file."""

    path: str
    stamp: int
    state: State


class StampPage(Page, kw_only=True):
    data: list[Stamp]
