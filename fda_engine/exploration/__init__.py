"""Distances, depths, outliers and clusters."""
