#version 450
#include "world.glsl"

layout(location = 0) flat out uint facade;
layout(location = 1) out vec3 spot;

void main() {
    House it = houses.house[kept.word[gl_InstanceIndex]];
    facade = it.facade;
    spot = it.base + it.size * corners.corner[gl_VertexIndex].xyz;
    gl_Position = view.to_clip * vec4(spot, 1.0);
}
