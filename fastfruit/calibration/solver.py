"""Solves the hand–eye equation.

The camera is fixed to its `holder`, and the board to its `stand`: one of them is the flange, and the other the base.
In every view, stand_from_board = stand_from_holder @ holder_from_camera @ camera_from_board.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from fastfruit.arrays import Array
from fastfruit.calibration.flaws import FLAW_SDS
from fastfruit.calibration.motions import adjoints, motions_of, pose_of
from fastfruit.calibration.sighting import Sighting

ROUNDS = 12
SCALE_ANCHOR_M = 0.03  # keeps the scale at 1 where the views do not tell it
_UNKNOWNS = 13 + len(FLAW_SDS)
CAMERA, _BOARD, SCALE, _FLAWS = slice(6), slice(6, 12), 12, slice(13, None)  # their places
_LEAST_VARIANCES = np.square([np.radians(0.005), 0.00002])  # of the best arm's orientation and position


class Mount(str, Enum):
    WRIST = "wrist"
    FIXED = "fixed"

    @property
    def setting(self) -> str:
        """The field of `Config` that holds the camera's pose."""
        return "flange_from_camera" if self is Mount.WRIST else "base_from_camera"

    @property
    def other(self) -> "Mount":
        return Mount.FIXED if self is Mount.WRIST else Mount.WRIST


@dataclass(frozen=True, eq=False)
class Fit:
    holder_from_camera: Array
    stand_from_board: Array
    scale: float  # of the real board, over the one described
    flaws: Array


