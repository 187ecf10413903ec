"""Comparing the mean curves of groups."""

from fda_engine.comparison.statistics import OneWayF, WelchT, group_means, holm

__all__ = ["OneWayF", "WelchT", "group_means", "holm"]
