"""Which addresses credentials may be sent to."""

from ipaddress import ip_address
from urllib.parse import urlsplit


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def safe_url(url: str) -> str:
    parts = urlsplit(url)
    extras = parts.query or parts.fragment or "@" in parts.netloc
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or extras:
        raise ValueError("give a scheme and a host only, like https://api.example.com")
    if parts.scheme == "http" and not is_loopback(url):
        raise ValueError("plain http is allowed on loopback only")
    return url
