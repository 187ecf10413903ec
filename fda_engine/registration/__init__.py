"""Aligning curves in time: registered curve i is xᵢ(hᵢ(t))."""

from fda_engine.registration.landmark import register_by_landmarks
from fda_engine.registration.result import Decomposition, Registration
from fda_engine.registration.shift import register_by_shift

__all__ = ["Decomposition", "Registration", "register_by_landmarks", "register_by_shift"]
