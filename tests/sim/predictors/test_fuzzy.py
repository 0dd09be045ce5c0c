import numpy as np

from sim.predictors import fuzzy


def test_forward_selection_finds_the_inputs_that_matter_strongest_first():
    candidates = np.random.default_rng(1).standard_normal((300, 19))
    targets = candidates[:, [11, 2, 17, 5, 8]] @ np.array([[16], [8], [4], [2], [1]])
    assert fuzzy.select(candidates, targets, count=5, rules=3) == [11, 2, 17, 5, 8]


def test_each_epoch_of_hybrid_learning_lowers_the_error():
    inputs = np.linspace(-2, 2, 400)[:, None]
    targets = np.abs(inputs - 0.6)
    errors = [np.std(fuzzy.fit(inputs, targets, 2, epochs)(inputs) - targets) for epochs in range(5)]
    assert (np.diff(errors) < 0).all()


def test_an_input_far_from_every_rule_gets_the_nearest_one():
    inputs = np.linspace(-2, 2, 400)[:, None]
    system = fuzzy.fit(inputs, np.abs(inputs), 2, 0)
    assert np.allclose(system.strengths(np.array([[-1e3], [1e3]])), np.eye(2))
