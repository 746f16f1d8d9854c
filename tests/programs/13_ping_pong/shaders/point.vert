#version 450

layout(location = 0) in vec4 place_and_light;
layout(location = 1) in uint sort;
layout(push_constant) uniform Look { mat4 to_clip; float share; float time; };
layout(location = 0) out vec4 tint;

#include "shine.glsl"

void main() {
    tint = shine(place_and_light.xz, place_and_light.w, sort);
    gl_PointSize = 1.0;
    gl_Position = to_clip * vec4(place_and_light.xyz, 1.0);
}
