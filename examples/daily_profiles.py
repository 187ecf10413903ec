"""Daily profiles

Simulated data: hourly pollution on 140 days, with two rush hours on working days and none at weekends. On
one day there is a fire in the night.

Clustering finds the two kinds of day without their labels. Outliers are then sought within a kind, since a
Sunday is no outlier for being unlike a Monday.
"""

import numpy as np

from fda_client import Client

fda, rng, hours = Client(), np.random.default_rng(0), np.arange(24.0)
working = np.arange(140) % 7 < 5
rush, evening, night = (np.exp(-(((hours - peak) / 2.2) ** 2)) for peak in (8, 19, 2))
levels = 30 + working[:, None] * (90 * rush + 55 * evening) * rng.normal(1, 0.1, (140, 1))
levels += rng.normal(0, 5, (140, 1)) + rng.normal(0, 4, levels.shape)
levels[31] += 90 * night
days = {"t": hours, "values": levels, "ids": [f"day {day}" for day in range(1, 141)]}

kinds = fda.submit(method="cluster", data=days)
fda.plot(kinds, "clusters", "daily_profiles_clusters.png")
busy = {"where": kinds.field("labels"), "in": [1]}
odd = fda.run(method="outliers", data=days, select=busy, detector="magnitude_shape")
fda.plot(odd, "boxplot", "daily_profiles_boxplot.png")
typical = fda.run(method="depth", data=days, groups=kinds.field("labels"))
print(f"the outliers are {odd.outliers}; the most typical days are {typical.groups.medians}")
