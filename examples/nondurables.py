"""The nondurable goods index

Monthly production in the United States (Ramsay and Silverman).

Acceleration against velocity shows a year as loops, and a loop's size as the energy of that season. Both
derivatives must be smooth, so the penalty is on the fourth.
"""

from fda_client import Client

fda = Client()
index = fda.submit(
    method="smooth",
    data="example:nondurables",
    transform="log10",
    basis={"type": "bspline", "order": 8, "breaks": "data"},
    penalty={"operator": 4, "lambda": 1e-11},
)
year = fda.run(method="evaluate", data=index, window=[1964, 1965])
fda.plot(year, "phase_plane", "nondurables_1964.png")

months = [1964 + month / 48 for month in range(49)]
velocity = year.curves(months, derivative=1)[0]
print(f"production fell fastest at {months[velocity.argmin()]:.2f}")
