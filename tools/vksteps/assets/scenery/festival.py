"""Chapter 20's scene: a bridge hung with bulbs, and lanterns afloat on the lake at dusk."""

from dataclasses import replace

import numpy as np
from vksteps.assets.models.assembly import assemble
from vksteps.assets.models.model import Material, Mesh, Model, Scene, scale_and_move, unit
from vksteps.assets.scenery.surfaces import grid_mesh, lathe, tube
from vksteps.assets.sky import Sky, find_directions

WATER = -0.06
GLOWING = Material(unlit=True, double_sided=True)
LACQUER = Material(roughness=0.45, double_sided=True)
BULBS = (300, 20, 8), (220, 110, 10), (10, 150, 35), (16, 70, 400), (200, 16, 200)


def make_dusk() -> Sky:
    x, up, z = find_directions(256)[:128].transpose(2, 0, 1)[..., None]
    west = np.exp(5 * (-0.45 * x - 0.89 * z - 1))
    air = np.array([0.006, 0.011, 0.04]) + np.exp(-11 * up) * np.array([0.035, 0.022, 0.075])
    air = air + west * np.exp(-26 * up) * np.array([0.75, 0.17, 0.02])
    around = np.arctan2(z[-1], x[-1])
    ridge = 0.017 + 0.01 * np.sin(9 * around + 1) + 0.005 * np.sin(22 * around)
    hills = np.clip((ridge - up) / 0.02 + 0.5, 0, 1)
    air += hills * (np.array([0.012, 0.009, 0.026]) - air)
    pixels = np.ones((256, 512, 4), np.float16)
    pixels[..., :3] = np.vstack([air, (air * (0.16 + 0.4 * np.exp(-7 * up)))[::-1]])
    return Sky(pixels, unit(np.array([-0.3, 0.45, 0.8])), np.array([1.3, 1.0, 0.9]))


def make_festival() -> Model:
    """Nothing mirrors the model, so its reflection is a second, dimmer one, upside down."""
    random = np.random.RandomState(4)
    lit, glowing = _bridge()
    lit, glowing = ([_move(each, 1, -0.24, 0, -0.9) for each in half] for half in (lit, glowing))
    for x, z, size, color in [
        (0.2, 1.85, 0.2, (1, 0.07, 0.2)),
        (0.98, 0.95, 0.16, (1, 0.3, 0.03)),
        (-0.72, 0.95, 0.14, (0.35, 0.12, 1)),
        (0.1, 0.0, 0.11, (1, 0.07, 0.2)),
    ]:
        glowing += [_move(each, size, x, 0, z) for each in _lotus(np.array(color))]
    for _ in range(34):
        z, height = -1.6 - 9 * random.rand(), random.choice([0, 0.55 + 0.9 * random.rand()])
        x = 0.27 * z + (4 - z) * random.uniform(-0.4, 0.4)
        glowing.append(_move(_paper_lantern(random.uniform(0.5, 1.5)), 0.075, x, height, z))
    scene = Scene()
    for meshes, material in (lit, LACQUER), (glowing, GLOWING):
        mesh = _join(meshes, material)
        x, y, z = mesh.positions.T
        below = np.column_stack([x + 0.009 * np.sin(55 * y) * np.minimum(9 * y, 1), -y, z])
        dimmed = np.asarray(mesh.colors) * 0.14 * np.exp(-1.2 * y)[:, None]
        for each in mesh, replace(mesh, positions=below, colors=dimmed):
            scene.place(each, scale_and_move(1, np.array([0, WATER, 0])))
    return assemble(scene, ("maps", "blending"), fit=False)


def _paint(grid: np.ndarray, color: np.ndarray | tuple[float, ...]) -> Mesh:
    colors = np.broadcast_to(color, grid.shape).reshape(-1, 3)
    return replace(grid_mesh(grid, GLOWING), colors=colors)


