"""The three ways in which `hil run` plays a scenario: in this process, in one of its own, or on a phantom."""

import atexit
import gc
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from hil.cli.terminal import progress_bar
from sim.errors import Fault, InputError
from sim.predictors.lookup import BUILTINS
from sim.result import Result
from sim.running import run
from sim.scenario.loading import Draft
from sim.scenario.model import Scenario
from sim.watchdog import LOST, Watchdog

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_EXIT_S = 30.0


def on_phantom(scenario: Scenario, port: str) -> Result:
    from hil.bench import open_bench

    atexit.unregister(gc.freeze)  # a plug-in runs in this process, and may count on its files being closed at exit
    for name in signal.Signals.__members__.keys() & {"SIGTERM", "SIGHUP", "SIGBREAK"}:
        if signal.getsignal(signal.Signals[name]) == signal.SIG_DFL:
            signal.signal(signal.Signals[name], signal.default_int_handler)  # as on Ctrl-C, the run is saved
    with open_bench(port, live=sys.stderr.isatty()) as bench:
        return run(scenario, bench=bench)


def simulated(draft: Draft) -> Result:
    """A user's predictor gets a process of its own, so that a crash or a hang in native code costs one scenario."""
    predictor = draft.data.get("predictor")
    if not isinstance(predictor, dict) or str(predictor.get("name")).lower() in BUILTINS:
        return _here(Scenario.from_data(*draft))
    from multiprocessing import get_context

    context = get_context("spawn")  # a forked process would skip the plug-in's exit handlers and unflushed files
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(draft, sender))
    child.start()
    sender.close()
    try:
        answer: Result | InputError = receiver.recv()
        child.join(_EXIT_S)
    except EOFError:
        raise Fault(f"{draft.origins[()]}: the run's process ended: {LOST}.") from None
    finally:
        child.kill()
        child.join()
    if isinstance(answer, InputError):
        raise answer
    return answer


def _here(scenario: Scenario) -> Result:
    with progress_bar(scenario.name) as progress:
        return run(scenario, progress=progress)


def _serve(draft: Draft, sender: "Connection") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which ends this process
    watchdog = Watchdog()
    answer: Result | InputError
    try:
        scenario = Scenario.from_data(*draft)
        watchdog.allow(scenario.interlocks.hang_after_s)
        answer = _here(scenario)
    except InputError as error:
        answer = error
    with suppress(BrokenPipeError):  # the parent was killed
        sender.send(answer)
