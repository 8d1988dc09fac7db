"""Names the mistake in poses that do not fit the views, by trying the usual ones."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from fastfruit.arrays import Array
from fastfruit.calibration.consensus import Consensus, find_consensus
from fastfruit.calibration.sighting import Sighting
from fastfruit.calibration.solver import Mount, Problem
from fastfruit.camera.transforms import from_pose, quaternions_of

Repair = Callable[[Array], Array]


def name_mistake(
    mount: Mount, sightings: Sequence[Sighting], base_from_flange: Array, max_error_mm: float
) -> str | None:
    """The cause and the remedy. None unless some reading of the poses fits."""
    fitting: list[tuple[list[str], bool, Consensus]] = []
    for (unit, unit_m), (order, repair), swapped in itertools.product(_UNITS.items(), _ORDERS.items(), (False, True)):
        poses = repair(base_from_flange.copy())
        poses[:, :3, 3] *= unit_m
        found = find_consensus(Problem.of(mount.other if swapped else mount, sightings, poses))
        if found.holds(max_error_mm):
            fitting.append(([*filter(None, (unit, order))], swapped, found))
    if not fitting:
        return None
    # The fewest mistakes, then the truest board: centimetres fit as inches too, with a board of another size.
    causes, swapped, found = min(fitting, key=lambda one: (len(one[0]) + one[1], abs(np.log(one[2].fit.scale))))
    return ". Also, ".join(causes + [_swap(mount, found)] * swapped) or None


def _swap(mount: Mount, found: Consensus) -> str:
    """Inverted poses and the other mounting are the same equations. What the flange carries is usually near it."""
    camera_m, board_m = (
        np.linalg.norm(pose[:3, 3]) for pose in (found.fit.holder_from_camera, found.fit.stand_from_board)
    )
    other = f"the poses fit a {mount.other.value} camera; give --mount {mount.other.value}"
    inverse = "the poses are inverted; give the flange's pose in the base's frame"
    if (camera_m < board_m) == (mount is Mount.WRIST):
        return f"{inverse}. If they are that already, give --mount {mount.other.value}"
    return f"{other}. If it is a {mount.value} camera, {inverse}"


def _w_first(poses: Array) -> Array:
    quaternions = np.roll(quaternions_of(poses[:, :3, :3]), -1, axis=1)
    return np.array(list(map(from_pose, poses[:, :3, 3], quaternions)))


def _transposed(poses: Array) -> Array:
    poses[:, :3, :3] = poses[:, :3, :3].swapaxes(1, 2).copy()
    return poses


_UNITS = {"": 1.0} | {
    f"the positions are in {name}; give them in metres": unit_m
    for name, unit_m in (("millimetres", 0.001), ("centimetres", 0.01), ("inches", 0.0254))
}
_ORDERS: dict[str, Repair] = {
    "": lambda poses: poses,
    "the quaternions have w first; give them as qx, qy, qz, qw": _w_first,
    "the rotations are the wrong way round for their positions; negate each qw": _transposed,
}
