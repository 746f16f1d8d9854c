#version 450

#include "view.glsl"

layout(set = 0, binding = 1) uniform sampler rules;
layout(set = 1, binding = 0) uniform texture2D skin;

layout(location = 0) in vec3 color;
layout(location = 1) in vec3 world;
layout(location = 2) in vec2 st;

layout(location = 0) out vec4 result;

void main() {
    vec4 t = texture(sampler2D(skin, rules), st);
    float d = max(distance(world, eye.xyz) - length(eye.xyz), 0.0);
    vec3 c = max(mix(mist.rgb, color * (1.0 - t.a + t.a * t.rgb), exp(-0.09 * d * d)), 0.0);
#if ENCODE
    c = mix(12.92 * c, 1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, c));
#endif
    result = vec4(c, 1.0);
}
