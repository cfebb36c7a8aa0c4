"""Tells a provider's address from one that a team may build and run itself."""

from ipaddress import ip_address
from urllib.parse import urlsplit

# Endings that no public name has.
_PRIVATE = "localhost localdomain local internal intranet lan home corp private home.arpa svc test"


def is_public(url: str) -> bool:
    """Whether it is neither a loopback nor a private address, nor a name with a single label."""
    try:
        host = (urlsplit(url).hostname or "").rstrip(".")
    except ValueError:
        return False
    try:
        return ip_address(host).is_global
    except ValueError:
        ending = host.rpartition(".")[2]
        # `127.1` is an address too.
        is_name = "." in host and ending[:1].isalpha()
        return is_name and not host.endswith(tuple(f".{each}" for each in _PRIVATE.split()))
