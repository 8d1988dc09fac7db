"""The image kernels: arrays in, arrays out. Each checks its input, and its loops run without the GIL."""

from fastfruit._native import simd_target
from fastfruit.kernels.clustering import lab_kmeans, patch_kmeans, slic
from fastfruit.kernels.color import cone_colors, gray_cone, mean_colors
from fastfruit.kernels.density import density_peaks
from fastfruit.kernels.depth import vorticity
from fastfruit.kernels.rough_set import lower_approximation, rough_edge, upper_approximation
from fastfruit.kernels.texture import glcm

__all__ = [
    "cone_colors",
    "density_peaks",
    "glcm",
    "gray_cone",
    "lab_kmeans",
    "lower_approximation",
    "mean_colors",
    "patch_kmeans",
    "rough_edge",
    "simd_target",
    "slic",
    "upper_approximation",
    "vorticity",
]
