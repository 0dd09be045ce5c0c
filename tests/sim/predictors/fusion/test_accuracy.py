"""`fusion` beside the published methods, on recordings that its weights have not seen."""

import hashlib
from functools import cache

import numpy as np
import pytest

from benchmarks.accuracy import TASKS
from sim.motion.files import trace_files
from sim.predictors.fusion import Fusion


@cache
def both(name, recordings):
    task = TASKS[name]
    return task.scores(recordings), task.scores(recordings, task.published)


@pytest.mark.parametrize(
    ("name", "most", "lead"),
    [
        ("tracking", 5.8, 3),
        ("tracking, camera at 5 Hz", 5.8, 3),
        ("gating with MR and IR", 130, 1.6),
        ("gating with MR", 208 / 1.25, 1.25),
        ("gating with MR, volunteers", 246 / 1.25, 1.25),
    ],
)
def test_it_beats_the_published_method_and_its_intervals_hold(recordings, name, most, lead):
    ours, published = both(name, recordings)
    assert ours.error.mean() <= min(most, published.error.mean() / lead)
    assert np.all(ours.error <= published.error + 0.5)
    assert ours.harm_pct.mean() <= np.nanmean(published.harm_pct)
    assert np.all((ours.coverage_pct >= 92) & (ours.coverage_pct <= 98))


@pytest.mark.parametrize("model", ["anfis", "cnn"])
def test_it_misses_less_than_half_as_often_as_the_learned_models(recordings, model):
    if model == "cnn":
        pytest.importorskip("torch")
    theirs = TASKS["tracking"].scores(recordings, {"name": model})
    assert both("tracking", recordings)[0].error.mean() < theirs.error.mean() / 2


def test_its_weights_have_seen_only_the_credited_recordings(recordings):
    def hashes(*folders):
        files = [file for folder in folders for file in trace_files(recordings / folder)]
        return {hashlib.sha256(file.read_bytes()).hexdigest() for file in files}

    assert Fusion().trained_on == hashes("extmarker", "kim-liver")
