"""Pools of HTTP connections, one for each event loop."""

import asyncio
import contextlib
import socket
from collections import Counter
from collections.abc import AsyncIterator

import aiohttp

CONNECT_SECONDS = 10.0


class Sessions:
    def __init__(self) -> None:
        self._open: dict[asyncio.AbstractEventLoop, aiohttp.ClientSession] = {}
        self._users: Counter[aiohttp.ClientSession] = Counter()

    @contextlib.asynccontextmanager
    async def use(self) -> AsyncIterator[aiohttp.ClientSession]:
        loop = asyncio.get_running_loop()
        session = self._open.get(loop) or self._open.setdefault(loop, _new_session())
        self._users[session] += 1
        try:
            yield session
        finally:
            self._users[session] -= 1
            if self._open.get(loop) is not session:
                await self._close_if_idle(session)

    async def close(self) -> None:
        """Closes this loop's pool, once the calls that are using it end."""
        if session := self._open.pop(asyncio.get_running_loop(), None):
            await self._close_if_idle(session)

    async def _close_if_idle(self, session: aiohttp.ClientSession) -> None:
        if not self._users[session]:
            del self._users[session]
            await session.close()


def _new_session() -> aiohttp.ClientSession:
    # The caller limits the calls in flight. vLLM and SGLang close a connection that has been idle for 5 seconds.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=4, socket_factory=_watched_socket)
    return aiohttp.ClientSession(
        connector=connector,
        timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),  # a balancer's cookie would pin every call to one replica
    )


def _watched_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """TCP probes hold a long, silent call open through a NAT, and notice a machine that has vanished."""
    watched = socket.socket(*address[:3])
    watched.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    # macOS calls the first option by the second name.
    for option, value in ("TCP_KEEPIDLE", 5), ("TCP_KEEPALIVE", 5), ("TCP_KEEPINTVL", 3), ("TCP_KEEPCNT", 3):
        if hasattr(socket, option):
            watched.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
    return watched
