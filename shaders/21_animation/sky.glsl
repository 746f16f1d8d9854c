layout(set = 3, binding = 1) uniform samplerCube blurred;
layout(set = 3, binding = 2) uniform sampler2D table;

// The sky's light from this direction, as a surface of this roughness blurs it.
vec3 read_sky(vec3 direction, float roughness) {
    return textureLod(blurred, direction, roughness * (textureQueryLevels(blurred) - 1)).rgb;
}

// The share of the sky's light that a surface mirrors.
vec3 find_mirrored(vec3 head_on, vec2 shares) {
    vec3 once = mix(vec3(shares.r), vec3(shares.g), head_on);
    float blocked = 1.0 - shares.g;  // it meets another facet, is tinted, and tries again
    return once / (1.0 - head_on * blocked);
}

// How bright the sky makes a surface look.
vec3 shade_sky(Surface surface, vec3 to_eye) {
    vec3 diffuse = surface.base * read_sky(surface.normal, 1.0);
    vec3 specular = read_sky(reflect(-to_eye, surface.normal), surface.roughness);
    vec2 spot = vec2(clamp(dot(surface.normal, to_eye), 0.0, 1.0), surface.roughness);
    vec2 size = textureSize(table, 0);
    vec2 shares = textureLod(table, (spot * (size - 1.0) + 0.5) / size, 0.0).rg;
    vec3 paint = mix(diffuse, specular, find_mirrored(GLAZE, shares));
    vec3 metal = specular * find_mirrored(surface.base, shares);
    return mix(paint, metal, surface.metallic);
}
