"""From views and the robot's poses to a calibration that can be trusted, or to the reason why there is none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastfruit.arrays import Array
from fastfruit.calibration.board import Board
from fastfruit.calibration.consensus import find_consensus
from fastfruit.calibration.flaws import lens_errors
from fastfruit.calibration.mistakes import name_mistake
from fastfruit.calibration.motions import swings_deg
from fastfruit.calibration.sighting import Sighting
from fastfruit.calibration.solver import CAMERA, SCALE, Fit, Mount, Problem
from fastfruit.errors import InputError

MAX_ERROR_MM = 5.0
MAX_DEG_PER_MM = 0.2  # the same error, at 0.3 m from the camera
MIN_SWING_DEG = 5.0
MAX_LENS_ERROR = 0.03
MAX_SCALE_ERROR = 0.01
PRINT_SD, MEASURED_SD = 0.05, 0.001  # of the board's scale: as any printer may make it, and once it is known
_ROTATE = "rotate the wrist by 20° or more to each side, about two axes or all three"


@dataclass(frozen=True, eq=False)
class HandEye:
    mount: Mount
    pose: Array  # `flange_from_camera` of a wrist camera, or `base_from_camera` of a fixed one
    residual_mm: float
    residuals_mm: Array  # of each view, like the next
    good: Array  # False for a view that was left out
    uncertainty_mm: float  # twice the expected error of the pose, like the next
    uncertainty_deg: float
    square_mm: float  # as fitted
    depth_ratio: float | None  # the depth images' distances over the board's
    distance_m: float  # the median, to the board


def solve_hand_eye(
    mount: Mount,
    sightings: Sequence[Sighting],
    base_from_flange: Array,
    board: Board,
    *,
    measured: bool = False,
    max_error_mm: float = MAX_ERROR_MM,
) -> HandEye:
    """`measured` says that the board's size was checked on the print."""
    problem = Problem.of(mount, sightings, base_from_flange)
    _check_rotations(problem)
    _check_lens(problem.evident_flaws()[0])
    consensus = find_consensus(problem)
    if not consensus.holds(max_error_mm):
        mistake = name_mistake(mount, sightings, base_from_flange, max_error_mm)
        if mistake or not consensus.holds(2 * max_error_mm):  # the refined fit may still pass
            raise InputError(mistake or _misfit(consensus.residual_mm, max_error_mm))
    good = problem[consensus.good]
    _check_rotations(good)
    fit, covariance = good.refine(consensus.fit, _scale_sd(good, consensus.fit, board, measured=measured))
    _check_lens(fit.flaws)
    if (residual_mm := good.residual_mm(fit)) > max_error_mm:
        raise InputError(_misfit(residual_mm, max_error_mm))

    rotation_rad, position_m = 2 * np.sqrt(np.diag(covariance)[CAMERA].reshape(2, 3).sum(axis=1))
    uncertainty_mm, uncertainty_deg = 1000 * float(position_m), float(np.degrees(rotation_rad))
    if max(uncertainty_mm, uncertainty_deg / MAX_DEG_PER_MM) > max_error_mm:
        raise InputError(
            f"the poses are too few or too alike, and leave ±{uncertainty_mm:.1f} mm and ±{uncertainty_deg:.2f}° "
            f"open; add views, near and far, and {_ROTATE}" + ("" if measured else ". Also give --square-mm")
        )
    stretches = problem.distances_m(fit) / problem.distances_m()
    ratios = [one.depth_ratio / stretch for one, stretch in zip(sightings, stretches, strict=True) if one.depth_ratio]
    return HandEye(
        mount,
        fit.holder_from_camera,
        residual_mm,
        problem.residuals_mm(fit),
        consensus.good,
        uncertainty_mm,
        uncertainty_deg,
        float(fit.scale * board.square_mm),
        float(np.median(ratios)) if ratios else None,
        float(np.median(good.distances_m(fit))),
    )


def _check_rotations(problem: Problem) -> None:
    """By the camera's own account, which no mistake in the poses can spoil."""
    least_deg, _, most_deg = swings_deg(problem.camera_from_board)
    if most_deg < 2 * MIN_SWING_DEG and least_deg < MIN_SWING_DEG:
        raise InputError(f"the poses are too alike: they differ by about {most_deg:.0f}° of rotation; {_ROTATE}")
    if least_deg < MIN_SWING_DEG:
        raise InputError(
            "the poses are too alike: they rotate about one axis only, and the camera's place along it is unknown; "
            + _ROTATE
        )


def _check_lens(flaws: Array) -> None:
    focal_error, distortion = lens_errors(flaws)
    if abs(focal_error) > MAX_LENS_ERROR:
        cause = f"a {'longer' if focal_error > 0 else 'shorter'} focal length, by {abs(focal_error):.0%} or more"
    elif abs(distortion) > MAX_LENS_ERROR:
        cause = "a distortion that they do not have"
    else:
        return
    raise InputError(
        f"the intrinsics do not suit these images: the board shows {cause}; "
        "give those of this camera and mode, and keep the board flat"
    )


def _scale_sd(problem: Problem, start: Fit, board: Board, *, measured: bool) -> float:
    """How far the board's size may be from the one given. The arm's motions measure it, if their distances vary."""
    fit, covariance = problem.refine(start, PRINT_SD)
    error, sd = abs(fit.scale - 1), float(np.sqrt(covariance[SCALE, SCALE]))
    if error > max(MAX_SCALE_ERROR, 3 * sd):
        raise InputError(
            f"by the arm's motions, the board's squares are about {fit.scale * board.square_mm:.1f} mm, and not "
            f"{board.square_mm:g}; measure the print, and give --square-mm"
        )
    if not measured and 3 * sd > MAX_SCALE_ERROR:
        return PRINT_SD
    return error if error > 2 * sd else MEASURED_SD


def _misfit(residual_mm: float, max_error_mm: float) -> str:
    return (
        f"the poses do not fit the views: the residual is {residual_mm:.1f} mm, over the limit of {max_error_mm:g}; "
        "check that each pose belongs to its view, and that neither the board nor the camera slipped. "
        "For an arm that is no more accurate, raise --max-error-mm"
    )
