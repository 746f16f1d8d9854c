#version 450
#include "inputs.glsl"
layout(location = 0) in vec4 color;
layout(location = 1) in vec2 uv;
layout(location = 2) in vec3 world;
layout(location = 3) in vec3 normal;
layout(location = 0) out vec4 result;

const vec3 L = normalize(vec3(-0.72, 0.6, 0.35));

vec3 room(vec3 d) { return mix(vec3(0.2, 0.13, 0.09), vec3(0.13, 0.16, 0.22), (1 + d.y) / 2); }

void main() {
    vec4 base = color * texture(skin, uv);
    vec3 facet = cross(normalize(dFdy(world)), normalize(dFdx(world)));
    vec3 n = normalize(normal == vec3(0) ? facet : gl_FrontFacing ? normal : -normal);
    vec3 v = normalize(eye - world), spot = (sun * vec4(world + 1.5 * texel * n, 1)).xyz;
    float open = 0, gloss = 1 - rough, power = exp2(10 * gloss);
    for (int i = 0; i < 9; i++) {
        vec2 at = (spot.xy + 1) / 2 + vec2(i % 3 - 1, i / 3 - 1) / 1024;
        open += texture(depths, vec3(at, min(spot.z, 1))) / 9;
    }
    vec3 direct = vec3(1.2, 1.05, 0.82) * open * max(dot(n, L), 0);
    float peak = pow(max(dot(n, normalize(L + v)), 0), power) * (power / 8 + 1);
    float edge = gloss * pow(1 - clamp(dot(n, v), 0, 1), 5);
    vec3 share = mix(mix(vec3(0.06 * gloss), base.rgb, metal), vec3(1), edge);
    vec3 c = base.rgb * (1 - 0.7 * metal) * (room(n) + direct);
    c += share * (room(reflect(-v, n)) + direct * peak);
    float past = max(length(eye - world) - length(eye), 0);
    c = mix(haze, c, exp(-0.09 * past * past));
#if ENCODE
    c = mix(1.055 * pow(max(c, 0), vec3(1 / 2.4)) - 0.055, 12.92 * c, lessThan(c, vec3(0.0031308)));
#endif
    result = vec4(c, cutoff < 0 ? base.a : float(base.a >= cutoff));
}
