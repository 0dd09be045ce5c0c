"""Runs a rig in real time behind a port."""

import threading
from time import perf_counter
from typing import Self

from firmware_stubs.endpoints import Endpoint
from firmware_stubs.rig import Rig

_WAKE_S = 0.002
_LONGEST_RUN_S = 0.05


class Server:
    """A context manager, which serves from a thread of its own."""

    def __init__(self, rig: Rig, endpoint: Endpoint) -> None:
        self.rig, self.endpoint = rig, endpoint
        self.opened = threading.Event()
        """Set once a host has opened the port."""
        self._closing = False
        self._thread = threading.Thread(target=self._serve, name="emulated phantom", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing = True
        self._thread.join()

    def _serve(self) -> None:
        rig, endpoint = self.rig, self.endpoint
        began_s, was_open = perf_counter() - rig.now_s, False
        try:
            while not self._closing:
                data = endpoint.read(_WAKE_S)
                if data is not None and not was_open:
                    rig.open()
                    self.opened.set()
                was_open = data is not None
                # The board catches up first: bytes that it saw before they were sent would mislead the clock fit.
                now_s = perf_counter() - began_s
                while rig.now_s < now_s - _LONGEST_RUN_S:
                    self._send(rig.exchange(rig.now_s + _LONGEST_RUN_S), was_open)
                self._send(rig.exchange(now_s, data or b""), was_open)
        finally:
            endpoint.close()

    def _send(self, data: bytes, is_open: bool) -> None:
        if data and is_open:
            self.endpoint.write(data)
