"""`hil report`."""

from pathlib import Path
from typing import Annotated

import typer

from sim.errors import InputError
from sim.report.folder import redraw, result_files

_STUDY = "study.json"


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that --out wrote.")],
) -> None:
    """Redraw the report of each run and study in a folder, from the stored files alone."""
    studies, runs = sorted(folder.rglob(_STUDY)), result_files(folder)
    if not studies and not runs:
        raise InputError(f"{folder} holds no stored run or study: name a folder that --out wrote")
    for run in runs:
        print(redraw(run.parent))
    for study in studies:
        from sim.studies import redraw as redraw_study  # a run has no need of it

        print(redraw_study(study.parent))
