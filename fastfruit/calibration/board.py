"""The ChArUco board: how it is printed, and where its corners are in an image."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.errors import InputError
from fastfruit.formats.pages import write_page

MARKER_FRACTION = 0.75  # of a square
MIN_CORNERS = 10
_REFINE_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.005)


@dataclass(frozen=True)
class Board:
    """In its frame, x runs to the right, y down and z into the paper, from the top left corner."""

    columns: int = 7
    rows: int = 5
    square_mm: float = 32.0  # fits on A4 and on Letter
    marker_fraction: float = MARKER_FRACTION
    dictionary: str = "4X4_50"

    def __post_init__(self) -> None:
        if not 5 <= self.square_mm <= 500:
            raise InputError(f"--square-mm is one square's side in millimetres, 5 to 500, not {self.square_mm:g}")
        if not 0.4 <= self.marker_fraction <= 0.9:
            raise InputError("--marker-mm must be 40% to 90% of --square-mm; measure a marker with its black border")
        if min(self.columns, self.rows) < 3 or (self.columns - 1) * (self.rows - 1) < MIN_CORNERS:
            raise InputError(f"a board of {self.columns}x{self.rows} squares has too few corners; use 5x4 or more")
        if self.columns * self.rows // 2 > len(self._markers.bytesList):
            raise InputError(f"{self.dictionary} has too few markers for this board; give a larger --dictionary")

    @property
    def size_m(self) -> Array:
        return np.asarray(np.multiply(self._squares, self.square_mm / 1000))

    def pattern(self, square_px: int) -> Array:
        """Booleans, true for white."""
        return np.asarray(self._layout().generateImage((self.columns * square_px, self.rows * square_px)) > 127)

    def write_pdf(self, path: Path, paper: str = "a4") -> None:
        width_mm = self.columns * self.square_mm
        caption = (
            f"ChArUco {self.columns}x{self.rows}, {self.dictionary}, squares {self.square_mm:g} mm, markers "
            f"{self.square_mm * self.marker_fraction:g} mm. Measure the width ({width_mm:g} mm), "
            f"divide by {self.columns}, and give that as --square-mm."
        )
        # 80 pixels for each of a marker's cells put every edge of the usual proportions on a whole pixel.
        square_px = round(min(80 * (self._markers.markerSize + 2) / self.marker_fraction, 8000 / max(self._squares)))
        write_page(path, self.pattern(square_px), width_mm, [caption], paper)

    def find(self, color: Array) -> tuple[Array, Array] | None:
        """N×3 corners in the board's frame, in metres, and their N×2 pixels. None if too few are in sight."""
        gray = cv2.cvtColor(color, cv2.COLOR_BGR2GRAY)
        for detector in self._detectors:
            pixels, ids, _, _ = detector.detectBoard(gray)
            layout = detector.getBoard()
            if ids is not None and len(ids) >= MIN_CORNERS and not layout.checkCharucoCornersCollinear(ids):
                corners_m = np.array(layout.getChessboardCorners(), np.float64).reshape(-1, 3)[ids.ravel().astype(int)]
                return corners_m, self._refined(gray, pixels.reshape(-1, 2))
        return None

    def _refined(self, gray: Array, pixels: Array) -> Array:
        """OpenCV's versions differ by half a pixel in the corners that they give. The window avoids the markers."""
        square_px = np.median(np.sort(np.linalg.norm(pixels[:, None] - pixels, axis=2), axis=1)[:, 1])
        reach_px = max(2, round(square_px * (1 - self.marker_fraction) / 2))
        return cv2.cornerSubPix(gray, pixels[:, None].copy(), (reach_px, reach_px), (-1, -1), _REFINE_STOP)[:, 0]

    @property
    def _squares(self) -> tuple[int, int]:
        return self.columns, self.rows

    @cached_property
    def _markers(self) -> cv2.aruco.Dictionary:
        name = "DICT_" + self.dictionary.upper().removeprefix("DICT_")
        if not hasattr(cv2.aruco, name):
            raise InputError(f"OpenCV has no dictionary {self.dictionary!r}; give one such as 4X4_50 or 5X5_100")
        return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name))

    @cached_property
    def _detectors(self) -> list[cv2.aruco.CharucoDetector]:
        """With an even number of rows, boards from before OpenCV 4.6 and many bought ones start with a white square."""
        return [cv2.aruco.CharucoDetector(self._layout(legacy=legacy)) for legacy in (False, True)[: 2 - self.rows % 2]]

    def _layout(self, *, legacy: bool = False) -> cv2.aruco.CharucoBoard:
        square_m = self.square_mm / 1000
        layout = cv2.aruco.CharucoBoard(self._squares, square_m, square_m * self.marker_fraction, self._markers)
        layout.setLegacyPattern(legacy)
        return layout
