"""Mortality

Log death rates of Australian women by age, 1901 to 2003 (Australian Demographic Data Bank).

Each year's curve is regressed on the whole curve of the year before, and the model is then run ten years
ahead. The surface says which ages of one year foretell which ages of the next.
"""

from fda_client import Client

fda = Client()
rates = {
    "data": "example:australia_female_log_mortality",
    "window": [1, 95],
    "basis": {"type": "bspline", "size": 25},
}
model = fda.submit(
    method="regression", response=rates, terms={"last year": {"type": "integral", "autoregressive": True}}
)
fda.plot(model, "effects", "mortality_surface.png")

forecast = fda.run(method="predict", model=model, steps=10)
fda.plot(forecast, "predictions", "mortality_forecast.png")
explained = fda.wait(model).r_squared
print(f"R² {explained:.3f}; the log rate at 50 in ten years: {forecast.predictions(50)[-1]:.2f}")
