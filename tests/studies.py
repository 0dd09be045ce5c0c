"""What the tests of studies share."""

import csv
import time

import numpy as np

SCENARIO = """\
duration: 40 s
training: 12 s
patient: {virtual: regular}
sensors: {mr: {rate: 5 Hz, latency: 300 ms, noise: 0.2 mm}}
predictor: none
gating: {signal: si}
"""

LAST_SEEN = """\
import numpy as np

class LastSeen:
    last = None

    def observe(self, observation):
        self.last = observation.value

    def forecast(self, times_s):
        return None if self.last is None else np.tile(self.last, (len(times_s), 1))

"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def write_sine(path, period_s=4.0, amplitude_mm=10.0, duration_s=45.0, extra=lambda times_s: 0):
    times_s = np.arange(0, duration_s + 0.1, 0.2)
    si_mm = amplitude_mm * np.sin(2 * np.pi * times_s / period_s) + extra(times_s)
    return write(path, "time_s,si_mm\n" + "".join(f"{t:.1f},{si:.5f}\n" for t, si in zip(times_s, si_mm, strict=True)))


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