def _move(mesh: Mesh, size: float, x: float, y: float, z: float) -> Mesh:
    return replace(mesh, positions=mesh.positions * size + (x, y, z))


def _join(meshes: list[Mesh], material: Material) -> Mesh:
    starts = np.cumsum([0, *(len(each.positions) for each in meshes[:-1])])
    triangles = np.vstack([m.triangles + start for m, start in zip(meshes, starts, strict=True)])
    positions, normals, colors = (
        np.vstack([getattr(each, name) for each in meshes])
        for name in ("positions", "normals", "colors")
    )
    return Mesh(positions, triangles, material, normals, colors=colors)


def _bridge() -> tuple[list[Mesh], list[Mesh]]:
    def arch(along: np.ndarray, lift: float) -> np.ndarray:
        return np.column_stack([1.3 * along, 0.46 * np.cos(along * np.pi / 2) ** 0.8 + lift])

    along, red = np.linspace(-0.999, 0.999, 41), (0.62, 0.035, 0.015)
    edges = [(0, 0.2), (0.07, 0.2), (0.07, -0.2), (0, -0.2), (0, 0.2)]
    sides = [np.c_[arch(along, lift), 0 * along + z] for lift, z in edges]
    lit = [_paint(np.stack(sides[i : i + 2]), (0.5, 0.03, 0.015)) for i in range(4)]
    post = _paint(lathe(np.array([[0.013, 0], [0.013, 0.21], [0, 0.22]]), 7), red)
    bulb = _paint(lathe(np.array([[0, 0], [0.7, 0.3], [1, 1], [0.7, 1.7], [0, 2]]), 8), (1, 1, 1))
    glowing = []
    for z in 0.19, -0.19:
        for lift in 0.14, 0.22:
            rail = _paint(tube(np.c_[arch(along, lift), 0 * along + 0.009], 6), red)
            lit.append(_move(rail, 1, 0, 0, z))
        for i, (x, y) in enumerate(arch(np.linspace(-0.97, 0.97, 13), 0.05)):
            lit.append(_move(post, 1, x, y, z))
            if z > 0:
                colors = np.asarray(bulb.colors) * BULBS[i % len(BULBS)]
                glowing.append(_move(replace(bulb, colors=colors), 0.022, x, y + 0.215, z))
    return lit, glowing


def _lotus(color: np.ndarray) -> list[Mesh]:
    """Rings of paper petals, which are brightest where they are nearest to the flame."""
    along, across = np.mgrid[0:1:7j, -1:1:3j]
    width = 0.27 * across * np.sin(np.pi * (0.12 + 0.87 * along**1.2))
    meshes = []
    for ring, (reach, rise, light) in enumerate([(1, 0.25, 0.7), (0.8, 0.5, 2), (0.5, 0.68, 5)]):
        out, height = reach * along**0.75, 0.02 + rise * along**1.8 + 0.3 * np.abs(width)
        shade = (light * (1.15 - along) * (1 - 0.45 * across**2))[..., None]
        glow = shade * (color + (1 - along[..., None]) ** 2 * np.array([1, 0.6, 0.1]))
        for angle in (np.arange(8) + ring / 2) * np.pi / 4:
            cos, sin = np.cos(angle), np.sin(angle)
            petal = np.dstack([out * cos - width * sin, height, out * sin + width * cos])
            meshes.append(_paint(petal, glow))
    flame = np.array([[0, 0.5], [0.075, 0.62], [0.05, 0.8], [0, 1]])
    return [*meshes, _paint(lathe(flame, 8), (110, 34, 5))]


def _paper_lantern(light: float) -> Mesh:
    outline = np.array([[0.42, 0], [0.52, 0.3], [0.64, 0.8], [0.66, 1.2], [0.5, 1.5], [0, 1.62]])
    fade = np.array([1, 0.75, 0.3, 0.13, 0.07, 0.05])[:, None, None] ** np.array([1, 1.35, 1.7])
    return _paint(lathe(outline, 10), light * fade * (10, 3, 0.4))
