"""Modules that are slow to import and that most commands never use. Each is imported at its first use."""

import importlib
from typing import TYPE_CHECKING, Any


class _Late:
    """importlib's own LazyLoader is not safe among threads before Python 3.12."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        value = getattr(importlib.import_module(self._module), name)
        setattr(self, name, value)
        return value


if TYPE_CHECKING:
    import base64
    import hashlib
    import hmac
    import ipaddress
    import secrets
    import socket
    from urllib import parse

    import urllib3
else:
    base64, hashlib, hmac, ipaddress, secrets, socket, parse, urllib3 = map(
        _Late, ["base64", "hashlib", "hmac", "ipaddress", "secrets", "socket", "urllib.parse", "urllib3"]
    )

__all__ = ["base64", "hashlib", "hmac", "ipaddress", "parse", "secrets", "socket", "urllib3"]
