// What an sRGB format does to each colour that is written to it.
vec3 encode_srgb(vec3 light) {
    vec3 curve = 1.055 * pow(max(light, 0.0), vec3(1.0 / 2.4)) - 0.055;
    return mix(curve, 12.92 * light, lessThan(light, vec3(0.0031308)));
}
