#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(binding = 0) uniform texture2D hdr;

layout(location = 0) out vec4 pixel;

// What an sRGB format does to each colour that is written to it.
vec3 encode_srgb(vec3 light) {
    vec3 curve = 1.055 * pow(max(light, 0.0), vec3(1.0 / 2.4)) - 0.055;
    return mix(curve, 12.92 * light, lessThan(light, vec3(0.0031308)));
}

void main() {
    // Spread each pixel's light over its neighbours, as a lens does, so that bright stars grow.
    vec3 light = vec3(0.0);
    ivec2 last = textureSize(hdr, 0) - 1;
    for (int y = -2; y <= 2; y++) {
        for (int x = -2; x <= 2; x++) {
            ivec2 place = clamp(ivec2(gl_FragCoord.xy) + ivec2(x, y), ivec2(0), last);
            light += texelFetch(hdr, place, 0).rgb * 0.3 / pow(1.0 + x * x + y * y, 1.8);
        }
    }
    pixel = vec4(1.0 - 1.0 / (1.0 + light), 1.0);  // from 0 to infinity, into 0 to 1
#if ENCODE_SRGB
    pixel.rgb = encode_srgb(pixel.rgb);
#endif
}
