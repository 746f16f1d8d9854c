"""Chapter 14's frame in wgpu-py, from the chapter's own data and shaders."""

from collections.abc import Callable
import math
import re
import subprocess
from typing import Any

import numpy as np
from PIL import Image
from vksteps.paths import ROOT, find_program

from bench.rig import chapter, script
from bench.webgpu import bind, dispatch

SHADERS = ROOT / "shaders" / script(14).parent.name
FORMAT, DEPTH, SIDE = "rgba8unorm-srgb", "depth32float", 256
# WebGPU has no buffer addresses, so these bindings stand in for the chapter's push constants.
BINDINGS = """
layout(binding = 2) uniform Camera { mat4 world_to_clip; vec3 eye; } camera;
layout(binding = 3, std430) readonly buffer Vertices { vec4 at[]; } vertices;
layout(binding = 4, std430) readonly buffer Objects { Object at[]; } objects;
layout(binding = 5, std430) ACCESS buffer Indices { uint at[]; } visible;
layout(binding = 6, std430) ACCESS buffer Draws { Draw at[]; } draws;
const uint count = COUNT;
"""
# Nor has it bindless textures, so the facades are layers of one; and its y points up.
LAYERED = r"texture(sampler2DArray(table, filtering), vec3(\2, \1))"
FLIPPED = "void main() { unflipped(); gl_Position.y = -gl_Position.y; }"


def load_shader(device: Any, name: str, count: int) -> dict[str, Any]:
    stage = name.partition(".")[2]
    structs = re.findall(r"struct \w+ \{.*?\};", (SHADERS / "city.glsl").read_text(), re.DOTALL)
    text = (SHADERS / name).read_text()
    text = text.replace('#include "city.glsl"', "\n".join([*structs, BINDINGS]))
    text = text.replace("texture2D table[]", "texture2DArray table")
    text = re.sub(r"texture\(.*?\[nonuniformEXT\((\w+)\)\].*\), (\w+)\)", LAYERED, text)
    if stage == "vert":
        text = text.replace("void main()", "void unflipped()") + FLIPPED
    macros = [f"-DCOUNT={count}", f"-DACCESS={'' if stage == 'comp' else 'readonly'}"]
    command = [str(find_program("glslc")), f"-fshader-stage={stage}", "-DENCODE_SRGB=0", *macros]
    code = subprocess.check_output([*command, "-I", SHADERS, "-o", "-", "-"], input=text.encode())
    return {"module": device.create_shader_module(code=code)}


def create_facades(device: Any) -> Any:
    count, levels = chapter(14).FACADES, SIDE.bit_length()
    texture = device.create_texture(
        size=(SIDE, SIDE, count),
        mip_level_count=levels,
        format=FORMAT,
        usage="TEXTURE_BINDING|COPY_DST",
    )
    gamma = np.array([2.2, 2.2, 2.2, 1], np.float32)  # the chapter shrinks in linear light
    for layer in range(count):
        linear = (chapter(14).paint_facade(layer) / np.float32(255)) ** gamma
        bands = [Image.fromarray(band) for band in np.moveaxis(linear, 2, 0)]
        for level in range(levels):
            side = SIDE >> level
            small = np.dstack([band.resize((side, side), Image.Resampling.BOX) for band in bands])
            pixels = (255 * small ** (1 / gamma)).round().astype(np.uint8)
            place = {"texture": texture, "mip_level": level, "origin": (0, 0, layer)}
            device.queue.write_texture(place, pixels, {"bytes_per_row": 4 * side}, (side, side, 1))
    return texture.create_view(dimension="2d-array")


def create_pipeline(device: Any, name: str, count: int) -> Any:
    return device.create_render_pipeline(
        layout="auto",
        vertex=load_shader(device, f"{name}.vert", count),
        fragment={**load_shader(device, f"{name}.frag", count), "targets": [{"format": FORMAT}]},
        primitive={"cull_mode": "back"},
        multisample={"count": 4},
        depth_stencil={"format": DEPTH, "depth_write_enabled": True, "depth_compare": "less-equal"},
    )


