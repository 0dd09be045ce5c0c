import pytest

import sim

SINE = {
    "name": "sine",
    "duration": "60 s",
    "training": "8 s",
    "patient": {"virtual": "sine"},
    "sensors": {"mr": {"rate": "5 Hz", "latency": "300 ms"}},
    "predictor": {"name": "none"},
    "gating": {"signal": "si", "threshold": "0 mm"},
}


@pytest.fixture(scope="session")
def run():
    """Runs a minute of gating on a sinusoid with no prediction, with these dotted keys changed."""
    return lambda changes=None, **how: sim.run(sim.Scenario.from_data(SINE).changed(changes or {}), **how)


@pytest.fixture(scope="session")
def result(run):
    return run()


@pytest.fixture(scope="session")
def tracking():
    """The changes that make it a tracking run."""
    return {
        "patient": "lung",
        "training": "20 s",
        "sensors.mr": None,
        "sensors.ir": {"rate": "60 Hz", "noise": "0.05 mm"},
        "sensors.kv": {"noise": "0.2 mm"},
        "predictor": "vero",
        "tracking": {"latency": "25 ms"},
    }
