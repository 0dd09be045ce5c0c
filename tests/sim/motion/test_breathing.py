import numpy as np
import pytest

from sim.motion.breathing import breaths, breaths_of
from sim.motion.trace import Curve


@pytest.mark.parametrize(("period_s", "rate_hz"), [(2.4, 5), (4, 60), (8, 500)])
def test_breaths_are_found_under_drift_noise_and_a_heartbeat(period_s, rate_hz):
    times_s = np.arange(0, 20 * period_s, 1 / rate_hz)
    extras = 0.02 * times_s + 0.3 * np.sin(7.5 * times_s) + np.random.default_rng(1).normal(0, 0.1, len(times_s))
    found = breaths(times_s, 10 * np.sin(np.pi * times_s / period_s) ** 4 + extras)
    assert found.starts_s == pytest.approx(period_s * (np.arange(19) + 0.5), abs=0.03 * period_s)
    assert np.median(found.ranges_mm) == pytest.approx(10, abs=0.5)


def test_a_still_signal_has_no_breaths():
    assert len(breaths(np.arange(100.0), np.ones(100))) == 0


def test_a_long_gap_costs_its_breath_and_a_blink_does_not():
    times_s = np.delete(np.arange(201) / 5, [30, *range(95, 105)])
    curve = Curve(times_s, np.sin(np.pi * times_s / 4) ** 4, np.array([[5.8, 6.2], [18.8, 21.0]]))
    assert breaths_of(curve).starts_s == pytest.approx([2, 6, 10, 14, 22, 26, 30, 34], abs=0.05)
