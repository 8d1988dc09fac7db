"""Whether a sheet's ids are those of this count. Ids of another count would pair each size with the wrong fruit."""

from pathlib import Path

import numpy as np

from fastfruit.errors import InputError
from fastfruit.survey.passes import Job, stored_in
from fastfruit.survey.records import PASS_FILE, Pass
from fastfruit.survey.reference import Reference

DRAWS, MOST_PAIRS = 2000, 200
CHANCE = 0.05  # that random pairs agree as well, under which the ids are surely right
ENOUGH_PAIRS = 8  # with fewer, right ids often cannot be told from wrong ones


def settle_ids(path: Path, reference: Reference, job: Job, found: Pass) -> list[str]:
    """Decides whether running numbers are ids, and refuses the ids of another count. Returns warnings."""
    if numbered := reference.numbered_mm:
        are_ids = max(numbered) <= len(found.fruits) and _agrees(numbered, found)
        if are_ids:
            reference.take_numbers_as_ids()
        return [
            "The sheet's numbers run 1, 2, 3. They were taken as ids, since those fruit have sizes that agree."
            if are_ids
            else "The sheet's numbers run 1, 2, 3, and were taken as line numbers. If they are ids, title them id."
        ]
    if not (sizes_mm := reference.by_id_mm):
        return []
    if unknown := sorted(key for key in sizes_mm if not 0 < key <= len(found.fruits) + len(found.fallen)):
        raise InputError(f"{path}: {job.name} has no fruit {unknown[0]}; read the ids off this survey's images")
    is_older, agrees = path.stat().st_mtime < (job.folder / PASS_FILE).stat().st_mtime, _agrees(sizes_mm, found)
    for folder, other in _other_counts(job, found, sizes_mm).items():
        fits_better = _agrees(sizes_mm, other) and _scatter_mm(sizes_mm, other) < 0.6 * _scatter_mm(sizes_mm, found)
        if fits_better or is_older:
            raise InputError(
                f"{path}: its ids for {job.name} seem to be those of an earlier count, {folder}; read them off the "
                f"images in {job.folder.name}, or remove the earlier folder if they are right"
            )
    if is_older and not agrees:
        raise InputError(
            f"{path} was saved before {job.name} was counted, so its ids may be those of another count; read them "
            "off this survey's images, and save it again"
        )
    if not agrees and len(_errors_mm(sizes_mm, found)) >= ENOUGH_PAIRS:
        return ["The paired sizes agree no better than chance. Check that the ids are from this count's images."]
    return []


def _other_counts(job: Job, found: Pass, sizes_mm: dict[int, float]) -> dict[Path, Pass]:
    """This row's other stored passes, in which these ids are other fruit."""
    folders = job.folder.parent.glob(f"{job.folder.name.rpartition('-')[0]}-{'?' * 12}")
    others = {folder: other for folder in folders if (other := stored_in(folder)) and other.row in ("", job.name)}
    return {
        folder: other
        for folder, other in others.items()
        if max(sizes_mm) <= len(other.fruits) and not all(_is_same(key, found, other) for key in sizes_mm)
    }


def _is_same(key: int, one: Pass, other: Pass) -> bool:
    first, second = (one.fruits + one.fallen)[key - 1], other.fruits[key - 1]
    if first.position_m and second.position_m and one.position_frame == other.position_frame:
        return bool(np.linalg.norm(np.subtract(first.position_m, second.position_m)) < 0.04)
    return first.first_frame == second.first_frame and abs((first.diameter_mm or 0) - (second.diameter_mm or 0)) < 1


def _errors_mm(sizes_mm: dict[int, float], found: Pass) -> dict[int, float]:
    return {f.id: f.diameter_mm - sizes_mm[f.id] for f in found.fruits if f.diameter_mm and f.id in sizes_mm}


def _scatter_mm(sizes_mm: dict[int, float], found: Pass) -> float:
    errors_mm = list(_errors_mm(sizes_mm, found).values())
    return float(np.std(errors_mm)) if len(errors_mm) > 1 else np.inf


def _agrees(sizes_mm: dict[int, float], found: Pass) -> bool:
    """Better than with fruit drawn at random."""
    errors_mm = dict(list(_errors_mm(sizes_mm, found).items())[:MOST_PAIRS])
    if len(errors_mm) < 2:
        return False
    every_mm = [fruit.diameter_mm for fruit in found.fruits if fruit.diameter_mm]
    drawn_mm = np.random.default_rng(0).choice(every_mm, (DRAWS, len(errors_mm))) - [sizes_mm[key] for key in errors_mm]
    return bool(np.mean(drawn_mm.std(axis=1) <= np.std(list(errors_mm.values()))) < CHANCE)
