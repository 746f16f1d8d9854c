#version 450

#include "lens.glsl"

layout(push_constant) uniform Spot {
    vec4 place;  // x, y, z, size
    vec4 dye;
} spot;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 pigment;
layout(location = 2) in float turn;
layout(location = 3) in float size;
layout(location = 4) in vec3 tint;

layout(location = 0) out vec3 color;
layout(location = 1) out vec3 world;

vec2 turned(vec2 p, float a) {
    return vec2(p.x * cos(a) - p.y * sin(a), p.x * sin(a) + p.y * cos(a));
}

void main() {
    vec3 p = position * mix(size, 1.0, 0.4);
    p.xz = turned(p.xz, 1.45 - 1.45 * size);
    p.xy = turned(p.xy, turn);
    world = spot.place.xyz + spot.place.w * vec3(p.x, p.z, -p.y);
    color = pigment * tint * spot.dye.rgb;
    gl_Position = lens.transform * vec4(world, 1.0);
}
