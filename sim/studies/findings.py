"""What a study found. The terminal, the JSON and the report are all drawn from it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from sim.report.page import Tone
from sim.studies.case import Status
from sim.studies.results import Row
from sim.version import __version__

Kind = Literal["compare", "sweep", "window", "mr-gating", "ir-tracking"]
EXIT_STATUS: dict[Status, int] = {"passed": 0, "failed": 1, "error": 2, "fault": 3}


class Answer(BaseModel):
    """The part of a `Study` that depends on its question."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    headline: str
    details: list[str] = []
    tone: Tone = "plain"
    question: dict[str, Any] = {}
    """What was asked, with the defaults filled in."""
    tables: dict[str, list[Row]] = {}
    """Each is also written as NAME.csv."""


class Study(Answer):
    """`model_dump_json()` is what `--json` prints. Only `timing` depends on the clock, the workers or a resumption."""

    format: Literal[1] = 1
    study: Kind
    name: str
    outcome: Status
    """`fault` or `error` if any case had one. `failed` if the answer is no."""
    patients: int
    traces: int
    case_count: int
    failures: list[Row] = []
    notes: list[str] = []
    scenario: dict[str, Any]
    """With the first trace as its patient."""
    sha256: dict[str, str] = {}
    version: str = __version__
    timing: dict[str, Any] = {}
    folder: Path | None = Field(default=None, exclude=True)
    """Where its files were written."""
    results: Any = Field(default=(), exclude=True, repr=False)

    @property
    def cases(self) -> list[Row]:
        """The rows of cases.csv, as `pandas.DataFrame` takes them. A study that was read from a file has none."""
        return list(self.rows())

    def rows(self, timing: bool = False) -> Iterator[Row]:
        for stage in self.results:
            yield from stage.rows(timing)

    def __str__(self) -> str:
        return "\n".join([self.headline, *self.details])
