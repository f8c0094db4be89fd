"""A port with no hardware behind it: this end is ours, and `name` is for the robot to open."""

import os
import select
import socket
import sys
from contextlib import suppress

from kouling_bridge.ports import READ_WAIT, Port

BLOCK = 4096


class LoopbackPort:
    """For Windows, which has no pseudo-terminals; pyserial opens the name as a URL."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._peer: socket.socket | None = None
        self.name = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"

    def read(self) -> bytes:
        if not select.select([self._peer or self._listener], [], [], READ_WAIT)[0]:
            return b""
        if self._peer is None:
            self._peer = self._listener.accept()[0]
            self._peer.setblocking(False)
            return b""
        with suppress(OSError):
            if data := self._peer.recv(BLOCK):
                return data
        self._peer.close()
        self._peer = None
        return b""

    def write(self, data: bytes) -> None:
        if self._peer:
            with suppress(OSError):
                self._peer.send(data)

    def close(self) -> None:
        if self._peer:
            self._peer.close()
        self._listener.close()


if sys.platform != "win32":
    import tty

    class PseudoTerminal:
        def __init__(self) -> None:
            # Holding the far end open too lets robots come and go without an end of file.
            self._ours, self._theirs = os.openpty()
            tty.setraw(self._theirs)
            os.set_blocking(self._ours, False)
            self.name = os.ttyname(self._theirs)

        def read(self) -> bytes:
            with suppress(BlockingIOError):  # the robot may flush its output after the select
                if select.select([self._ours], [], [], READ_WAIT)[0]:
                    return os.read(self._ours, BLOCK)
            return b""

        def write(self, data: bytes) -> None:
            with suppress(BlockingIOError):  # as on a wire, what nobody reads is lost
                os.write(self._ours, data)

        def close(self) -> None:
            os.close(self._ours)
            os.close(self._theirs)


def open_virtual_port() -> Port:
    if sys.platform == "win32":
        return LoopbackPort()
    return PseudoTerminal()
