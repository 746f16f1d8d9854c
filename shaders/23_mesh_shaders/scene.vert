#version 450

#include "camera.glsl"
#include "push.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 vertex_color;
layout(location = 2) in vec2 vertex_uv;
layout(location = 3) in vec3 vertex_normal;

layout(location = 0) out vec4 color;
layout(location = 1) out vec3 world;
layout(location = 2) out vec2 uv;
layout(location = 3) out vec3 normal;

void main() {
    world = (push.model * vec4(position, 1.0)).xyz;
    gl_Position = camera.world_to_clip * vec4(world, 1.0);
    color = vertex_color * push.color;
    uv = vertex_uv;
    normal = transpose(inverse(mat3(push.model))) * vertex_normal;
}
