"""Resampling as a plan: prepare once, compute blocks of replicates anywhere, merge."""

from fda_engine.resampling.permutation import PermutationPlan, PermutationTest
from fda_engine.resampling.plan import Plan, Plans, Tally, merge, resample

__all__ = ["PermutationPlan", "PermutationTest", "Plan", "Plans", "Tally", "merge", "resample"]
