"""Input past a limit is refused by a process that could not afford to work on it."""

import subprocess
import sys
import tracemalloc

import pytest

import sim
from tests.builders import gating, tracking

resource = pytest.importorskip("resource")

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("duration: 1000 h", "less than or equal to 43200"),
        ("sensors: {mr: {rate: 1e9 Hz}}", "less than or equal to 1000"),
        ("duration: 12 h\nsensors: {ir: {rate: 1000 Hz}}", "the limit is 4,000,000"),
        ("sensors: {ir: {markers: 100000}}", "less than or equal to 16"),
        ("predictor: {name: linear, lags: 100000}", "less than or equal to 500"),
        ("description: " + "[" * 50_000, "nests deeper than 20"),
        (BOMB, "with its aliases it passes"),
        ("description: &self [*self]", "with its aliases it passes"),
        ("# " + "x" * 200_000, "at most 128 KiB"),
    ],
    ids=range(9),
)
def test_input_past_a_limit_is_refused(tmp_path, text, message):
    (tmp_path / "big.yaml").write_text(f"extends: demo\n{text}\n")
    command = [sys.executable, "-m", "hil", "run", "big.yaml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=cap, timeout=120)
    assert (done.returncode, done.stderr[:15]) == (2, "error: big.yaml")
    assert message in done.stderr


@pytest.mark.parametrize("build", [gating, tracking])
def test_memory_grows_no_faster_than_the_duration(build):
    sim.run(build())
    peaks = []
    for duration in ("40 s", "400 s"):
        tracemalloc.start()
        sim.run(build(duration=duration))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 11 * peaks[0]
