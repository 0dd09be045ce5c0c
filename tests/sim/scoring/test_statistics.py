import math

import numpy as np
import pytest
from scipy import stats

from sim.scoring.statistics import estimate, fewest_pairs, holm, paired

# Darwin's differences in the heights of paired plants, the usual example of both tests.
DARWIN = np.array([49, -67, 8, 16, 6, 23, 28, 41, 14, 29, 56, 24, 75, 60, -48], dtype=float)


def test_darwins_plants_give_the_textbook_values():
    found = paired(DARWIN)
    assert found.t_p == pytest.approx(0.0497, abs=1e-4)
    assert found.wilcoxon_p == pytest.approx(0.04126, abs=1e-5)
    assert (found.above, found.ties, found.below) == (13, 0, 2)


@pytest.mark.parametrize("count", [2, 6, 9, 31, 76])
@pytest.mark.parametrize("decimals", [0, 6])
def test_it_agrees_with_scipy_with_and_without_ties(count, decimals):
    first, second = np.random.default_rng(count).normal([[90], [89]], 3, (2, count)).round(decimals)
    found, t_test = paired(first - second), stats.ttest_rel(first, second)
    assert found.t_p == pytest.approx(t_test.pvalue)
    assert (found.difference.low, found.difference.high) == pytest.approx(tuple(t_test.confidence_interval()))
    assert found.wilcoxon_p == pytest.approx(stats.wilcoxon(first, second).pvalue)


def test_rounding_noise_is_no_difference():
    found = paired(np.full(20, 1e-13))
    assert (found.ties, found.wilcoxon_p, found.t_p, found.difference.mean) == (20, 1, 1, 0)


def test_a_constant_difference_is_certain():
    assert paired(np.full(8, 2.0)).t_p == 0


def test_missing_values_are_left_out_and_one_value_gives_no_test():
    assert estimate(np.array([1, np.nan, 3]))[:2] == (2, 2)
    found = paired(np.array([np.nan, 4]))
    assert found.difference.mean == 4
    assert math.isnan(found.difference.low) and math.isnan(found.wilcoxon_p) and math.isnan(found.t_p)


def test_the_ranks_can_lean_against_the_mean():
    found = paired(np.append(np.linspace(1, 2, 19), -100))
    assert found.rank_sign == 1 and found.difference.mean < 0


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, math.nan, 0.7]) == pytest.approx([1, math.nan, 1], nan_ok=True)


@pytest.mark.parametrize("comparisons", [1, 3, 10, 45])
def test_the_fewest_pairs_are_just_enough_when_all_agree(comparisons):
    needed = fewest_pairs(comparisons)
    enough, short = (comparisons * stats.wilcoxon(np.arange(1, count + 1)).pvalue for count in (needed, needed - 1))
    assert enough < 0.05 <= short
