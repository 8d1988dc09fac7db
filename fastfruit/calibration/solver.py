"""Solves the hand–eye equation.

The camera is fixed to its `holder`, and the board to its `stand`: one of them is the flange, and the other the base.
In every view, stand_from_board = stand_from_holder @ holder_from_camera @ camera_from_board.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from fastfruit.arrays import Array
from fastfruit.calibration.motions import adjoints, motions_of, pose_of
from fastfruit.calibration.sighting import Sighting

FOCAL_SD = 0.01  # of a factory's intrinsics, as a fraction
ROUNDS = 12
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
    focal_error: float = 0.0  # the fraction by which the real focal length is longer


@dataclass(frozen=True, eq=False)
class Problem:
    mount: Mount
    stand_from_holder: Array  # N×4×4, like the next two
    camera_from_board: Array
    corners_m: Array  # each view's box around its corners, as homogeneous columns
    covariances: Array
    per_focal: Array
    focal_errors: Array
    focal_weights: Array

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
            np.array([one.per_focal for one in sightings]),
            np.array([one.focal_error for one in sightings]),
            np.array([one.focal_weight for one in sightings]),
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

    def focal_error(self) -> tuple[float, float]:
        """The fraction by which the board's perspective alone makes the focal length longer, and its deviation."""
        weight = self.focal_weights.sum() + FOCAL_SD**-2
        return self.focal_weights @ self.focal_errors / weight, weight**-0.5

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
        # A weak last row keeps the scale at 1 where the views do not tell it.
        slopes = np.vstack([slopes.reshape(-1, 7), 0.01 * np.eye(7)[6]])
        unknowns = np.linalg.lstsq(slopes, np.append(-holders[:, :3, 3], 0.01), rcond=None)[0]
        camera[:3, 3], board[:3, 3] = unknowns[:3], unknowns[3:6]
        return Fit(camera, board, float(unknowns[6]))

    def refine(self, fit: Fit, scale_sd: float) -> tuple[Fit, Array]:
        """The most likely fit, and the 14×14 covariance of its four fields.

        Each view is weighed by the camera's noise and the arm's. The arm's is estimated along the way. The scale and
        the focal length are fitted too: at half a metre, 1% in either would move the camera by 5 mm.
        """
        arm_variances = np.square([np.radians(0.1), 0.0005])
        focal_error, focal_sd = self.focal_error()
        priors = np.diag(np.append(np.zeros(12), [scale_sd**-2, focal_sd**-2]))
        for _ in range(ROUNDS):
            boards = self._boards(fit)
            wrist = self.mount is Mount.WRIST
            flanges = fit.holder_from_camera @ boards if wrist else np.broadcast_to(fit.stand_from_board, boards.shape)
            from_arm = adjoints(np.linalg.inv(flanges))
            weights = np.linalg.inv(self.covariances + from_arm * arm_variances.repeat(3) @ from_arm.swapaxes(1, 2))
            errors, slopes = motions_of(self._mismatches(fit)), self._slopes(boards)
            weighted = weights @ slopes
            covariance = np.linalg.inv(np.einsum("nij,nik->jk", slopes, weighted) + priors)
            pull = priors @ np.append(np.zeros(12), [fit.scale - 1, fit.focal_error - focal_error])
            step = -covariance @ (np.einsum("nij,ni->j", weighted, errors) + pull)
            fit = replace(
                fit,
                holder_from_camera=fit.holder_from_camera @ pose_of(step[:6]),
                stand_from_board=fit.stand_from_board @ pose_of(step[6:12]),
                scale=fit.scale + step[12],
                focal_error=fit.focal_error + step[13],
            )
            # Förstner's variance components: what is left of each kind of error, over what was expected to be left.
            left = np.einsum("nij,nik,nk->nj", from_arm, weights, errors + slopes @ step) ** 2
            unexplained = weights - weighted @ covariance @ weighted.swapaxes(1, 2)
            expected = np.einsum("nij,nik,nkj->nj", from_arm, unexplained, from_arm)
            ratios = left.reshape(-1, 2, 3).sum(axis=(0, 2)) / expected.reshape(-1, 2, 3).sum(axis=(0, 2))
            arm_variances = np.maximum(arm_variances * ratios, _LEAST_VARIANCES)
        return fit, covariance

    def _boards(self, fit: Fit) -> Array:
        boards = self.camera_from_board.copy()
        if fit.focal_error:
            boards = boards @ np.array([pose_of(fit.focal_error * change) for change in self.per_focal])
        boards[:, :3, 3] *= fit.scale
        return boards

    def _mismatches(self, fit: Fit) -> Array:
        seen = self.stand_from_holder @ fit.holder_from_camera @ self._boards(fit)
        return np.asarray(np.linalg.inv(fit.stand_from_board) @ seen)

    def _slopes(self, boards: Array) -> Array:
        """N×6×14 derivatives of the mismatches, which are taken to be small."""
        slopes = np.zeros((len(self), 6, 14))
        slopes[..., :6], slopes[..., 6:12], slopes[..., 13] = (
            adjoints(np.linalg.inv(boards)),
            -np.eye(6),
            self.per_focal,
        )
        slopes[:, 3:, 12] = -np.linalg.inv(self.camera_from_board)[:, :3, 3]
        return slopes


def _nearest_rotation(elements: Array) -> Array:
    """To a 3×3 matrix of any scale and sign."""
    left, _, right = np.linalg.svd(elements.reshape(3, 3))
    return np.asarray(left @ right * np.sign(np.linalg.det(left @ right)))
