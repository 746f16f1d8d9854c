#version 450

#include "frame.glsl"

layout(push_constant) uniform Flower {
    mat4 model;
    vec4 dye;
} flower;

layout(location = 0) in vec3 point;
layout(location = 1) in vec3 paint;
layout(location = 2) in vec2 turn_size;
layout(location = 3) in vec3 tint;

layout(location = 0) out vec3 color;
layout(location = 1) out vec3 seen;

mat2 spin(float a) {
    return mat2(cos(a), sin(a), -sin(a), cos(a));
}

void main() {
    vec3 p = point * (0.4 + 0.6 * turn_size.y);
    p.xz = spin(1.45 * (1.0 - turn_size.y)) * p.xz;
    p.xy = spin(turn_size.x) * p.xy;
    seen = (frame.view * flower.model * vec4(p, 1.0)).xyz;
    gl_Position = frame.projection * vec4(seen, 1.0);
    color = paint * tint * flower.dye.rgb;
}
