"""Scores a pipeline against labels."""
