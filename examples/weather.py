"""Canadian weather

Daily temperature and precipitation at 35 stations (Ramsay and Silverman).

Temperature explains the same day's precipitation in winter, and hardly at all in summer. With a 65 × 65
surface, 35 stations can be fitted almost exactly, which says nothing: restricted to a few harmonics, the
surface fits far less well and predicts left-out stations better. Shifting each station's year moves its
timing into one number, which a hybrid PCA then treats beside the curve.
"""

import numpy as np

from fda_client import Client

fda = Client()
stations = {"dataset": "example:weather_stations"}
region = {**stations, "column": "region"}


def yearly(size):
    return {"type": "fourier", "domain": [0, 365], "size": size}


def smoothed(data):
    return {"data": data, "basis": yearly(65), "penalty": {"operator": "harmonic"}}


def model(term, **more):
    return fda.run(method="regression", response=rain, terms={"temperature": term}, **more)


rain, temperature = smoothed("example:weather_log_precipitation"), smoothed("example:weather_temperature")

same_day = model({"type": "concurrent", "covariate": temperature}, permutation_test={"count": 999})
fda.plot(same_day, "test", "weather_test.png")

# Does what is left of temperature, once the region is known, add anything?
by_region = {"region": {"type": "factor", "covariate": region}}
left = fda.submit(method="regression", response=temperature, terms=by_region).field("residuals")
both = fda.run(
    method="regression",
    response=rain,
    terms={**by_region, "residual temperature": {"type": "concurrent", "covariate": {"data": left}}},
    level=0.95,
)
fda.plot(both, "effects", "weather_regions.png")

slight = {"operator": 0, "lambda": 1e-3}
overfitted, restricted = (
    model({"type": "integral", "covariate": temperature, **options}, cross_validation=True)
    for options in (
        {"basis": yearly(65), "s_basis": yearly(65), "s_penalty": slight},
        {"basis": yearly(7), "s_basis": yearly(3)},
    )
)
fda.plot(restricted, "effects", "weather_surface.png")

last_month = model({"type": "historical", "covariate": temperature, "lag": 30, "periodic": True})
annual = fda.run(
    method="regression",
    response={"scalars": {**stations, "column": "log_annual_precipitation"}},
    terms={"temperature": {"type": "integral", "covariate": temperature}},
    level=0.95,
)
fda.plot(annual, "effects", "weather_annual.png")

shifted = fda.submit(method="register", **temperature, warping="shift")
hybrid = fda.run(
    method="fpca",
    data=shifted,
    scalars={"shift": shifted.field("shifts")},
    scalar_weight="length",
    components=4,
)
fda.plot(hybrid, "modes", "weather_modes.png")

daily = fda.run(method="evaluate", data="example:weather_precipitation", select=["St. Johns"]).curves
rainfall = fda.run(method="density", data=np.ravel(daily))
fda.plot(rainfall, "fit", "weather_density.png")

print(f"the same day: p = {same_day.permutation_test.p_value}")
for name, fit in [("overfitted", overfitted), ("restricted", restricted)]:
    print(f"{name}: R² {fit.r_squared:.2f}, on left-out stations {fit.cross_validation.r_squared:.2f}")
print(f"R² from the last month {last_month.r_squared:.2f}; of the annual total {annual.r_squared:.2f}")
