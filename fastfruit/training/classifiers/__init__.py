"""Fits the classifiers of gray-patch and depth-peaks."""
