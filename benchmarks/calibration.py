"""The error of `fastfruit calibrate` on rendered boards, with 0.5 mm and 0.1° of noise on each axis of the arm's poses.

python benchmarks/calibration.py

Each seed has its own mounting, views and noise. Exits 3 if a goal is missed.
"""

import sys

import numpy as np
from goals import report

from fastfruit import Camera, InputError
from fastfruit.calibration.board import Board
from fastfruit.calibration.hand_eye import solve_hand_eye
from fastfruit.calibration.motions import angle_deg
from fastfruit.calibration.rendered import Rig, board_poses, photograph
from fastfruit.calibration.sighting import sight
from fastfruit.calibration.solver import Mount
from fastfruit.errors import FrameError

CAMERA = Camera(1280, 720, 910, 910, 639.5, 359.5)
BOARD, SEEDS, DISTANCES_M = Board(), range(9000, 9030), (0.3, 0.7)
VIEWS = 20, 12  # as the manual advises, and fewer
GOAL_MM, GOAL_DEG = 2.0, 0.3


def main() -> int:
    rows: dict[tuple[int, Mount], list] = {(count, mount): [] for count in VIEWS for mount in Mount}
    for seed in SEEDS:
        rng, views = np.random.default_rng(seed), []
        for pose in board_poses(BOARD, rng, max(VIEWS), distances_m=DISTANCES_M):
            try:
                views.append((pose, sight(photograph(BOARD, CAMERA, pose, rng), BOARD)))
            except FrameError as error:
                print(f"seed {seed}: {error}")
        for (count, mount), errors in rows.items():
            errors.append(measure(Rig.random(mount, rng), views[:count], rng))

    print("views mount  refused  within goal  median mm  worst mm  median °  worst °  residual mm  within ±")
    for (count, mount), errors in rows.items():
        mm, deg, residual_mm, covered = np.array([row for row in errors if row]).T
        within = np.sum((mm <= GOAL_MM) & (deg <= GOAL_DEG))
        print(
            f"{count:5} {mount.value:5} {errors.count(None):8} {within:6} of {len(errors)} "
            f"{np.median(mm):10.2f} {mm.max():9.2f} {np.median(deg):9.3f} {deg.max():8.3f} "
            f"{np.median(residual_mm):12.2f} {covered.mean():9.0%}"
        )
    advised = [row for mount in Mount for row in rows[VIEWS[0], mount]]
    good = sum(bool(row) and row[0] <= GOAL_MM and row[1] <= GOAL_DEG for row in advised)
    text = f"{good} of {len(advised)} seeds are within {GOAL_MM:g} mm and {GOAL_DEG:g}° from {VIEWS[0]} views (all)"
    return 0 if report(text, good == len(advised)) else 3


def measure(rig: Rig, views: list, rng: np.random.Generator) -> tuple | None:
    poses, sightings = zip(*views, strict=True)
    try:
        result = solve_hand_eye(rig.mount, sightings, np.array([rig.reported(pose, rng) for pose in poses]), BOARD)
    except InputError:
        return None
    error_mm = 1000 * np.linalg.norm((result.pose - rig.holder_from_camera)[:3, 3])
    error_deg = angle_deg(result.pose, rig.holder_from_camera)
    covered = error_mm <= result.uncertainty_mm and error_deg <= result.uncertainty_deg
    return error_mm, error_deg, result.residual_mm, covered


if __name__ == "__main__":
    sys.exit(main())
