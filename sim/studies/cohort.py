"""The traces that a study runs on, and the patients that they belong to."""

import glob
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sim.errors import InputError, suggest
from sim.motion.files import RecordedPatient, patient_for, trace_files
from sim.motion.virtual import PRESETS, VirtualPatient
from sim.scenario.merging import locate
from sim.scenario.model import Scenario
from sim.studies.values import check_size

Patients = int | str | Path | Iterable[int | str | Path] | None
"""A count, a folder, a file, a pattern, `PRESET` or `PRESET:N`, or a list of them."""

_DEFAULT_PRESET = "lung"
_VIRTUAL = re.compile(r"(?:([a-z-]+)(?::|$))?(-?\d{1,30})?")
_GROUPS = {"prefix": r"^(.+?)[-_. ]*\d*$", "file": r".+"}


@dataclass(frozen=True, slots=True)
class Subject:
    """One trace of a cohort. `changes` turn the scenario into this trace's."""

    name: str
    patient: str
    changes: Mapping[str, Any]
    start_s: float = 0.0
    """Where in a recording the run begins."""


def words_of(patients: Patients) -> list[str]:
    """The parts of a cohort. A comma separates them unless it is part of a path."""
    given = [] if patients is None else [patients] if isinstance(patients, int | str | Path) else patients
    whole = [[str(item)] if Path(str(item)).exists() else str(item).split(",") for item in given]
    words = [word.strip() for words in whole for word in words if word.strip()]
    if patients is not None and not words:
        raise InputError("--patients is empty: give a folder of traces, or a number of virtual patients")
    return words


def cohort(words: list[str], own: Scenario, group: str | None) -> tuple[list[Subject], list[str]]:
    """The subjects, and notes on how they were chosen. With no words, it is the scenario's own patient."""
    subjects: list[Subject] = []
    notes: list[str] = []
    files: list[tuple[Path, str | None]] = []
    for word in words:
        match = _VIRTUAL.fullmatch(word.lower())
        if match and match[1] in (None, *PRESETS):
            subjects += _virtual(match[1], int(match[2] or 1), own, len(subjects), notes)
        else:
            files += _files(word)
    subjects += _recorded(dict(files), own, notes)
    if not words:
        name = own.patient.trace.stem if isinstance(own.patient, RecordedPatient) else f"virtual-{own.seed}"
        subjects = [Subject(name, name, {})]
    if group:
        subjects = [replace(subject, patient=_patient_in(subject.name, group)) for subject in subjects]
    elif any(folder for _, folder in files):
        notes.append("Each subfolder counts as one patient. With --group file each trace does.")
    elif hint := _grouping_hint([file.stem for file, _ in files]):
        notes.append(hint)
    return subjects, list(dict.fromkeys(notes))


def _virtual(preset: str | None, count: int, own: Scenario, before: int, notes: list[str]) -> list[Subject]:
    """Seeds run on from one preset to the next, because equal seeds would draw related patients."""
    if count < 1:
        raise InputError(f"--patients: {count} patients make no cohort. Give 1 or more.")
    check_size(before + count)
    section = {"patient": {"virtual": preset}} if preset else {}
    if not preset and not isinstance(own.patient, VirtualPatient):
        section = {"patient": {"virtual": _DEFAULT_PRESET}}
        notes.append(f"The scenario names a recording, so the virtual patients are of the preset {_DEFAULT_PRESET}.")
    names = {seed: f"{preset or 'virtual'}-{seed}" for seed in range(own.seed + before, own.seed + before + count)}
    return [Subject(name, name, {**section, "seed": seed}) for seed, name in names.items()]


def _files(word: str) -> list[tuple[Path, str | None]]:
    """Each trace, with its subfolder if the cohort is a folder of folders."""
    path = locate(word, Path.cwd())
    if path.is_file():
        return [(path, None)]
    if path.is_dir():
        try:
            return [(file, None) for file in trace_files(path)]
        except InputError:
            nested = [(file, folder.name) for folder in sorted(path.glob("[!.]*")) for file in _traces_in(folder)]
            if not nested:
                raise
            return list(nested)
    matched = set(map(Path, glob.glob(str(path))))  # noqa: PTH207, as Path.glob takes no absolute pattern
    found = [file for folder in sorted({file.parent for file in matched}) for file in _traces_in(folder)]
    if traces := [file for file in found if file in matched]:
        return [(file, None) for file in traces]
    raise InputError(
        f"--patients {word}: there is no such folder, file or preset. Give one of them, a number, or PRESET:N. "
        + suggest(word.partition(":")[0], PRESETS)
    )


def _traces_in(folder: Path) -> list[Path]:
    try:
        return trace_files(folder)
    except InputError:
        return []


def _recorded(files: dict[Path, str | None], own: Scenario, notes: list[str]) -> list[Subject]:
    """What the scenario says about reading its own trace also holds for the traces beside it."""
    stated: dict[str, Any] = {}
    home = None
    if isinstance(own.patient, RecordedPatient):
        stated = own.patient.model_dump(mode="json", exclude_defaults=True, exclude={"trace", "surrogate"})
        home = own.patient.trace.resolve()
    subjects = []
    for (file, folder), name in zip(files.items(), _names(files), strict=True):
        section = patient_for(file).model_dump(mode="json", exclude_defaults=True)
        if home == file.resolve():
            section |= own.patient.model_dump(mode="json", exclude_defaults=True)
        elif stated and home and home.parent == file.resolve().parent:
            section |= stated
            notes.append(f"The scenario's {', '.join(stated)} also held for the traces beside its own.")
        elif stated:
            notes.append(
                f"The scenario's {', '.join(stated)} held only in its own trace's folder: --set holds for all."
            )
        subjects.append(Subject(name, folder or name, {"patient": section}))
    return subjects


def _names(files: dict[Path, str | None]) -> list[str]:
    """The shortest kind of name that tells all the files apart."""
    kinds = (
        [f"{folder}/{file.stem}" if folder else file.stem for file, folder in files.items()],
        [f"{file.parent.name}/{file.name}" for file in files],
        [file.as_posix() for file in files],
    )
    return next(names for names in kinds if len(set(names)) == len(names))


def _patient_in(name: str, group: str) -> str:
    try:
        match = re.search(_GROUPS.get(group, group), name)
    except re.error as error:
        raise InputError(f"--group {group}: {error}. Give prefix, file or a regular expression.") from None
    if not match or not (patient := match[1 if match.lastindex else 0]):
        raise InputError(f"--group {group} finds no patient in the name {name}: give a pattern that fits every name")
    return patient


def _grouping_hint(names: list[str]) -> str | None:
    """Names that all share one prefix are numbered patients. Several prefixes suggest numbered fractions."""
    prefixes = [_patient_in(name, "prefix") for name in names]
    if not 1 < len(set(prefixes)) < len(names):
        return None
    shared = max(dict.fromkeys(prefixes), key=prefixes.count)
    examples = [name for name, prefix in zip(names, prefixes, strict=True) if prefix == shared]
    return (
        f"Each trace counts as a patient. If {examples[0]} and {examples[1]} are one patient's, "
        f"the intervals are too narrow: --group prefix makes {len(set(prefixes))} patients of them."
    )
