"""Times a server's answer by the kernel's clock.

A stopwatch in our own process would also count the connecting, and whatever kept us from reading
an answer that had arrived, such as a slow check of another trial's reply.
"""

import socket
import struct
import sys
from time import monotonic

from aiohttp import ClientResponse
from aiohttp.connector import Connection

# In Linux's `tcp_info`: the milliseconds since data was last sent, and since any was received.
_SINCE_DATA = struct.Struct("44xI4xI")
# The kernel counts in ticks, so a quick answer can seem to take no time at all.
_SHORTEST_S = 0.001


class TimedResponse(ClientResponse):
    _socket: socket.socket | None = None
    _sent_at: float | None = None

    async def start(self, connection: Connection) -> ClientResponse:
        if connection.transport:
            self._socket = connection.transport.get_extra_info("socket")
        await super().start(connection)
        # Read now, since the connection may carry another request before the body is taken.
        since_sent_s, _ = self._since_data_s()
        self._sent_at = monotonic() - since_sent_s if since_sent_s else None
        return self

    def latency_s(self) -> float:
        """From the end of the request to the end of the body, once that is read. 0 if unknown."""
        if self._sent_at is None:
            return 0.0
        _, since_received_s = self._since_data_s()
        return max(_SHORTEST_S, monotonic() - since_received_s - self._sent_at)

    def _since_data_s(self) -> tuple[float, float]:
        if sys.platform != "linux" or self._socket is None or self._socket.fileno() < 0:
            return 0.0, 0.0
        info = self._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _SINCE_DATA.size)
        sent_ms, received_ms = _SINCE_DATA.unpack(info)
        return sent_ms / 1000, received_ms / 1000


def latency_of(response: ClientResponse) -> float:
    return response.latency_s() if isinstance(response, TimedResponse) else 0.0
