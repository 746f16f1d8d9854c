#version 450

#include "inputs.glsl"

layout(location = 0) in vec3 in_position;
layout(location = 1) in vec4 in_color;
layout(location = 2) in vec2 in_uv;
layout(location = 3) in vec3 in_normal;

layout(location = 0) out vec3 world;
layout(location = 1) out vec4 color;
layout(location = 2) out vec2 uv;
layout(location = 3) out vec3 normal;

void main() {
    world = vec4(in_position, 1.0) * part.rows;
    color = in_color;
    uv = in_uv;
    normal = part.normals * in_normal;
    gl_Position = view.to_clip * vec4(world, 1.0);
}
