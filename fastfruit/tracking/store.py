"""The tracks' table, and the fusing of what is measured into it."""

import numpy as np

from fastfruit.arrays import Array
from fastfruit.detections import OUTLINE_POINTS
from fastfruit.measure.sizing import SCALE_SD, Measurements

MAX_TRACKS = 4000  # then those that were seen longest ago are forgotten
CONFIRMED_HITS = 3
JUMP_SDS = 2.5
SWAY_M_PER_S = 0.06  # how fast a position that is not measured grows doubtful
# Views share the depth camera's scale and the outliner's bias. The rest of their error is shared less as they part.
SHARED_SD = np.hypot(SCALE_SD, 0.005)
NEW_VIEW = 0.14  # radians between directions that count as another view
MOST_VIEWS = 5

TRACK = np.dtype(
    [
        ("id", "i8"),
        ("class_id", "i8"),
        ("hits", "i8"),
        ("seen_ns", "i8"),
        ("point_m", "f8", 3),  # in the tracker's own world; at a guessed range unless `ranged`
        ("radius_m", "f8"),
        ("ranged", "?"),
        ("pixel", "f8", 2),
        ("score", "f8"),
        ("shape", "f4", (OUTLINE_POINTS, 2)),  # the last outline about its middle, in radii
        ("views", "i8"),  # the frames in which it was measured
        ("measured_ns", "i8"),
        ("center_m", "f8", 3),  # moved by measurements alone
        ("center_variance_m2", "f8"),
        ("weight", "f8"),
        ("sums", "f8", 3),  # weighted: diameter, its variance, and length
        ("length_weight", "f8"),
        ("skin_sums", "f8", 5),  # of each `Skin` times its pixels, and of those pixels
        ("sights", "f8", (2, 3)),  # the corners of the box around the directions that it was measured from
    ],
    align=True,
)


def fuse(tracks: Array, measured: Measurements, rows: Array, world_from_camera: Array, now_ns: int) -> None:
    """`tracks` are those of `rows`, which are all measured."""
    offsets_m = measured.centers_m[rows] @ world_from_camera[:3, :3].T
    ranges_m, first = np.linalg.norm(offsets_m, axis=1), tracks["views"] == 0
    noise_m2 = measured.center_sds_m[rows] ** 2
    doubt_m2 = tracks["center_variance_m2"] + (SWAY_M_PER_S * (now_ns - tracks["measured_ns"]) / 1e9) ** 2
    jumps_m = offsets_m + world_from_camera[:3, 3] - tracks["center_m"]
    # Half-way between two places that cannot both be right, there is only air.
    jumped = first | (np.square(jumps_m).sum(axis=1) > JUMP_SDS**2 * (doubt_m2 + noise_m2))
    gains = np.where(jumped, 1, doubt_m2 / (doubt_m2 + noise_m2))
    tracks["center_m"] += gains[:, None] * jumps_m
    tracks["center_variance_m2"], tracks["measured_ns"] = gains * noise_m2, now_ns
    tracks["views"] += 1

    # A hidden fruit's errors lean one way, so a clear view counts for more than its variance alone would say.
    diameters_mm, sds_mm, lengths_mm = (
        measured.diameters_mm[rows],
        measured.diameter_sds_mm[rows],
        measured.lengths_mm[rows],
    )
    weights = (0.04 * diameters_mm / sds_mm) ** 6
    tracks["weight"] += weights
    tracks["length_weight"] += weights * np.isfinite(lengths_mm)
    tracks["sums"] += weights[:, None] * np.column_stack([diameters_mm, sds_mm**2, np.nan_to_num(lengths_mm)])
    sights = offsets_m / ranges_m[:, None]
    low, high = np.where(first[:, None, None], sights[:, None], tracks["sights"]).swapaxes(0, 1)
    tracks["sights"] = np.stack([np.minimum(low, sights), np.maximum(high, sights)], axis=1)


def fused_sizes(tracks: Array) -> tuple[Array, Array, Array]:
    """Diameter, its standard deviation, and length; NaN for a track that was never measured."""
    with np.errstate(invalid="ignore", divide="ignore"):
        diameters_mm, variances_mm2 = tracks["sums"][:, :2].T / tracks["weight"]
        lengths_mm = tracks["sums"][:, 2] / tracks["length_weight"]
    span = np.fmax(np.linalg.norm(tracks["sights"][:, 1] - tracks["sights"][:, 0], axis=1), 0)  # NaN without depth
    independent = np.minimum(1 + span / NEW_VIEW, tracks["views"].clip(1, MOST_VIEWS))
    shared_mm2 = np.minimum((SHARED_SD * diameters_mm) ** 2, variances_mm2)
    return diameters_mm, np.sqrt(shared_mm2 + (variances_mm2 - shared_mm2) / independent), lengths_mm


def fuse_skins(tracks: Array, skins: Array, areas_px: Array) -> None:
    """A view counts by how much of the skin it shows."""
    weights = np.isfinite(skins[:, :1]) * areas_px[:, None]
    tracks["skin_sums"] += weights * np.column_stack([np.where(weights > 0, skins, 0), np.ones(len(skins))])


def fused_skins(tracks: Array) -> Array:
    sums = tracks["skin_sums"]
    return np.asarray(sums[:, :4] / np.where(sums[:, 4:] > 0, sums[:, 4:], np.nan))


def pruned(tracks: Array, unconfirmed_before_ns: int) -> Array:
    kept = (tracks["hits"] >= CONFIRMED_HITS) | (tracks["seen_ns"] >= unconfirmed_before_ns)
    if kept.sum() > MAX_TRACKS:
        kept[np.argsort(tracks["seen_ns"], kind="stable")[: len(tracks) - MAX_TRACKS * 9 // 10]] = False
    return tracks if kept.all() else tracks[kept]
