"""What the commands share: the consoles, the progress bar and the common options."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import Annotated

import typer
from rich.console import Console

# Markup is off, so that a user's text stays text. Styles come from `rich.text.Text`.
console = Console(markup=False, emoji=False, highlight=False)
errors = Console(markup=False, emoji=False, highlight=False, stderr=True)

_QUIET_S = 1.0

PatientOption = Annotated[
    str | None, typer.Option("--patient", metavar="FILE|PRESET", help="Replace the scenario's patient.")
]
PredictorOption = Annotated[
    str | None, typer.Option("--predictor", metavar="NAME", help="Replace the predictor: a name, or file.py:Class.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change one key, such as sensors.mr.latency=250ms. Repeatable."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]


@contextmanager
def json_lines() -> Iterator[Callable[[str], None]]:
    """Yields the only way to standard output. Whatever a plug-in prints from now on goes to standard error."""
    with os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8", buffering=1) as out:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        yield lambda line: print(line, file=out)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float, float], None]]:
    """Yields a function of the work done and all the work. The bar shows on a terminal, once a second has passed."""
    began = monotonic()
    with ExitStack() as stack:
        bar = None

        def update(done: float, total: float) -> None:
            nonlocal bar
            if bar is None and sys.stderr.isatty() and monotonic() - began > _QUIET_S:
                from rich import progress  # slow to import

                columns = (progress.TextColumn("{task.description}", markup=False), progress.BarColumn())
                timing = (progress.TaskProgressColumn(), progress.TimeRemainingColumn())
                bar = progress.Progress(*columns, *timing, console=errors, transient=True, redirect_stdout=False)
                stack.enter_context(bar).add_task(label)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done, total=total)

        yield update
