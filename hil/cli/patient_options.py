"""The options of the commands that take a patient without a scenario."""

from typing import Annotated

import typer

SeedOption = Annotated[int | None, typer.Option("--seed", metavar="N", help="The seed that draws a virtual patient.")]
DurationOption = Annotated[
    str | None, typer.Option("--duration", metavar="TIME", help="Such as 90s. By default all of a file, or 5min.")
]
PatientSetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A scenario's key, such as patient.length_unit=cm. Repeatable."),
]


def all_settings(settings: list[str] | None, seed: int | None, duration: str | None) -> list[str]:
    named = [f"{key}={value}" for key, value in (("seed", seed), ("duration", duration)) if value is not None]
    return [*(settings or ()), *named]
