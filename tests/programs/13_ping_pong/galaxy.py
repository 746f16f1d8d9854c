"""The particles of the galaxy."""

import numpy as np

CORE = 0.1  # gravity fades inside this radius

# 32 bytes. A shader wants each vec3 at a multiple of 16, so the single numbers fill the gaps.
PARTICLE = np.dtype([("position", "3f4"), ("light", "f4"), ("velocity", "3f4"), ("kind", "u4")])


def make_galaxy(count: int) -> np.ndarray:
    """Return particles that circle the y axis, in a disc of radius 1 with a bulge and a halo."""
    random = np.random.default_rng(13)
    particles = np.zeros(count, PARTICLE)
    kind = np.sort(random.choice(4, count, p=[0.35, 0.4, 0.03, 0.22]))  # dust is drawn last
    old = kind == 0  # 1 is a young star, 2 a nebula and 3 dust
    radius = np.where(old, random.gamma(1.4, 0.15, count), random.gamma(6, 0.085, count))
    tilt = random.normal(0, np.where(old, 0.03 + 0.8 * np.exp(-radius / 0.13), 0.012))
    halo = old & (random.random(count) < 0.012)
    radius[halo], tilt[halo] = random.uniform(0.2, 2.5, halo.sum()), random.normal(0, 1, halo.sum())
    # Each orbit is a tilted circle, spanned by two unit vectors at right angles.
    turn, phase = random.uniform(0, 2 * np.pi, (2, count)).astype(np.float32)
    level = np.stack([np.cos(turn), 0 * turn, np.sin(turn)])
    rising = np.stack([-level[2] * np.cos(tilt), np.sin(tilt), level[0] * np.cos(tilt)])
    speed = radius / np.hypot(radius, CORE)  # just enough to stay on the circle
    particles["position"] = (radius * (level * np.cos(phase) + rising * np.sin(phase))).T
    particles["velocity"] = (speed * (rising * np.cos(phase) - level * np.sin(phase))).T
    particles["light"] = np.minimum(0.75 + 0.2 * random.pareto(1.4, count), 25)  # a few stand out
    particles["kind"] = kind
    return particles
