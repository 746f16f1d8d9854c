#version 450

#include "view.glsl"

layout(push_constant) uniform Spot {
    vec4 place;  // x, y, z, size
    vec4 dye;
};

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 pigment;
layout(location = 2) in vec2 pin;
layout(location = 3) in vec2 turn_size;
layout(location = 4) in vec3 tint;

layout(location = 0) out vec3 color;
layout(location = 1) out vec3 world;
layout(location = 2) out vec2 st;

mat2 spin(float a) {
    return mat2(cos(a), sin(a), -sin(a), cos(a));
}

void main() {
    vec3 p = position * mix(turn_size.y, 1.0, 0.4);
    p.xz = spin(1.45 * (1.0 - turn_size.y)) * p.xz;
    p.xy = spin(turn_size.x) * p.xy;
    world = place.xyz + place.w * vec3(p.x, p.z, -p.y);
    color = pigment * tint * dye.rgb;
    st = pin;
    gl_Position = to_clip * vec4(world, 1.0);
}
