"""Counts and lists in sentences."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def acting(principal: str, via_name: str | None) -> str:
    """A client or an automation is named first, and then whoever it acts for."""
    return f"{via_name} ({principal})" if via_name else principal
