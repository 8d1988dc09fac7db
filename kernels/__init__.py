"""The image kernels: arrays in, arrays out. Each checks its input, and runs without the GIL."""

from fastfruit._native import simd_target
from fastfruit.kernels.clustering import lab_kmeans
from fastfruit.kernels.rough_set import lower_approximation, rough_edge, upper_approximation

__all__ = ["lab_kmeans", "lower_approximation", "rough_edge", "simd_target", "upper_approximation"]
