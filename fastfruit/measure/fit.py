"""What a shape's fit to an outline and its depth gives, before it is judged."""

from dataclasses import dataclass, replace

from fastfruit.arrays import Array
from fastfruit.detections.rows import Rows


@dataclass(frozen=True, eq=False)
class Fit(Rows):
    """One row for each fruit."""

    centers_m: Array
    diameters_mm: Array
    diameters_px: Array
    scatter: Array  # of the agreeing probes, as a share of the range
    probes: Array  # places where depth was looked for, all well inside the visible mask
    valid: Array  # those with depth
    agreeing: Array  # those on one surface
    aspects: Array  # the outline's length over its width, where the fruit is sized as a sphere; else 1
    lengths_mm: Array  # NaN for a sphere, and for a fruit seen end on
    anchors_m: Array  # N×3×3: points on the axis near the top, at the middle and near the bottom
    headings: Array  # N×3×3: the axis's direction at each; zero for a sphere

    def changed(self, **columns: Array) -> "Fit":
        """For another shape than a sphere."""
        return replace(self, aspects=0 * self.aspects + 1, **columns)

    def overwrite(self, rows: Array, part: "Fit") -> None:
        for name, column in self._columns().items():
            column[rows] = getattr(part, name)
