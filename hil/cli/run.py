"""`hil run`."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from hil.cli.summary import summary
from hil.cli.terminal import JsonOption, PatientOption, PredictorOption, SetOption, console, errors, progress_bar
from sim.bench import BenchFactory
from sim.errors import InputError
from sim.result import EXIT_STATUS, Result
from sim.running import run
from sim.scenario.loading import load, scenario_files
from sim.scenario.model import Scenario

PHANTOM_RUNS = Path("runs")


def command(
    scenarios: Annotated[list[str], typer.Argument(metavar="SCENARIO...", help="Files, folders or bundled names.")],
    patient: PatientOption = None,
    predictor: PredictorOption = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run scenarios."""
    status = 0
    with _json_lines() if as_json else ExitStack() as emit:
        for name in scenarios:
            for path in scenario_files(name):
                result = run(load(path, patient, predictor, settings or ()))
                emit(result.model_dump_json()) if as_json else console.print(summary(result))
                status = max(status, EXIT_STATUS[result.outcome])
    raise typer.Exit(status)


@contextmanager
def _json_lines() -> Iterator[Callable[[str], object]]:
    """Yields the only way to standard output. Whatever a plug-in prints from now on goes to standard error."""
    with os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8", buffering=1) as out:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        yield lambda line: print(line, file=out)
