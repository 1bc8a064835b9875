"""The servers' addresses that a bank remembers."""

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from spatial_memory.values import InputError

URL_OPTIONS = {"model": "base_url", "embedder": "embedder_url"}


def recordable(url: str) -> str:
    """Without the parts that can hold a key."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


def with_urls(settings: Mapping[str, Any], urls: Mapping[str, str | None]) -> dict[str, Any]:
    """A bank's settings with these models' addresses added. One that is not given stays as it was."""
    return {**settings, "urls": settings.get("urls", {}) | {name: recordable(url) for name, url in urls.items() if url}}


def recorded_url(urls: Mapping[str, str], role: str, name: str) -> str | None:
    """A bank may come from a stranger, so it never sends a key or an image off this machine by itself."""
    url = urls.get(name)
    if url is None or os.environ.get(f"{name.partition('/')[0].upper()}_BASE_URL"):
        return None
    if urlsplit(url).hostname not in ("localhost", "127.0.0.1", "::1"):
        option = URL_OPTIONS[role].replace("_", "-")
        raise InputError(f"This bank used {name} at {url}. To send requests there, pass --{option} {url}")
    return url
