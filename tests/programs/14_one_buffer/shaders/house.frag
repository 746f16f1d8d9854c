#version 450
#extension GL_EXT_nonuniform_qualifier : require
#include "world.glsl"
#include "dusk.glsl"

layout(binding = 0) uniform sampler2D facades[48];
layout(location = 0) flat in uint facade;
layout(location = 1) in vec3 spot;
layout(location = 0) out vec4 result;

void main() {
    vec3 n = normalize(cross(dFdy(spot), dFdx(spot)));
    vec4 wall = texture(facades[nonuniformEXT(facade)], vec2(spot.x * n.z - spot.z * n.x, -spot.y) / 64.0);
    if (n.y >= 0.5) wall = vec4(0.0, 0.0, 0.0, 0.5);
    result = finish(1.6 * wall.rgb + wall.a * daylight(n, spot.y), spot - view.eye.xyz);
}
