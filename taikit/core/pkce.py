"""PKCE (RFC 7636), by the method S256."""

from taikit.core.late import base64, hashlib


def challenge_of(verifier: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode()
