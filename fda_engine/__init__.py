"""Functional data analysis on NumPy arrays: arrays in, frozen dataclasses out."""
