#version 450
#extension GL_EXT_nonuniform_qualifier : require
#include "city.glsl"
#include "dusk.glsl"

layout(binding = 0) uniform sampler filtering;
layout(binding = 1) uniform texture2D table[];

layout(location = 0) in vec3 position;
layout(location = 1) flat in uint facade;

layout(location = 0) out vec4 pixel;

void main() {
    vec3 normal = normalize(cross(dFdy(position), dFdx(position)));
    vec2 uv = vec2(position.x * normal.z - position.z * normal.x, -position.y) / 64.0;
    vec4 wall = vec4(0.0, 0.0, 0.0, 0.5);  // the light that it gives, and how much it reflects
    vec4 texel = texture(nonuniformEXT(sampler2D(table[nonuniformEXT(facade)], filtering)), uv);
    if (normal.y < 0.5) wall = texel;
    pixel = finish(1.6 * wall.rgb + wall.a * daylight(normal, position.y), position - camera.eye);
}
