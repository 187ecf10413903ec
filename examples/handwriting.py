"""Handwriting

Twenty writings of "fda", with t in milliseconds (Ramsay 2000).

The pen's squared acceleration cannot be negative, so it is smoothed as exp W. The writings are then
registered, and one equation drives each coordinate by the position and velocity of both. The weight on a
coordinate's own position is mostly negative, as in a spring.
"""

from fda_client import Client

fda = Client()
splines = {"type": "bspline", "order": 6, "size": 105}
pen = fda.submit(
    method="smooth",
    data={"dimensions": {axis: f"example:handwriting_{axis}" for axis in "xy"}},
    basis=splines,
)

x, y = (
    fda.submit(
        method="combine",
        operation="power",
        x={"data": pen.field(f"curves.dimensions.{axis}"), "derivative": 2},
        y=2,
    )
    for axis in "xy"
)
squared = fda.submit(method="combine", operation="add", x={"data": x}, y={"data": y})
effort = fda.run(
    method="smooth",
    data=squared,
    select=["rep01"],
    window=[100, 2200],
    at=400,
    constraint="positive",
    basis={"type": "bspline", "size": 80},
)
fda.plot(effort, "fit", "handwriting_acceleration.png")

aligned = fda.submit(method="register", data=pen)
modes = fda.run(method="fpca", data=aligned, components=2)
fda.plot(modes, "outlines", "handwriting_modes.png")

equation = fda.run(method="pda", data=aligned, basis=splines, order=2, coupled=True)
fda.plot(equation, "weights", "handwriting_weights.png")
print(
    "R² of the acceleration:", {axis: round(each, 2) for axis, each in equation.r_squared.dimensions.items()}
)
