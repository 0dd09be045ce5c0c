"""A worker process. It reads pickled cases on standard input, and answers each on standard output."""

import os
import pickle
import queue
import threading
from typing import IO

from sim.errors import InputError
from sim.scenario.delivery import Interlocks
from sim.scenario.units import TIME
from sim.studies.case import Case, run_case
from sim.watchdog import Watchdog

_IDLE_S = 30.0
_UNWIND_S = 0.5


def serve() -> None:
    """Each answer is an `Outcome` or an `InputError`, and whether this process can take another case."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a plug-in prints must not reach the answers
    cases: queue.SimpleQueue[Case] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, cases), daemon=True).start()
    watchdog = Watchdog()
    try:
        while True:
            case = cases.get(timeout=_IDLE_S)
            hang = case.scenario.get("interlocks", {}).get("hang_after")
            watchdog.allow(TIME.parse(hang) if TIME.accepts(hang) else Interlocks().hang_after_s)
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
        thread.join(_UNWIND_S)
    return outcome, not any(thread.is_alive() for thread in left)  # a hung predictor leaves its thread behind


def _listen(requests: IO[bytes], cases: queue.SimpleQueue[Case]) -> None:
    """The input ends when the study does, however it dies. The case in hand is then of no use."""
    try:
        while True:
            cases.put(pickle.load(requests))
    finally:
        os._exit(0)