def record_bundle(device: Any, resources: dict[int, Any], count: int) -> Any:
    """A render bundle is the one thing that WebGPU lets a program record once."""
    bundle = device.create_render_bundle_encoder(
        color_formats=[FORMAT], depth_stencil_format=DEPTH, sample_count=4
    )
    buildings, backdrop = (create_pipeline(device, n, count) for n in ("building", "backdrop"))
    bundle.set_pipeline(buildings)
    bundle.set_bind_group(0, bind(device, buildings, {n: resources[n] for n in range(6)}))
    for offset in range(0, resources[6].size, chapter(14).DRAW.itemsize):
        bundle.draw_indirect(resources[6], offset)
    bundle.set_pipeline(backdrop)
    bundle.set_bind_group(0, bind(device, backdrop, {2: resources[2]}))
    bundle.draw(3)
    return bundle.finish()


def create_city(
    device: Any, count: int, size: tuple[int, int], camera: Any
) -> tuple[Callable[[float], None], Callable[[], np.ndarray]]:
    """Return a function that submits the frame for a moment, and one that reads its picture."""
    city = chapter(14)
    meshes, objects = [city.shape_mesh(*shape) for shape in city.SHAPES], city.plan_city(count)

    def upload(array: np.ndarray, usage: str) -> Any:
        return device.create_buffer_with_data(data=array.view(np.uint8), usage=usage)

    def attach(format: str, samples: int, usage: str = "RENDER_ATTACHMENT") -> Any:
        return device.create_texture(
            size=(*size, 1), format=format, sample_count=samples, usage=usage
        ).create_view()

    empty_draws = upload(city.plan_draws(meshes, objects), "COPY_SRC")
    filters = dict.fromkeys(["mag_filter", "min_filter", "mipmap_filter"], "linear")
    resources = {
        0: device.create_sampler(address_mode_u="repeat", address_mode_v="repeat", **filters),
        1: create_facades(device),
        2: device.create_buffer(size=256, usage="UNIFORM|COPY_DST"),
        3: upload(np.vstack(meshes), "STORAGE"),
        4: upload(objects, "STORAGE"),
        5: upload(np.zeros(count, np.uint32), "STORAGE"),
        6: device.create_buffer(size=empty_draws.size, usage="STORAGE|INDIRECT|COPY_DST"),
    }
    culling = load_shader(device, "cull.comp", count)
    cull = device.create_compute_pipeline(layout="auto", compute=culling)
    cull_group = bind(device, cull, {n: resources[n] for n in (2, 4, 5, 6)})
    jobs = [(cull_group, math.ceil(count / city.GROUP_SIZE))]
    bundle = record_bundle(device, resources, count)
    target = attach(FORMAT, 1, "RENDER_ATTACHMENT|COPY_SRC")
    color = {"view": attach(FORMAT, 4), "resolve_target": target, "clear_value": (0, 0, 0, 1)}
    color |= {"load_op": "clear", "store_op": "discard"}
    depth = {"view": attach(DEPTH, 4), "depth_clear_value": 1}
    depth |= {"depth_load_op": "clear", "depth_store_op": "discard"}

    def play(seconds: float) -> None:
        city.move_camera(camera, seconds)
        device.queue.write_buffer(resources[2], 0, camera.data)
        encoder = device.create_command_encoder()
        encoder.copy_buffer_to_buffer(empty_draws, 0, resources[6], 0, empty_draws.size)
        dispatch(encoder, cull, jobs)
        render = encoder.begin_render_pass(
            color_attachments=[color], depth_stencil_attachment=depth
        )
        render.execute_bundles([bundle])
        render.end()
        device.queue.submit([encoder.finish()])

    def read() -> np.ndarray:
        layout = {"bytes_per_row": 4 * size[0]}
        data = device.queue.read_texture({"texture": target.texture}, layout, (*size, 1))
        return np.frombuffer(data, np.uint8).reshape(size[1], size[0], 4)

    return play, read
