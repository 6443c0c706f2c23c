# SPDX-License-Identifier: GPL-3.0-or-later
"""The network addresses that `gr_bss ais` sends sentences to.

From a file nothing may be lost, so a failure is an error. A live receiver must keep going, so there
it is a warning, and the outlet tries again.
"""

import argparse
import fcntl
import math
import os
import select
import socket
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from .console import warn

LIVE_PATIENCE_SECONDS = 0.2  # with a peer that does not answer: a radio's buffers hide this much
CONNECT_SECONDS = 10
RETRY_SECONDS = 5
GOODBYE_SECONDS = 1  # for a peer that has been sent everything to hang up
POLL_SECONDS = 0.05
DATAGRAM_GAP_SECONDS = 1e-3  # from a file, lest the listener's buffer overflow


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def address(text: str) -> Address:
    """HOST:PORT, or a port of this machine."""
    with suppress(ValueError):
        parts = urlsplit(f"//127.0.0.1:{text}" if text.isdecimal() else f"//{text}")
        if parts.hostname and parts.port:
            return Address(parts.hostname, parts.port)
    raise argparse.ArgumentTypeError(f"must be HOST:PORT, such as 127.0.0.1:10110, not '{text}'")


def _discard_input(connection: socket.socket) -> bool:
    """Such as a server's greeting, or gpsd's probes. Returns whether the peer may send more."""
    ready = select.select([connection], [], [], 0)[0]
    return not ready or bool(connection.recv(1 << 20))


def _hang_up(connection: socket.socket, seconds: float) -> None:
    """Waits until the peer has everything, or else for so long.

    To close while it is still talking would reset the connection, and lose what is under way.
    """
    connection.shutdown(socket.SHUT_WR)
    began = sent_at = time.monotonic()
    while time.monotonic() < min(began + seconds, sent_at + GOODBYE_SECONDS):
        talking = _discard_input(connection)
        if code := connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(code, os.strerror(code))
        if int.from_bytes(fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4)), sys.byteorder):
            sent_at = time.monotonic()
        elif not talking:
            return
        time.sleep(POLL_SECONDS)


class Outlet:
    def __init__(self, place: Address, live: bool) -> None:
        self._place, self._live, self._failing = place, live, False
        self._patience = LIVE_PATIENCE_SECONDS if live else None
        self._sockets: list[socket.socket] = []
        with self._named_errors():
            # Looked up once, since a name server that is down would hold up the receiver.
            found = socket.getaddrinfo(*place, type=socket.SOCK_STREAM)
            self._family, *_, self._target = min(
                found, key=lambda entry: entry[0] != socket.AF_INET
            )
            self._open()

    def send(self, sentences: bytes) -> None:
        try:
            with self._named_errors():
                self._send(sentences)
        except ValueError as error:
            if not self._live:
                raise
            if not self._failing:
                warn(f"{error}; messages to it are lost until it is back")
            self._failing = True
        else:
            self._failing = False

    def finish(self) -> None:
        """Sees that what has been sent arrives."""
        for connection in self._connections():
            try:
                with self._named_errors():
                    _hang_up(connection, GOODBYE_SECONDS if self._live else math.inf)
            except ValueError:
                if not self._live and len(self._connections()) == 1:
                    raise

    def _connections(self) -> list[socket.socket]:
        return []

    def close(self) -> None:
        while self._sockets:
            self._sockets.pop().close()

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ValueError(f"{self._place}: {error.strerror or error}") from None

    def _open(self) -> None:
        raise NotImplementedError

    def _send(self, sentences: bytes) -> None:
        raise NotImplementedError


class UdpSender(Outlet):
    def _open(self) -> None:
        self._sockets.append(socket.socket(self._family, socket.SOCK_DGRAM))
        self._sockets[0].setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, True)

    def _send(self, sentences: bytes) -> None:
        for sentence in sentences.splitlines(keepends=True):
            self._sockets[0].sendto(sentence, self._target)
            if not self._live:
                time.sleep(DATAGRAM_GAP_SECONDS)


class TcpClient(Outlet):
    def _open(self, seconds: float = CONNECT_SECONDS) -> None:
        self._next_try = time.monotonic() + RETRY_SECONDS
        self._sockets.append(socket.create_connection(self._target[:2], seconds))
        self._sockets[0].settimeout(self._patience)

    def _send(self, sentences: bytes) -> None:
        if not self._sockets:
            if time.monotonic() < self._next_try:
                raise ConnectionError("not connected")
            self._open(LIVE_PATIENCE_SECONDS)
        try:
            _discard_input(self._sockets[0])
            self._sockets[0].sendall(sentences)
        except OSError:
            self.close()
            raise

    def _connections(self) -> list[socket.socket]:
        return self._sockets


class TcpServer(Outlet):
    """The first socket listens, and the others are its clients."""

    def _open(self) -> None:
        self._sockets.append(socket.create_server(self._target, family=self._family))
        if not self._live:
            warn(f"waiting for a program to connect to {self._place}")
            self._admit()
        self._sockets[0].setblocking(False)

    def _admit(self) -> None:
        client, _ = self._sockets[0].accept()
        client.settimeout(self._patience)
        self._sockets.append(client)

    def _send(self, sentences: bytes) -> None:
        with suppress(OSError):
            while True:
                self._admit()
        for client in self._sockets[1:]:
            try:
                _discard_input(client)
                client.sendall(sentences)
            except OSError:
                client.close()
                self._sockets.remove(client)
                if not self._live and len(self._sockets) == 1:
                    raise

    def _connections(self) -> list[socket.socket]:
        return self._sockets[1:]
