// The look of the galaxy. Its arms are a slow wave, which lights up the stars that pass through.

// Smooth lumps between 0 and 1, about one to a unit.
float lumps(vec2 p) {
    p += 0.8 * sin(1.7 * p.yx + 1.0) + 0.5 * sin(2.9 * p.y + 2.3 * p.x) + 0.6 * sin(0.43 * p.yx);
    return 0.5 + 0.5 * sin(2.1 * p.x) * sin(2.3 * p.y);
}

vec4 shine(vec2 place, float light, uint kind) {
    float radius = length(place) + 1e-6, angle = atan(place.y, place.x) - 0.6 * time;
    vec2 spot = radius * vec2(cos(angle), sin(angle));  // the place, as the turning wave sees it
    float wave = 2.0 * angle + 9.5 * log(radius + 0.2) + 0.7 * lumps(4.0 * spot);
    float arm = 0.5 + 0.499 * cos(wave), lane = 0.5 + 0.499 * cos(wave + 1.0);
    float cloud = lumps(15.0 * spot), knot = lumps(21.0 * spot);
    vec3 glow = vec3(0.0);
    float dust = 0.0;
    // The kinds: old stars, young stars, nebulae and dust.
    if (kind == 0) glow = vec3(1.0, 0.56, 0.26) * (0.25 + 0.15 * arm);
    if (kind == 1) glow = vec3(0.17, 0.4, 1.0) * (0.1 + 1.5 * pow(arm, 3.0) * (0.15 + cloud));
    if (kind == 2) glow = vec3(1.0, 0.12, 0.28) * 45.0 * pow(arm * knot + 0.001, 10.0);
    if (kind == 3) dust = 5.0 * pow(lane, 14.0) * (0.1 + cloud) + 2.0 * knot * knot * cloud;
    return vec4(glow * light * share, 1.0 - exp(-dust * share));
}
