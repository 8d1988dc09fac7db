"""What a shape's fit to an outline and its depth gives, before it is judged."""

from typing import NamedTuple

from fastfruit.arrays import Array


class Fit(NamedTuple):
    """One row for each fruit."""

    centers_m: Array
    diameters_mm: Array
    diameters_px: Array
    scatter: Array  # of the agreeing probes, as a share of the range
    probes: Array  # places where depth was looked for, all well inside the visible mask
    valid: Array  # those with depth
    agreeing: Array  # those on one surface
    bulges: Array  # how far that surface stands out: 1 for a sphere, 0 for a flat leaf
    lengths_mm: Array  # NaN for a sphere, and for a fruit seen end on
    anchors_m: Array  # N×3×3: points on the axis near the top, at the middle and near the bottom
    headings: Array  # N×3×3: the axis's direction at each; zero for a sphere
