"""The published methods on real recordings, beside values that separate implementations agree on."""

import numpy as np
import pytest

import sim
from sim.motion.files import trace_files
from tests.builders import gating, tracking

SHORT, LONG = ({"name": "adaptive-linear", "horizon": horizon} for horizon in ("0.4 s", "0.6 s"))


@pytest.mark.parametrize(
    ("predictor", "place", "accuracy_pct", "wrong_ms"),
    [
        ("none", "paired", 73.2, 586),
        ("none", "cine-mr", 72.3, 583),
        ("none", "paired/liver-a1.txt", 73.3, 593),
        ("none", "paired/lung-c.txt", 62.9, 595),
        (SHORT, "paired", 89.3, 242),
        (SHORT, "cine-mr", 87.6, 257),
        (SHORT, "paired/liver-a1.txt", 88.8, 249),
        (SHORT, "paired/lung-c.txt", 90.8, 147),
        (LONG, "paired", 90.8, 208),
        (LONG, "cine-mr", 88.2, 246),
        (LONG, "paired/liver-a1.txt", 89.9, 225),
        (LONG, "paired/lung-c.txt", 94.8, 83),
    ],
)
def test_gating_matches_the_reference_values(recordings, predictor, place, accuracy_pct, wrong_ms):
    files = trace_files(recordings / place) if "." not in place else [recordings / place]
    runs = [sim.run(gating(patient=file, predictor=predictor, duration=None)).metrics for file in files]
    assert np.mean([run["gating_accuracy_pct"] for run in runs]) == pytest.approx(accuracy_pct, abs=0.5)
    assert np.mean([run["wrong_per_crossing_ms"] for run in runs]) == pytest.approx(wrong_ms, rel=0.06)


@pytest.mark.parametrize(("options", "within_pct"), [({}, 66.4), ({"refit": "40 s"}, 82.6)])
def test_vero_matches_the_reference_values(recordings, options, within_pct):
    scenario = tracking(
        duration=None,
        training="40 s",
        predictor={"name": "vero", **options},
        sensors={"ir": {"noise": "0.05 mm"}, "kv": {"noise": "0.2 mm"}},
        interlocks__retrain_after="never",
    )
    runs = [sim.run(scenario.changed({"patient": file})) for file in trace_files(recordings / "paired")]
    assert np.mean([run.metrics["within_2mm_pct"] for run in runs]) == pytest.approx(within_pct, abs=4)
    assert all("interpolated" in " ".join(run.notes) for run in runs)
