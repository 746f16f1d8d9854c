"""Chapter 23: meshlets hold a mesh's triangles, and culling them never changes the picture."""

import re

from checks import assert_clean
from hypothesis import given, settings
from hypothesis import strategies as st
import numpy as np
import pytest
from scripts import import_chapter
from vksteps.assets.scenery.surfaces import grid_mesh, lathe
from vksteps.paths import ROOT
from vksteps.support import models

COMPARE = ["--size", "96x64", "--output", "result.png", "--compare"]
AWKWARD = ["--model", ROOT / "chapters/10_model/inputs/awkward.gltf"]
UNTIMED = "min(time_frame(gpu, target, draw, frames) for _ in range(tries))", "0"


@pytest.fixture(scope="module")
def script(book):
    return import_chapter(book, "23")


@st.composite
def meshes(draw):
    """A bumpy ball, a soup of unrelated triangles, or many triangles in one place."""
    random, count = (
        np.random.default_rng(draw(st.integers(0, 2**32 - 1))),
        draw(st.integers(1, 400)),
    )
    kind = draw(st.sampled_from(["ball", "soup", "point"]))
    if kind == "ball":
        angle = np.linspace(0, np.pi, 2 + count // 10)
        grid = lathe(np.column_stack([np.sin(angle), -np.cos(angle)]), 30)
        ball = grid_mesh(grid + random.normal(0, 0.002, grid.shape), models.Material())
        return ball.positions.astype(np.float32), random.permutation(ball.triangles)
    positions = random.uniform(-1, 1, (3 * count, 3)).astype(np.float32) * (kind == "soup")
    return positions, random.integers(0, 3 * count, (count, 3))


def triangles_of(meshlet):
    places = meshlet["triangles"][: meshlet["triangle_count"], :3]
    return meshlet["vertices"][: meshlet["vertex_count"]][places]


@settings(max_examples=40)
@given(meshes())
def test_each_triangle_is_in_one_meshlet_within_its_bounds(script, mesh):
    positions, triangles = mesh
    meshlets = script.build_meshlets(positions, triangles)
    found = np.vstack([triangles_of(each) for each in meshlets])
    assert sorted(found.tolist()) == sorted(triangles.tolist())
    assert meshlets["vertex_count"].max() <= 64 and meshlets["triangle_count"].max() <= 96
    # So the loader's largest model fits the 65,535 task workgroups that every device allows.
    assert meshlets["triangle_count"].min() >= min(11, len(triangles))
    eyes = np.random.default_rng(0).normal(0, 2, (200, 3))
    for meshlet in meshlets:
        corners, sphere, cone = positions[triangles_of(meshlet)], meshlet["sphere"], meshlet["cone"]
        assert (np.linalg.norm(corners - sphere[:3], axis=2) <= sphere[3]).all()
        sights = sphere[:3] - eyes
        is_culled = sights @ cone[:3] > cone[3] * np.linalg.norm(sights, axis=1) + sphere[3]
        a, b, c = corners.astype(float).transpose(1, 0, 2)
        assert (((a - eyes[is_culled, None]) * np.cross(b - a, c - a)).sum(axis=2) > 0).all()


def test_meshlets_share_their_vertices_and_have_useful_cones(script):
    model = models.make_tea_set()
    triangles = model.indices[: model.parts[0].index_count].reshape(-1, 3)
    meshlets = script.build_meshlets(model.vertices["position"], triangles)
    assert meshlets["vertex_count"].sum() < len(triangles)
    assert np.median(meshlets["cone"][:, 3]) < 0.6


def changed_pixels(run):
    assert_clean(run)
    counts = re.findall(r"(\w+): +[\d.]+ ms, and ([\d,]+) pixels", run.output)
    return {way: int(count.replace(",", "")) for way, count in counts}


@pytest.mark.parametrize("model", [[], AWKWARD], ids=["tea set", "awkward"])
def test_culling_changes_no_pixel_from_any_side(run_chapter, model):
    line = "        compare(gpu, args.size, format, draws)\n"
    tour = """        pair = {way: draws[way] for way in ("meshlets", "culled")}
        for orbit.yaw, orbit.pitch, orbit.distance in (130, -35, 2), (250, 80, 1.2), (40, 2, 0.5):
            pictures = [draw_offscreen(stack, gpu, args.size, draw) for draw in pair.values()]
            assert np.array_equal(*pictures), orbit
"""
    edits = [(line, line + tour), *([] if model else [UNTIMED])]
    changed = changed_pixels(run_chapter("23", *model, *COMPARE, edits=edits))
    assert changed["frustum"] == changed["culled"] == 0
    assert changed["meshlets"] < 0.002 * 96 * 64


def test_the_comparison_notices_bounds_that_are_too_tight(run_chapter):
    edits = [("radii + 1e-5", "0 * radii"), ("np.sqrt(1 - cosines.clip(0, 1) ** 2)", "-cosines")]
    edits.append(UNTIMED)
    changed = changed_pixels(run_chapter("23", *COMPARE, edits=edits))
    assert changed["frustum"] > 0 and changed["culled"] > 0
