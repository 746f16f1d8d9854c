// The light that a surface mirrors. A rougher one spreads each lamp into a wider, dimmer spot.
vec3 specular(vec3 normal, vec3 to_eye) {
    float sharpness = exp2(10.0 * (1.0 - push.roughness));
    vec3 light = room(reflect(-to_eye, normal));
    for (int i = 0; i < 3; i++) {
        vec3 halfway = normalize(DIRECTIONS[i] + to_eye);
        float spot = pow(max(dot(normal, halfway), 0.0), sharpness) * (sharpness + 8.0) / 8.0;
        light += LAMPS[i] * spot * max(dot(normal, DIRECTIONS[i]), 0.0);
    }
    return light;
}

vec3 shade(vec3 base, vec3 normal, vec3 to_eye) {
    // Paint mirrors a little, a metal mirrors in its own colour, and both do more when grazed.
    vec3 mirrored = mix(vec3(0.06 * (1.0 - push.roughness)), base, push.metallic);
    float grazing = pow(1.0 - clamp(dot(normal, to_eye), 0.0, 1.0), 5.0);
    mirrored = mix(mirrored, vec3(1.0), grazing * (1.0 - push.roughness));
    vec3 scattered = base * (1.0 - 0.7 * push.metallic);  // a real metal scatters none
    return scattered * diffuse(normal) + mirrored * specular(normal, to_eye);
}
