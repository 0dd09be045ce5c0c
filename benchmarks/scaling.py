"""A study of five-minute MR-gating cases on one core and on two, and its memory at a tenth of the size. Linux only."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

_CASES = 1000
_LATENCIES = "sensors.mr.latency=200ms..400ms:50ms"  # five values


class Cost(NamedTuple):
    wall_s: float
    peak_mb: float
    """Of the largest process."""
    table: bytes


def _sweep(cases: int, cores: list[int]) -> Cost:
    """The whole command, from its start to its report, held to these cores."""
    words = ["mr-gating", "--predictor", "adaptive-linear", "--set", "duration=5min", "--vary", _LATENCIES]
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "hil", "sweep", *words, "--patients", str(cases // 5), "--out", out]
        began = perf_counter()
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, preexec_fn=lambda: os.sched_setaffinity(0, cores)
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return Cost(wall_s, usage.ru_maxrss / 1024, Path(out, "cases.csv").read_bytes())


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        print("The scaling benchmark needs two cores.")
        return
    small, two, one = _sweep(_CASES // 10, cores), _sweep(_CASES, cores), _sweep(_CASES, cores[:1])
    print(f"{_CASES} cases: {one.wall_s:.1f} s on one core, {two.wall_s:.1f} s on two")
    print(f"speed-up: {one.wall_s / two.wall_s:.2f} (target 1.8)")
    print(f"largest process: {small.peak_mb:.0f} MB for {_CASES // 10} cases, {two.peak_mb:.0f} MB for {_CASES}")
    print(f"the tables of one core and two are {'the same' if one.table == two.table else 'DIFFERENT'}")


if __name__ == "__main__":
    main()
