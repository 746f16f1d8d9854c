#version 450

#include "lens.glsl"

layout(location = 0) in vec3 color;
layout(location = 1) in vec3 world;

layout(location = 0) out vec4 result;

void main() {
    float d = max(distance(world, lens.eye.xyz) - length(lens.eye.xyz), 0.0);
    vec3 c = max(mix(vec3(0.010, 0.016, 0.034), color, exp(-0.09 * d * d)), 0.0);
#if ENCODE
    c = mix(12.92 * c, 1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, c));
#endif
    result = vec4(c, 1.0);
}
