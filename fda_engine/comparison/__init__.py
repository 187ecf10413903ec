"""Comparing the mean curves of groups."""

from fda_engine.comparison.statistics import OneWayF, WelchT, group_means, holm, variance_inflation

__all__ = ["OneWayF", "WelchT", "group_means", "holm", "variance_inflation"]
