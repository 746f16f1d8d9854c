#version 450
#include "push.glsl"
#include "denoise.glsl"

layout(location = 0) out vec4 pixel;

// What an sRGB format does to each colour that is written to it.
vec3 encode_srgb(vec3 light) {
    vec3 curve = 1.055 * pow(max(light, 0.0), vec3(1.0 / 2.4)) - 0.055;
    return mix(curve, 12.92 * light, lessThan(light, vec3(0.0031308)));
}

void main() {
    vec3 light = denoise(ivec2(gl_FragCoord.xy));
    pixel = vec4(light / sqrt(1.0 + light * light), 1.0);
#if ENCODE_SRGB
    pixel.rgb = encode_srgb(pixel.rgb);
#endif
}
