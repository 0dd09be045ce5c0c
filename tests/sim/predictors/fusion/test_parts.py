import numpy as np
import pytest

from sim.predictors.fusion.blocks import Blocks
from sim.predictors.fusion.calibration import Calibration
from sim.predictors.fusion.camera import Camera
from sim.predictors.fusion.curves import LEADS_S, sampled
from sim.predictors.fusion.mapping import Mapping


def test_a_cubic_is_interpolated_exactly_and_held_beyond_the_last_lead():
    cubic, times_s = np.polynomial.Polynomial([1, -2, 0.5, 0.3]), np.linspace(99.6, 104, 45)
    assert sampled(times_s, 100.0) @ cubic(LEADS_S) == pytest.approx(cubic(np.minimum(times_s - 100, 3)))


def test_a_block_is_the_line_through_its_frames_and_spans_no_gap():
    blocks = Blocks(1 / 60)
    times_s = [frame / 60 for frame in (*range(9), *range(120, 132))]
    found = [block for time_s in times_s if (block := blocks.add(time_s, 5 + 3 * time_s))]
    assert [60 * block.middle_s for block in found] == pytest.approx([2.5, 122.5, 128.5])
    assert all((block.mean, block.slope) == pytest.approx((5 + 3 * block.middle_s, 3)) for block in found)


def test_a_hidden_marker_does_not_move_the_height():
    camera = Camera(0.1)
    assert camera.height(0.0, np.array([0.0, 30.0])) == 15
    assert camera.height(0.1, np.array([1.0, np.nan])) == 16
    assert camera.height(0.2, np.array([np.nan, np.nan])) is None


def test_the_camera_drops_a_spike_and_accepts_a_lasting_jump():
    camera, heights_mm = Camera(0.1), [0.0] * 20 + [10.0] + [0.0] * 5 + [10.0] * 10
    found = [camera.height(0.1 * frame, np.array([height_mm])) for frame, height_mm in enumerate(heights_mm)]
    assert found[19:22] == [0, None, 0]
    assert found[-4:] == [10] * 4


def test_the_filters_learn_a_leading_and_inverted_surrogate():
    mapping = Mapping(0.1, 1, 1)
    for time_s in np.arange(0, 40, 0.1):
        mapping.step(time_s, 50 + 4 * np.sin(1.5 * time_s))
        position_mm = np.array([7 - 10 * np.sin(1.5 * (time_s - 0.3))])
        errors_mm = mapping.learn(time_s, mapping.terms_at(time_s), position_mm, np.array([True]))
    assert np.abs(errors_mm).max() < 0.1


@pytest.mark.parametrize("stated_mm", [1.0, 3.5])
def test_calibration_brings_a_wrong_width_near_95_percent(stated_mm):
    calibration, covered = Calibration(), []
    for errors_mm in np.random.default_rng(1).standard_normal((3000, 3)):
        covered.append(np.abs(errors_mm) < stated_mm * calibration.factors)
        calibration.learn(errors_mm.tolist(), [stated_mm] * 3, 0.0)
    assert np.mean(covered[1000:]) == pytest.approx(0.95, abs=0.02)
