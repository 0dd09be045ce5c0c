"""The finished cases of a study, one JSON line each, under a key that stands for all that went into the case."""

import contextlib
import json
from pathlib import Path

from sim.errors import InputError
from sim.report.atomic import SaveError
from sim.studies.case import Outcome

NAME = "journal.jsonl"
_FORMAT = 1


class Journal:
    """It only grows, so a kill can tear no more than its last line. Only the lines' places stay in memory."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / NAME
        self._places: dict[str, int] = {}
        self._torn = False
        with contextlib.suppress(FileNotFoundError), self._path.open("rb") as file:
            place = 0
            for line in file:
                self._index(line, place)
                place += len(line)
                self._torn = not line.endswith(b"\n")

    def get(self, key: str) -> Outcome | None:
        if key not in self._places:
            return None
        with self._path.open("rb") as file:
            file.seek(self._places[key])
            return Outcome(**json.loads(file.readline())["outcome"])

    def add(self, key: str, outcome: Outcome) -> None:
        line = json.dumps({"format": _FORMAT, "key": key, "outcome": vars(outcome)}, separators=(",", ":"))
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                file.write(b"\n" * self._torn + line.encode() + b"\n")
        except OSError as error:
            raise SaveError(self._path, error) from error
        self._torn = False

    def _index(self, line: bytes, place: int) -> None:
        try:
            entry = json.loads(line)
            key, version = entry["key"], entry["format"]
        except (ValueError, KeyError, TypeError):
            return  # its case is run again
        if version != _FORMAT:
            raise InputError(f"{self._path} was written by a later phantom-hil: upgrade, or name another folder")
        self._places[key] = place
