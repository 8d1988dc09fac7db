"""Places and sizes the fruit of any method: the angle from the outline, the range from the depth."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.detections import Detections
from fastfruit.detections.rows import Rows
from fastfruit.frame import Frame
from fastfruit.measure.fit import Fit
from fastfruit.measure.keypoints import place_keypoints
from fastfruit.measure.revolution import fit_revolutions
from fastfruit.measure.spheres import fit_spheres
from fastfruit.measure.squat import fit_squat
from fastfruit.measure.tubes import fit_tubes

MIN_DIAMETER_PX = 10
MIN_VISIBLE = 0.4
MIN_PROBES = 10  # of the 96 that an unhidden fruit gets
MIN_ROUGH_PROBES = 4
MIN_VALID_SHARE = 0.12
MIN_AGREEING_SHARE = 0.55
MAX_ASPECT = 1.35  # of an outline that is sized as a sphere
OUT_OF_TIME = "the depth is from another moment"
IMPLAUSIBLE = "implausible size: check the depth unit"

# One standard deviation of each error in a diameter.
SCALE_SD = 0.02  # share of it: a depth camera's usual error of scale
OBLONG_SD, ROUND_ASPECT = 0.4, 1.15  # share of it, times the aspect beyond a round fruit's
OUTLINE_SD_PX = 1.0
BLEED_SD_PX = 3.0  # times the chroma: cameras keep colour at half the resolution, so it spreads past the edge
HIDDEN_SD = 0.15  # share of it, times the share that is hidden


@dataclass(frozen=True, eq=False)
class Measurements(Rows):
    """Parallel to the detections. A row holds NaN where `unmeasured` gives a reason; a photo's has no centre."""

    centers_m: Array  # N×3
    diameters_mm: Array
    diameter_sds_mm: Array
    unmeasured: list[str | None]
    rough_centers_m: Array  # also of fruit that is not measured, where its depth says something; else NaN
    center_sds_m: Array  # a rough figure, to weigh one frame against another
    lengths_mm: Array  # NaN also for a sphere, and for a fruit seen end on
    keypoints_m: Array | None = None  # N×K×3; NaN also where one is not seen

    @classmethod
    def none(cls, count: int, reason: str) -> "Measurements":
        nothing, nowhere = np.full(count, np.nan), np.full((count, 3), np.nan)
        return cls(nowhere, nothing, nothing, [reason] * count, nowhere, nothing, nothing)


def measure(frame: Frame, detections: Detections) -> Measurements:
    count, camera = len(detections), frame.camera
    if frame.depth is None or camera is None or not count:
        return Measurements.none(count, "the frame has no depth")
    if not frame.depth_in_time:
        return Measurements.none(count, OUT_OF_TIME)
    fit = fit_spheres(frame.depth, frame.depth_unit_m, camera, detections)
    for fit_shape, rows in _other_shapes(detections):
        if rows.any():
            with np.errstate(all="ignore"):  # a fruit without depth or area gives NaN, and is not measured
                fit.overwrite(rows, fit_shape(frame, camera, detections.select(rows), fit.select(rows)))

    faults = _faults(fit, detections)
    first_fault = np.argmax([*faults.values(), np.ones(count, bool)], axis=0)
    reasons = [*faults, None]
    keep = np.where(first_fault == len(faults), 1, np.nan)
    kept = replace(fit, centers_m=fit.centers_m * keep[:, None], anchors_m=fit.anchors_m * keep[:, None, None])
    return Measurements(
        centers_m=kept.centers_m,
        diameters_mm=fit.diameters_mm * keep,
        diameter_sds_mm=fit.diameters_mm * _relative_sds(fit, detections) * keep,
        unmeasured=[reasons[fault] for fault in first_fault.tolist()],
        rough_centers_m=np.where((fit.agreeing >= MIN_ROUGH_PROBES)[:, None], fit.centers_m, np.nan),
        center_sds_m=_center_sds_m(fit, detections) * keep,
        lengths_mm=fit.lengths_mm * keep,
        keypoints_m=None if detections.keypoints is None else place_keypoints(camera, detections.keypoints, kept),
    )


def _other_shapes(detections: Detections) -> Iterator[tuple[Callable[[Frame, Camera, Detections, Fit], Fit], Array]]:
    """Each shape that is no sphere, and its fruit."""
    if detections.may_be("revolution"):
        yield fit_revolutions, detections.have_shape("revolution")
    if detections.spines:
        yield fit_tubes, detections.spines.long
        yield fit_squat, detections.have_shape("squat", "squat-or-tube") & ~detections.spines.long


def _relative_sds(fit: Fit, detections: Detections) -> Array:
    bleed_px = 0 if detections.skins is None else BLEED_SD_PX * np.nan_to_num(detections.skins[:, 3])
    outline = detections.width_sd**2 + (OUTLINE_SD_PX**2 + bleed_px**2) / np.maximum(fit.diameters_px, 1) ** 2
    hidden = (HIDDEN_SD * (1 - detections.visible)) ** 2
    shape = detections.of_crops("shape_sd") ** 2
    oblong = (OBLONG_SD * (fit.aspects - ROUND_ASPECT).clip(0)) ** 2
    return np.asarray(np.sqrt(shape + SCALE_SD**2 + outline + hidden + oblong + fit.scatter**2))


def _center_sds_m(fit: Fit, detections: Detections) -> Array:
    """Depth noise grows with the range. What is hidden, or has no depth, leaves the centre to the shape's word."""
    unknown = 2 - detections.visible - fit.valid / np.maximum(fit.probes, 1)
    return np.asarray(0.002 + 0.003 * fit.centers_m[:, 2] ** 2 + 0.03 * unknown)


def _faults(fit: Fit, detections: Detections) -> dict[str, Array]:
    """In the order in which they are given as the reason."""
    faults = {
        "too small in the picture": fit.diameters_px < MIN_DIAMETER_PX,
        "mostly hidden": (detections.visible < MIN_VISIBLE) | (fit.probes < MIN_PROBES),
        "too little depth on the fruit": (fit.valid < MIN_PROBES) | (fit.valid < MIN_VALID_SHARE * fit.probes),
        "the depth on the fruit is not one surface": fit.agreeing < MIN_AGREEING_SHARE * fit.valid,
        "not round: choose its crop with --crop": fit.aspects > MAX_ASPECT,
    }
    least_mm, most_mm = detections.of_crops("diameter_mm").T
    return faults | {
        "too doubtful to place": detections.scores < detections.trusted_score,
        IMPLAUSIBLE: ~((fit.diameters_mm > least_mm) & (fit.diameters_mm < most_mm)),
    }
