#version 450

#include "camera.glsl"
#include "push.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 vertex_color;
layout(location = 2) in vec2 vertex_uv;
layout(location = 3) in vec3 vertex_normal;
layout(location = 4) in vec4 vertex_tangent;
layout(location = 5) in vec2 vertex_map_uv[4];

layout(location = 0) out vec4 color;
layout(location = 1) out vec3 world;
layout(location = 2) out vec2 uv;
layout(location = 3) out vec3 normal;
layout(location = 4) out vec4 tangent;
layout(location = 5) out vec2 map_uv[4];

void main() {
    world = (push.model * vec4(position, 1.0)).xyz;
    gl_Position = camera.world_to_clip * vec4(world, 1.0);
    color = vertex_color * push.color;
    uv = vertex_uv;
    normal = transpose(inverse(mat3(push.model))) * vertex_normal;
    tangent.xyz = normalize(mat3(push.model) * vertex_tangent.xyz);
    tangent.w = vertex_tangent.w * sign(determinant(mat3(push.model)));  // a mirror swaps hands
    map_uv = vertex_map_uv;
}
