#version 450

#include "frame.glsl"

layout(location = 0) in vec3 color;
layout(location = 1) in vec3 seen;

layout(location = 0) out vec4 result;

void main() {
    float beyond = max(length(seen) - length(frame.view[3].xyz), 0.0);
    vec3 c = max(mix(frame.fog.rgb, color, exp(-0.09 * beyond * beyond)), 0.0);
#if GAMMA
    c = mix(12.92 * c, 1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, c));
#endif
    result = vec4(c, 1.0);
}
