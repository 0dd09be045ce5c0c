"""Reads the `phantom` section alone, for the commands that need no scenario."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from sim.errors import InputError
from sim.scenario import merging
from sim.scenario.loading import parse_setting, read_layers
from sim.scenario.phantom import Phantom
from sim.scenario.problems import explain


def load_phantom(file: str | Path | None = None, set: Iterable[str] = ()) -> Phantom:
    """The phantom in a machine file or a scenario, changed as by `--set phantom.KEY=VALUE`."""
    data, origins = ({}, {}) if file is None else read_layers(file)
    if file is not None and "phantom" not in data:
        raise InputError(f"{file} has no phantom section. Add one, with its stages under `axes`.")
    for setting in set:
        key, value = parse_setting(setting)
        if not is_for_phantom(setting):
            raise InputError(f"--set {setting}: only keys under phantom apply here, such as phantom.fit=scale")
        data = merging.apply(data, {key: value})
        origins[merging.key_path(key)] = f"--set {setting}"
    try:
        return Phantom.model_validate(data.get("phantom", {}))
    except ValidationError as error:
        raise explain(error, origins, under=("phantom",)) from None


def is_for_phantom(setting: str) -> bool:
    return merging.key_path(parse_setting(setting)[0])[0] == "phantom"
