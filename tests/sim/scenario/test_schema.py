import json

import pytest
import yaml
from jsonschema import Draft202012Validator

import sim
from sim.scenario.bundled import bundled
from sim.scenario.schema import json_schema

VALIDATOR = Draft202012Validator(json_schema())


def test_the_command_prints_a_valid_schema(hil):
    schema = json.loads(hil("schema").stdout)
    Draft202012Validator.check_schema(schema)
    assert "measurement to arrival" in json.dumps(schema)


@pytest.mark.parametrize("name", bundled())
def test_it_accepts_each_bundled_scenario_as_written_and_as_resolved(name):
    VALIDATOR.validate(yaml.safe_load(bundled()[name].read_bytes()))
    VALIDATOR.validate(sim.load(name).to_data())


@pytest.mark.parametrize(
    "text",
    ["sensors: {mr: {latency: 300}}", "sensors: {mri: {}}", "expect: {accuracy: '> 1'}", "patient: {virtual: heart}"],
)
def test_it_rejects_mistakes(text):
    assert not VALIDATOR.is_valid(yaml.safe_load(text))
