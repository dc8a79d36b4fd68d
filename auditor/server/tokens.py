"""Bearer tokens, which are compared by digest so that timing reveals nothing about them."""

import hashlib

from fastapi import Request


def fingerprint(token: str) -> bytes:
    return hashlib.sha256(token.strip().encode(errors="replace")).digest()


def bearer_fingerprint(request: Request) -> bytes:
    """The fingerprint of the request's token. It is empty if there is no token."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return fingerprint(token) if scheme.lower() == "bearer" else b""
