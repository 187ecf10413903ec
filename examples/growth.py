"""Growth

Heights of 54 girls (Tuddenham and Snyder 1954), and a newborn's tibia (Hermanussen and others 1998).

Height only increases, so each girl gets a monotone fit. Their pubertal spurts come at different ages, and
the plain mean of their accelerations blurs the spurt. Registration parts the timing from the size, and each
gets its own principal components. The tibia, measured daily, grows in bursts a few days apart.
"""

from fda_client import Client

fda = Client()
girls = {"where": {"dataset": "example:growth_children", "column": "sex"}, "in": ["girl"]}
heights = fda.submit(method="smooth", data="example:growth_height", select=girls, constraint="increasing")
aligned = fda.submit(method="register", data=heights, derivative=2, window=[4, 18])
fda.plot(aligned, "registration", "growth_registration.png")

amplitude = fda.run(method="fpca", data=aligned, components=2)
phase = fda.run(method="fpca", data=aligned.field("warps"), components=2)
fda.plot(amplitude, "modes", "growth_amplitude.png")
fda.plot(phase, "modes", "growth_phase.png")

tibia = fda.submit(
    method="smooth", data="example:infant_tibia", constraint="increasing", penalty={"lambda": 1e-3}
)
speed = fda.run(method="evaluate", data=tibia, derivative=1)
fda.plot(speed, "curves", "growth_tibia.png")

timing = fda.wait(aligned).decomposition.r_squared
print(f"{timing:.0%} of the variation is timing, and one component has {phase.explained[0]:.0%} of that")
