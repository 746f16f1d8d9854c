#version 450

#include "inputs.glsl"

layout(set = 1, binding = 0) uniform sampler2D skin;

layout(location = 0) in vec3 world;
layout(location = 1) in vec4 color;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec3 normal;

layout(location = 0) out vec4 result;

vec3 n, v, falling, glints;

vec3 ambient(vec3 towards) {
    return mix(vec3(0.2, 0.13, 0.09), vec3(0.13, 0.16, 0.22), 0.5 + 0.5 * towards.y);
}

void lamp(vec3 towards, vec3 light) {
    vec3 l = normalize(towards);
    float power = exp2(10.0 - 10.0 * part.roughness);
    light *= max(dot(n, l), 0.0);
    falling += light;
    glints += light * pow(max(dot(n, normalize(l + v)), 0.0), power) * (1.0 + power / 8.0);
}

void main() {
    vec4 base = part.color * color * texture(skin, uv);
    vec3 facet = cross(normalize(dFdy(world)), normalize(dFdx(world)));
    n = normalize(normal == vec3(0.0) ? facet : gl_FrontFacing ? normal : -normal);
    v = normalize(view.eye.xyz - world);
    falling = ambient(n);
    glints = ambient(reflect(-v, n));
    lamp(vec3(-0.5, 0.6, 0.6), vec3(0.95, 0.85, 0.7));
    lamp(vec3(0.9, 0.25, 0.45), vec3(0.09, 0.11, 0.16));
    lamp(vec3(0.5, 0.5, -0.8), vec3(0.3, 0.36, 0.46));
    float polish = 1.0 - part.roughness;
    vec3 share = mix(vec3(0.06 * polish), base.rgb, part.metallic);
    share = mix(share, vec3(1.0), polish * pow(1.0 - clamp(dot(n, v), 0.0, 1.0), 5.0));
    vec3 c = base.rgb * (1.0 - 0.7 * part.metallic) * falling + share * glints;
    float d = max(distance(world, view.eye.xyz) - length(view.eye.xyz), 0.0);
    c = max(mix(view.mist.rgb, c, exp(-0.09 * d * d)), 0.0);
#if ENCODE
    c = mix(12.92 * c, 1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, c));
#endif
    if (part.cutoff > 0.0 && base.a < part.cutoff) {
        result = vec4(0.0);  // covers no sample
    } else {
        result = vec4(c, part.cutoff < 0.0 ? base.a : 1.0);
    }
}
