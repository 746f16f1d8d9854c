#version 450

layout(push_constant) uniform Push {
    vec2 size;  // in pixels
    float time;  // in seconds
};

layout(location = 0) out vec4 pixel;

// What an sRGB format does to each colour that is written to it.
vec3 encode_srgb(vec3 light) {
    vec3 curve = 1.055 * pow(max(light, 0.0), vec3(1.0 / 2.4)) - 0.055;
    return mix(curve, 12.92 * light, lessThan(light, vec3(0.0031308)));
}

void main() {
    vec2 place = (2.0 * gl_FragCoord.xy - size) / size.y;  // 0 in the middle; y is 1 at the bottom
    // Ripples spread from two points. Where they meet, they add up or cancel.
    float left = sin(30.0 * distance(place, vec2(-0.4, 0.0)) - 3.0 * time);
    float right = sin(30.0 * distance(place, vec2(0.4, 0.0)) - 3.0 * time);
    float height = 0.5 + 0.25 * (left + right);
    pixel = vec4(mix(vec3(0.0, 0.02, 0.08), vec3(0.3, 0.8, 1.0), height * height * height), 1.0);
#if ENCODE_SRGB
    pixel.rgb = encode_srgb(pixel.rgb);
#endif
}
