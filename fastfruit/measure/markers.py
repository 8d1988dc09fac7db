"""ArUco markers of a known size."""

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.model import Camera

# Ours comes first. Foliage passes for a marker of few cells, so of those only the smallest set is read.
DICTIONARIES = (cv2.aruco.DICT_5X5_1000, cv2.aruco.DICT_6X6_1000, cv2.aruco.DICT_APRILTAG_36h11, cv2.aruco.DICT_4X4_50)
SEARCH_PX = 2000  # the longer side of the image that is searched
MIN_SIDE_PX = 18  # in it
MAX_MISFIT = 0.03  # of a side, between the corners and a square's
_CORNERS = np.array([[-1, 1, 0], [1, 1, 0], [1, -1, 0], [-1, -1, 0]]) / 2


def marker_pattern() -> Array:
    """The marker that we print: True for white."""
    return np.asarray(cv2.aruco.getPredefinedDictionary(DICTIONARIES[0]).generateImageMarker(7, 7) > 0)


def find_markers(color: Array, camera: Camera, side_mm: float) -> tuple[Array, Array]:
    """Each one's middle in pixels, and its range along the camera's axis."""
    gray, shrink = cv2.cvtColor(color, cv2.COLOR_BGR2GRAY), max(1, max(color.shape) / SEARCH_PX)
    if min(gray.shape) < MIN_SIDE_PX * shrink:
        return np.zeros((0, 2)), np.zeros(0)
    gray = cv2.resize(gray, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod, settings.errorCorrectionRate = cv2.aruco.CORNER_REFINE_SUBPIX, 0.0
    settings.maxErroneousBitsInBorderRate, settings.minMarkerPerimeterRate = 0.05, 4 * MIN_SIDE_PX / max(gray.shape)
    for dictionary in DICTIONARIES:
        found, *_ = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(dictionary), settings).detectMarkers(gray)
        corners = (np.reshape(found, (-1, 4, 2)) + 0.5) * shrink - 0.5
        ranges_m = np.array([_range_m(camera.rays(own).astype(float), side_mm / 1000) for own in corners])
        if (fits := np.isfinite(ranges_m)).any():
            return corners[fits].mean(axis=1), ranges_m[fits]
    return np.zeros((0, 2)), np.zeros(0)


def _range_m(rays: Array, side_m: float) -> float:
    """A tilt does not change it. NaN for corners that are no square's."""
    _, turn, place_m = cv2.solvePnP(_CORNERS * side_m, rays, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP)
    fitted = cv2.projectPoints(_CORNERS * side_m, turn, place_m, np.eye(3), np.zeros(4))[0].reshape(4, 2)
    range_m = float(place_m[2, 0])
    return range_m if np.abs(fitted - rays).max() < MAX_MISFIT * side_m / range_m else np.nan
