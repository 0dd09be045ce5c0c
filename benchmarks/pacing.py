"""Lateness at 60 Hz on the stand-in, beside `simpy.rt`: `python -m benchmarks.pacing [SECONDS]`, 600 by default.

The two run at once in separate processes, under the same load. The phantom run does all its work, and `simpy.rt` none.
"""

import sys
from collections.abc import Generator
from multiprocessing import Pool
from time import monotonic

import numpy as np
import simpy
from simpy.rt import RealtimeEnvironment

import sim
from hil.bench import open_bench

RATE_HZ = 60
DURATION_S = 600.0


def phantom_timing(duration_s: float) -> dict[str, float]:
    scenario = sim.Scenario.from_data(
        {
            "duration": f"{duration_s} s",
            "training": f"{min(30.0, duration_s / 3)} s",
            "patient": {"virtual": "regular"},
            "sensors": {"ir": {"rate": f"{RATE_HZ} Hz", "latency": "25 ms"}, "kv": {}},
            "predictor": {"name": "vero"},
            "tracking": {},
        }
    )
    with open_bench("demo") as bench:
        result = sim.run(scenario, bench=bench)
    if result.fault:
        raise SystemExit(result.fault)
    return dict(result.timing)


def simpy_lateness_ms(duration_s: float) -> list[float]:
    env, lateness_ms = RealtimeEnvironment(strict=False), []

    def frames() -> Generator[simpy.Event, None, None]:
        while True:
            yield env.timeout(1 / RATE_HZ)
            lateness_ms.append(1000 * (monotonic() - env.real_start - env.now))

    env.process(frames())
    env.run(duration_s)
    return lateness_ms


def main(duration_s: float = DURATION_S) -> None:
    with Pool(1) as pool:
        baseline = pool.apply_async(simpy_lateness_ms, [duration_s])
        timing = phantom_timing(duration_s)
        theirs = np.percentile(baseline.get(), [50, 99, 100]).tolist()
    ours = [timing[f"lateness_{rank}_ms"] for rank in ("p50", "p99", "max")]
    print(f"{f'lateness over {duration_s:g} s at {RATE_HZ} Hz, ms':<40}{'median':>9}{'p99':>9}{'largest':>9}")
    for name, figures in (("tracking on the stand-in", ours), ("simpy.rt, doing nothing", theirs)):
        print(f"{name:<40}" + "".join(f"{ms:9.3f}" for ms in figures))
    print(f"p99 against simpy.rt: {ours[1] / theirs[1]:.2f}x")
    print(f"underruns: {timing['underruns']:.0f}; the queue never held under {timing['queue_lowest_ms']:.0f} ms")
    print(f"arrival to gate command: {timing['decision_p50_ms']:.2f} ms median, {timing['decision_p99_ms']:.2f} ms p99")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:2]))