@dataclass(frozen=True, eq=False)
class Problem:
    mount: Mount
    stand_from_holder: Array  # N×4×4, like the next two
    camera_from_board: Array
    corners_m: Array  # each view's box around its corners, as homogeneous columns
    covariances: Array
    per_flaw: Array
    flaw_sums: Array
    flaw_weights: Array

    @classmethod
    def of(cls, mount: Mount, sightings: Sequence[Sighting], base_from_flange: Array) -> "Problem":
        ranges_m = [(one.corners_m.min(axis=0), one.corners_m.max(axis=0)) for one in sightings]
        boxes_m = [[[x, y, 0, 1] for x in (low[0], high[0]) for y in (low[1], high[1])] for low, high in ranges_m]
        return cls(
            mount,
            base_from_flange if mount is Mount.WRIST else np.linalg.inv(base_from_flange),
            np.array([one.camera_from_board for one in sightings]),
            np.transpose(boxes_m, (0, 2, 1)),
            np.array([one.covariance for one in sightings]),
            np.array([one.per_flaw for one in sightings]),
            np.array([one.flaw_sums for one in sightings]),
            np.array([one.flaw_weights for one in sightings]),
        )

    def __len__(self) -> int:
        return len(self.camera_from_board)

    def __getitem__(self, rows: Array) -> "Problem":
        return Problem(self.mount, **{name: array[rows] for name, array in vars(self).items() if name != "mount"})

    def residuals_mm(self, fit: Fit) -> Array:
        """For each view, how far the board's corners are seen from where the robot puts them."""
        shifts_m = ((self._mismatches(fit) - np.eye(4)) @ self.corners_m)[:, :3]
        return np.asarray(1000 * np.sqrt(np.square(shifts_m).sum(axis=1).mean(axis=1)))

    def residual_mm(self, fit: Fit) -> float:
        return float(np.sqrt(np.square(self.residuals_mm(fit)).mean()))

    def on_flange(self, fit: Fit) -> Array:
        """The pose of whichever the arm carries, the camera or the board."""
        return fit.holder_from_camera if self.mount is Mount.WRIST else fit.stand_from_board

    def evident_flaws(self) -> tuple[Array, Array]:
        """The flaws as the images alone tell them, and the inverse of their covariance."""
        weights = self.flaw_weights.sum(axis=0) + np.diag(FLAW_SDS**-2)
        return np.linalg.solve(weights, self.flaw_sums.sum(axis=0)), weights

    def distances_m(self, fit: Fit | None = None) -> Array:
        """Of each view's corners along the optical axis: as fitted, or as first seen."""
        boards = self.camera_from_board if fit is None else self._boards(fit)
        return np.asarray((boards @ self.corners_m)[:, 2].mean(axis=1))

    def closed_form(self) -> Fit:
        """Shah 2013, "Solving the robot-world/hand-eye calibration problem using the Kronecker product".

        The board's scale is one more unknown. Unlike methods on rotation vectors, it has no trouble near 180°.
        """
        holders, boards, count = self.stand_from_holder, self.camera_from_board, len(self)
        products = np.einsum("nij,nlk->ikjl", holders[:, :3, :3], boards[:, :3, :3]).reshape(9, 9)
        left, _, right = np.linalg.svd(products)
        camera, board = np.eye(4), np.eye(4)
        camera[:3, :3], board[:3, :3] = _nearest_rotation(right[0]), _nearest_rotation(left[:, 0])

        reaches_m = holders[:, :3, :3] @ camera[:3, :3] @ boards[:, :3, 3:]
        slopes = np.concatenate([holders[:, :3, :3], np.tile(-np.eye(3), (count, 1, 1)), reaches_m], axis=2)
        slopes = np.vstack([slopes.reshape(-1, 7), SCALE_ANCHOR_M * np.eye(7)[6]])
        unknowns = np.linalg.lstsq(slopes, np.append(-holders[:, :3, 3], SCALE_ANCHOR_M), rcond=None)[0]
        camera[:3, 3], board[:3, 3] = unknowns[:3], unknowns[3:6]
        return Fit(camera, board, float(unknowns[6]), np.zeros_like(FLAW_SDS))

    def refine(self, fit: Fit, scale_sd: float) -> tuple[Fit, Array]:
        """The most likely fit, and the covariance of its fields: 6, 6, 1 and 7 numbers.

        Each view is weighed by the camera's noise and the arm's. The arm's is estimated along the way.
        """
        arm_variances, priors = np.square([np.radians(0.1), 0.0005]), np.zeros((_UNKNOWNS, _UNKNOWNS))
        priors[SCALE, SCALE], (flaws, priors[_FLAWS, _FLAWS]) = scale_sd**-2, self.evident_flaws()
        for _ in range(ROUNDS):
            boards = self._boards(fit)
            wrist = self.mount is Mount.WRIST
            flanges = fit.holder_from_camera @ boards if wrist else np.broadcast_to(fit.stand_from_board, boards.shape)
            from_arm = adjoints(np.linalg.inv(flanges))
            weights = np.linalg.inv(self.covariances + from_arm * arm_variances.repeat(3) @ from_arm.swapaxes(1, 2))
            errors, slopes = motions_of(self._mismatches(fit)), self._slopes(boards)
            weighted = weights @ slopes
            covariance = np.linalg.inv(np.einsum("nij,nik->jk", slopes, weighted) + priors)
            pull = priors @ np.concatenate([np.zeros(12), [fit.scale - 1], fit.flaws - flaws])
            step = -covariance @ (np.einsum("nij,ni->j", weighted, errors) + pull)
            camera, board = fit.holder_from_camera @ pose_of(step[CAMERA]), fit.stand_from_board @ pose_of(step[_BOARD])
            fit = Fit(camera, board, fit.scale + step[SCALE], fit.flaws + step[_FLAWS])
            # Förstner's variance components: what is left of each kind of error, over what was expected to be left.
            left = np.einsum("nij,nik,nk->nj", from_arm, weights, errors + slopes @ step) ** 2
            unexplained = weights - weighted @ covariance @ weighted.swapaxes(1, 2)
            expected = np.einsum("nij,nik,nkj->nj", from_arm, unexplained, from_arm)
            ratios = left.reshape(-1, 2, 3).sum(axis=(0, 2)) / expected.reshape(-1, 2, 3).sum(axis=(0, 2))
            arm_variances = np.maximum(arm_variances * ratios, _LEAST_VARIANCES)
        return fit, covariance

    def _boards(self, fit: Fit) -> Array:
        boards = self.camera_from_board.copy()
        if fit.flaws.any():
            boards = boards @ np.array([pose_of(change) for change in self.per_flaw @ fit.flaws])
        boards[:, :3, 3] *= fit.scale
        return boards

    def _mismatches(self, fit: Fit) -> Array:
        seen = self.stand_from_holder @ fit.holder_from_camera @ self._boards(fit)
        return np.asarray(np.linalg.inv(fit.stand_from_board) @ seen)

    def _slopes(self, boards: Array) -> Array:
        """The derivatives of each view's mismatch, which is taken to be small."""
        slopes = np.zeros((len(self), 6, _UNKNOWNS))
        slopes[..., CAMERA], slopes[..., _BOARD] = adjoints(np.linalg.inv(boards)), -np.eye(6)
        slopes[:, 3:, SCALE], slopes[..., _FLAWS] = -np.linalg.inv(self.camera_from_board)[:, :3, 3], self.per_flaw
        return slopes


def _nearest_rotation(elements: Array) -> Array:
    """To a 3×3 matrix of any scale and sign."""
    left, _, right = np.linalg.svd(elements.reshape(3, 3))
    return np.asarray(left @ right * np.sign(np.linalg.det(left @ right)))
