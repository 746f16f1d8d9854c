#version 450
layout(push_constant) uniform P { mat3 axes; vec3 eye; vec4 knobs; vec2 size; float time; } push;
layout(location = 0) out vec4 result;
#include "sea.glsl"
void main() {
    vec2 p = (gl_FragCoord.xy - push.size / 2) / min(push.size.x, push.size.y);
    result = vec4(shade(push.eye, normalize(push.axes * vec3(p.x, -p.y, -1))), 1);
    if (ENCODE_SRGB == 1) result.rgb = pow(result.rgb, vec3(1 / 2.2));
}
