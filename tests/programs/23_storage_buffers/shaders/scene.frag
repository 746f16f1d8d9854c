#version 450

#include "camera.glsl"
#include "push.glsl"
#include "light.glsl"
#include "gloss.glsl"

layout(set = 1, binding = 0) uniform sampler2D picture;

layout(location = 0) in vec4 color;
layout(location = 1) in vec3 world;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec3 normal;

layout(location = 0) out vec4 pixel;

// What an sRGB format does to each colour that is written to it.
vec3 encode_srgb(vec3 light) {
    vec3 curve = 1.055 * pow(max(light, 0.0), vec3(1.0 / 2.4)) - 0.055;
    return mix(curve, 12.92 * light, lessThan(light, vec3(0.0031308)));
}

void main() {
    pixel = color * texture(picture, uv);
    pixel.rgb = shade(pixel.rgb, find_normal(normal, world), normalize(camera.eye - world));
    pixel.a = push.cutoff < 0.0 ? pixel.a : step(push.cutoff, pixel.a);
    // Whatever lies further off than the origin fades into the haze.
    float behind = max(distance(world, camera.eye) - length(camera.eye), 0.0);
    pixel.rgb = mix(camera.haze, pixel.rgb, exp(-0.09 * behind * behind));
#if ENCODE_SRGB
    pixel.rgb = encode_srgb(pixel.rgb);
#endif
}
