"""The faults of time-of-flight depth, as from a Kinect v2: independent noise, and pixels lost along edges."""

import cv2
import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array

NOISE_M = 0.0015  # at 1 m; it grows with the range
EDGE_M = 0.05
LOST_AT_EDGES = 0.3


def time_of_flight_depth_m(depth_m: Array, rng: Generator) -> Array:
    at_edge = cv2.morphologyEx(depth_m, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > EDGE_M
    kept = ~at_edge | (rng.random(depth_m.shape) > LOST_AT_EDGES)
    return np.asarray(depth_m * (1 + NOISE_M * rng.standard_normal(depth_m.shape, np.float32)) * kept)
