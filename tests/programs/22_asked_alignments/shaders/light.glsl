const vec3 TO_LAMP = normalize(vec3(-0.75, 0.55, 0.36));
const vec3 LAMP = vec3(1.85, 1.6, 1.3);
const float LAMP_SHARPNESS = 90.0;

// The lamp's light from one direction. However sharp the spot, it holds the same light in all.
vec3 glow(vec3 direction, float sharpness) {
    float cosine = clamp(dot(direction, TO_LAMP), 1e-6, 1.0);
    return LAMP * pow(cosine, sharpness) * (sharpness + 1.0) / 2.0;
}

// All other light: a dim room, with a window of four panes on the right.
vec3 sky(vec3 direction) {
    vec2 place = abs(direction.yz / max(direction.x, 0.01) - vec2(0.75, 0.25));
    vec2 pane = smoothstep(0.02, 0.04, place) - smoothstep(0.45, 0.5, place);
    vec3 room = mix(vec3(0.012, 0.011, 0.014), vec3(0.2, 0.22, 0.28), smoothstep(0.0, 1.0, direction.y));
    return room + vec3(0.55, 0.7, 1.0) * pane.x * pane.y;
}
