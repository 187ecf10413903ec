"""Lip motion

The lower lip while saying "bob", twenty times (Ramsay and Silverman).

The two elbows of each record are aligned as landmarks. A second-order equation then accounts for most of
the acceleration, so each record is nearly a mix of its two solutions.
"""

from fda_client import Client

fda = Client()
splines = {"type": "bspline", "order": 6, "size": 25}
elbows = {"dataset": "example:lip_landmarks", "columns": ["left_elbow", "right_elbow"]}
aligned = fda.submit(
    method="register", data="example:lip_position", basis=splines, warping="landmark", landmarks=elbows
)
fda.plot(aligned, "registration", "lip_registration.png")

equation = fda.run(method="pda", data=aligned, basis=splines, order=2)
fda.plot(equation, "solutions", "lip_solutions.png")
print(f"R² of the acceleration: {equation.r_squared:.2f}")
