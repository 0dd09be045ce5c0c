"""A worker process. It reads pickled cases on standard input, and answers each on standard output."""

import faulthandler
import os
import pickle
import queue
import threading
import time
from typing import IO

from sim.errors import InputError
from sim.scenario.delivery import Interlocks
from sim.scenario.units import TIME
from sim.studies.case import Case, run_case

_IDLE_S = 30.0
_BEAT_S = 0.5
_FROZEN_HANGS = 6  # as long as the loop itself allows a predictor's training
_SHORTEST_FREEZE_S = 3.0


class _Watchdog:
    """Ends the process if no Python thread can run, as when a predictor hangs in native code that holds the GIL.

    The loop's own watch is a Python thread and freezes too. The timer of `faulthandler` needs no GIL.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sink = os.open(os.devnull, os.O_WRONLY)
        self._limit_s = _IDLE_S
        threading.Thread(target=self._beat, daemon=True).start()

    def allow(self, limit_s: float | None = None) -> None:
        with self._lock:
            self._limit_s = limit_s or self._limit_s
            faulthandler.dump_traceback_later(self._limit_s, exit=True, file=self._sink)

    def _beat(self) -> None:
        while True:
            self.allow()
            time.sleep(_BEAT_S)


def serve() -> None:
    """Each answer is an `Outcome` or an `InputError`, and whether this process can take another case."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a plug-in prints must not reach the answers
    cases: queue.SimpleQueue[Case] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, cases), daemon=True).start()
    watchdog = _Watchdog()
    try:
        while True:
            case = cases.get(timeout=_IDLE_S)
            hang = case.scenario.get("interlocks", {}).get("hang_after")
            hang_s = TIME.parse(hang) if TIME.accepts(hang) else Interlocks().hang_after_s
            watchdog.allow(min(max(_FROZEN_HANGS * hang_s, _SHORTEST_FREEZE_S), 1e6))
            pickle.dump(_answer(case), replies)
            replies.flush()
    except (queue.Empty, OSError):
        os._exit(0)


def _answer(case: Case) -> tuple[object, bool]:
    before = set(threading.enumerate())
    try:
        outcome = run_case(case)
    except InputError as error:
        return error, False
    left = set(threading.enumerate()) - before if outcome.status == "fault" else set()
    for thread in left:
        thread.join(_BEAT_S)
    return outcome, not any(thread.is_alive() for thread in left)  # a hung predictor leaves its thread behind


def _listen(requests: IO[bytes], cases: queue.SimpleQueue[Case]) -> None:
    """The input ends when the study does, however it dies. The case in hand is then of no use."""
    try:
        while True:
            cases.put(pickle.load(requests))
    finally:
        os._exit(0)
