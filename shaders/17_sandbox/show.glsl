layout(location = 0) out vec4 pixel;

// Write a colour, given in linear light.
void show(vec3 light) {
#if ENCODE_SRGB
    vec3 curve = 1.055 * pow(max(light, 0.0), vec3(1.0 / 2.4)) - 0.055;
    light = mix(curve, 12.92 * light, lessThan(light, vec3(0.0031308)));
#endif
    pixel = vec4(light, 1.0);
}
