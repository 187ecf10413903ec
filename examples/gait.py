"""Gait

Hip and knee angles of 39 children over one stride (Olshen, Biden, Wyatt and Sutherland 1989).

How well the hip predicts the knee rises and falls within the stride. Without a penalty, 39 children would
give a canonical correlation near 1 whatever their angles; with one chosen by cross-validation it is still
strong, and the permutation test confirms it.
"""

from fda_client import Client

fda = Client()
stride = {"type": "fourier", "size": 19, "domain": [0, 20]}
hip, knee = ({"data": f"example:gait_{joint}", "basis": stride} for joint in ("hip", "knee"))

fit = fda.run(
    method="regression",
    response=knee,
    terms={"hip": {"type": "concurrent", "covariate": hip, "basis": {**stride, "size": 7}}},
    bootstrap={"count": 1000},
)
fda.plot(fit, "effects", "gait_effect.png")
fda.plot(fit, "r_squared", "gait_r_squared.png")

pairs = fda.run(method="cca", x=hip, y=knee, components=2, permutation_test={"count": 999})
fda.plot(pairs, "scores", "gait_scores.png")
print(
    f"R² {fit.r_squared:.2f}; correlations {pairs.correlations.round(2)}, p = {pairs.permutation_test.p_value}"
)
